"""Keeping a worker's connection to the broker in working order."""

import os
from collections.abc import Callable
from time import monotonic, sleep
from typing import Any

import structlog
from celery.worker import state
from celery.worker.consumer import Consumer
from kombu.exceptions import OperationalError

log = structlog.get_logger()

_RECONNECT_SECONDS = 1
_DEAF_AFTER_SECONDS = 20


class PromptConsumer(Consumer):  # type: ignore[misc]
    """Celery's own pauses between tries grow to half a minute, during which a Redis that is back would go unused."""

    def ensure_connected(self, conn: Any) -> Any:
        is_reported = False
        while True:
            try:
                conn.ensure_connection(max_retries=0)
                return super().ensure_connected(conn)
            except OperationalError as error:
                if not is_reported:
                    log.warning("waiting for the broker", reason=str(error))
                is_reported = True
            state.maybe_shutdown()
            sleep(_RECONNECT_SECONDS)


class DeafnessWatch:
    """A worker can stay alive and consume nothing. This ends it, so that it is restarted."""

    def __init__(self, threads: int) -> None:
        self._threads = threads
        self._unheard_since: float | None = None

    def heard(self, **_: object) -> None:
        self._unheard_since = None

    def call(self, send: Callable[[], bool]) -> None:
        """`send` puts a message on this worker's own queue, and says whether the broker took it."""
        since = self._unheard_since = self._unheard_since or monotonic()
        # A broker that is away, or a pool with no thread free, is no fault of the connection.
        if not send() or len(state.reserved_requests) >= self._threads:
            self.heard()
        elif self._unheard_since == since and monotonic() - since > _DEAF_AFTER_SECONDS:
            log.error("this worker no longer consumes; exiting so that it is restarted")
            os._exit(1)
