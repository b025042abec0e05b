"""Turning a Hugging Face model into a CTranslate2 one, once, in the user's cache."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import structlog
from filelock import FileLock

from ripplewire.models.base import ModelUnavailable
from ripplewire.models.hub import first_line, loading_libraries

log = structlog.get_logger()

_FORMAT = 2  # raise it when conversion changes, so that models are converted again
_ARITHMETIC = "compute_type"
_FILES = ["*.safetensors", "*.json", "*.txt", "*.jinja", "*.model"]
_OTHER_FORMATS = ["onnx/*", "runs/*", "original/*"]


def converted(name: str) -> Path:
    """The folder with the converted model and its tokenizer. `name` is a model on the hub, or a folder."""
    folder = _cache_folder(name)
    if not folder.exists():
        try:
            with FileLock(f"{folder}.lock"):
                if not folder.exists():  # Another process may have converted it meanwhile.
                    _convert(name, folder)
        except Exception as error:  # The hub and the converter have no common base.
            raise ModelUnavailable(f"cannot get the model {name}: {first_line(error)}") from error
    return folder


def compute_type(folder: Path) -> str:
    return (folder / _ARITHMETIC).read_text()


def is_converted(name: str) -> bool:
    return _cache_folder(name).exists()


def _cache_folder(name: str) -> Path:
    source = Path(name)
    # A folder's contents can change under the same name.
    changed = max((file.stat().st_mtime_ns for file in source.iterdir()), default=0) if source.is_dir() else None
    digest = hashlib.sha256(f"{name} {changed} {_FORMAT}".encode()).hexdigest()[:8]
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "ripplewire" / "models" / f"{re.sub(r'[^A-Za-z0-9.-]', '_', source.name)}-int8-{digest}"


def _convert(name: str, folder: Path) -> None:
    from huggingface_hub import snapshot_download

    source = name
    if not Path(name).is_dir():
        log.info("downloading the model, once", model=name)
        source = snapshot_download(name, allow_patterns=_FILES, ignore_patterns=_OTHER_FORMATS)
    log.info("converting the model for the CPU, once", model=name, folder=str(folder))
    draft = folder.with_name(folder.name + ".partial")
    shutil.rmtree(draft, ignore_errors=True)
    with loading_libraries():
        from ripplewire.models.quantizing import quantize

        (draft / _ARITHMETIC).write_text(quantize(source, draft))
    draft.rename(folder)
