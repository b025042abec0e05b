"""A query in the making, with the words of the question that each part answers to."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Self

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.naming import Name
from ripplewire.answering.planning.survey import Reached, Things
from ripplewire_producers.queries import Condition, Give, Pattern, Query, Time, is_variable

_LETTERS = "xyzuvwabcdefghijklmnopqrst"


class Job(Enum):
    HOP = auto()  # on the way from the named thing to what is asked for
    RETURN = auto()  # back along the last hop's relation, to the others that share its value
    CONDITION = auto()  # ties another name to something on the way
    FIGURE = auto()  # fetches a figure or a date to compare
    KIND = auto()  # says what something is: a senator is the senator of something


@dataclass(frozen=True)
class Node:
    term: str
    things: Things | None  # None if it could be anything


@dataclass(frozen=True)
class Edge:
    near: Node
    step: Step
    far: Node
    job: Job
    reached: Reached | None  # None if the ledger has no such fact
    time: Time = field(default_factory=Time)
    absent: bool = False
    unworded: float | None = None  # what it costs with no word of its own, where a cue makes that unusually cheap
    before: int | None = None  # the token that its word must precede
    beside: int | None = None  # the token that its word should stand near

    @property
    def relation(self) -> str:
        return self.step.relation

    @property
    def fits_its_period(self) -> bool:
        """Whether one of its facts held for exactly the period that is asked about, which is seldom chance."""
        period = self.time.during
        return bool(period and self.reached and (period.since, period.until) in self.reached.terms)

    @property
    def subject(self) -> Node:
        return self.far if self.step.inverse else self.near

    @property
    def object(self) -> Node:
        return self.near if self.step.inverse else self.far


@dataclass(frozen=True)
class Draft:
    start: Node
    end: Node
    edges: tuple[Edge, ...] = ()
    names: tuple[Name, ...] = ()  # the first is where it starts, if it starts from a name
    meanings: tuple[str, ...] = ()  # the stored name taken for each
    where: tuple[Condition, ...] = ()
    give: Give | None = None
    claimed: frozenset[int] = frozenset()  # tokens of cues, dates and figures that it uses
    cost: float = 0.0

    @property
    def hops(self) -> list[Edge]:
        return [edge for edge in self.edges if edge.job in (Job.HOP, Job.RETURN)]

    @property
    def is_stored(self) -> bool:
        return all(edge.reached for edge in self.edges)

    @property
    def is_one_hop(self) -> bool:
        """From a name, along a relation that the question has to say."""
        is_listed = any(condition.test == "one of" for condition in self.where)
        return (
            bool(self.names)
            and not is_listed
            and [(edge.job, edge.unworded) for edge in self.edges] == [(Job.HOP, None)]
        )

    def path(self) -> list[Node]:
        return [self.start, *(edge.far for edge in self.hops)]

    def variables(self) -> Iterator[Node]:
        return (node for node in self.path() if is_variable(node.term))

    def new_variable(self, things: Things | None = None) -> Node:
        taken = {self.start.term, *(node.term for edge in self.edges for node in (edge.near, edge.far))}
        return Node(next(f"?{letter}" for letter in _LETTERS if f"?{letter}" not in taken), things)

    def adding(
        self, *edges: Edge, where: Iterable[Condition] = (), claimed: Iterable[int] = (), cost: float = 0
    ) -> Self:
        return replace(
            self,
            edges=(*self.edges, *edges),
            where=(*self.where, *where),
            claimed=self.claimed.union(claimed),
            cost=self.cost + cost,
        )

    def naming(self, name: Name, meaning: str) -> Self:
        return replace(self, names=(*self.names, name), meanings=(*self.meanings, meaning))

    def changing(self, index: int, edge: Edge) -> Self:
        return replace(self, edges=(*self.edges[:index], edge, *self.edges[index + 1 :]))

    def timing(self, index: int, **time: object) -> Self:
        edge = self.edges[index]
        return self.changing(index, replace(edge, time=edge.time.model_copy(update=time)))

    def can_use(self, name: Name) -> bool:
        return not any(map(name.overlaps, self.names)) and self.claimed.isdisjoint(name.indexes)

    def as_query(self, ids: dict[str, str]) -> Query:
        patterns = [
            Pattern(
                subject=edge.subject.term,
                relation=edge.relation,
                object=edge.object.term,
                subject_id=ids.get(edge.subject.term),
                object_id=ids.get(edge.object.term),
                time=edge.time,
                absent=edge.absent,
            )
            for edge in self.edges
        ]
        return Query(match=tuple(patterns), where=self.where, give=self.give or self.end.term)
