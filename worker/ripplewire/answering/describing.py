"""A namespace's relations, and the entities that fit a name. Needs no model and no encoder."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from rapidfuzz import fuzz
from sqlalchemy import bindparam, select

from ripplewire.answering.directory import Directory
from ripplewire.language.wording import spoken
from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import EVENTS
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, relations
from ripplewire_producers.descriptions import Description, EntityOutline, RelationOutline
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import Moment
from ripplewire_producers.text import check_storable, match_key

_EXAMPLES = 3
_EVENTS_SAMPLED = 200  # of each relation, from among the next 20,000 positions after its first use
_MOST_USUAL = 20
_RECURRENCES = 4  # how often values must occur, on average, to be called usual
_RELATIONS_WITH_EXAMPLES = 60
_MOST_FITTING = 8
_MENTIONS_READ = 200
_ALIKE = 80  # out of 100, for two spellings of a relation
_FIRST_USE = select(relations.c.position).where(
    relations.c.namespace == bindparam("namespace"), relations.c.relation_key == bindparam("relation_key")
)
_EARLY_EVENTS = (
    # Joining an empty string keeps the planner on the primary key.
    EVENTS.where(events.c.relation_key + "" == bindparam("relation_key"))
    .where(events.c.position.between(bindparam("first"), bindparam("first") + 20_000))
    .order_by(events.c.position)
    .limit(_EVENTS_SAMPLED)
)


def describe(snapshot: Snapshot, directory: Directory, name: str | None = None) -> Description:
    name = check_storable("name", name or "", 8_000).strip()
    outlines = _relations_fitting(snapshot, name) if name else [RelationOutline(name=r) for r in snapshot.relations()]
    for outline in outlines[:_RELATIONS_WITH_EXAMPLES]:
        _illustrate(snapshot, outline)
    entities = _entities_fitting(snapshot, directory, name) if name else []
    today = snapshot.at.astimezone(snapshot.zone).date().isoformat()
    return Description(
        namespace=snapshot.namespace, position=snapshot.position, today=today, relations=outlines, entities=entities
    )


def _relations_fitting(snapshot: Snapshot, name: str) -> list[RelationOutline]:
    same = snapshot.identities.same_relations(refs.relation_key(name))
    fitting = [
        RelationOutline(name=relation, is_exact=refs.relation_key(relation) in same)
        for relation in snapshot.relations()
        if refs.relation_key(relation) in same
        or fuzz.token_set_ratio(match_key(spoken(name)), match_key(spoken(relation))) >= _ALIKE
    ]
    return sorted(fitting, key=lambda outline: not outline.is_exact)[:_MOST_FITTING]


def _illustrate(snapshot: Snapshot, outline: RelationOutline) -> None:
    key = refs.relation_key(outline.name)
    sample = [
        event
        for (first,) in snapshot.log.rows(_FIRST_USE, relation_key=key)
        for event in snapshot.log.fetch_live(_EARLY_EVENTS, relation_key=key, first=first)
        if event.object
    ]
    counts = Counter(event.object or "" for event in sample)
    if len(counts) <= min(_MOST_USUAL, len(sample) / _RECURRENCES):
        outline.usual_values = [value for value, _ in counts.most_common()]
    by_value = {event.object: event for event in reversed(sample)}
    by_subject = {event.subject_ref: event for event in by_value.values()}
    for event in islice(reversed(by_subject.values()), _EXAMPLES):
        if key_of_event := snapshot.key_of(event):
            then = snapshot.moved_to(Moment(event.valid_from))
            outline.examples += (snapshot.state_of(key_of_event).facts or then.state_of(key_of_event).facts)[:1]


def _entities_fitting(snapshot: Snapshot, directory: Directory, name: str) -> list[EntityOutline]:
    with directory.names(snapshot) as index:
        candidates = [name, *index.near(name, _MOST_FITTING), *index.having_part(name)[:_MOST_FITTING]]
    spellings = snapshot.known_names(candidates)
    found: dict[Entity, bool] = {}
    for candidate, spelling in spellings.items():
        for entity in _namesakes(snapshot, spelling):
            found.setdefault(entity, candidate == name)
    return [_outline(snapshot, entity, is_exact) for entity, is_exact in islice(found.items(), _MOST_FITTING)]


def _namesakes(snapshot: Snapshot, name: str) -> Iterator[Entity]:
    try:
        yield snapshot.entity(name)
    except AmbiguousName as ambiguity:
        for candidate in ambiguity.candidates:
            yield snapshot.entity(candidate["subject"], candidate["subject_id"])


def _outline(snapshot: Snapshot, entity: Entity, is_exact: bool) -> EntityOutline:
    mentions = islice(snapshot.log.live(snapshot.events_naming(entity.refs, None)), _MENTIONS_READ)
    held = (fact for key in snapshot.keys(entity) for fact in snapshot.state_of(key).facts[:1])
    return EntityOutline(
        name=entity.name,
        id=entity.id,
        is_exact=is_exact,
        subject_of=snapshot.relations_of(entity),
        object_of=list(dict.fromkeys(event.relation for event in mentions if event.relation)),
        examples=[*islice(held, _EXAMPLES), *snapshot.facts_naming(entity, limit=1)],
    )
