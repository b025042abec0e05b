"""Launching vLLM on a GPU."""

import os
import shutil
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from ripplewire_producers.errors import RipplewireError

# Apache-2.0, ungated, never thinks aloud, and fits a 16 GB card with room for a batch.
DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"


def vllm_command(model: str | None, port: int, extra: Sequence[str]) -> list[str]:
    flags = {
        "--host": "127.0.0.1",  # vLLM's API key leaves some routes open, so its port stays private
        "--port": str(port),
        "--max-model-len": "8192",  # prompts are short; the model's own 262,144 would not fit most cards
        "--generation-config": "vllm",  # every request sets its own sampling
    }
    # Prompts put their fixed text first, so most of each is served from the prefix cache.
    return [
        "vllm",
        "serve",
        model or DEFAULT_MODEL,
        *(p for flag in flags.items() for p in flag),
        "--enable-prefix-caching",
        *extra,
    ]


def check_machine() -> None:
    if find_spec("vllm") is None:
        raise RipplewireError(
            "vLLM is not installed: run `pip install '.[vllm]'` in the checkout, on a machine with a GPU"
        )
    if not any(map(shutil.which, ("nvidia-smi", "rocm-smi"))):
        raise RipplewireError("no GPU was found; with no model server, `ripplewire up` runs a small model on the CPU")


def become(command: Sequence[str]) -> NoReturn:
    """Replace this process, so that signals reach vLLM directly."""
    os.execv(Path(sys.executable).with_name(command[0]), list(command))
