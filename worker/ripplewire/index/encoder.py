"""The sentence encoder."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from ripplewire.index.base import IndexUnavailable
from ripplewire.models.hub import first_line, loading_libraries

log = structlog.get_logger()


class SentenceEncoder:
    """A sentence-transformers model, loaded on first use: torch is slow to import, and must not precede a fork."""

    def __init__(self, name: str) -> None:
        self.name = name
        self._lock = threading.Lock()
        self._model: Any = None

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        # The tokenizer is not thread-safe, and one call already uses every core.
        with self._lock:
            if self._model is None:
                self._model = self._load()
            vectors = self._model.encode(list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)

    def _load(self) -> Any:
        try:
            with loading_libraries():
                from sentence_transformers import SentenceTransformer

                try:
                    return SentenceTransformer(self.name, local_files_only=True)
                except (OSError, ValueError):
                    log.info("downloading the encoder", encoder=self.name)
                    return SentenceTransformer(self.name)
        except Exception as error:  # The hub's errors have no common base.
            raise IndexUnavailable(f"cannot load the encoder {self.name}: {first_line(error)}") from error
