"""The sentence encoder."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from ripplewire.index.base import Encoder, IndexUnavailable
from ripplewire.models.hub import check_tokenizer, first_line, has_fast_bfloat16, loading_libraries

log = structlog.get_logger()

_BULK = 64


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
                self._model = load("SentenceTransformer", self.name, "encoder")
            vectors = self._model.encode(list(texts), batch_size=64, normalize_embeddings=True, show_progress_bar=False)
        return np.asarray(vectors, dtype=np.float32)


class BulkEncoder:
    """For the index. bfloat16 is nearly twice as fast where the CPU has it, and moves a vector by under 1%."""

    def __init__(self, encoder: Encoder) -> None:
        self.name = encoder.name
        self._encoder = encoder

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        if len(texts) < _BULK:
            return self._encoder.encode(texts)
        import torch

        with torch.autocast("cpu", torch.bfloat16, enabled=has_fast_bfloat16()):
            return self._encoder.encode(texts)


def load(kind: str, name: str, purpose: str) -> Any:
    """`kind` is a class of sentence-transformers. The hub is asked only for a model that is not here yet."""
    try:
        with loading_libraries():
            try:
                return _build(kind, name, local_files_only=True)
            except (OSError, ValueError):
                log.info(f"downloading the {purpose}", model=name)
                return _build(kind, name, local_files_only=False)
    except Exception as error:  # The hub's errors have no common base.
        raise IndexUnavailable(f"cannot load the {purpose} {name}: {first_line(error)}") from error


def _build(kind: str, name: str, local_files_only: bool) -> Any:
    import sentence_transformers

    model = getattr(sentence_transformers, kind)(name, local_files_only=local_files_only)
    check_tokenizer(model.tokenizer)
    return model
