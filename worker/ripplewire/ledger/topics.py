"""Which edits are about an entity, a relation or a source. Diffs, the stream and subscriptions filter by this."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, exists, or_, select

from ripplewire.ledger import refs
from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import EVENTS, KNOWN
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, pairings
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import AmbiguousName, InvalidInput
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.replies import Change
from ripplewire_producers.text import check_storable

_BATCH = 1_000
_LIMITED_LIKE = {"entity": "subject", "entity_id": "subject_id", "relation": "relation", "source": "source"}
_RULES = EVENTS.where(events.c.subject_ref == refs.RULE)
_VALUES_OF = (
    select(*events.c["subject_ref", "relation_key", "object_ref"])
    .where(
        KNOWN,
        events.c.subject_ref.in_(bindparam("subjects", expanding=True)),
        # Joining an empty string keeps the planner off the objects' index, where one country has a million entries.
        (events.c.object_ref + "").in_(bindparam("objects", expanding=True)),
    )
    .distinct()
)
_IS_USED_BARE = or_(
    *(
        exists().where(events.c.namespace == pairings.c.namespace, side == pairings.c.name_ref)
        for side in events.c["subject_ref", "object_ref"]
    )
)
_PAIRINGS_OF_BARE_NAMES = select(*pairings.c["name_ref", "id_ref", "position"]).where(
    pairings.c.namespace == bindparam("namespace"),
    pairings.c.id_ref.in_(bindparam("ids", expanding=True)),
    _IS_USED_BARE,
)


class Topic(NamedTuple):
    """All that is given must fit. The entity may be a change's subject, its old value or its new one."""

    entity: str | None = None
    entity_id: str | None = None
    relation: str | None = None
    source: str | None = None

    @property
    def is_everything(self) -> bool:
        return not any(self)

    def checked(self, snapshot: Snapshot) -> "Topic":
        """Raises `InvalidInput`, and `AmbiguousName` for a bare name that fits several ids."""
        for field, text in self._asdict().items():
            if text and not check_storable(field, text, FIELD_BYTES[_LIMITED_LIKE[field]]).strip():
                raise InvalidInput(field, "is empty")
        if self.entity or self.entity_id:
            snapshot.entity(self.entity, self.entity_id)
        return Topic(*(text or None for text in self))


class Scope(NamedTuple):
    """A topic, under the ledger's aliases. None stands for any."""

    entity_refs: frozenset[str] | None
    relation_keys: frozenset[str] | None
    source: str | None

    def covers(self, change: Change) -> bool:
        """A value that is among both the old and the new ones is no part of the change."""
        if not self.has_relation(refs.relation_key(change.relation)):
            return False
        if self.entity_refs is None or self._is_the_entity(change.subject, change.subject_id):
            return True
        was_a_value, is_a_value = (
            any(self._is_the_entity(fact.object, fact.object_id) for fact in facts)
            for facts in (change.old, change.new)
        )
        return was_a_value != is_a_value

    def has_relation(self, relation_key: str | None) -> bool:
        return self.relation_keys is None or relation_key in self.relation_keys

    def is_named_by(self, edit: Recorded) -> bool:
        """Whether the edit itself has the entity and the relation, whatever it changed."""
        named = refs_in(edit)
        relations = {
            refs.relation_key(edit.relation or ""),
            *(refs.bare(ref) for ref in named if refs.is_relation(ref)),
        }
        has_entity = self.entity_refs is None or not self.entity_refs.isdisjoint(named)
        return has_entity and any(map(self.has_relation, relations))

    def _is_the_entity(self, name: str, entity_id: str | None) -> bool:
        return any(ref in (self.entity_refs or ()) for ref in (refs.name_ref(name), refs.entity_ref(name, entity_id)))


class Sieve:
    """Sorts events by the topics that they may be about, without working out what each one changed."""

    def __init__(self, snapshot: Snapshot, topics: Iterable[Topic]) -> None:
        self._snapshot = snapshot
        self.scopes: Mapping[Topic, Scope] = {topic: _scope(snapshot, topic) for topic in topics}
        self._of_any_entity = {topic for topic, scope in self.scopes.items() if scope.entity_refs is None}
        self._by_ref: dict[str, set[Topic]] = defaultdict(set)
        for topic, scope in self.scopes.items():
            for ref in scope.entity_refs or ():
                self._by_ref[ref].add(topic)
        # An edit of a relation that has an inverse can reach any entity, under either relation.
        self._paired = _ever_paired(snapshot)
        self._across_inverses = [
            one for one, scope in self.scopes.items() if any(map(scope.has_relation, self._paired))
        ]

    def sift(self, run: Iterable[Recorded]) -> Iterator[tuple[Recorded, list[Topic]]]:
        """Each event that may be about some of the topics, with those. A retraction is about what its target is."""
        for batch in batched(run, _BATCH):
            edits = [ultimate_target(self._snapshot.log, event) or event for event in batch]
            regrouping = self._regrouping(batch, edits)
            for event, edit, near in zip(batch, edits, self._near(edits), strict=True):
                if event.position in regrouping:
                    topics = list(self.scopes)
                elif edit.relation_key in self._paired:
                    topics = self._across_inverses
                else:
                    topics = [topic for topic in near if self.scopes[topic].has_relation(edit.relation_key)]
                if topics := [topic for topic in topics if topic.source in (None, event.source, edit.source)]:
                    yield event, topics

    def _regrouping(self, run: Sequence[Recorded], edits: Sequence[Recorded]) -> set[int]:
        """The positions of those that can change any key: an alias, a rule, an id for a name also used bare."""
        log = self._snapshot.log
        ids = {refs.id_ref(entity_id) for edit in edits for _, entity_id in edit.pairs()}
        rows = log.rows(_PAIRINGS_OF_BARE_NAMES, ids=list(ids)) if ids else ()
        first_given = {(row.name_ref, row.id_ref): row.position for row in rows}
        firm = {event.position for event in log.at_positions(first_given.values()) if not log.is_retracted(event)}
        positions = set()
        for event, edit in zip(run, edits, strict=True):
            firsts = (first_given.get((refs.name_ref(name), refs.id_ref(id))) for name, id in edit.pairs())
            if not edit.relation_key or any(first not in firm or first == edit.position for first in firsts if first):
                positions.add(event.position)
        return positions

    def _near(self, edits: Sequence[Recorded]) -> Iterator[set[Topic]]:
        """The edit that replaces an entity as a value does not name it, so all the values of its key count."""
        if not self._by_ref:
            yield from (self._of_any_entity for _ in edits)
            return
        identities = self._snapshot.identities
        identities.preload(edit.subject_ref for edit in edits if edit.subject_ref and edit.relation_key)
        keys = [self._snapshot.key_of(edit) for edit in edits]
        values = self._wanted_values({ref for key in keys if key for ref in key.entity.refs})
        for edit, key in zip(edits, keys, strict=True):
            near = refs_in(edit)
            for ref in key.entity.refs if key else ():
                near.update(value for relation, value in values[ref] if key and relation in key.relation_keys)
            yield self._of_any_entity.union(*(self._by_ref.get(ref, ()) for ref in near))

    def _wanted_values(self, subjects: Iterable[str]) -> dict[str, list[tuple[str, str]]]:
        """By subject, each relation under which it ever had one of the topics' entities, and which."""
        values = defaultdict(list)
        for objects in batched(self._by_ref, 10 * _BATCH):
            for subject, relation, value in self._snapshot.log.rows(
                _VALUES_OF, subjects=list(subjects), objects=objects
            ):
                values[subject].append((relation, value))
        return values


def entities_named(snapshot: Snapshot, name: str | None, entity_id: str | None) -> list[Entity]:
    """Each one that the name could mean. None, if it is text that no event could hold."""
    try:
        return [snapshot.entity(name, entity_id)]
    except AmbiguousName as ambiguity:
        return [snapshot.entity(name, candidate["subject_id"]) for candidate in ambiguity.candidates]
    except InvalidInput:
        return []


def refs_in(event: Recorded) -> set[str]:
    """Those of its subject and object, under both name and id."""
    paired = (ref for name, entity_id in event.pairs() for ref in (refs.name_ref(name), refs.id_ref(entity_id)))
    return {*filter(None, (event.subject_ref, event.object_ref)), *paired}


def _ever_paired(snapshot: Snapshot) -> set[str]:
    """The relations that any rule has given an inverse, since it may have been in force when an edit was recorded."""
    rules = [event.as_reply(snapshot.zone) for event in snapshot.log.fetch(_RULES)]
    names = (name for rule in rules if rule.inverse for name in (rule.relation or "", rule.inverse))
    return {same for name in names for same in snapshot.identities.same_relations(refs.relation_key(name))}


def _scope(snapshot: Snapshot, topic: Topic) -> Scope:
    entity_refs = None
    if topic.entity or topic.entity_id:
        entities = entities_named(snapshot, topic.entity, topic.entity_id)
        entity_refs = frozenset(ref for entity in entities for ref in entity.refs)
    relations = snapshot.identities.same_relations(refs.relation_key(topic.relation)) if topic.relation else None
    return Scope(entity_refs, relations, topic.source)
