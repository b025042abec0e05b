"""Running a `Loop`, and reporting its health from between its steps."""

import math
import threading
import time

import redis
import structlog

from ripplewire.work.heartbeats import Heartbeats
from ripplewire.workers.work import Loop
from ripplewire_producers.errors import RipplewireError

log = structlog.get_logger()

_BEAT_SECONDS = 2
_PAUSE_AFTER_ERROR_SECONDS = 1.0


class LoopThread(threading.Thread):
    def __init__(self, loop: Loop, heartbeats: Heartbeats, stop: threading.Event) -> None:
        super().__init__(name=loop.name, daemon=True)
        self._loop = loop
        self._heartbeats = heartbeats
        self._stopping = stop
        self._next_step = 0.0
        self._next_beat = math.inf if loop.is_chore else 0.0
        self._step_error: str | None = None
        self._reported_error: str | None = None

    def run(self) -> None:
        while not self._stopping.is_set():
            if time.monotonic() >= self._next_beat:
                self._beat()
            if time.monotonic() >= self._next_step:
                self._step()
            self._stopping.wait(min(self._next_step, self._next_beat) - time.monotonic())

    def _step(self) -> None:
        try:
            rest = 0.0 if self._loop.step() else self._loop.rest_seconds
            self._step_error = None
        except Exception as error:
            self._step_error, rest = self._describe(error), _PAUSE_AFTER_ERROR_SECONDS
        self._next_step = time.monotonic() + rest

    def _beat(self) -> None:
        try:
            error, details = self._step_error, self._loop.details()
        except Exception as failure:
            error, details = self._describe(failure), {}
        try:
            self._heartbeats.beat(self._loop.name, error, details)
        except redis.RedisError as failure:
            error = self._describe(failure)
        if self._reported_error and not error:
            log.info("working again", loop=self._loop.name)
            self._reported_error = None
        self._next_beat = time.monotonic() + _BEAT_SECONDS

    def _describe(self, error: Exception) -> str:
        """Logs it, unless it is the same trouble as last time."""
        is_expected = isinstance(error, RipplewireError | redis.RedisError)
        message = str(error) if is_expected else f"{type(error).__name__}: {error}"
        if message != self._reported_error:
            log.warning(message, loop=self._loop.name, exc_info=None if is_expected else error)
            self._reported_error = message
        return message
