"""Carrying on through outages, at either end."""

import random
from collections.abc import Callable
from typing import Protocol

from ripplewire_producers.errors import BacklogFull, Unavailable

Tell = Callable[[str], object]


class Stop(Protocol):
    """A `threading.Event` is one."""

    def wait(self, timeout: float) -> bool: ...


def keep_going(
    step: Callable[[], object], stop: Stop, tell: Tell, *, rest: float, first_pause: float, longest_pause: float
) -> None:
    """Repeat `step` until stopped. Each failure in a row doubles the pause, and Retry-After can lengthen it."""
    backoff = first_pause
    while True:
        try:
            step()
            pause, backoff = rest, first_pause
        except (Unavailable, BacklogFull) as trouble:
            pause = max(backoff * random.uniform(1, 1.2), getattr(trouble, "retry_after", 0.0))
            backoff = min(backoff * 2, longest_pause)
            tell(f"{trouble}; trying again in {pause:.0f} s")
        if stop.wait(pause):
            return
