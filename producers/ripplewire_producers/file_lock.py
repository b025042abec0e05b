"""Locks that the system releases when their process dies, however it dies."""

from pathlib import Path
from typing import IO

from filelock import lock_descriptor

from ripplewire_producers.errors import RipplewireError


def try_lock(path: Path) -> IO[str] | None:
    """The open file, which holds the lock until it is closed; or None if someone else holds it.

    Unlike a `FileLock`, the file can be handed to a child process, which then keeps the lock if its parent dies.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+", encoding="utf-8")
    except OSError as error:
        raise RipplewireError(f"cannot write to {path.parent}: {error.strerror}") from None
    if lock_descriptor(file.fileno(), blocking=False):
        return file
    file.close()
    return None
