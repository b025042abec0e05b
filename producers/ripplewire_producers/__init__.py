"""Publish fact changes to Ripplewire. Importing this loads neither torch nor Celery.

The names in `__all__` are the public API; the modules behind them may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ripplewire_producers.errors import (
    AmbiguousName,
    BacklogFull,
    InvalidInput,
    NotFound,
    RipplewireError,
    Unavailable,
)

if TYPE_CHECKING:
    from ripplewire_producers.client import AsyncClient, Client
    from ripplewire_producers.publisher import Publisher

__all__ = [
    "AmbiguousName",
    "AsyncClient",
    "BacklogFull",
    "Client",
    "InvalidInput",
    "NotFound",
    "Publisher",
    "RipplewireError",
    "Unavailable",
]

# Loaded on first use, so that the command line starts quickly.
_LAZY = {"AsyncClient": "client", "Client": "client", "Publisher": "publisher"}


def __getattr__(name: str) -> object:
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(name)
