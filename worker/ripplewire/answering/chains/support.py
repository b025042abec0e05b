"""How far the ledger bears a chain out. This is added to the fit of its words each time a question is answered."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ripplewire.answering.chains.graph import Graph, Step, far_end
from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire_producers.errors import AmbiguousName

# Log odds for each hop, fitted together with `ranking.WEIGHTS`.
SUPPORT: Mapping[str, float] = {
    "stored": 2.53,  # the ledger has the key, held or vacant
    "no_inverse": -5.10,  # the hop is inverse, and the ledger has nothing that leads back
    "absent": -1.77,  # it has other keys of that entity, but not this one
}
_BRANCHES_TRIED = 4
_relation_key = lru_cache(maxsize=16_384)(refs.relation_key)


class Reach(NamedTuple):
    frontier: tuple[Entity, ...]  # empty once the way on is unknown
    stored: int = 0
    no_inverse: int = 0
    absent: int = 0
    vacated: bool = False

    @property
    def score(self) -> float:
        return sum(weight * getattr(self, name) for name, weight in SUPPORT.items())


class Support:
    """Make a new one after the graph's gaps are filled."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._reaches: dict[tuple[str, tuple[Step, ...]], Reach] = {}

    def reach(self, start: str, steps: Sequence[Step]) -> Reach:
        key = (start, tuple(steps))
        if key not in self._reaches:
            self._reaches[key] = self.extend(self.reach(start, steps[:-1]), steps[-1]) if steps else self._begin(start)
        return self._reaches[key]

    def estimate(self, reach: Reach, step: Step) -> float:
        """The score after one more step, without reading a forward key's values."""
        if step.inverse or reach.vacated:
            return self.extend(reach, step).score
        keys = [self._graph.relation_keys(entity) for entity in reach.frontier]
        stored = any(_relation_key(step.relation) in known for known in keys)
        return reach.score + (SUPPORT["stored"] if stored else SUPPORT["absent"] * any(keys))

    def extend(self, reach: Reach, step: Step) -> Reach:
        if reach.vacated:
            # A vacancy answers the rest of the chain, which must not lose to a rival that the ledger can finish.
            return reach._replace(stored=reach.stored + 1)
        if not reach.frontier:
            return reach._replace(no_inverse=reach.no_inverse + step.inverse)
        crossings = [self._graph.cross(entity, step) for entity in reach.frontier]
        stored = any(crossing.state in ("held", "vacant") for crossing in crossings)
        absent = not stored and any(map(self._graph.relation_keys, reach.frontier))
        ends = [far_end(hop) for crossing in crossings for hop in crossing.onward][:_BRANCHES_TRIED]
        frontier = tuple(entity for end in ends for entity in self._entities(*end))
        return Reach(
            frontier,
            reach.stored + stored,
            reach.no_inverse + (step.inverse and not stored),
            reach.absent + absent,
            stored and not ends,
        )

    def _begin(self, start: str) -> Reach:
        return Reach(tuple(self._entities(start, None)))

    def _entities(self, name: str, entity_id: str | None) -> list[Entity]:
        try:
            return [self._graph.entity(name, entity_id)]
        except AmbiguousName as ambiguity:
            return [
                self._graph.entity(name, candidate["subject_id"])
                for candidate in ambiguity.candidates[:_BRANCHES_TRIED]
            ]
