"""Ripplewire in your own process, with no Redis and no workers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from ripplewire.answering.describing import describe
from ripplewire.answering.querying.requests import answer_query
from ripplewire.core import Core
from ripplewire.desk.duplicates.finding import find_duplicates
from ripplewire.desk.embargoes import EmbargoDesk
from ripplewire.desk.erasure.eraser import Eraser
from ripplewire.index.search import search_facts
from ripplewire.ingest.snapshots.publishing import publish_snapshot
from ripplewire.ingest.withholding import as_shown
from ripplewire.ledger import undo
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.reads import diff_page, facts_of, history_page, rules_in_force
from ripplewire.ledger.topics import Topic
from ripplewire.questions.requests import first_problem, question_request, with_default_strictness
from ripplewire.settings import load_settings
from ripplewire_producers.descriptions import Description
from ripplewire_producers.desk import Duplicates, Embargoes, Erasure, ErasureRecord
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.moments import When
from ripplewire_producers.plain import Events, plain_events
from ripplewire_producers.queries import Query, QueryRequest
from ripplewire_producers.replies import (
    Answer,
    Diff,
    EventRecord,
    History,
    Hit,
    Reading,
    Receipt,
    Refusal,
    RuleList,
    Undo,
)
from ripplewire_producers.snapshots import TableDifference, TableFile, snapshot_request, table_bytes
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import check_storable


class Ripplewire:
    """A ledger and an answer engine. Safe to share between threads, and to use beside a running service.

    Keyword arguments are the settings of docs/settings.md, in lower case. Any left out come from the environment.
    """

    def __init__(self, home: str | Path | None = None, **settings: Any) -> None:
        self._core = Core(load_settings(home=home, **settings))
        self._embargoes = EmbargoDesk(self._core.ledger)

    @property
    def _ledger(self) -> Ledger:
        """No worker may be running, so every use first records the events whose embargo has ended."""
        self._embargoes.release_due()
        return self._core.ledger

    def publish(self, events: Events, *, wait: bool = True) -> list[Receipt]:
        """Record one event, many, or a DataFrame of them, with a receipt for each. With no queue, it always waits."""
        receipts = self._ledger.record(plain_events(events))
        self._ledger.explain(receipts)
        return receipts

    def publish_snapshot(
        self,
        table: TableFile,
        *,
        source: str,
        key: str | None = None,
        key_id: str | None = None,
        valid_from: When | None = None,
        namespace: str = "default",
        dry_run: bool = False,
        force: bool = False,
        **reading: Any,
    ) -> TableDifference:
        """Record what differs between a table and what its source last said. See docs/tables.md."""
        how = {"source": source, "key": key, "key_id": key_id, "valid_from": valid_from, "namespace": namespace}
        request = snapshot_request(**how, dry_run=dry_run, force=force, **reading)
        return publish_snapshot(self._ledger, table_bytes(table), request)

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
    ) -> Reading:
        """What holds for one relation, or for all. Raises `AmbiguousName` if the name fits several ids."""
        snapshot = self._ledger.snapshot(namespace, at, known_at, position)
        return facts_of(snapshot, subject, subject_id, relation, suggest)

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
    ) -> History:
        """A page of versions, latest first, with what superseded or retracted each."""
        snapshot = self._ledger.snapshot(namespace, at, known_at, position)
        return history_page(self._ledger, snapshot, subject, subject_id, relation, source, limit, cursor)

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
    ) -> Diff:
        """A page of the keys whose values differ between two times, in the world or in our knowledge of it."""
        topic = Topic(entity, entity_id, relation, source)
        return diff_page(self._ledger, namespace, since, until, clock, topic, limit, cursor)

    def search(
        self,
        query: str,
        *,
        namespace: str = "default",
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        limit: int = 10,
    ) -> list[Hit]:
        """Facts that hold, nearest in meaning first. Indexes whatever was published since the last search."""
        return search_facts(self._ledger.snapshot(namespace, at, known_at, position), self._core.vectors, query, limit)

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
    ) -> Answer:
        """Run a query of docs/queries.md, or an answer's own `query`, with no model."""
        written = query.written() if isinstance(query, Query) else query
        clocks = {"at": at and str(at), "known_at": known_at and str(known_at), "position": position}
        page = {"namespace": namespace, "limit": limit, "cursor": cursor}
        try:
            request = QueryRequest.model_validate({**Query.model_validate(written).written(), **clocks, **page})
        except ValidationError as error:
            raise first_problem(error.errors()) from None
        return answer_query(self._ledger, request)

    def ask(
        self,
        question: str,
        *,
        namespace: str = "default",
        strategy: str | None = None,
        strict: bool | None = None,
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Answer:
        """Answer now, with each hop's origin. Ask from several threads to let the model batch."""
        how = {"namespace": namespace, "strategy": strategy, "strict": strict, "options": options}
        clocks = {"at": at, "known_at": known_at, "position": position}
        request = question_request(self._ledger.zone, {"question": question, **how, **clocks})
        request = with_default_strictness(request, self._core.settings.strict)
        return self._core.answer(request).answer.model_copy(update=request.as_asked())

    def event(self, id: str, *, source: str = "default", namespace: str = "default") -> EventRecord:
        """One recorded event, such as the one that a hop cites."""
        log = self._ledger.snapshot(namespace).log
        if event := log.by_identity(check_storable("source", source), check_storable("id", id)):
            return event.as_reply(self._ledger.zone)
        raise NotFound(f"no event {source}/{id} is recorded in the namespace {namespace}")

    def describe(self, name: str | None = None, *, namespace: str = "default") -> Description:
        """The namespace's relations, with examples; or the entities and relations that fit a name."""
        return describe(self._ledger.snapshot(namespace), self._core.directory, name)

    def rules(
        self, *, namespace: str = "default", known_at: When | None = None, position: int | None = None
    ) -> RuleList:
        """The rules in force. To make one, publish an event whose op is `rule`."""
        return rules_in_force(self._ledger.snapshot(namespace, None, known_at, position))

    def namespaces(self) -> list[str]:
        """Those that hold events."""
        return self._ledger.namespaces()

    def undo(
        self,
        source: str,
        *,
        namespace: str = "default",
        since: When | None = None,
        until: When | None = None,
        clock: Literal["reported", "recorded"] = "reported",
        position: int | None = None,
        dry_run: bool = True,
    ) -> Undo:
        """Retract what a source published in a time range. Only shows what would change, unless `dry_run` is False."""
        if clock not in ("reported", "recorded"):
            raise InvalidInput("clock", "must be reported or recorded")
        selection = undo.Selection(source, namespace, since, until, clock, position)
        outcome = (undo.preview if dry_run else undo.confirmed)(self._ledger, selection)
        if not dry_run and outcome.events:
            outcome.source = f"undo-{new_id()}"
            selection = replace(selection, position=outcome.position)
            self._ledger.record(undo.retractions(self._ledger, selection, outcome.source))
        return outcome

    def refusals(self, *, namespace: str = "default", limit: int = 100, before: int | None = None) -> list[Refusal]:
        """Events that were kept out of the ledger, newest first. `before` is the last `number` of a page."""
        newest = self._ledger.refusals.newest(check_storable("namespace", namespace), limit, before)
        return [as_shown(refusal, self._core.ledger.zone) for refusal in newest]

    def embargoes(
        self, *, namespace: str = "default", source: str | None = None, limit: int = 100, cursor: str | None = None
    ) -> Embargoes:
        """A page of the events and reports that wait for their time, the soonest first."""
        return EmbargoDesk(self._ledger).page(namespace, source, limit, cursor)

    def release_embargoes(
        self, ids: Sequence[str] | None = None, *, source: str | None = None, namespace: str = "default"
    ) -> int:
        """Publish these items, or all of a source's, ahead of their time. Returns how many there were."""
        return self._embargoes.release(namespace, ids, source)

    def drop_embargoes(
        self, ids: Sequence[str] | None = None, *, source: str | None = None, namespace: str = "default"
    ) -> int:
        """Forget these items, or all of a source's, unrecorded. Returns how many there were."""
        return self._embargoes.drop(namespace, ids, source)

    def erase(
        self,
        subject: str | None = None,
        *,
        subject_id: str | None = None,
        namespace: str = "default",
        dry_run: bool = True,
    ) -> Erasure:
        """Remove an entity from every store, for good. Only shows what would go, unless `dry_run` is False."""
        return Eraser(self._core, keeps_an_index=True).erase(namespace, subject, subject_id, dry_run=dry_run)

    def erasures(
        self, *, namespace: str = "default", limit: int = 100, before: int | None = None
    ) -> list[ErasureRecord]:
        """Who erased how much, and when, newest first. `before` is the last `number` of a page."""
        return Eraser(self._core).records(namespace, limit, before)

    def duplicates(
        self, *, namespace: str = "default", kind: Literal["entity", "relation"] | None = None, limit: int = 100
    ) -> Duplicates:
        """Entities and relations that are probably one, the likeliest first. Publish a pair's `merge` to join it."""
        return find_duplicates(self._ledger.snapshot(namespace), kind, limit)

    def close(self) -> None:
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
