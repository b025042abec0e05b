"""What kind of thing stands at each end of a relation, as the mean vector of a few that do.

This is how a ledger teaches its own chains: the values of `head of state` are unlike the subjects of `capital`, so the
one does not lead to the other, whatever the words say.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from ripplewire.answering.planning.lexicon import Lexicon, Matrix, Pair
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.wording import stem

_FEW = 1.5  # a mean of one or two names is mostly their own meaning, so it is shrunk
_PLAINLY_PEOPLE = 0.4  # places score about -0.7, and firms and clubs about 0


class Kinds:
    """Every vector is centred on the usual name, and at most of unit length. It is zero where nothing is known."""

    def __init__(self, pairs_of: Callable[[int], Sequence[Pair]], lexicon: Lexicon, embeddings: Embeddings) -> None:
        self._pairs_of = pairs_of
        self._lexicon = lexicon
        self._embeddings = embeddings
        self._ends: dict[int, Matrix] = {}

    def ends(self, relations: Sequence[int]) -> Matrix:
        """For each relation, the kind of its subjects and the kind of its values."""
        pairs = {relation: self._pairs_of(relation) for relation in relations if relation not in self._ends}
        self._embeddings.of([name for some in pairs.values() for pair in some for name in pair])  # in one batch
        for relation, some in pairs.items():
            self._ends[relation] = np.array([self.of([pair[side] for pair in some]) for side in (0, 1)])
        return np.array([self._ends[relation] for relation in relations])

    def asked_by(self, word: str) -> Matrix:
        """The kind that "who" or "which CITY" asks for: that of the answers which the demonstrations give to it."""
        return self.of(self._lexicon.answers_to.get(stem("who" if word in ("whom", "person") else word), []))

    def holds_people(self, relation: int) -> bool:
        return bool(self.ends([relation])[0, 1] @ (self.asked_by("who") - self.asked_by("where")) > _PLAINLY_PEOPLE)

    def of(self, names: Sequence[str]) -> Matrix:
        if not names:
            return np.zeros_like(self._usual)
        mean = self._embeddings.of(names).mean(axis=0) - self._usual
        return np.asarray(mean / (np.linalg.norm(mean) + 1e-6) * len(names) / (len(names) + _FEW), np.float32)

    @cached_property
    def _usual(self) -> Matrix:
        return np.asarray(self._embeddings.of(self._lexicon.usual_names or ["name"]).mean(axis=0), np.float32)
