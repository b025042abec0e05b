"""The results of a few long scans, kept for the request that is about to need them again."""

import threading
import time
from collections.abc import Hashable
from typing import Any

from ripplewire.ledger.desk_tables import LAST_ERASURE
from ripplewire.storage.database import Database

_MOST_KEPT = 4
_KEPT_SECONDS = 600


class Recall:
    """A key must pin all that its result depends on. An erasure voids every result. Safe to share between threads."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[Hashable, tuple[float, Any]] = {}
        self._lock = threading.Lock()

    def key(self, *parts: Hashable) -> Hashable:
        """Make it before the scan, so that an erasure during the scan voids it too."""
        return (self._database.value(LAST_ERASURE), *parts)

    def get(self, key: Hashable) -> Any:
        """None if it is not kept."""
        with self._lock:
            now = time.monotonic()
            self._kept = {known: entry for known, entry in self._kept.items() if now - entry[0] < _KEPT_SECONDS}
            return self._kept[key][1] if key in self._kept else None

    def keep(self, key: Hashable, result: object) -> None:
        with self._lock:
            self._kept.pop(key, None)
            self._kept[key] = time.monotonic(), result
            if len(self._kept) > _MOST_KEPT:
                del self._kept[next(iter(self._kept))]
