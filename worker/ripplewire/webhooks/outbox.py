"""The webhook outbox. A message is stored in the transaction that makes it true, and sent afterwards."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from ripplewire.ledger.ledger import Ledger
from ripplewire.storage.database import Database
from ripplewire.webhooks.receivers import Receiver
from ripplewire.webhooks.replies import Delivery, DeliveryStatus
from ripplewire.webhooks.tables import deliveries
from ripplewire.work.marks import Marks, marks
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.replies import Reply
from ripplewire_producers.submissions import new_id
from ripplewire_producers.watches import Edit

_LOCK = "ripplewire.outbox"
_GONE, _NEXT_EDIT = "webhooks.gone.", "webhooks.next."
_GONE_PROBLEM = "the receiver answered 410 Gone, so nothing more is sent to it"
# The ledger holds edits for as long as need be, so only this many are copied out for a slow receiver.
_MOST_PENDING_EDITS = 1_000
_IS_PENDING = deliveries.c.status == "pending"
_SETTLE = update(deliveries).where(deliveries.c.number == bindparam("delivery"))


class Message(NamedTuple):
    number: int
    id: str
    body: str
    attempts: int


class Attempt(NamedTuple):
    """What became of a message. `due_at` is when to try again, or when it was settled."""

    delivery: int
    status: DeliveryStatus
    attempts: int
    due_at: int
    problem: str | None


class Outbox:
    def __init__(self, database: Database, receivers: Sequence[Receiver] = ()) -> None:
        self._database = database
        self._receivers = receivers
        self._marks = Marks(database)

    def add_change(self, connection: Connection, namespace: str, changed_at: str, change: Reply) -> None:
        for receiver in self._receivers:
            if receiver.wants("change", namespace):
                connection.execute(insert(deliveries), _row(receiver, "watch.changed", changed_at, change))

    def add_edits(self, ledger: Ledger, receiver: Receiver) -> bool:
        """Copy out the next edits that the receiver wants; at first, those from now on. False if there were none."""
        mark = _NEXT_EDIT + receiver.key
        start = self._marks.get(mark)
        if start and self._pending_for(receiver, _MOST_PENDING_EDITS) >= _MOST_PENDING_EDITS:
            return False
        run = ledger.after(start - 1, _MOST_PENDING_EDITS) if start else []
        if start and not run:
            return False
        wanted = (event.as_reply(ledger.zone) for event in run if receiver.wants("edit", event.namespace))
        rows = [_row(receiver, "edit.recorded", event.recorded_at, Edit(event=event)) for event in wanted]
        following = (run[-1].position if run else ledger.head()) + 1
        with self._database.write(_LOCK) as connection:
            if (connection.scalar(select(marks.c.value).where(marks.c.name == mark)) or 0) == start:
                self._marks.set(connection, mark, following)
                if rows:
                    connection.execute(insert(deliveries), rows)
        return True

    def due(self, receiver: Receiver, limit: int) -> list[Message]:
        due = select(*deliveries.c[Message._fields]).where(
            _IS_PENDING, deliveries.c.receiver_key == receiver.key, deliveries.c.due_at <= now_micros()
        )
        rows = self._database.rows(due.order_by(deliveries.c.due_at, deliveries.c.number).limit(limit))
        return list(map(Message._make, rows))

    def settle(self, attempts: Sequence[Attempt]) -> None:
        if attempts:
            with self._database.write(_LOCK) as connection:
                connection.execute(_SETTLE, [attempt._asdict() for attempt in attempts])

    def problem_of(self, receiver: Receiver) -> str | None:
        """Why a message is waiting to be tried again, if one is."""
        waiting = select(deliveries.c.problem).where(_IS_PENDING, deliveries.c.receiver_key == receiver.key)
        problem: str | None = self._database.value(waiting.order_by(deliveries.c.due_at.desc()).limit(1))
        return problem

    def is_gone(self, receiver: Receiver) -> bool:
        return bool(self._marks.get(_GONE + receiver.key))

    def give_up_on(self, receiver: Receiver) -> None:
        """Its messages are kept as failed, so that `retry` can still send them."""
        failed = {"status": "failed", "due_at": now_micros(), "problem": _GONE_PROBLEM}
        with self._database.write(_LOCK) as connection:
            self._marks.set(connection, _GONE + receiver.key, 1)
            connection.execute(
                update(deliveries).where(_IS_PENDING, deliveries.c.receiver_key == receiver.key).values(failed)
            )

    def retry(self) -> int:
        """Send everything undelivered now, even to receivers that said they were gone."""
        undelivered = update(deliveries).where(deliveries.c.status.in_(["pending", "failed"]))
        with self._database.write(_LOCK) as connection:
            connection.execute(delete(marks).where(marks.c.name.startswith(_GONE)))
            return connection.execute(undelivered.values(status="pending", attempts=0, due_at=now_micros())).rowcount

    def newest(self, status: DeliveryStatus | None, limit: int, before: int | None = None) -> list[Delivery]:
        query = select(*(column for column in deliveries.c if column.name != "body"))
        if status:
            query = query.where(deliveries.c.status == status)
        if before is not None:
            query = query.where(deliveries.c.number < before)
        return list(map(_as_delivery, self._database.rows(query.order_by(deliveries.c.number.desc()).limit(limit))))

    def counts(self) -> dict[str, int]:
        rows = self._database.rows(select(deliveries.c.status, func.count()).group_by(deliveries.c.status))
        return {"pending": 0, "delivered": 0, "failed": 0} | {row[0]: row[1] for row in rows}

    def oldest_pending(self) -> int | None:
        created_at: int | None = self._database.value(select(func.min(deliveries.c.created_at)).where(_IS_PENDING))
        return created_at

    def forget_settled_before(self, micros: int, most: int = 5_000) -> int:
        """Also the messages that have waited as long for a receiver which is no longer configured."""
        is_abandoned = deliveries.c.receiver_key.not_in([receiver.key for receiver in self._receivers])
        old = select(deliveries.c.number).where(~_IS_PENDING | is_abandoned, deliveries.c.due_at < micros).limit(most)
        numbers = [row[0] for row in self._database.rows(old)]
        if numbers:
            with self._database.write(_LOCK) as connection:
                connection.execute(
                    delete(deliveries).where(deliveries.c.number.in_(numbers), deliveries.c.due_at < micros)
                )
        return len(numbers)

    def _pending_for(self, receiver: Receiver, most: int) -> int:
        some = select(deliveries.c.status).where(_IS_PENDING, deliveries.c.receiver_key == receiver.key).limit(most)
        return int(self._database.value(select(func.count()).select_from(some.subquery())))


def _row(receiver: Receiver, type: str, timestamp: str, data: Reply) -> dict[str, Any]:
    body = json.dumps({"type": type, "timestamp": timestamp, "data": data.model_dump()}, separators=(",", ":"))
    now = now_micros()
    return {
        "id": f"msg_{new_id()}",
        "receiver_key": receiver.key,
        "receiver": receiver.name,
        "type": type,
        "body": body,
        "status": "pending",
        "attempts": 0,
        "created_at": now,
        "due_at": now,
    }


def _as_delivery(row: Row[*tuple[Any, ...]]) -> Delivery:
    next_attempt_at = Moment(row.due_at).text() if row.status == "pending" else None
    times = {"created_at": Moment(row.created_at).text(), "next_attempt_at": next_attempt_at}
    return Delivery.model_validate({**row._mapping, **times})
