"""Locks that the system releases when their process dies, however it dies."""

import fcntl
from pathlib import Path
from typing import IO

from ripplewire_producers.errors import RipplewireError


def try_lock(path: Path) -> IO[str] | None:
    """The open file, which holds the lock until it is closed; or None if someone else holds it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a+")
    except OSError as error:
        raise RipplewireError(f"cannot write to {path.parent}: {error.strerror}") from None
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file
