"""What a follower remembers across restarts: one small JSON file, replaced whole."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from typing import Any

from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.file_lock import try_lock


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path = path
        try:
            self.state: dict[str, Any] = dict(json.loads(path.read_bytes()))
        except FileNotFoundError:
            self.state = {}
        except (OSError, ValueError, TypeError):
            raise RipplewireError(f"the checkpoint {path} cannot be read; delete it, which repeats nothing") from None

    def save(self, **changes: object) -> None:
        self.state |= changes
        draft = self._path.with_suffix(".new")
        try:
            with draft.open("w") as file:
                json.dump(self.state, file)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(self._path)
        except OSError as error:
            raise RipplewireError(f"cannot write the checkpoint {self._path}: {error.strerror}") from None


@contextmanager
def open_checkpoint(home: Path, kind: str, *identity: object) -> Iterator[Checkpoint]:
    """One process at a time may hold it."""
    path = home / "followers" / f"{kind}-{digest(*identity)}.json"
    lock = try_lock(path.with_suffix(".lock"))
    if lock is None:
        raise RipplewireError("another process is already following this, into the same namespace")
    with lock:
        yield Checkpoint(path)
