"""What changed between two snapshots."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from sqlalchemy import bindparam, or_

from ripplewire.ledger.cursors import Cursor
from ripplewire.ledger.effects import effects_of, regrouped_events
from ripplewire.ledger.inverse_effects import across_inverses
from ripplewire.ledger.log import EVENTS, EVENTS_IN_RANGE
from ripplewire.ledger.recall import Recall
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire.ledger.topics import Sieve, Topic
from ripplewire_producers.batching import batched
from ripplewire_producers.replies import Change, Diff, Fact

# A key's subject and relation afterwards, then before. Keys that an alias joined or parted each have a place.
Place = tuple[str, ...]

_PAGE = 1_000
# No index orders a namespace by position. One with more events than this is found by walking the whole ledger.
_SPAN = 5_000
_KEYS_AT_ONCE = 125
# Up to this many are read one by one.
_FEW = 3
_TAKES_EFFECT = or_(
    *((column > bindparam("since")) & (column <= bindparam("until")) for column in events.c["valid_from", "valid_to"])
)
# Their stored dates may be those of a clock that was ahead.
RESTAMPED = (events.c.position >= bindparam("first_ahead")) & (events.c.position < bindparam("past_ahead"))
_IS_A_CAUSE = or_(
    events.c.position > bindparam("known_before"), (_TAKES_EFFECT | RESTAMPED) & (events.c.relation_key > "")
)
_ALL_CAUSES = EVENTS.where(_IS_A_CAUSE).order_by(events.c.position + 0)
_CAUSES_IN_RANGE = EVENTS_IN_RANGE.where(
    _IS_A_CAUSE, events.c.position > bindparam("after"), events.c.position <= bindparam("last")
).order_by(events.c.position)


class _Candidates(NamedTuple):
    """The keys that may have changed, in order, with an event of each."""

    places: list[Place]
    # Positions take less memory, but an event that a rule has turned round cannot be fetched again.
    examples: dict[Place, int]
    turned: dict[Place, Recorded]


def diff(
    before: Snapshot, after: Snapshot, topic: Topic, limit: int, past: Place | None, recall: Recall | None = None
) -> Diff:
    """One page of the keys whose values differ, by subject and relation. A source keeps what its events caused.

    With a `recall`, only the first page scans the ledger.
    """
    sieve = Sieve(after, [topic])
    bounds = (before.position, before.at_micros, after.position, after.at_micros, after.log.steps.ahead)
    key = recall.key("diff", after.namespace, topic, bounds) if recall else None
    candidates = recall.get(key) if recall else None
    if candidates is None:
        causes = (event for event in _causes(before, after) if topic.source in (None, event.source))
        candidates = _candidates(before, after, (event for event, _ in sieve.sift(causes)))
    changed = _changes_among(candidates, before, after, past)
    found = list(
        islice(((place, change) for place, change in changed if sieve.scopes[topic].covers(change)), limit + 1)
    )
    cursor = Cursor(after.position, after.at_micros, found[limit - 1][0]).encode() if len(found) > limit else None
    if recall and cursor:
        recall.keep(key, candidates)
    return Diff(position=after.position, changes=[change for _, change in found[:limit]], next=cursor)


def changes(before: Snapshot, after: Snapshot, causes: Iterable[Recorded]) -> Iterator[tuple[Place, Change]]:
    """Each changed key once, with its place in the order."""
    return _changes_among(_candidates(before, after, causes), before, after, None)


def _candidates(before: Snapshot, after: Snapshot, causes: Iterable[Recorded]) -> _Candidates:
    examples: dict[Place, int] = {}
    turned: dict[Place, Recorded] = {}
    for batch in batched(causes, _PAGE):
        if len(batch) > _FEW:
            for snapshot in (before, after):
                snapshot.identities.preload(ref for one in batch for ref in (one.subject_ref, one.object_ref) if ref)
        effects = effects_of(batch, before, after)
        for event in chain(effects.edits, regrouped_events(after, effects), across_inverses(effects, before, after)):
            place = _place(after, event) + _place(before, event)
            if place not in examples and event.is_turned:
                turned[place] = event
            examples.setdefault(place, event.position)
    return _Candidates(sorted(examples), examples, turned)


def _changes_among(
    candidates: _Candidates, before: Snapshot, after: Snapshot, past: Place | None
) -> Iterator[tuple[Place, Change]]:
    places, examples, turned = candidates
    for first in range(0 if past is None else bisect_right(places, past), len(places), _KEYS_AT_ONCE):
        page = places[first : first + _KEYS_AT_ONCE]
        fetched = {event.position: event for event in after.log.at_positions(examples[place] for place in page)}
        run = [turned.get(place) or fetched[examples[place]] for place in page]
        then, now = (_with_keys_read(snapshot, run) for snapshot in (before, after))
        for place, event in zip(page, run, strict=True):
            if change := change_of(then, now, event):
                yield place, change


def _with_keys_read(snapshot: Snapshot, run: Sequence[Recorded]) -> Snapshot:
    if len(run) <= _FEW:
        return snapshot
    # Without rules no key depends on another, and a new snapshot lets go of those that were read before.
    if not snapshot.rules:
        snapshot = Snapshot(snapshot.log, snapshot.at_micros, snapshot.zone, snapshot.identities)
    snapshot.timelines.preload(list(snapshot.keys_of(run)))
    return snapshot


def change_of(before: Snapshot, after: Snapshot, event: Recorded) -> Change | None:
    """How the values of the event's key differ, if they do."""
    old, new = (_facts(snapshot, event) for snapshot in (before, after))
    if _values(after, old) == _values(after, new):
        return None
    subject = after.identities.name_of(event.subject, event.subject_id)
    subject_id = event.subject_id or after.identities.sole_id(event.subject_ref)
    return Change(subject=subject, subject_id=subject_id, relation=event.relation or "", old=old, new=new)


def _causes(before: Snapshot, after: Snapshot) -> Iterator[Recorded]:
    """Events recorded between the two positions, and events that begin or expire between the two instants."""
    bounds = {"since": before.at_micros, "until": after.at_micros, "known_before": before.position}
    bounds |= {"first_ahead": after.log.steps.ahead.start, "past_ahead": after.log.steps.ahead.stop}
    if after.log.count() <= _SPAN:
        yield from after.log.fetch(_ALL_CAUSES, **bounds)
        return
    for position in range(0, after.position, _SPAN):
        yield from after.log.fetch(_CAUSES_IN_RANGE, after=position, last=position + _SPAN, **bounds)


def _place(snapshot: Snapshot, event: Recorded) -> Place:
    key = snapshot.key_of(event)
    return (key.entity.key, min(key.relation_keys)) if key else (event.subject_ref or "", event.relation_key or "")


def _facts(snapshot: Snapshot, event: Recorded) -> list[Fact]:
    key = snapshot.key_of(event)
    return snapshot.state_of(key).facts if key else []


def _values(snapshot: Snapshot, facts: list[Fact]) -> set[str]:
    return {snapshot.identities.key_of(fact.object, fact.object_id) for fact in facts}
