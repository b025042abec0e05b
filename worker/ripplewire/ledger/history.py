"""Every version of a key or an entity, and what became of it."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, islice

from sqlalchemy import bindparam, exists, select

from ripplewire.ledger.cursors import Cursor
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import LATEST, just_after
from ripplewire.ledger.recorded import Order, Recorded
from ripplewire.ledger.snapshot import Key, Snapshot
from ripplewire.ledger.tables import events
from ripplewire.ledger.timeline import Span, Timeline
from ripplewire_producers.moments import Moment
from ripplewire_producers.replies import Claim, History, Version

_other = events.alias("other")
_WITH_LATER_EVENTS = select(events.c.position).where(
    events.c.position.in_(bindparam("positions", expanding=True)),
    exists().where(
        _other.c.namespace == events.c.namespace,
        _other.c.subject_ref == events.c.subject_ref,
        _other.c.relation_key == events.c.relation_key,
        _other.c.valid_from >= events.c.valid_from,
        _other.c.position != events.c.position,
    ),
)


def history(
    snapshot: Snapshot, entity: Entity, relation: str | None, source: str | None, limit: int, before: Order | None
) -> History:
    """One page, latest first. Each version's status is as of the snapshot's instant."""
    start = before or just_after(LATEST)
    keys = snapshot.keys(entity, relation)
    of_keys = (snapshot.timelines.listed(key, start, backwards=True, source=source) for key in keys)
    latest_first = heapq.merge(*of_keys, key=lambda event: event.order, reverse=True)
    page = list(islice(latest_first, limit + 1))
    page, has_more = page[:limit], len(page) > limit
    return History(
        position=snapshot.position,
        versions=versions_of(snapshot, page),
        unresolved=[event.as_reply(snapshot.zone) for event in snapshot.unresolved(entity, relation)],
        next=Cursor(snapshot.position, snapshot.at_micros, page[-1].order).encode() if has_more else None,
    )


def versions_of(snapshot: Snapshot, fetched: Sequence[Recorded]) -> list[Version]:
    """What became of each `set`, `add` or `end`."""
    spans = spans_of(snapshot, fetched)
    return [_version(snapshot, snapshot.rules.acting(event), spans.get(event.position)) for event in fetched]


def spans_of(snapshot: Snapshot, fetched: Iterable[Recorded]) -> dict[int, Span]:
    """By position, for the events that state a value and apply to a key. Each key is folded once."""
    stating = [event for event in snapshot.log.live(fetched) if event.states_a_value]
    if snapshot.rules.has_ranks or snapshot.rules.has_inverses:
        snapshot.timelines.preload(list(snapshot.keys_of(stating)))
        stating = [event for event in stating if not snapshot.timelines.outranker(event)]
    last_of_their_keys = _last_of_their_keys(snapshot, stating)
    by_key: dict[Key, list[Recorded]] = defaultdict(list)
    spans: dict[int, Span] = {}
    for event in stating:
        if event.position in last_of_their_keys:
            spans[event.position] = Span.begun_by(event)
        elif key := snapshot.key_of(event):
            by_key[key].append(event)
    for key, wanted in by_key.items():
        first = min(wanted, key=lambda event: event.order)
        spans |= _fold_until_settled(snapshot, key, first, {event.position for event in wanted})
    return spans


def _last_of_their_keys(snapshot: Snapshot, fetched: Sequence[Recorded]) -> set[int]:
    """The usual event needs no fold. Without aliases or ids, one query finds all such."""
    restamped = snapshot.log.steps.ahead  # Their stored dates are not the ones that count.
    positions = [
        event.position
        for event in fetched
        if event.position not in restamped and not snapshot.rules.inverse_of(event.relation_key)
    ]
    if not positions or not snapshot.identities.is_plain:
        return set()
    return set(positions) - {row[0] for row in snapshot.log.rows(_WITH_LATER_EVENTS, positions=positions)}


def _fold_until_settled(snapshot: Snapshot, key: Key, first: Recorded, wanted: set[int]) -> dict[int, Span]:
    timeline = Timeline(snapshot.identities.value_of)
    spans: dict[int, Span] = {}
    for event in chain([snapshot.rules.acting(first)], snapshot.timelines.applied(key, first.order)):
        span = timeline.apply(event)
        if span and event.position in wanted:
            spans[event.position] = span
        elif event.clears_key and len(spans) == len(wanted):
            break
    return spans


def _version(snapshot: Snapshot, event: Recorded, span: Span | None) -> Version:
    retraction = snapshot.log.retraction_of(event)
    outranker = None if retraction else snapshot.timelines.outranker(event)
    if retraction:
        status = "retracted"
    elif outranker:
        status = "outranked"
    elif event.valid_from > snapshot.at_micros:
        status = "scheduled"
    elif span:
        status = span.fate or "current" if span.is_over_at(snapshot.at_micros) else "current"
    else:
        status = "applied"
    fact = snapshot.fact(event, span.until if span else event.expiry, _claims(snapshot, event, span))
    details = {
        "op": event.op,
        "object": fact.object if event.object_ref else event.object,  # None, or what erasure left
        "status": status,
        "time": Moment(event.time, event.time_precision or "instant").text(snapshot.zone),
        "recorded_at": Moment(event.recorded_at).text(),
        "sent_by": event.sent_by,
        "superseded_by": span.closed_by.as_reply(snapshot.zone) if span and span.closed_by else None,
        "retracted_by": retraction.as_reply(snapshot.zone) if retraction else None,
        "outranked_by": outranker.as_reply(snapshot.zone) if outranker else None,
    }
    return Version.model_validate(dict(fact) | details)


def _claims(snapshot: Snapshot, event: Recorded, span: Span | None) -> list[Claim]:
    """Only the version that the order picked is shown as disputed; its rivals show it as what superseded them."""
    key = snapshot.key_of(event)
    if not key or not span or span.is_over_at(event.valid_from):
        return []
    return snapshot.claims(key, event, snapshot.timelines.applied(key, event.order, backwards=True))
