"""Questions with their queries, which teach a model the shapes. The nearest are chosen by cosine, as in RippleCOT."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from itertools import groupby
from typing import NamedTuple

from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.index.embeddings import Embeddings
from ripplewire_producers.queries import Pattern, Query, literal

_MASK = "X"
_MARKED_NAME = re.compile(r"\[([^\]]+)\]")
_YEAR = re.compile(r"\b[12]\d{3}\b")


class Shape(NamedTuple):
    question: str
    masked: str
    reply: str | Query  # as a model should write it, or still to be put so


class Shapes:
    def __init__(self, shapes: Sequence[Shape], embeddings: Embeddings) -> None:
        self._shapes = shapes
        self._embeddings = embeddings
        self._vectors = embeddings.of([shape.masked for shape in shapes])

    def nearest(self, masked_question: str, count: int) -> list[Shape]:
        """Nearest first, with one wording of each query."""
        if not self._shapes:
            return []
        nearness = self._vectors @ self._embeddings.of([masked_question])[0]
        chosen: dict[str | Query, Shape] = {}
        for index in (-nearness).argsort(kind="stable"):
            if len(chosen) == count:
                break
            chosen.setdefault(self._shapes[index].reply, self._shapes[index])
        return list(chosen.values())


def mask(question: str, names: Iterable[tuple[int, int]]) -> str:
    """Without the names at these offsets, and without its years, so that only its shape is compared."""
    parts, done = [], 0
    for start, end in sorted(names):
        if start >= done:
            parts += [question[done:start], _MASK]
        done = max(done, end)
    return _YEAR.sub("2000", "".join([*parts, question[done:]]))


@cache
def builtin_shapes() -> tuple[Shape, ...]:
    text = files("ripplewire.answering.demonstrations").joinpath("shapes.txt").read_text(encoding="utf-8")
    lines = [line for line in text.splitlines() if not line.startswith("#")]
    return tuple(_from_block(*block) for filled, block in groupby(lines, bool) if filled)


def chain_shapes(demonstrations: Iterable[Demonstration]) -> list[Shape]:
    """Each wording of each demonstration that has hops and names where they start."""
    return [
        Shape(question, mask(question, [start.span()]), _chain(demonstration))
        for demonstration in demonstrations
        if demonstration.hops
        for question in demonstration.questions
        if (start := re.search(re.escape(demonstration.hops[0].subject), question, re.IGNORECASE))
    ]


def _from_block(marked: str, *reply: str) -> Shape:
    names = [name.span() for name in _MARKED_NAME.finditer(marked)]
    return Shape(_MARKED_NAME.sub(r"\1", marked), mask(marked, names), "\n".join(reply))


def _chain(demonstration: Demonstration) -> Query:
    hops = demonstration.hops
    terms = [literal(hops[0].subject), *(f"?{letter}" for letter in "abcde"[: len(hops) - 1]), "?x"]
    patterns = [
        Pattern(subject=subject, relation=literal(hop.relation), object=value)
        for hop, subject, value in zip(hops, terms, terms[1:], strict=False)
    ]
    return Query(match=tuple(patterns), give="?x")
