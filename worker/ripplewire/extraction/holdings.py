"""What the ledger holds about the things that one report names."""

from dataclasses import dataclass, field
from functools import cache

from ripplewire.extraction.profiles import Profile, Profiler
from ripplewire.language.figures import on_one_scale, quantity
from ripplewire.language.spelling import core_words
from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import Moment
from ripplewire_producers.text import match_key

# A value of more keys than this, such as a party or a city, points to none of them.
_MOST_POSTS = 4


@dataclass(frozen=True)
class Subject:
    name: str
    id: str | None = None  # only where the name alone fits several entities


@dataclass(frozen=True)
class Slot:
    """A subject and a relation, with the values that it held when the report came."""

    subject: Subject
    relation: str
    held: tuple[str, ...] = field(default=(), compare=False)
    profile: Profile = field(default=Profile(), compare=False)
    is_stored: bool = field(default=False, compare=False)

    @property
    def is_many(self) -> bool:
        return self.profile.is_many or (len(self.held) > 1 and not self.profile.is_ruled)


class Holdings:
    """For one thread and one report."""

    def __init__(self, snapshot: Snapshot, reported: Moment, profiler: Profiler) -> None:
        self.snapshot = snapshot
        self.relations = snapshot.relations()
        self._by_key = {refs.relation_key(relation): relation for relation in self.relations}
        self._then = snapshot.moved_to(reported)
        self.profile = cache(lambda relation: profiler.profile(relation, snapshot))
        self.slot = cache(self._slot)
        self.slots_of = cache(self._slots_of)
        self.namesakes = cache(self._namesakes)
        self.is_a_value = cache(self._is_a_value)
        self.restated = cache(self._restated)
        self.slots_held_by = cache(self._slots_held_by)

    def listed_as(self, relation: str) -> str:
        """The one of `relations` that it is, in any spelling or through an alias."""
        same = self.snapshot.identities.same_relations(refs.relation_key(relation))
        return next((self._by_key[key] for key in sorted(same) if key in self._by_key), relation)

    def _namesakes(self, name: str) -> list[Subject]:
        try:
            self.snapshot.entity(name)
        except AmbiguousName as ambiguity:
            return [Subject(name, candidate["subject_id"]) for candidate in ambiguity.candidates]
        return [Subject(name)]

    def _slots_held_by(self, name: str) -> list[Slot]:
        if len(self.namesakes(name)) > 1:
            return []
        facts = self._then.facts_naming(self.snapshot.entity(name), limit=_MOST_POSTS + 1)
        if len(facts) > _MOST_POSTS:
            return []
        ids = [fact.subject_id if len(self.namesakes(fact.subject)) > 1 else None for fact in facts]
        return [self.slot(Subject(fact.subject, id), fact.relation) for fact, id in zip(facts, ids, strict=True)]

    def _is_a_value(self, name: str, relation: str) -> bool:
        entities = (self._entity(subject) for subject in self.namesakes(name))
        return any(self.snapshot.facts_naming(entity, relation, limit=1) for entity in entities if entity)

    def is_same(self, name: str, stored: str) -> bool:
        """Through aliases, and as amounts: "12,400" is "12400"."""
        if self.snapshot.identities.key_of(name, None) == self.snapshot.identities.key_of(stored, None):
            return True
        ours, theirs = quantity(name), quantity(stored)
        if not ours or not theirs:
            return False
        scale = on_one_scale([ours.in_unit_of(theirs), theirs.in_unit_of(ours)])
        return bool(scale and scale[0].low <= scale[1].low and scale[1].high <= scale[0].high)

    def _restated(self, name: str, slot: Slot) -> str | None:
        """The held value that the name is, or is a part of, as "California" is of "Cupertino, California"."""
        words = core_words(name)
        for held in slot.held:
            is_a_part = ", " in held and any(words == core_words(part) for part in held.split(", "))
            is_fuller = match_key(name).startswith(f"{match_key(held)}, ")
            if is_a_part or is_fuller or self.is_same(name, held):
                return held
        return None

    def is_foreseen(self, slot: Slot, value: str, ends: bool) -> bool:
        """Whether the ledger already has this change, from a date after the report."""
        if not slot.is_stored or not (entity := self._entity(slot.subject)):
            return False
        (key,) = self.snapshot.keys(entity, slot.relation)
        for event in self.snapshot.events_after(key, self._then.at_micros):
            names_it = bool(event.object) and self.is_same(value, event.object or "")
            if (event.op == "end" and names_it) or (event.clears_key and not names_it):
                if ends:
                    return True
            elif names_it and not ends:
                return True
        return False

    def _slots_of(self, subject: Subject) -> list[Slot]:
        if not (entity := self._entity(subject)):
            return []
        relations = self.snapshot.relations_of(entity)
        return [self.slot(subject, relation) for relation in relations]

    def _slot(self, subject: Subject, relation: str) -> Slot:
        relation = self.listed_as(relation)
        profile = self.profile(relation)
        if not (entity := self._entity(subject)):
            return Slot(subject, relation, profile=profile)
        (key,) = self.snapshot.keys(entity, relation)
        state = self._then.state_of(key)
        if state.state == "unknown":  # The report is older than anything that the ledger knows of the key.
            state = self.snapshot.state_of(key)
        held = tuple(fact.object for fact in state.facts)
        return Slot(subject, relation, held, profile, is_stored=state.state != "unknown")

    def _entity(self, subject: Subject) -> Entity | None:
        try:
            return self.snapshot.entity(subject.name, subject.id)
        except AmbiguousName:
            return None
