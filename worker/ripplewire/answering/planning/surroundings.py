"""Which relations a name has or has had, on either side, with one fact of each. The cost does not grow with history."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from sqlalchemy import bindparam

from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import EVENTS
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire_producers.errors import AmbiguousName

Side = Literal["subject", "object"]

_PAGE = 20
_MOST_PAGES = 60
_FEWEST_SAMPLES = 3
# Each follows an index, and so gives a relation's earliest events: a prompt stays the same as later ones arrive.
_NEXT_RELATIONS = {
    side: EVENTS.where(events.c[f"{side}_ref"] == bindparam("ref"), events.c.relation_key > bindparam("after"))
    .order_by(events.c.relation_key, order)
    .limit(_PAGE)
    for side, order in (("subject", events.c.valid_from), ("object", events.c.position))
}


class Sample(NamedTuple):
    subject: str
    relation: str
    object: str


class Part(NamedTuple):
    """A part that a name plays, such as being the object of `editor`."""

    side: Side
    relation_key: str


class Surroundings:
    """For one snapshot."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._parts: dict[str, dict[Part, Sample]] = {}

    def part(self, side: Side, relation: str) -> Part:
        return Part(side, min(self._snapshot.identities.same_relations(refs.relation_key(relation))))

    def of(self, name: str) -> dict[Part, Sample]:
        if name not in self._parts:
            found = self._parts[name] = {}
            for ref in sorted(ref for entity in self._entities(name) for ref in entity.refs):
                for side in ("subject", "object"):
                    for sample in self._samples(ref, side):
                        found.setdefault(self.part(side, sample.relation), sample)
                        if inverse := self._snapshot.rules.inverse_of(refs.relation_key(sample.relation)):
                            turned = Sample(sample.object, inverse, sample.subject)
                            found.setdefault(self.part(opposite(side), inverse), turned)
        return self._parts[name]

    def has_relation(self, name: str, relation: str) -> bool:
        return self.part("subject", relation) in self.of(name) or self.part("object", relation) in self.of(name)

    def only_plays_opposite(self, name: str, side: Side, relation: str) -> bool:
        """Whether the name has stood on the relation's other side, and never on this one."""
        parts = self.of(name)
        return self.part(opposite(side), relation) in parts and self.part(side, relation) not in parts

    def belongs_opposite(self, name: str, side: Side, relation: str) -> bool:
        """Whether the relation joins two kinds of thing, each with relations of its own, and the name is of the other.

        It is not enough that a name has only been an object: the head of a firm has no `manager`, and may be asked for.
        """
        facts = self._snapshot.sample(relation)
        own = {self.part("subject", relation), self.part("object", relation)}
        here = [self.of(getattr(fact, side)).keys() - own for fact in facts]
        there = [self.of(getattr(fact, opposite(side))).keys() - own for fact in facts]
        if len(facts) < _FEWEST_SAMPLES or not all(here) or not all(there):
            return False
        usual_here, usual_there = set().union(*here), set().union(*there)
        parts = self.of(name).keys()
        return usual_here.isdisjoint(usual_there | parts) and not usual_there.isdisjoint(parts)

    def _entities(self, name: str) -> list[Entity]:
        identities = self._snapshot.identities
        try:
            return [identities.entity(name, None)]
        except AmbiguousName as ambiguity:
            return [identities.entity(name, namesake["subject_id"]) for namesake in ambiguity.candidates]

    def _samples(self, ref: str, side: Side) -> Iterator[Sample]:
        log, name_of = self._snapshot.log, self._snapshot.identities.name_of
        after = refs.ALIAS
        for _ in range(_MOST_PAGES):
            page = log.fetch(_NEXT_RELATIONS[side], ref=ref, after=after)
            for event in log.live(page):
                if event.states_a_value:
                    subject, value = name_of(event.subject, event.subject_id), name_of(event.object, event.object_id)
                    yield Sample(subject, event.relation or "", value)
            if len(page) < _PAGE:
                return
            after = page[-1].relation_key or ""


def opposite(side: Side) -> Side:
    return "object" if side == "subject" else "subject"
