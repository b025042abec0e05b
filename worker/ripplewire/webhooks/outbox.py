"""The webhook outbox. A message is stored in the transaction that makes it true, and sent afterwards."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from ripplewire.ledger.ledger import Ledger
from ripplewire.storage.database import Database
from ripplewire.webhooks.edits import with_values
from ripplewire.webhooks.receivers import NAMED, Receiver
from ripplewire.webhooks.replies import Delivery, DeliveryStatus
from ripplewire.webhooks.tables import deliveries, receivers, subscriptions
from ripplewire.work.marks import Marks, marks
from ripplewire.work.queue import TOO_FAR_AHEAD
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.replies import Reply
from ripplewire_producers.submissions import new_id
from ripplewire_producers.watches import WatchChange

LOCK = "ripplewire.outbox"
_GONE, _NEXT_EDIT = "webhooks.gone.", "webhooks.next."
_GONE_PROBLEM = "the receiver answered 410 Gone, so nothing more is sent to it"
# The ledger holds edits for as long as need be, so only this many are copied out for a slow receiver.
_MOST_PENDING_EDITS = 1_000
_EDITS_AT_ONCE = 200
_BEYOND_ANY_PAUSE = 2 * 86_400 * SECOND
_IS_PENDING = deliveries.c.status == "pending"
_SETTLE = update(deliveries).where(deliveries.c.number == bindparam("delivery"))
_COUNT_ALERTS = (
    update(subscriptions)
    .where(subscriptions.c.id == bindparam("subscription"))
    .values(alerts=subscriptions.c.alerts + bindparam("raised"), last_alert_at=bindparam("now"))
)
_SUBSCRIBERS_OF_WATCH = (
    select(subscriptions.c.id, receivers.c.name, receivers.c.namespaces)
    .join(receivers, receivers.c.name == subscriptions.c.receiver)
    .where(subscriptions.c.watch_id == bindparam("watch_id"))
    .order_by(subscriptions.c.id)
)


class Message(NamedTuple):
    number: int
    id: str
    body: str
    attempts: int


class Alert(NamedTuple):
    """A message to be, and the ids of the subscriptions that it is for."""

    type: str
    timestamp: str
    data: Reply
    subscriptions: Sequence[str] = ()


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

    def add_change(self, connection: Connection, change: WatchChange) -> None:
        alert = Alert("watch.changed", change.changed_at, change)
        for receiver in self._receivers:
            if receiver.wants("change", change.namespace):
                connection.execute(insert(deliveries), _row(receiver.key, receiver.name, alert))
        subscribed = defaultdict(list)
        for row in connection.execute(_SUBSCRIBERS_OF_WATCH, {"watch_id": change.watch_id}).all():
            if change.namespace in (json.loads(row.namespaces) or [change.namespace]):
                subscribed[row.name].append(row.id)
        for name, ids in subscribed.items():
            self.add_alerts(connection, name, [alert._replace(subscriptions=ids)])

    def add_alerts(self, connection: Connection, receiver_name: str, alerts: Sequence[Alert]) -> None:
        if alerts:
            connection.execute(insert(deliveries), [_row(NAMED + receiver_name, receiver_name, one) for one in alerts])
            raised = Counter(subscription for alert in alerts for subscription in alert.subscriptions)
            counts = [{"subscription": id, "raised": count, "now": now_micros()} for id, count in raised.items()]
            connection.execute(_COUNT_ALERTS, counts)

    def add_test(self, receiver_name: str) -> int:
        """Returns the delivery's number."""
        row = _row(NAMED + receiver_name, receiver_name, Alert("receiver.test", Moment(now_micros()).text(), Reply()))
        with self._database.write(LOCK) as connection:
            return int(connection.execute(insert(deliveries).returning(deliveries.c.number), row).scalar_one())

    def add_edits(self, ledger: Ledger, receiver: Receiver) -> bool:
        """Copy out the next edits that the receiver wants; at first, those from now on. False if there were none."""
        mark = _NEXT_EDIT + receiver.key
        start = self._marks.get(mark)
        if start and self.is_backed_up(receiver):
            return False
        run = ledger.after(start - 1, _EDITS_AT_ONCE) if start else []
        if start and not run:
            return False
        edits = (with_values(ledger, event)[0] for event in run if receiver.wants("edit", event.namespace))
        rows = [_row(receiver.key, receiver.name, Alert("edit.recorded", e.event.recorded_at, e)) for e in edits]
        following = (run[-1].position if run else ledger.head()) + 1
        with self._database.write(LOCK) as connection:
            if (connection.scalar(select(marks.c.value).where(marks.c.name == mark)) or 0) == start:
                self._marks.set(connection, mark, following)
                if rows:
                    connection.execute(insert(deliveries), rows)
        return True

    def is_backed_up(self, receiver: Receiver) -> bool:
        """Whether its edits had better wait in the ledger."""
        pending = select(deliveries.c.status).where(_IS_PENDING, deliveries.c.receiver_key == receiver.key)
        count = select(func.count()).select_from(pending.limit(_MOST_PENDING_EDITS).subquery())
        return self.is_gone(receiver) or int(self._database.value(count)) == _MOST_PENDING_EDITS

    def due(self, receiver: Receiver, limit: int) -> list[Message]:
        due = select(*deliveries.c[Message._fields]).where(
            _IS_PENDING, deliveries.c.receiver_key == receiver.key, deliveries.c.due_at <= now_micros()
        )
        rows = self._database.rows(due.order_by(deliveries.c.due_at, deliveries.c.number).limit(limit))
        return list(map(Message._make, rows))

    def settle(self, attempts: Sequence[Attempt]) -> None:
        if attempts:
            with self._database.write(LOCK) as connection:
                connection.execute(_SETTLE, [attempt._asdict() for attempt in attempts])

    def problem_of(self, receiver: Receiver) -> str | None:
        """Why it is not taking its messages, in words that follow its name."""
        if self.is_gone(receiver):
            return "answered 410 Gone; `ripplewire webhooks --retry` sends to it again"
        waiting = select(deliveries.c.problem).where(_IS_PENDING, deliveries.c.receiver_key == receiver.key)
        problem = self._database.value(waiting.order_by(deliveries.c.due_at.desc()).limit(1))
        return f"is being retried: {problem}" if problem else None

    def is_gone(self, receiver: Receiver) -> bool:
        return bool(self._marks.get(_GONE + receiver.key))

    def give_up_on(self, receiver: Receiver) -> None:
        """Its messages are kept as failed, so that `retry` can still send them."""
        failed = {"status": "failed", "due_at": now_micros(), "problem": _GONE_PROBLEM}
        with self._database.write(LOCK) as connection:
            self._marks.set(connection, _GONE + receiver.key, 1)
            connection.execute(
                update(deliveries).where(_IS_PENDING, deliveries.c.receiver_key == receiver.key).values(failed)
            )

    def retry(self, receiver: Receiver | None = None) -> int:
        """Send what is undelivered now, to one receiver or to all, even if they said that they were gone."""
        undelivered = update(deliveries).where(deliveries.c.status != "delivered")
        gone = marks.c.name.startswith(_GONE)
        if receiver:
            undelivered = undelivered.where(deliveries.c.receiver_key == receiver.key)
            gone = marks.c.name == _GONE + receiver.key
        with self._database.write(LOCK) as connection:
            connection.execute(delete(marks).where(gone))
            again = undelivered.values(status="pending", attempts=0, due_at=now_micros(), problem=None)
            return connection.execute(again).rowcount

    def rewind(self) -> None:
        """After the clock is put back, no message waits for it to catch up."""
        now = now_micros()
        is_ahead = _IS_PENDING & (deliveries.c.created_at > now + TOO_FAR_AHEAD)
        is_ahead |= _IS_PENDING & (deliveries.c.due_at > now + _BEYOND_ANY_PAUSE)
        if self._database.rows(select(deliveries.c.number).where(is_ahead).limit(1)):
            with self._database.write(LOCK) as connection:
                connection.execute(update(deliveries).where(is_ahead).values(created_at=now, due_at=now))

    def drop_unsent(self, connection: Connection, receiver: Receiver) -> None:
        unsent = (deliveries.c.status != "delivered") & (deliveries.c.receiver_key == receiver.key)
        connection.execute(delete(deliveries).where(unsent))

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
        key = deliveries.c.receiver_key
        is_abandoned = key.not_in([receiver.key for receiver in self._receivers]) & ~key.startswith(NAMED)
        old = select(deliveries.c.number).where(~_IS_PENDING | is_abandoned, deliveries.c.due_at < micros).limit(most)
        numbers = [row[0] for row in self._database.rows(old)]
        if numbers:
            with self._database.write(LOCK) as connection:
                connection.execute(
                    delete(deliveries).where(deliveries.c.number.in_(numbers), deliveries.c.due_at < micros)
                )
        return len(numbers)


def _row(receiver_key: str, receiver_name: str, alert: Alert) -> dict[str, Any]:
    message = {**alert._asdict(), "data": alert.data.model_dump()}
    now = now_micros()
    return {
        "id": f"msg_{new_id()}",
        "receiver_key": receiver_key,
        "receiver": receiver_name,
        "type": alert.type,
        "body": json.dumps(message, separators=(",", ":")),
        "status": "pending",
        "attempts": 0,
        "created_at": now,
        "due_at": now,
    }


def _as_delivery(row: Row[*tuple[Any, ...]]) -> Delivery:
    next_attempt_at = Moment(row.due_at).text() if row.status == "pending" else None
    times = {"created_at": Moment(row.created_at).text(), "next_attempt_at": next_attempt_at}
    return Delivery.model_validate({**row._mapping, **times})
