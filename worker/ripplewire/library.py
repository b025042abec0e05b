"""Ripplewire in your own process, with no Redis and no workers."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from ripplewire.answering.querying.requests import answer_query
from ripplewire.core import Core
from ripplewire.index.search import search_facts
from ripplewire.ledger.reads import diff_page, history_page
from ripplewire.ledger.topics import Topic
from ripplewire.questions.requests import first_problem, question_request, with_default_strictness
from ripplewire.settings import load_settings
from ripplewire_producers.moments import When
from ripplewire_producers.queries import Query, QueryRequest
from ripplewire_producers.replies import Answer, Diff, History, Hit, Reading, Receipt


class Ripplewire:
    """A ledger and an answer engine. Safe to share between threads, and to use beside a running service.

    Keyword arguments are the settings of docs/settings.md, in lower case. Any left out come from the environment.
    """

    def __init__(self, home: str | Path | None = None, **settings: Any) -> None:
        self._core = Core(load_settings(home=home, **settings))
        self._ledger = self._core.ledger

    def publish(self, events: Mapping[str, Any] | Iterable[object], *, wait: bool = True) -> list[Receipt]:
        """Record one event or many, and return a receipt for each. Here there is no queue, so it always waits."""
        receipts = self._ledger.record([events] if isinstance(events, Mapping) else events)
        self._ledger.explain(receipts)
        return receipts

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
    ) -> Reading:
        """What holds for one relation, or for all. Raises `AmbiguousName` if the name fits several ids."""
        snapshot = self._ledger.snapshot(namespace, at, known_at, position)
        return snapshot.read(snapshot.entity(subject, subject_id), relation)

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
        source: str | None = None,
        limit: int = 100,
        cursor: str | None = None,
    ) -> Diff:
        """A page of the keys whose values differ between two times, in the world or in our knowledge of it."""
        return diff_page(self._ledger, namespace, since, until, clock, Topic(source=source), limit, cursor)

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

    def close(self) -> None:
        self._core.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
