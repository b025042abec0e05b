"""Vectors of short texts, remembered."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ripplewire.index.base import Encoder

Matrix = NDArray[np.float32]

_KEPT_VECTORS = 50_000


class Embeddings:
    """An encoder that remembers short texts."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._vectors: dict[str, Matrix] = {}

    def of(self, texts: Sequence[str]) -> Matrix:
        if len(self._vectors) > _KEPT_VECTORS:
            self._vectors = {}
        vectors = self._vectors
        if new := [text for text in dict.fromkeys(texts) if text not in vectors]:
            vectors.update(zip(new, self._encoder.encode(new), strict=True))
        return np.array([vectors[text] for text in texts], np.float32)

    def cosines(self, left: Sequence[str], right: Sequence[str]) -> Matrix:
        if not left or not right:
            return np.zeros((len(left), len(right)), np.float32)
        return self.of(left) @ self.of(right).T
