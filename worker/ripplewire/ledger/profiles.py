"""Who an entity is: its other names, what tells it from its namesakes, and when the ledger learned about it."""

from collections import Counter
from collections.abc import Iterable, Sequence

from pydantic import BaseModel, Field
from sqlalchemy import bindparam, select

from ripplewire.ledger import refs
from ripplewire.ledger.edits import Named
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import KNOWN
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import Moment

_MOST_NAMESAKES_DESCRIBED = 20
_KEYS_COMPARED = 12
_TRAITS_SHOWN = 3
_MOST_EVENTS = 200
_LATEST_NAMING = [
    select(events.c.position)
    .where(KNOWN, side.in_(bindparam("refs", expanding=True)))
    .order_by((events.c.position + 0).desc())
    .limit(_MOST_EVENTS)
    for side in events.c["subject_ref", "object_ref"]
]


class Described(Named):
    about: str | None = Field(default=None, description="For a namesake: facts that the others do not have.")


class Profile(BaseModel):
    other_names: list[str]
    other_ids: list[str]
    same_relations: list[list[str]] = Field(description="The relations that aliases join, in lower case.")
    learned_at: list[str] = Field(description="When its latest edits, aliases, rules and retractions were recorded.")


def namesakes(snapshot: Snapshot, name: str) -> list[Described]:
    """Each entity that has the name, if there are several."""
    try:
        snapshot.entity(name)
    except AmbiguousName as ambiguity:
        found = [Described(name=one["subject"], id=one["subject_id"]) for one in ambiguity.candidates]
        _tell_apart(snapshot, found[:_MOST_NAMESAKES_DESCRIBED])
        return found
    return []


def described(snapshot: Snapshot, found: Iterable[Named]) -> list[Described]:
    """Each name once, or once for each of its namesakes."""
    by_name: dict[str, list[Described]] = {}
    for one in found:
        if (ref := refs.name_ref(one.name)) not in by_name:
            by_name[ref] = namesakes(snapshot, one.name) or [Described(name=one.name, id=one.id)]
    return [one for sharing in by_name.values() for one in sharing]


def profile(snapshot: Snapshot, entity: Entity) -> Profile:
    name_refs = {ref for ref in entity.refs | entity.shared_refs if not refs.is_id(ref)} - {refs.name_ref(entity.name)}
    ids = {refs.bare(ref) for ref in entity.refs if refs.is_id(ref)} - {entity.id}
    groups = (snapshot.identities.same_relations(refs.relation_key(name)) for name in snapshot.relations())
    return Profile(
        other_names=sorted(snapshot.known_names(map(refs.bare, name_refs)).values()),
        other_ids=sorted(ids),
        same_relations=[sorted(group) for group in groups if len(group) > 1],
        learned_at=[Moment(micros).text() for micros in sorted(_learned_at(snapshot, entity))],
    )


def _tell_apart(snapshot: Snapshot, found: Sequence[Described]) -> None:
    traits = [_traits(snapshot, snapshot.entity(one.name, one.id)) for one in found]
    holders = Counter(trait for own in traits for trait in own)
    for one, own in zip(found, traits, strict=True):
        telling = [trait for trait in own if holders[trait] < len(found)] or own
        one.about = "; ".join(telling[:_TRAITS_SHOWN]) or None


def _traits(snapshot: Snapshot, entity: Entity) -> list[str]:
    own = (fact for key in snapshot.keys(entity)[:_KEYS_COMPARED] for fact in snapshot.state_of(key).facts[:1])
    traits = [f"{fact.relation}: {fact.object}" for fact in own]
    return traits + [f"{fact.relation} of {fact.subject}" for fact in snapshot.facts_naming(entity, limit=2)]


def _learned_at(snapshot: Snapshot, entity: Entity) -> set[int]:
    log = snapshot.log
    relations = map(refs.relation_ref, log.relation_keys(entity.refs))
    wanted = sorted({*entity.refs, *entity.shared_refs, *relations, refs.RULE})
    positions = {row.position for query in _LATEST_NAMING for row in log.rows(query, refs=wanted)}
    recorded_at = {event.position: event.recorded_at for event in log.at_positions(positions)}
    targets = list(recorded_at)
    while retractions := [event for event in log.retractions_of(targets) if event.position not in recorded_at]:
        recorded_at |= {event.position: event.recorded_at for event in retractions}
        targets = [event.position for event in retractions]
    return set(recorded_at.values())
