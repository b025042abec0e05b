"""Verbs that read the ledger."""

from collections.abc import Mapping
from typing import Any, Literal

from ripplewire_producers.descriptions import Description
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import When
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, Diff, EventRecord, History, Hit, Reading, RuleList
from ripplewire_producers.verbs.calling import Calling
from ripplewire_producers.verbs.steps import Steps, verb


class ReadingVerbs(Calling):
    @verb
    def facts(
        self,
        subject: str | None = None,
        relation: str | None = None,
        *,
        subject_id: str | None = None,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        suggest: bool = False,
    ) -> Steps[Reading]:
        """What holds for one relation, or for all. Raises `AmbiguousName` if the name fits several ids."""
        key = {"subject": subject, "relation": relation, "subject_id": subject_id, "namespace": namespace}
        clocks = {"at": at, "known_at": known_at, "position": position}
        reply = yield from self._get("/v1/facts", **key, **clocks, suggest=suggest or None)
        return Reading.model_validate(reply)

    @verb
    def history(
        self,
        subject: str | None = None,
        relation: str | None = None,
        *,
        subject_id: str | None = None,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        source: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Steps[History]:
        """A page of versions, latest first, with what superseded or retracted each."""
        key = {"subject": subject, "relation": relation, "subject_id": subject_id, "namespace": namespace}
        page = {"source": source, "limit": limit, "cursor": cursor}
        reply = yield from self._get("/v1/history", **key, **page, at=at, known_at=known_at, position=position)
        return History.model_validate(reply)

    @verb
    def diff(
        self,
        since: When,
        until: When | None = None,
        *,
        clock: Literal["valid", "known"] = "valid",
        namespace: str = "default",
        entity: str | None = None,
        entity_id: str | None = None,
        relation: str | None = None,
        source: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Steps[Diff]:
        """A page of the keys whose values differ between two times, in the world or in our knowledge of it."""
        period = {"since": since, "until": until, "clock": clock}
        topic = {"entity": entity, "entity_id": entity_id, "relation": relation, "source": source}
        reply = yield from self._get("/v1/diff", **period, **topic, namespace=namespace, limit=limit, cursor=cursor)
        return Diff.model_validate(reply)

    @verb
    def search(
        self,
        query: str,
        *,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        limit: int = 10,
    ) -> Steps[list[Hit]]:
        """Facts that hold, nearest in meaning first."""
        clocks = {"at": at, "known_at": known_at, "position": position}
        reply = yield from self._get("/v1/search", query=query, namespace=namespace, limit=limit, **clocks)
        return [Hit.model_validate(hit) for hit in reply["hits"]]

    @verb
    def query(
        self,
        query: Mapping[str, Any] | Query,
        *,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        limit: int = 1_000,
        cursor: str | None = None,
    ) -> Steps[Answer]:
        """Run a query of docs/queries.md, or an answer's own `query`, with no model."""
        written = query.written() if isinstance(query, Query) else query
        if not isinstance(written, Mapping):
            raise InvalidInput("query", "must be a dict with `match` and `give`; a question in words goes to `ask`")
        clocks = {"at": at, "known_at": known_at, "position": position}
        page = {"namespace": namespace, "limit": limit, "cursor": cursor}
        if misplaced := sorted(written.keys() & {*clocks, *page}):
            raise InvalidInput(misplaced[0], "is an argument of its own, and no part of the query")
        return Answer.model_validate((yield from self._post("/v1/query", {**written, **clocks, **page}, resend=True)))

    @verb
    def event(self, id: str, *, source: str = "default", namespace: str = "default") -> Steps[EventRecord]:
        """One recorded event, such as the one that a hop cites."""
        return EventRecord.model_validate(
            (yield from self._get("/v1/event", id=id, source=source, namespace=namespace))
        )

    @verb
    def describe(self, name: str | None = None, *, namespace: str = "default") -> Steps[Description]:
        """The namespace's relations, with examples; or the entities and relations that fit a name."""
        return Description.model_validate((yield from self._get("/v1/describe", name=name, namespace=namespace)))

    @verb
    def rules(
        self, *, namespace: str = "default", known_at: When | None = None, position: int | None = None
    ) -> Steps[RuleList]:
        """The rules in force. To make one, publish an event whose op is `rule`."""
        reply = yield from self._get("/v1/rules", namespace=namespace, known_at=known_at, position=position)
        return RuleList.model_validate(reply)

    @verb
    def namespaces(self) -> Steps[list[str]]:
        """Those that hold events, and that the key may read."""
        return list((yield from self._get("/v1/namespaces"))["namespaces"])

    @verb
    def status(self, *, namespace: str | None = None) -> Steps[dict[str, Any]]:
        """Counts for one namespace or for all, with the backlog and each part's health."""
        return self._get("/v1/status", namespace=namespace)
