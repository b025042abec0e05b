"""A Hugging Face classifier in this process, on the CPU."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import structlog

from ripplewire.models.base import ModelUnavailable
from ripplewire.models.deberta import skip_unused_positions
from ripplewire.models.hub import check_tokenizer, first_line, has_fast_bfloat16, loading_libraries

log = structlog.get_logger()

LONGEST_INPUT = 512  # tokens


class Classifier:
    """Loaded on first use: torch is slow to import, and must not precede a fork."""

    def __init__(self, name: str, auto_class: str) -> None:
        self.name = name
        self._auto_class = auto_class
        self._lock = threading.Lock()
        self._loaded: tuple[Any, Any] | None = None

    @contextmanager
    def in_use(self) -> Iterator[tuple[Any, Any]]:
        """Its tokenizer and model. Threads take turns: the tokenizer is not thread-safe, and a call uses every core."""
        with self._lock:
            self._loaded = self._loaded or self._load()
            import torch

            with torch.inference_mode():
                yield self._loaded

    def _load(self) -> tuple[Any, Any]:
        try:
            with loading_libraries():
                try:
                    return self._from_pretrained(local_files_only=True)
                except (OSError, ValueError):
                    log.info("downloading the model, once", model=self.name)
                    return self._from_pretrained(local_files_only=False)
        except Exception as error:  # The hub's errors have no common base.
            raise ModelUnavailable(f"cannot load {self.name}: {first_line(error)}") from error

    def _from_pretrained(self, local_files_only: bool) -> tuple[Any, Any]:
        import torch
        import transformers

        dtype = torch.bfloat16 if has_fast_bfloat16() else torch.float32
        loader = getattr(transformers, self._auto_class)
        model = loader.from_pretrained(self.name, dtype=dtype, local_files_only=local_files_only)
        skip_unused_positions(model)
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, local_files_only=local_files_only)
        check_tokenizer(tokenizer)
        return tokenizer, model
