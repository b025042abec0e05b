"""On a small machine, the index waits while a bulk load is recorded. Together they would only slow each other."""

import time
from collections.abc import Callable

# Events a second. No encoder on so few cores keeps up with this.
_SURGE = 1_000
# Large batches are recorded some seconds apart.
_CALM_SECONDS = 2.0
_LONGEST_PAUSE_SECONDS = 60.0
FEW_CORES = 4


class Pacing:
    def __init__(self, head: Callable[[], int], clock: Callable[[], float] = time.monotonic) -> None:
        self._head, self._clock = head, clock
        self._last_look: tuple[float, int] | None = None
        self._calm_from = 0.0
        self._last_turn = clock()

    def must_wait(self) -> bool:
        """Ask before each batch."""
        now, head = self._clock(), self._head()
        then, earlier_head = self._last_look or (now, head)
        self._last_look = now, head
        if head - earlier_head > _SURGE * max(now - then, 0.5):
            self._calm_from = now + _CALM_SECONDS
        if now < self._calm_from and now - self._last_turn < _LONGEST_PAUSE_SECONDS:
            return True
        self._last_turn = now
        return False
