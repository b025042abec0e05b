"""What changed between two snapshots."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from sqlalchemy import bindparam, or_

from ripplewire.ledger.cursors import Cursor
from ripplewire.ledger.effects import effects_of, regrouped_events
from ripplewire.ledger.inverse_effects import across_inverses
from ripplewire.ledger.log import EVENTS
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire.ledger.topics import Sieve, Topic
from ripplewire_producers.batching import batched
from ripplewire_producers.replies import Change, Diff, Fact

# A key's subject and relation afterwards, then before. Keys that an alias joined or parted each have a place.
Place = tuple[str, ...]

_PAGE = 1_000
_TAKES_EFFECT = or_(
    *((column > bindparam("since")) & (column <= bindparam("until")) for column in events.c["valid_from", "valid_to"])
)
# Their stored dates may be those of a clock that was ahead.
RESTAMPED = (events.c.position >= bindparam("first_ahead")) & (events.c.position < bindparam("past_ahead"))
_CAUSES = (
    EVENTS.where(
        events.c.position > bindparam("after"),
        events.c.position <= bindparam("after") + 50 * _PAGE,
        or_(events.c.position > bindparam("known_before"), (_TAKES_EFFECT | RESTAMPED) & (events.c.relation_key > "")),
    )
    .order_by(events.c.position)
    .limit(_PAGE)
)


def diff(before: Snapshot, after: Snapshot, topic: Topic, limit: int, past: Place | None) -> Diff:
    """One page of the keys whose values differ, by subject and relation. A source keeps what its events caused."""
    causes = (event for event in _causes(before, after) if topic.source in (None, event.source))
    sieve = Sieve(after, [topic])
    changed = changes(before, after, (event for event, _ in sieve.sift(causes)), past)
    found = list(
        islice(((place, change) for place, change in changed if sieve.scopes[topic].covers(change)), limit + 1)
    )
    cursor = Cursor(after.position, after.at_micros, found[limit - 1][0]).encode() if len(found) > limit else None
    return Diff(position=after.position, changes=[change for _, change in found[:limit]], next=cursor)


def changes(
    before: Snapshot, after: Snapshot, causes: Iterable[Recorded], past: Place | None = None
) -> Iterator[tuple[Place, Change]]:
    """Each changed key once, with its place in the order, skipping those up to `past`."""
    # Positions take less memory, but an event that a rule has turned round cannot be fetched again.
    examples: dict[Place, int] = {}
    turned: dict[Place, Recorded] = {}
    for batch in batched(causes, _PAGE):
        effects = effects_of(batch, before, after)
        for event in chain(effects.edits, regrouped_events(after, effects), across_inverses(effects, before, after)):
            place = _place(after, event) + _place(before, event)
            if place not in examples and event.is_turned:
                turned[place] = event
            examples.setdefault(place, event.position)
    places = sorted(place for place in examples if past is None or place > past)
    for page in batched(places, 100):
        fetched = {event.position: event for event in after.log.at_positions(examples[place] for place in page)}
        for place in page:
            if change := change_of(before, after, turned.get(place) or fetched[examples[place]]):
                yield place, change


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
    position = 0
    while position < after.position:
        page = after.log.fetch(_CAUSES, after=position, **bounds)
        yield from page
        position = page[-1].position if len(page) == _PAGE else position + 50 * _PAGE


def _place(snapshot: Snapshot, event: Recorded) -> Place:
    key = snapshot.key_of(event)
    return (key.entity.key, min(key.relation_keys)) if key else (event.subject_ref or "", event.relation_key or "")


def _facts(snapshot: Snapshot, event: Recorded) -> list[Fact]:
    key = snapshot.key_of(event)
    return snapshot.state_of(key).facts if key else []


def _values(snapshot: Snapshot, facts: list[Fact]) -> set[str]:
    return {snapshot.identities.key_of(fact.object, fact.object_id) for fact in facts}
