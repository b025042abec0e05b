"""Keeping a worker's connection to the broker in working order."""

from collections.abc import Sequence
from time import monotonic, sleep
from typing import Any

import redis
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
            sleep(_RECONNECT_SECONDS)


class Hearing:
    """A worker can stay connected and consume nothing. It is deaf if messages keep waiting, and it receives none."""

    def __init__(self, client: redis.Redis, queues: Sequence[str], threads: int) -> None:
        self._redis = client
        self._queues = queues
        self._threads = threads
        self._unheard_since: float | None = None

    def heard(self, **_: object) -> None:
        self._unheard_since = None

    def is_deaf(self) -> bool:
        """Ask every few seconds."""
        if not self._could_receive():
            self.heard()
            return False
        since = self._unheard_since = self._unheard_since or monotonic()
        return monotonic() - since > _DEAF_AFTER_SECONDS

    def _could_receive(self) -> bool:
        """A pool with no thread free, or a Redis that is away or full, is no fault of the connection."""
        try:
            if len(state.reserved_requests) >= self._threads or not self._redis.exists(*self._queues):
                return False
            return bool(self._redis.set("ripplewire:writable", 1, ex=1))  # Receiving a message takes a write.
        except redis.RedisError:
            return False
