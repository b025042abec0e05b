"""The cross-encoder, which reads a question and a fact together."""

import threading
from collections.abc import Sequence
from typing import Any

from ripplewire.index.encoder import load


class CrossReranker:
    """Loaded on first use, like the encoder."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._model: Any = None

    def relevance(self, question: str, facts: Sequence[str]) -> list[float]:
        with self._lock:
            if self._model is None:
                self._model = load("CrossEncoder", self.name, "reranker")
            pairs = [(question, fact) for fact in facts]
            return list(
                map(float, self._model.predict(pairs, activation_fn=lambda odds: odds, show_progress_bar=False))
            )
