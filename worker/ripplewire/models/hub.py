"""What loading a model from the Hugging Face hub, or from a folder, has in common."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# transformers imports its parts lazily, which fails at random when two threads do it at once.
_importing = threading.RLock()


@contextmanager
def loading_libraries() -> Iterator[None]:
    with _importing:
        from transformers.utils import logging

        # Its own bars would draw on every load. The hub's bars, which show downloads, stay on.
        logging._tqdm_active = False
        logging.set_verbosity_error()
        yield


def check_tokenizer(tokenizer: Any) -> None:
    """Its files download after the weights. Without them, transformers silently builds one that knows no word."""
    if len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise OSError("its tokenizer's files are missing")


def has_fast_bfloat16() -> bool:
    """Where the CPU only emulates it, it is many times slower than float32."""
    import torch

    return bool(torch.cpu._is_avx512_bf16_supported())


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__
