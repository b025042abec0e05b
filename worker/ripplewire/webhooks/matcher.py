"""Turns the ledger's edits, and the dates of its facts, into alerts for one receiver's subscriptions."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, or_, select, tuple_, update

from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events
from ripplewire.ledger.topics import Scope, Sieve, Topic
from ripplewire.webhooks.edits import at_its_date, covered, is_dated, with_values
from ripplewire.webhooks.outbox import LOCK, Alert, Outbox
from ripplewire.webhooks.receivers import Receiver
from ripplewire.webhooks.tables import coming_dates, subscriptions
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.watches import Edit

_BATCH = 2_000
# A step ends after this many alerts, so that the first are sent while the rest are still to be worked out.
_MOST_ALERTS = 200

Subscriber = Row[*tuple[Any, ...]]
Dated = tuple[int, int]  # an instant, and the position of the event that starts or ends then


class Matcher:
    """Each subscription keeps its own place in the ledger, which moves together with the alerts that it raises."""

    def __init__(self, ledger: Ledger, outbox: Outbox, receiver: Receiver) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self._outbox = outbox
        self._receiver = receiver
        self._is_mine = (subscriptions.c.receiver == receiver.name) & subscriptions.c.watch_id.is_(None)
        self._first_place = select(func.min(subscriptions.c.position)).where(self._is_mine)

    def step(self) -> bool:
        """Match some of what is new, and say whether there was any. One worker at a time should."""
        start = self._database.value(self._first_place)
        if start is None or self._outbox.is_backed_up(self._receiver):
            return False
        return self._follow_dates(start) or self._follow_edits(start)

    def has_work(self) -> bool:
        start = self._database.value(self._first_place)
        return start is not None and (start < self._ledger.head() or bool(self._due_dates()))

    def _follow_edits(self, start: int) -> bool:
        if not (run := self._ledger.after(start, _BATCH)):
            return False
        subscribers = self._subscribers()
        until, alerts = run[-1].position, []
        for event, audience in self._audiences(run, subscribers):
            if waiting := {scope: ids for scope, rows in audience.items() if (ids := _not_past(rows, event))}:
                edit, covering = with_values(self._ledger, event, waiting)
                if ids := sorted(one for scope in covering for one in waiting[scope]):
                    alerts.append(Alert("edit.recorded", edit.event.recorded_at, edit, ids))
            if len(alerts) == _MOST_ALERTS:
                until = event.position
                break
        namespaces = {subscriber.namespace for subscriber in subscribers}
        dates = [dated for event in run if event.namespace in namespaces for dated in _dates_ahead(event)]
        with self._database.write(LOCK) as connection:
            # Otherwise another worker has moved on, or a subscription was made or deleted meanwhile.
            if connection.scalar(self._first_place) != start or self._ids(connection) != {s.id for s in subscribers}:
                return True
            behind = update(subscriptions).where(self._is_mine, subscriptions.c.position < until)
            connection.execute(behind.values(position=until))
            self.expect(connection, dates)
            self._outbox.add_alerts(connection, self._receiver.name, alerts)
        return True

    def _follow_dates(self, matched: int) -> bool:
        """A date waits for the edits that were recorded before it, so that alerts keep their order."""
        if not (due := self._due_dates()):
            return False
        instant = due[0][0]
        known = self._ledger.position_at(instant)
        if known > matched:
            return False
        due = [dated for dated in due if dated[0] == instant]
        alerts = list(self._dated_alerts(instant, known, [position for _, position in due]))
        done = delete(coming_dates).where(
            coming_dates.c.receiver == self._receiver.name, tuple_(*coming_dates.c["due_at", "position"]).in_(due)
        )
        with self._database.write(LOCK) as connection:
            if connection.execute(done).rowcount:
                self._outbox.add_alerts(connection, self._receiver.name, alerts)
        return True

    def _dated_alerts(self, instant: int, known: int, positions: Sequence[int]) -> Iterator[Alert]:
        run = list(map(Recorded._make, self._database.rows(select(events).where(events.c.position.in_(positions)))))
        subscribers = [subscriber for subscriber in self._subscribers() if subscriber.created_at < instant]
        told: set[str] = set()
        # Where one value ends as the next starts, the start is the cause.
        audiences = sorted(self._audiences(run, subscribers), key=lambda pair: pair[0].valid_from != instant)
        for event, audience in audiences:
            then = self._ledger.snapshot(event.namespace, position=known).moved_to(Moment(instant))
            if then.log.is_retracted(event):
                continue
            changes, covering = covered(at_its_date(then, event), audience)
            date = event.start if event.valid_from == instant else event.expiry or event.start
            edit = Edit(event=event.as_reply(then.zone), changes=changes, as_of=date.text(then.zone))
            what = edit.model_dump_json(include={"changes"})
            ids = sorted(row.id for scope in covering for row in audience[scope] if row.id + what not in told)
            told.update(one + what for one in ids)
            if ids:
                yield Alert("date.reached", Moment(instant).text(), edit, ids)

    def dates_ahead(self, namespace: str) -> list[Dated]:
        """Those of the facts that are already recorded. Scans the ledger, unless they are expected already."""
        if any(subscriber.namespace == namespace for subscriber in self._subscribers()):
            return []
        now = now_micros()
        ahead = select(events).where(
            events.c.namespace == namespace, or_(events.c.valid_from > now, events.c.valid_to > now)
        )
        dates = (dated for row in self._database.rows(ahead) for dated in _dates_ahead(Recorded._make(row)))
        return [dated for dated in dates if dated[0] > now]

    def expect(self, connection: Connection, dates: Sequence[Dated]) -> None:
        if dates:
            rows = [{"receiver": self._receiver.name, "due_at": at, "position": position} for at, position in dates]
            connection.execute(self._database.insert(coming_dates).on_conflict_do_nothing(), rows)

    def _audiences(
        self, run: Sequence[Recorded], subscribers: Sequence[Subscriber]
    ) -> list[tuple[Recorded, dict[Scope, list[Subscriber]]]]:
        """In the ledger's order, each event that may concern some subscribers, with those."""
        by_topic: dict[str, dict[Topic, list[Subscriber]]] = defaultdict(lambda: defaultdict(list))
        for row in subscribers:
            by_topic[row.namespace][Topic(row.entity, row.entity_id, row.relation, row.source)].append(row)
        audiences = []
        for namespace in filter(self._receiver.serves, by_topic.keys() & {event.namespace for event in run}):
            sieve = Sieve(self._ledger.snapshot(namespace), by_topic[namespace])
            for event, topics in sieve.sift(event for event in run if event.namespace == namespace):
                audience: dict[Scope, list[Subscriber]] = defaultdict(list)
                for topic in topics:
                    audience[sieve.scopes[topic]] += by_topic[namespace][topic]
                audiences.append((event, audience))
        return sorted(audiences, key=lambda pair: pair[0].position)

    def _subscribers(self) -> Sequence[Subscriber]:
        return self._database.rows(select(subscriptions).where(self._is_mine))

    def _ids(self, connection: Connection) -> set[str]:
        return set(connection.scalars(select(subscriptions.c.id).where(self._is_mine)))

    def _due_dates(self) -> list[Dated]:
        due = select(*coming_dates.c["due_at", "position"]).where(
            coming_dates.c.receiver == self._receiver.name, coming_dates.c.due_at <= now_micros()
        )
        rows = self._database.rows(due.order_by(coming_dates.c.due_at, coming_dates.c.position).limit(_BATCH))
        return [(row.due_at, row.position) for row in rows]


def _not_past(subscribers: Sequence[Subscriber], event: Recorded) -> list[str]:
    return [subscriber.id for subscriber in subscribers if subscriber.position < event.position]


def _dates_ahead(event: Recorded) -> Iterator[Dated]:
    if event.relation_key:
        start = event.valid_from if is_dated(event) else None
        yield from ((date, event.position) for date in (start, event.valid_to) if date and date > event.recorded_at)
