"""Running a `Loop` as a series of Celery tasks."""

import threading
import time
from collections.abc import Callable

import redis
import structlog

from ripplewire.work.heartbeats import Heartbeats
from ripplewire.workers.work import Loop
from ripplewire_producers.errors import RipplewireError

log = structlog.get_logger()

_TASK_SECONDS = 60
_BEAT_SECONDS = 2
_WAKE_UP_SECONDS = 2
_UNWOKEN_SECONDS = 5


class LoopRunner:
    def __init__(self, loop: Loop, heartbeats: Heartbeats, stop: threading.Event) -> None:
        self.loop = loop
        self._heartbeats = heartbeats
        self._stop = stop
        self._running = threading.Lock()
        self._ended = threading.Event()
        self._next_step = self._next_beat = 0.0
        self._step_error: str | None = None
        self._reported_error: str | None = None

    def run(self, seconds: float = _TASK_SECONDS) -> None:
        """The body of one task. Staying a while between batches keeps the broker off the path of each event."""
        if not self._running.acquire(blocking=False):
            return
        try:
            leave_at = time.monotonic() + seconds
            while time.monotonic() < leave_at and not self._stop.is_set():
                if time.monotonic() >= self._next_beat:
                    self._beat()
                if time.monotonic() >= self._next_step:
                    self._step()
                self._stop.wait(min(self._next_step, self._next_beat) - time.monotonic())
        finally:
            self._running.release()
            self._ended.set()

    def keep_awake(self, send_wake_up: Callable[[], object]) -> None:
        """Runs in a thread of its own, and takes the place of a scheduler that could itself be lost.

        If no task starts, this thread does the work for a while. A full Redis takes no wake-up until ingest has made
        room, and a pool that is busy with slow jobs would starve the loop.
        """
        while not self._stop.is_set():
            self._ended.clear()
            if not self._running.locked():
                send_wake_up()
            if not self._ended.wait(_WAKE_UP_SECONDS):
                self.run(_UNWOKEN_SECONDS)

    def wait_until_idle(self, seconds: float) -> None:
        if self._running.acquire(timeout=max(seconds, 0)):
            self._running.release()

    def _step(self) -> None:
        try:
            rest = 0.0 if self.loop.step() else self.loop.rest_seconds
            self._step_error = None
        except Exception as error:
            self._step_error, rest = self._describe(error), 1.0
        self._next_step = time.monotonic() + rest

    def _beat(self) -> None:
        try:
            error, details = self._step_error, self.loop.details()
        except Exception as failure:
            error, details = self._describe(failure), {}
        try:
            self._heartbeats.beat(self.loop.name, error, details)
        except redis.RedisError as failure:
            error = self._describe(failure)
        if self._reported_error and not error:
            log.info("working again", loop=self.loop.name)
            self._reported_error = None
        self._next_beat = time.monotonic() + _BEAT_SECONDS

    def _describe(self, error: Exception) -> str:
        """Logs it, unless it is the same trouble as last time."""
        is_expected = isinstance(error, RipplewireError | redis.RedisError)
        message = str(error) if is_expected else f"{type(error).__name__}: {error}"
        if message != self._reported_error:
            log.warning(message, loop=self.loop.name, exc_info=None if is_expected else error)
            self._reported_error = message
        return message
