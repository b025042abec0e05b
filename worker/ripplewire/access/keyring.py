"""A server's copy of the keys. It keeps requests off the database, and lets publishers in while that is down."""

import threading
import time
from collections.abc import Mapping

from ripplewire.access.keys import ApiKey, Keys
from ripplewire.storage.database import DatabaseUnavailable

# Every server notices a revocation, or the first key, within this time.
FRESH_SECONDS = 0.5
_PATIENCE_SECONDS = 1.0
_OUTAGE_PAUSE_SECONDS = 2.0


class Keyring:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._reading = threading.Lock()
        self._read_at = time.monotonic()
        self.by_digest: Mapping[str, ApiKey] = keys.by_digest()

    @property
    def is_fresh(self) -> bool:
        return time.monotonic() - self._read_at < FRESH_SECONDS

    def refresh(self) -> None:
        """Blocks for a second at most. If the database is away or hangs, the keys last read stay in force."""
        reader = threading.Thread(target=self._read, args=[time.monotonic()], name="keyring", daemon=True)
        reader.start()
        reader.join(_PATIENCE_SECONDS)
        if reader.is_alive():
            self._read_at = time.monotonic() + _OUTAGE_PAUSE_SECONDS

    def named(self, name: str | None) -> ApiKey | None:
        return next((key for key in self.by_digest.values() if key.name == name), None)

    def _read(self, asked_at: float) -> None:
        if not self._reading.acquire(timeout=2 * _PATIENCE_SECONDS):
            return
        try:
            if self._read_at < asked_at:
                began = time.monotonic()
                self.by_digest = self._keys.by_digest()
                self._read_at = began
        except DatabaseUnavailable:
            self._read_at = time.monotonic() + _OUTAGE_PAUSE_SECONDS
        finally:
            self._reading.release()
