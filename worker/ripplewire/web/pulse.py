"""One poll of the database for all open streams, so that an idle stream costs next to nothing."""

import time
from collections.abc import Callable

import anyio

from ripplewire.core import Core
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.watching.changes import ChangeLog

_POLL_SECONDS = 0.15


class Pulse:
    """Whichever stream has waited longest does the polling. For one event loop."""

    def __init__(self, core: Core, keys_in_force: Callable[[], object]) -> None:
        self._core = core
        self._keys_in_force = keys_in_force
        self._polling = anyio.Lock()
        self._own_thread = anyio.CapacityLimiter(1)
        self._next_poll = 0.0
        self._state: object = None
        self.beats = 0  # how often the ledger, the watches' changes or the keys were seen to differ

    async def wait(self, beats: int, seconds: float) -> None:
        """Until there have been more than `beats`, the server stops, or the time is up."""
        if self.beats > beats:
            return
        with anyio.move_on_after(seconds):
            async with self._polling:
                while self.beats == beats and not self._core.stop.is_set():
                    await anyio.sleep(max(0, self._next_poll - time.monotonic()))
                    state = await anyio.to_thread.run_sync(self._read, limiter=self._own_thread)
                    self._next_poll = time.monotonic() + _POLL_SECONDS
                    if state is None or state != self._state:
                        self._state = state
                        self.beats += 1

    def _read(self) -> object:
        """None if the database is away, which each stream should find out for itself."""
        try:
            return self._core.ledger.head(), ChangeLog(self._core.database).last_number(), self._keys_in_force()
        except DatabaseUnavailable:
            return None
