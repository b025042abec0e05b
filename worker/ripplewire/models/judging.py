"""What the rest of Ripplewire needs from a judge: how surely a text bears a claim out."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

# A judge of a panel passes on the claims that it scores at least this high. On the tuning reports, the default screen
# gave no true claim less.
PLAUSIBLE = 0.05


class Claim(NamedTuple):
    statement: str
    text: str
    # The part of the text that the statement comes from. It is enough to rule the statement out, but not in.
    passage: str


class Judge(Protocol):
    def weigh(self, claims: Sequence[Claim], deadline: float) -> list[float]:
        """For each claim, from 0 to 1. Raises `ModelError`. Safe to call from many threads."""
        ...


class Panel:
    """Quick judges screen the claims, each on its passage alone. The last judge decides, on the whole text."""

    def __init__(self, judges: Sequence[Judge]) -> None:
        *self._screens, self._decider = judges

    def weigh(self, claims: Sequence[Claim], deadline: float) -> list[float]:
        standing = list(dict.fromkeys(claims))
        for screen in self._screens:
            scores = screen.weigh([claim._replace(text=claim.passage) for claim in standing], deadline)
            standing = [claim for claim, score in zip(standing, scores, strict=True) if score >= PLAUSIBLE]
        decided = dict(zip(standing, self._decider.weigh(standing, deadline), strict=True))
        return [decided.get(claim, 0.0) for claim in claims]
