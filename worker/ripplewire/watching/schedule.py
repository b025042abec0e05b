"""When each watch is answered: touched by an edit, claimed under a lease, and settled. Workers share it."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import BigInteger, bindparam, case, delete, func, literal, select, update

from ripplewire.ledger.clock import Clock
from ripplewire.questions.index_lag import INDEX_BEHIND
from ripplewire.storage.database import Database
from ripplewire.watching.changes import ChangeLog
from ripplewire.watching.dependencies import Dependency
from ripplewire.watching.tables import dependencies, watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire.work.marks import Marks, marks
from ripplewire.work.queue import TOO_FAR_AHEAD, Item, LeasedQueue
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.replies import Answer
from ripplewire_producers.watches import WatchChange

LOCK = "ripplewire.watches"
# Every event up to this mark has been matched against the watches.
FOLLOWED = "watching.position"
# A burst is merged: a watch waits for this much quiet, but no longer than this after the first edit.
QUIET, LONGEST_MERGE = 3 * SECOND // 10, SECOND
_RETRY_AFTER_FAILURE = 600 * SECOND
_RETRY_WHILE_INDEX_LAGS = 15 * SECOND

_now = bindparam("now", type_=BigInteger)
_by = bindparam("by", type_=BigInteger)
_touched_at = func.coalesce(watches.c.touched_at, _now)
_TOUCH = (
    update(watches)
    .where(watches.c.id == bindparam("watch_id"), watches.c.position < _by, watches.c.touched_by < _by)
    .values(
        touched_by=_by,
        touched_at=_touched_at,
        due_at=case(
            (watches.c.claim.is_not(None), watches.c.due_at),
            (_touched_at + LONGEST_MERGE < _now + QUIET, _touched_at + LONGEST_MERGE),
            else_=_now + QUIET,
        ),
    )
)
_DEPENDENCY = ("ref", "side", "relation_key")
_DEPENDENCIES_OF = select(*dependencies.c[_DEPENDENCY]).where(dependencies.c.watch_id == bindparam("watch_id"))
_DROP_DEPENDENCY = delete(dependencies).where(*(column == bindparam(column.name) for column in dependencies.c))


@dataclass(frozen=True)
class Refreshed:
    """A new answer. `obsolete` is what the old one depended on and this one does not."""

    answer: Answer
    position: int
    instant: int
    expires_at: int | None
    obsolete: Collection[Dependency]
    change: WatchChange | None


class Schedule(LeasedQueue):
    """A watch stays in the queue for good. It has no `due_at` while its answer is current."""

    table = watches
    lock = LOCK
    since_column = "touched_at"
    longest_pause = 20

    def __init__(self, database: Database, outbox: Outbox) -> None:
        super().__init__(database)
        self._outbox = outbox
        self._changes = ChangeLog(database)

    def touch(self, touched: Mapping[str, int], followed: int = 0) -> None:
        """Make watches due, each by an event's position, and move the mark with them. Repeating it changes nothing."""
        with self._database.write(LOCK) as connection:
            if touched:
                now = now_micros()
                connection.execute(_TOUCH, [{"watch_id": id, "by": by, "now": now} for id, by in touched.items()])
            if followed > (connection.scalar(select(marks.c.value).where(marks.c.name == FOLLOWED)) or 0):
                Marks(self._database).set(connection, FOLLOWED, followed)

    def dependencies_of(self, watch: Item) -> set[Dependency]:
        return {Dependency(*row) for row in self._database.rows(_DEPENDENCIES_OF, {"watch_id": watch.id})}

    def depend_on(self, watch: Item, added: Collection[Dependency]) -> None:
        """Every event recorded after this returns is matched against them."""
        with self._database.write(LOCK) as connection:
            if connection.scalar(select(watches.c.claim).where(watches.c.id == watch.id)) == watch.claim:
                insert = self._database.insert(dependencies).on_conflict_do_nothing()
                connection.execute(insert, _dependency_rows(watch, added))

    def finish(self, watch: Item, refreshed: Refreshed, *, check_again: bool) -> None:
        """The answer, its change and that change's webhooks are committed together or not at all."""
        now = now_micros()
        with self._database.write(LOCK) as connection:
            touched_by = connection.scalar(select(watches.c.touched_by).where(watches.c.id == watch.id)) or 0
            is_touched = touched_by > refreshed.position
            next_tries = [refreshed.expires_at] if refreshed.expires_at else []
            if refreshed.answer.status == "failed":
                next_tries.append(now + _RETRY_AFTER_FAILURE)
            trouble = None
            if INDEX_BEHIND in refreshed.answer.notes:
                trouble = "the search index was behind the ledger; it will be answered again"
                next_tries.append(now + _RETRY_WHILE_INDEX_LAGS)
            if is_touched or check_again:
                next_tries.append(now + QUIET)
            values: dict[str, object] = {
                # ASCII JSON can hold anything that a model writes.
                "answer": json.dumps(refreshed.answer.model_dump()),
                "position": refreshed.position,
                "instant": refreshed.instant,
                "expires_at": refreshed.expires_at,
                "touched_at": now if is_touched else None,
                "due_at": min(next_tries, default=None),
                "crashes": 0,
                "trouble": trouble,
            }
            if watch.ref and refreshed.answer.status != "failed":
                values["baseline"] = func.coalesce(watches.c.baseline, values["answer"])
                values["baseline_instant"] = case(
                    (watches.c.baseline.is_(None), literal(refreshed.instant, BigInteger)),
                    else_=watches.c.baseline_instant,
                )
            if not self._settle_in(connection, watch, values):
                return
            if refreshed.obsolete:
                connection.execute(_DROP_DEPENDENCY, _dependency_rows(watch, refreshed.obsolete))
            if change := refreshed.change:
                self._changes.append(connection, change)
                self._outbox.add_change(connection, change)

    def _left_ahead(self, now: int) -> list[str]:
        """A watch may be due far ahead. It must not have been touched there, nor answered as of then unasked."""
        limit = Clock(self._database).present().now + TOO_FAR_AHEAD
        is_ahead = (watches.c.instant > limit) | (watches.c.touched_at > limit)
        rows = self._database.rows(
            select(*watches.c["id", "request", "touched_at"], watches.c.answer.is_(None)).where(is_ahead)
        )
        return [
            watch_id
            for watch_id, request, touched_at, is_unanswered in rows
            if is_unanswered or (touched_at or 0) > limit or not json.loads(request).get("at")
        ]


def _dependency_rows(watch: Item, some: Collection[Dependency]) -> list[dict[str, str]]:
    return [{"namespace": watch.namespace, "watch_id": watch.id, **one._asdict()} for one in some]
