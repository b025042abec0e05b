"""Work that only computes goes one piece at a time, and steps aside when it comes to wait for the model.

Python's threads hand the interpreter over at each row that SQLite gives. Many at once take twice the CPU of one.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Then it goes ahead anyway, so that one slow piece of work holds up no other for long.
_PATIENCE_SECONDS = 3.0

_turn = threading.Semaphore()
_own = threading.local()


@contextmanager
def in_turn() -> Iterator[None]:
    _own.has_turn = _turn.acquire(timeout=_PATIENCE_SECONDS)
    try:
        yield
    finally:
        step_aside()


def step_aside() -> None:
    """End this thread's turn, if it has one."""
    if getattr(_own, "has_turn", False):
        _own.has_turn = False
        _turn.release()
