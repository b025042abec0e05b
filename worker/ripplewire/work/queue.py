"""The leased SQL queue that holds questions, reports and watches.

An item is a row. It waits until its `due_at`. A worker then claims it: `claim` names that one try, and `due_at` becomes
the end of a lease, which the worker keeps renewing. If the lease lapses, the worker is taken for dead, and the item
waits again with one more in `crashes`.
"""

import time
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Executable, Row, Select, Table, Update, bindparam, func, select, update

from ripplewire.storage.database import Database
from ripplewire_producers.batching import batched
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.text import storable

Item = Row[*tuple[Any, ...]]

LEASE = 10 * SECOND
RENEW_SECONDS = 2.0
# Calls of `recover` in a row that must find a lease lapsed. Between them, a living holder has two turns to renew it.
SIGHTINGS = 3
# No lease or pause is this long, so a time further ahead was written before the clock was put back.
TOO_FAR_AHEAD = 60 * SECOND
_REWIND_SECONDS = 10


class Turn(NamedTuple):
    """Whether an item is next in some order, which needs no lock to tell, and the claiming of it."""

    look: Select[Any]
    take: Executable


class LeasedQueue:
    """A subclass names its table, and adds how an item is submitted and finished.

    Every method may raise `DatabaseUnavailable`, and is then safe to call again.
    """

    table: Table
    lock: str | None = None  # that all writes take, if they must take turns with other writers of the table
    trouble_column = "trouble"  # why the last try gave nothing
    since_column: str | None = None  # since when it has waited for that trouble to end
    longest_pause = 10  # seconds between tries in an outage

    def __init__(self, database: Database) -> None:
        self._database = database
        self._sightings: dict[str, int] = {}
        self._next_rewind = 0.0
        if "status" in self.table.c:
            self._is_waiting, self._is_held = self.table.c.status == "queued", self.table.c.status == "running"
            self._waiting, self._held = {"status": "queued"}, {"status": "running"}
        else:
            self._is_waiting, self._is_held = self.table.c.claim.is_(None), self.table.c.claim.is_not(None)
            self._waiting, self._held = {}, {}
        columns = self.table.c
        self._due = select(columns.id).where(self._is_waiting, columns.due_at <= bindparam("now"))
        self._claimable = self._due.where(columns.crashes.not_in(bindparam("barred", expanding=True)))
        self._longest_waiting = self._turn(self._claimable.order_by(columns.due_at))

    def count_due(self) -> int:
        return int(self._database.value(select(func.count()).select_from(self._due.subquery()), {"now": now_micros()}))

    def crashes_of_next(self, most: int) -> list[int]:
        """For each of the first items that could be claimed now, in order."""
        query = self._due.with_only_columns(self.table.c.crashes).order_by(self.table.c.due_at).limit(most)
        return [row.crashes for row in self._database.rows(query, {"now": now_micros()})]

    def claim(self, claim: str, barred_crashes: Collection[int] = (), *, only_urgent: bool = False) -> Item | None:
        """Take the next item that is due, and whose count of crashes is not barred."""
        return self._take_next({"now": now_micros(), "barred": list(barred_crashes), "new_claim": claim}, only_urgent)

    def is_urgent(self, item: Item) -> bool:
        """Items that are not urgent leave some of a worker's slots free for those that are."""
        return True

    def renew(self, items: Collection[Item]) -> None:
        if items:
            with self._database.write(self.lock) as connection:
                connection.execute(self._update_claimed(items).values(due_at=now_micros() + LEASE))

    def release(self, claims: Collection[str]) -> None:
        """Hand items back untried, to the front of the queue."""
        if claims:
            self._update(self._is_held, self.table.c.claim.in_(claims), **self._waiting, claim=None, due_at=0)

    def postpone(self, item: Item, trouble: str) -> None:
        """The longer it has waited, the longer the pause, so that an outage does not keep every item spinning."""
        values: dict[str, Any] = {**self._waiting, self.trouble_column: storable(trouble)}
        pause: float = self.longest_pause
        if self.since_column:
            values[self.since_column] = getattr(item, self.since_column) or now_micros()
            pause = min(max(self.seconds_waited(item) / 2, 1), pause)
        self._settle(item, values | {"due_at": now_micros() + int(pause * SECOND)})

    def seconds_waited(self, item: Item) -> float:
        since = getattr(item, self.since_column) if self.since_column else None
        return (now_micros() - since) / SECOND if since else 0.0

    def recover(self) -> None:
        """Take back the items of dead workers. Call it from one thread, every `RENEW_SECONDS`.

        No one can renew a lease while the database is away, locked or full. So a lapse counts only in a call that is
        itself able to write at once, and any other call starts the count again.
        """
        earlier, self._sightings = self._sightings, {}
        if time.monotonic() >= self._next_rewind:
            self._rewind()
            self._next_rewind = time.monotonic() + _REWIND_SECONDS
        columns, now, began = self.table.c, now_micros(), time.monotonic()
        lapsed = select(columns.id).where(self._is_held, columns.due_at < now)
        if not self._database.rows(lapsed.limit(1)):
            return
        with self._database.write(self.lock) as connection:
            # A worker that froze in the middle of a write keeps its rows locked, and must not hold up this one.
            unlocked = lapsed.with_for_update(skip_locked=True)
            probe = update(self.table).where(columns.id.in_(unlocked)).values(due_at=now - 1).returning(columns.claim)
            sightings = {claim: earlier.get(claim, 0) + 1 for claim in connection.scalars(probe)}
            if time.monotonic() - began > RENEW_SECONDS:
                return
            if dead := [claim for claim, count in sightings.items() if count >= SIGHTINGS]:
                crashed = {**self._waiting, "claim": None, "due_at": 0, "crashes": columns.crashes + 1}
                connection.execute(update(self.table).where(self._is_held, columns.claim.in_(dead)).values(crashed))
        self._sightings = sightings

    def _take_next(self, wanted: dict[str, Any], only_urgent: bool) -> Item | None:
        return self._take(self._longest_waiting, wanted)

    def _turn(self, in_order: Select[Any]) -> Turn:
        first = in_order.limit(1)
        take = update(self.table).where(self.table.c.id == first.with_for_update(skip_locked=True).scalar_subquery())
        take = take.values(**self._held, claim=bindparam("new_claim"), due_at=bindparam("lease_end"))
        return Turn(first, take.returning(self.table))

    def _take(self, turn: Turn, wanted: dict[str, Any]) -> Item | None:
        if not self._database.rows(turn.look, wanted):
            return None
        with self._database.write(self.lock) as connection:
            return connection.execute(turn.take, wanted | {"lease_end": now_micros() + LEASE}).first()

    def _rewind(self) -> None:
        """After the clock is put back, no item waits for it to catch up."""
        columns, now = self.table.c, now_micros()
        is_leased_too_long = self._is_held & (columns.due_at > now + TOO_FAR_AHEAD)
        if self._database.rows(select(columns.id).where(is_leased_too_long).limit(1)):
            self._update(is_leased_too_long, due_at=now + LEASE)
        for ids in batched(self._left_ahead(now), 1_000):
            since = {self.since_column: None} if self.since_column else {}
            self._update(self._is_waiting, columns.id.in_(ids), due_at=now, **since)

    def _left_ahead(self, now: int) -> list[str]:
        """The waiting items that a clock which was ahead has left behind."""
        query = select(self.table.c.id).where(self._is_waiting, self.table.c.due_at > now + TOO_FAR_AHEAD)
        return [row.id for row in self._database.rows(query)]

    def _settle(self, item: Item, values: Mapping[str, Any]) -> None:
        with self._database.write(self.lock) as connection:
            self._settle_in(connection, item, values)

    def _settle_in(self, connection: Connection, item: Item, values: Mapping[str, Any]) -> bool:
        """End a try. False if it had lost its lease, and must then leave nothing else behind."""
        if connection.execute(self._update_claimed([item]).values({**values, "claim": None})).rowcount:
            return True
        # This worker was taken for dead, but was only cut off from the database.
        columns = self.table.c
        was_blamed = (columns.id == item.id) & (columns.crashes > item.crashes)
        connection.execute(update(self.table).where(was_blamed).values(crashes=columns.crashes - 1))
        return False

    def _update_claimed(self, items: Collection[Item]) -> Update:
        ids, claims = [item.id for item in items], [item.claim for item in items]
        return update(self.table).where(self.table.c.id.in_(ids), self.table.c.claim.in_(claims))

    def _update(self, *conditions: Any, **values: Any) -> int:
        with self._database.write(self.lock) as connection:
            return connection.execute(update(self.table).where(*conditions).values(values)).rowcount
