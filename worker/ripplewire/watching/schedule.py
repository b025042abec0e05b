"""When each watch is answered: touched by an edit, claimed under a lease, and settled. Workers share it."""

import json
import random
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Connection, Row, bindparam, case, delete, func, select, update

from ripplewire.storage.database import Database
from ripplewire.watching.changes import ChangeLog
from ripplewire.watching.dependencies import Dependency
from ripplewire.watching.replies import WatchChange
from ripplewire.watching.tables import dependencies, watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire.work.marks import Marks, marks
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import storable

LOCK = "ripplewire.watches"
# Every event up to this mark has been matched against the watches.
FOLLOWED = "watching.position"
LEASE = 15 * SECOND
# A burst is merged: a watch waits for this much quiet, but no longer than this after the first edit.
QUIET, LONGEST_MERGE = 3 * SECOND // 10, SECOND
MOST_CRASHES = 4
_RETRY_AFTER_FAILURE = 600 * SECOND
_LONGEST_PAUSE = 20 * SECOND

_now = bindparam("now", type_=BigInteger)
_touched_at = func.coalesce(watches.c.touched_at, _now)
_TOUCH = (
    update(watches)
    .where(watches.c.id == bindparam("watch_id"), *(c < bindparam("by") for c in watches.c["position", "touched_by"]))
    .values(
        touched_by=bindparam("by"),
        touched_at=_touched_at,
        due_at=case(
            (watches.c.claim.is_not(None), watches.c.due_at),
            (_touched_at + LONGEST_MERGE < _now + QUIET, _touched_at + LONGEST_MERGE),
            else_=_now + QUIET,
        ),
    )
)
_IS_DUE = watches.c.due_at <= _now
_NEXT = select(watches).where(_IS_DUE).order_by(watches.c.due_at).limit(1)
_DEPENDENCY = ("ref", "side", "relation_key")
_DEPENDENCIES_OF = select(*dependencies.c[_DEPENDENCY]).where(dependencies.c.watch_id == bindparam("watch_id"))
_DROP_DEPENDENCY = delete(dependencies).where(*(column == bindparam(column.name) for column in dependencies.c))


@dataclass(frozen=True)
class Claimed:
    id: str
    claim: str
    request: QuestionRequest
    answer: Answer | None
    position: int
    instant: int
    touched_by: int
    crashes: int
    waiting_since: int


@dataclass(frozen=True)
class Refreshed:
    """A new answer. `obsolete` is what the old one depended on and this one does not."""

    answer: Answer
    position: int
    instant: int
    expires_at: int | None
    obsolete: Collection[Dependency]
    change: WatchChange | None


class Schedule:
    def __init__(self, database: Database, outbox: Outbox) -> None:
        self._database = database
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

    def claim(self) -> Claimed | None:
        """Take the longest-waiting watch that is due."""
        while self._database.rows(_NEXT, {"now": now_micros()}):
            with self._database.write(LOCK) as connection:
                now = now_micros()
                if (row := connection.execute(_NEXT, {"now": now}).first()) is None:
                    return None
                if row.claim:
                    _update(connection, row.id, claim=None, crashes=row.crashes + 1, due_at=_after_crash(row, now))
                    continue
                _update(connection, row.id, claim=(claim := new_id()), due_at=now + LEASE)
            request = QuestionRequest.model_validate(json.loads(row.request))
            answer = Answer.model_validate(json.loads(row.answer)) if row.answer else None
            clocks = (row.position, row.instant, row.touched_by)
            return Claimed(row.id, claim, request, answer, *clocks, row.crashes, row.touched_at or now)
        return None

    def dependencies_of(self, claimed: Claimed) -> set[Dependency]:
        return set(map(Dependency._make, self._database.rows(_DEPENDENCIES_OF, {"watch_id": claimed.id})))

    def depend_on(self, claimed: Claimed, added: Collection[Dependency]) -> None:
        """Every event recorded after this returns is matched against them."""
        with self._database.write(LOCK) as connection:
            if _still_claimed(connection, claimed):
                insert = self._database.insert(dependencies).on_conflict_do_nothing()
                connection.execute(insert, _dependency_rows(claimed, added))

    def finish(self, claimed: Claimed, refreshed: Refreshed, *, check_again: bool) -> None:
        """The answer, its change and that change's webhooks are committed together or not at all."""
        now, expires_at = now_micros(), refreshed.expires_at
        with self._database.write(LOCK) as connection:
            if not (row := _still_claimed(connection, claimed)):
                return
            is_touched = row.touched_by > refreshed.position
            retry_at = now + _RETRY_AFTER_FAILURE if refreshed.answer.status == "failed" else None
            dates = (expires_at, retry_at, now + QUIET if is_touched or check_again else None)
            _update(
                connection,
                claimed.id,
                # ASCII JSON can hold anything that a model writes.
                answer=json.dumps(refreshed.answer.model_dump()),
                position=refreshed.position,
                instant=refreshed.instant,
                expires_at=expires_at,
                touched_at=now if is_touched else None,
                due_at=min(filter(None, dates), default=None),
                claim=None,
                crashes=0,
                trouble=None,
            )
            if refreshed.obsolete:
                connection.execute(_DROP_DEPENDENCY, _dependency_rows(claimed, refreshed.obsolete))
            if change := refreshed.change:
                self._changes.append(connection, change)
                self._outbox.add_change(connection, change.namespace, change.changed_at, change)

    def postpone(self, claimed: Claimed, trouble: str) -> None:
        """The longer it has waited, the longer the pause, so that an outage does not keep every watch spinning."""
        now = now_micros()
        due_at = now + min(max((now - claimed.waiting_since) // 2, SECOND), _LONGEST_PAUSE)
        waiting = {"touched_at": claimed.waiting_since, "trouble": storable(trouble)}
        self._update_claimed([claimed], claim=None, due_at=due_at, **waiting)

    def renew(self, claimed: Collection[Claimed]) -> None:
        self._update_claimed(claimed, due_at=now_micros() + LEASE)

    def release(self, claimed: Collection[Claimed]) -> None:
        """Hand watches back untried, as a worker does when it is told to stop."""
        self._update_claimed(claimed, claim=None, due_at=now_micros())

    def _update_claimed(self, claimed: Collection[Claimed], **values: Any) -> None:
        if claimed:
            ours = (watches.c.id.in_([c.id for c in claimed]), watches.c.claim.in_([c.claim for c in claimed]))
            with self._database.write(LOCK) as connection:
                connection.execute(update(watches).where(*ours).values(values))


def count_due(database: Database, most: int | None = None) -> int:
    """How many watches wait for a worker, counting no further than `most`."""
    due = select(watches.c.due_at).where(_IS_DUE).limit(most).subquery()
    return int(database.value(select(func.count()).select_from(due), {"now": now_micros()}))


def _after_crash(row: Row[*tuple[Any, ...]], now: int) -> int:
    """A crash takes down every watch in flight. Repeats scatter them in time, so only the culprit goes on crashing."""
    return now + int(random.random() * row.crashes * 2 * LEASE)


def _still_claimed(connection: Connection, claimed: Claimed) -> Row[*tuple[Any, ...]] | None:
    ours = select(watches.c.touched_by).where(watches.c.id == claimed.id, watches.c.claim == claimed.claim)
    return connection.execute(ours).first()


def _update(connection: Connection, watch_id: str, **values: Any) -> None:
    connection.execute(update(watches).where(watches.c.id == watch_id).values(values))


def _dependency_rows(claimed: Claimed, some: Collection[Dependency]) -> list[dict[str, str]]:
    return [{"namespace": claimed.request.namespace, "watch_id": claimed.id, **one._asdict()} for one in some]
