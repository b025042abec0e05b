"""Ripplewire: every version of every fact, and multi-hop answers that follow each edit.

The names in `__all__` are the public API; the modules behind them may change.
"""

from typing import TYPE_CHECKING

from ripplewire_producers.errors import AmbiguousName, InvalidInput, NotFound, RipplewireError, Unavailable

if TYPE_CHECKING:
    from ripplewire.library import Ripplewire

__all__ = ["AmbiguousName", "InvalidInput", "NotFound", "Ripplewire", "RipplewireError", "Unavailable"]


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts quickly.
    if name == "Ripplewire":
        from ripplewire.library import Ripplewire

        return Ripplewire
    raise AttributeError(name)
