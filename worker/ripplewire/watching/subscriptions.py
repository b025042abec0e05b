"""Making, listing and deleting subscriptions. One to a question or a query is a watch with a receiver."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError
from sqlalchemy import ColumnElement, Row, delete, insert, select

from ripplewire.ledger import refs
from ripplewire.ledger.activity import busiest_sources
from ripplewire.ledger.browsing import names_beginning
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.topics import Topic
from ripplewire.questions.requests import first_problem
from ripplewire.watching.tables import watches
from ripplewire.watching.watches import Watches
from ripplewire.webhooks.matcher import Matcher
from ripplewire.webhooks.outbox import LOCK, Outbox
from ripplewire.webhooks.receivers import Receiver
from ripplewire.webhooks.registry import Registry
from ripplewire.webhooks.tables import subscriptions
from ripplewire_producers.alerts import Subscription, SubscriptionRequest
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import storable
from ripplewire_producers.watches import WatchRequest

_MOST_SOURCES_COMPARED = 10_000
_WITH_REQUEST = select(subscriptions, watches.c.request).outerjoin(watches, watches.c.id == subscriptions.c.watch_id)


class Subscriptions:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self._watches = Watches(ledger)

    def create(self, request: SubscriptionRequest, strict: bool = False, created_by: str | None = None) -> Subscription:
        """Alerts start with the next edit. `strict` is for the watch of a question."""
        if not request.namespace.strip():
            raise InvalidInput("namespace", "is empty")
        now = self._ledger.snapshot(request.namespace)
        topic = Topic(request.entity, request.entity_id, request.relation, request.source).checked(now)
        _check_kind(request, topic)
        receiver = self._chosen_receiver(request)
        matcher = Matcher(self._ledger, Outbox(self._database), receiver)
        watch_id = self._watch_for(request, strict, created_by) if topic.is_everything else None
        dates = [] if watch_id else matcher.dates_ahead(request.namespace)
        row = {
            "id": new_id(),
            "namespace": request.namespace,
            "receiver": receiver.name,
            **topic._asdict(),
            "watch_id": watch_id,
            "owns_watch": watch_id != request.watch_id,
            "position": now.position,
            "created_at": now_micros(),
            "created_by": created_by,
            "alerts": 0,
        }
        with self._database.write(LOCK) as connection:
            connection.execute(insert(subscriptions), row)
            matcher.expect(connection, dates)
        return self.get(str(row["id"])).model_copy(update={"warnings": list(_unknown_parts(topic, now))})

    def get(self, subscription_id: str) -> Subscription:
        return _as_subscription(self._row(subscription_id))

    def newest(self, namespace: str, limit: int, before: str | None = None) -> list[Subscription]:
        query = _WITH_REQUEST.where(subscriptions.c.namespace == namespace)
        if before:
            query = query.where(subscriptions.c.id < storable(before))
        return list(map(_as_subscription, self._database.rows(query.order_by(subscriptions.c.id.desc()).limit(limit))))

    def delete(self, subscription_id: str) -> None:
        """A watch that was made for it goes too, unless it has a ref or another subscription."""
        row = self._row(subscription_id)
        with self._database.write(LOCK) as connection:
            connection.execute(delete(subscriptions).where(subscriptions.c.id == row.id))
        is_only_for_it = row.owns_watch and not json.loads(row.request)["ref"]
        if is_only_for_it and not self._rows(subscriptions.c.watch_id == row.watch_id):
            self._watches.delete(row.watch_id)

    def _row(self, subscription_id: str) -> Row[*tuple[Any, ...]]:
        if rows := self._rows(subscriptions.c.id == storable(subscription_id)):
            return rows[0]
        raise NotFound(f"there is no subscription with the id {storable(subscription_id)[:100]}")

    def _rows(self, condition: ColumnElement[bool]) -> list[Row[*tuple[Any, ...]]]:
        return list(self._database.rows(_WITH_REQUEST.where(condition)))

    def _chosen_receiver(self, request: SubscriptionRequest) -> Receiver:
        offered = {one.name: one for one in Registry(self._database).all() if one.serves(request.namespace)}
        if request.receiver in offered:
            return offered[request.receiver]
        choice = f"choose from {', '.join(offered)}" if offered else "an admin adds one with `ripplewire receivers add`"
        raise InvalidInput("receiver", f"this namespace has none named {request.receiver[:100]!r}; {choice}")

    def _watch_for(self, request: SubscriptionRequest, strict: bool, created_by: str | None) -> str:
        if request.watch_id:
            if self._watches.get(request.watch_id).namespace != request.namespace:
                raise InvalidInput("watch_id", f"is not a watch of the namespace {request.namespace}")
            return request.watch_id
        fields = request.model_dump(include={"namespace", "question", "query", "ref"}, exclude_none=True)
        try:
            watched = WatchRequest(**fields, strict=strict)
        except ValidationError as error:
            raise first_problem(error.errors()) from None
        return self._watches.create([watched], created_by)[0]


def _check_kind(request: SubscriptionRequest, topic: Topic) -> None:
    makes_a_watch = request.question is not None or request.query is not None
    if [not topic.is_everything, makes_a_watch, bool(request.watch_id)].count(True) != 1:
        raise InvalidInput(None, "give any of entity, relation and source; or a question or a query; or a watch's id")
    if request.ref is not None and not makes_a_watch:
        raise InvalidInput("ref", "belongs to a question or a query")


def _unknown_parts(topic: Topic, now: Snapshot) -> Iterator[str]:
    """A misspelt subscription would otherwise just stay silent."""
    if topic.entity_id:
        if not now.identities.entity(None, topic.entity_id).refs - {refs.id_ref(topic.entity_id)}:
            yield f"no name is recorded with the id {topic.entity_id} yet"
    elif topic.entity and not now.known_names([topic.entity]):
        alike = "; ".join(named.name for named in names_beginning(now.log, topic.entity, 3))
        yield f"no event names {topic.entity} yet" + (f"; these names begin so: {alike}" if alike else "")
    if topic.relation:
        same = now.identities.same_relations(refs.relation_key(topic.relation))
        if same.isdisjoint(map(refs.relation_key, now.relations())):
            yield f"no event has the relation {topic.relation} yet"
    if topic.source and topic.source not in busiest_sources(now, _MOST_SOURCES_COMPARED):
        yield f"no event is from the source {topic.source} yet"


def _as_subscription(row: Row[*tuple[Any, ...]]) -> Subscription:
    times = {name: getattr(row, name) and Moment(getattr(row, name)).text() for name in ("created_at", "last_alert_at")}
    question = row.request and json.loads(row.request)["question"]
    return Subscription.model_validate({**row._mapping, **times, "question": question})
