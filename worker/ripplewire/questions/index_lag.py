"""An answer that searched the index while that was behind the ledger says so."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import datetime
from typing import TypeVar

from sqlalchemy import bindparam, select

from ripplewire.answering.outcome import Outcome
from ripplewire.index.base import VectorSearch
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events

T = TypeVar("T")

INDEX_BEHIND = "The search index was behind the ledger, so a recent name or fact may have been missed. Ask again soon."
# A longer backlog is taken to concern every namespace, unread.
_MOST_SEARCHED = 100_000
# Joining an empty string keeps the planner on the primary key.
_ANY_UNINDEXED = (
    select(events.c.position)
    .where(events.c.position > bindparam("indexed"), events.c.position <= bindparam("position"))
    .where(events.c.namespace + "" == bindparam("namespace"))
    .limit(1)
)
# A backlog up to this long is worth a short wait.
_NEARLY_THERE = 200


@dataclass
class _Answering:
    snapshot: Snapshot
    may_have_missed: bool = False


_current: ContextVar[_Answering] = ContextVar("answering")


class LagAwareSearch:
    """A `VectorSearch` for the engine. Safe to share between threads."""

    def __init__(self, vectors: VectorSearch, indexed: Callable[[], int], delay_seconds: float = 0) -> None:
        """`indexed` gives the position that the index has reached, as it was up to `delay_seconds` ago."""
        self._vectors = vectors
        self._indexed = indexed
        self._delay_seconds = delay_seconds

    def noting_lag(self, snapshot: Snapshot, answer: Callable[[], Outcome]) -> Outcome:
        """Calls `answer`, and adds `INDEX_BEHIND` to its notes if one of its searches may have missed something."""
        answering = _Answering(snapshot)
        token = _current.set(answering)
        try:
            outcome = answer()
        finally:
            _current.reset(token)
        if answering.may_have_missed:
            reply = outcome.answer
            reply.notes = [*reply.notes, INDEX_BEHIND]
            reply.thought = " ".join(filter(None, (reply.thought, INDEX_BEHIND)))
        return outcome

    def nearest_versions(
        self, query: str, namespace: str, at: datetime, known_up_to: int, limit: int, by_words: bool = False
    ) -> list[tuple[int, float]]:
        return self._checked(lambda: self._vectors.nearest_versions(query, namespace, at, known_up_to, limit, by_words))

    def nearest_names(self, query: str, namespace: str, limit: int) -> list[tuple[str, float]]:
        return self._checked(lambda: self._vectors.nearest_names(query, namespace, limit))

    def _checked(self, search: Callable[[], T]) -> T:
        answering = _current.get(None)
        if not answering or answering.may_have_missed or not self._is_behind(answering.snapshot):
            return search()
        hits = search()  # It helps the index along.
        deadline = time.monotonic() + self._delay_seconds
        while self._is_behind(answering.snapshot):
            if time.monotonic() >= deadline or answering.snapshot.position - self._indexed() > _NEARLY_THERE:
                answering.may_have_missed = True
                return hits
            time.sleep(0.1)
        # It may have caught up only after those hits were found.
        return search()

    def _is_behind(self, snapshot: Snapshot) -> bool:
        indexed = self._indexed()
        lag = snapshot.position - indexed
        return lag > _MOST_SEARCHED or (lag > 0 and bool(snapshot.log.rows(_ANY_UNINDEXED, indexed=indexed)))
