"""The ledger as one question sees it: hops between entities, with the gaps that were filled along the way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.replies import Fact, Hop

MOST_VALUES = 100
_VERSIONS_SEARCHED = 200


class Step(NamedTuple):
    relation: str
    inverse: bool = False


@dataclass(frozen=True)
class Crossing:
    """What one step from one entity finds."""

    state: Literal["held", "vacant", "recalled", "missing"]
    hops: Sequence[Hop] = ()

    @property
    def onward(self) -> Sequence[Hop]:
        """The hops that lead somewhere. A vacancy's hops are only its evidence."""
        return () if self.state == "vacant" else self.hops


@dataclass
class Walk:
    """A chain followed as far as it goes."""

    legs: list[tuple[Entity, Step, Crossing]] = field(default_factory=list)
    values: list[str] = field(default_factory=list)
    ambiguity: AmbiguousName | None = None
    overflowed: bool = False

    @property
    def hops(self) -> list[Hop]:
        return [hop for _, _, crossing in self.legs for hop in crossing.hops]

    @property
    def gaps(self) -> list[tuple[Entity, Step]]:
        return [(entity, step) for entity, step, crossing in self.legs if crossing.state == "missing"]


def cite(fact: Fact, inverse: bool = False) -> Hop:
    cited = fact.model_dump(include=set(Hop.model_fields))
    return Hop(**cited, origin="ledger", inverse=inverse)


class Graph:
    def __init__(self, snapshot: Snapshot, chosen_ids: Mapping[str, str] | None = None) -> None:
        self.snapshot = snapshot
        self.links: dict[Entity, Entity] = {}
        self.synonyms: dict[tuple[Entity, str], str] = {}
        self.recalled: dict[tuple[Entity, Step], str] = {}
        self._chosen_ids = chosen_ids or {}
        self._entities: dict[tuple[str, str | None], Entity] = {}
        self._keys: dict[Entity, frozenset[str]] = {}
        self._crossings: dict[tuple[Entity, Step], Crossing] = {}

    def entity(self, name: str, entity_id: str | None = None) -> Entity:
        """Raises `AmbiguousName`."""
        if (name, entity_id) not in self._entities:
            self._entities[name, entity_id] = self.snapshot.entity(name, entity_id or self._chosen_ids.get(name))
        found = self._entities[name, entity_id]
        return self.links.get(found, found)

    def relation_keys(self, entity: Entity) -> frozenset[str]:
        """The relations that any event gives the entity, whether or not they hold now."""
        if entity not in self._keys:
            self._keys[entity] = frozenset(name for key in self.snapshot.keys(entity) for name in key.relation_keys)
        return self._keys[entity]

    def stored(self, entity: Entity, step: Step) -> Crossing:
        """What the ledger alone says."""
        step = step._replace(relation=self.synonyms.get((entity, step.relation), step.relation))
        if (entity, step) not in self._crossings:
            self._crossings[entity, step] = (
                self._backward(entity, step) if step.inverse else self._forward(entity, step)
            )
        return self._crossings[entity, step]

    def cross(self, entity: Entity, step: Step) -> Crossing:
        """The ledger wins: what the model recalled counts only where the ledger knows nothing, not even a vacancy."""
        crossing = self.stored(entity, step)
        if crossing.state != "missing" or (value := self.recalled.get((entity, step))) is None:
            return crossing
        subject, value = (value, entity.name) if step.inverse else (entity.name, value)
        return Crossing(
            "recalled",
            [Hop(subject=subject, relation=step.relation, object=value, origin="model", inverse=step.inverse)],
        )

    def walk(self, start: str, steps: Sequence[Step]) -> Walk:
        walk = Walk()
        try:
            frontier = [self.entity(start)]
            for number, step in enumerate(steps, 1):
                crossings = [self.cross(entity, step) for entity in frontier]
                walk.legs += [(entity, step, crossing) for entity, crossing in zip(frontier, crossings, strict=True)]
                hops = [hop for crossing in crossings for hop in crossing.onward]
                walk.overflowed |= len(hops) > MOST_VALUES
                if number < len(steps):
                    frontier = list(dict.fromkeys(self.entity(*far_end(hop)) for hop in hops[:MOST_VALUES]))
                else:
                    ends = {
                        self.snapshot.identities.key_of(*far_end(hop)): far_end(hop)[0]
                        for hop in reversed(hops[:MOST_VALUES])
                    }
                    walk.values = list(reversed(ends.values()))
        except AmbiguousName as ambiguity:
            walk.ambiguity = ambiguity
        return walk

    def _forward(self, entity: Entity, step: Step) -> Crossing:
        if refs.relation_key(step.relation) not in self.relation_keys(entity):
            return Crossing("missing")
        key = self.snapshot.keys(entity, step.relation)[0]
        state = self.snapshot.state_of(key)
        if state.facts:
            return Crossing("held", [cite(fact) for fact in state.facts])
        if state.state == "unknown":
            return Crossing("missing")
        last = next(self.snapshot.events_before(key, self.snapshot.at_micros))
        vacancy = Hop(
            subject=entity.name,
            subject_id=entity.id,
            relation=state.relation or step.relation,
            object=None,
            origin="ledger",
            event_id=last.event_id,
            source=last.source,
            valid_from=(last.expiry or last.start).text(self.snapshot.zone),
        )
        return Crossing("vacant", [vacancy])

    def _backward(self, entity: Entity, step: Step) -> Crossing:
        snapshot = self.snapshot
        if facts := snapshot.facts_naming(entity, step.relation, MOST_VALUES + 1):
            return Crossing("held", [cite(fact, inverse=True) for fact in facts])
        same = snapshot.identities.same_relations(refs.relation_key(step.relation))
        once = islice(snapshot.log.live(snapshot.events_naming(entity.refs, same)), _VERSIONS_SEARCHED)
        ended = list(snapshot.keys_of(event for event in once if event.valid_from <= snapshot.at_micros))
        if not ended:
            return Crossing("missing")
        # The entity was once the value. What holds in its place is the evidence that it no longer is.
        now = [self._forward(key.entity, Step(step.relation)) for key in ended[:5]]
        return Crossing(
            "vacant", [hop.model_copy(update={"inverse": True}) for crossing in now for hop in crossing.hops]
        )


def far_end(hop: Hop) -> tuple[str, str | None]:
    return (hop.subject, hop.subject_id) if hop.inverse else (hop.object or "", hop.object_id)
