"""Launching vLLM on a GPU."""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ripplewire_producers.errors import RipplewireError

# Apache-2.0, ungated, never thinks aloud, and fits a 16 GB card with room for a batch.
DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
# vLLM's wheel and image are built for CUDA 13, which needs this NVIDIA driver.
_OLDEST_DRIVER = 580
_OTHER_BUILDS = "install a build of vLLM that suits it, start that yourself, and give `ripplewire up` its --llm-url"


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


def driver_problem() -> str | None:
    """Why vLLM's usual build cannot run on this machine, if it cannot."""
    if not shutil.which("nvidia-smi"):
        if shutil.which("rocm-smi"):
            return f"this GPU is AMD's, and vLLM's usual build is for CUDA; {_OTHER_BUILDS}"
        return "no NVIDIA GPU was found; with no model server, `ripplewire up` runs a small model on the CPU"
    query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
    said = subprocess.run(query, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout.strip()
    major = said.partition(".")[0]
    if not major.isdecimal():
        return f"nvidia-smi finds no working GPU: {' '.join(said.split())[:200]}"
    if int(major) < _OLDEST_DRIVER:
        return f"CUDA 13 needs NVIDIA's driver {_OLDEST_DRIVER} or later, not {major}; upgrade it, or {_OTHER_BUILDS}"
    return None


def find_vllm() -> Path:
    """Raises `RipplewireError` unless it is installed and can run here."""
    if problem := driver_problem():
        raise RipplewireError(problem)
    folders = [str(Path(sys.prefix) / "vllm/bin"), str(Path(sys.executable).parent), *os.get_exec_path()]
    if not (program := shutil.which("vllm", path=os.pathsep.join(folders))):
        raise RipplewireError("vLLM is not installed: run `make vllm` in the checkout")
    return Path(program)


def become(program: Path, command: Sequence[str]) -> NoReturn:
    """Replace this process, so that signals reach vLLM directly. It finds its build tools through the PATH."""
    path = os.pathsep.join([str(program.parent), *os.get_exec_path()])
    os.execve(program, list(command), os.environ | {"PATH": path})
