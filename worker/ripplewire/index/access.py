"""The ways in which a process reaches the index. Each is a `VectorSearch`."""

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from datetime import datetime
from typing import Any

import redis

from ripplewire.index.base import IndexUnavailable
from ripplewire.index.indexer import BATCH, Indexer
from ripplewire.work.broker import task_name
from ripplewire_producers.moments import to_datetime, to_micros
from ripplewire_producers.submissions import new_id

_REPLY_PREFIX = "ripplewire:search:"
_WANTED_PREFIX = "ripplewire:search-wanted:"
# Long enough for an index worker that has just started to load its encoder.
SEARCH_SECONDS = 60


class _Search(ABC):
    def nearest_versions(
        self, query: str, namespace: str, at: datetime, known_up_to: int, limit: int, by_words: bool = False
    ) -> list[tuple[int, float]]:
        return self.find(query, namespace, limit, to_micros(at), known_up_to, by_words)

    def nearest_names(self, query: str, namespace: str, limit: int) -> list[tuple[str, float]]:
        return self.find(query, namespace, limit)

    @abstractmethod
    def find(
        self,
        query: str,
        namespace: str,
        limit: int,
        at: int | None = None,
        known_up_to: int = 0,
        by_words: bool = False,
    ) -> list[Any]:
        """Versions if `at` is given, else names."""


class OwnIndex(_Search):
    """An index that this process opens. A search first brings in recent events, so writers find their own writes."""

    def __init__(self, indexer: Callable[[], Indexer], *, has_worker: bool) -> None:
        """Where a worker follows the ledger, a long backlog is left to it; otherwise the search pays for all."""
        self._indexer = indexer
        self._has_worker = has_worker

    def find(
        self,
        query: str,
        namespace: str,
        limit: int,
        at: int | None = None,
        known_up_to: int = 0,
        by_words: bool = False,
    ) -> list[Any]:
        indexer = self._indexer()
        self._catch_up(indexer, indexer.ledger.head() if at is None else known_up_to)
        if at is None:
            return indexer.nearest_names(query, namespace, limit)
        return indexer.nearest_versions(query, namespace, to_datetime(at), known_up_to, limit, by_words)

    def _catch_up(self, indexer: Indexer, position: int) -> None:
        started = time.monotonic()
        while (lag := position - indexer.position()) > 0:
            waited = time.monotonic() - started
            if self._has_worker and (lag > BATCH or waited > 3):
                return
            if self._has_worker and indexer.store.is_shared:
                time.sleep(0.05 + waited / 2)  # Only the worker that holds the lease may write.
            elif not indexer.step():
                return


class QueuedIndex(_Search):
    """Asks an index worker, so that this process needs neither the encoder nor a shard."""

    def __init__(self, client: redis.Redis, send: Callable[..., object], is_served: Callable[[], bool]) -> None:
        self._redis = client
        self._send = send
        self._is_served = is_served

    def find(
        self,
        query: str,
        namespace: str,
        limit: int,
        at: int | None = None,
        known_up_to: int = 0,
        by_words: bool = False,
    ) -> list[Any]:
        token = new_id()
        started = time.monotonic()
        try:
            while (waited := time.monotonic() - started) < SEARCH_SECONDS and (waited < 10 or self._is_served()):
                self._redis.set(_WANTED_PREFIX + token, 1, ex=7)
                # Sent again in case it or its worker was lost, but not while busy workers have searches waiting.
                if waited < 1 or not self._redis.llen(task_name("search")):
                    self._send(token, [query, namespace, limit, at, known_up_to, by_words])
                if reply := self._redis.blpop([_REPLY_PREFIX + token], timeout=5):
                    self._redis.delete(_WANTED_PREFIX + token)
                    outcome = json.loads(reply[1])
                    if "error" in outcome:
                        raise IndexUnavailable(outcome["error"])
                    return [tuple(hit) for hit in outcome["hits"]]
        except redis.RedisError as error:
            raise IndexUnavailable(f"cannot reach an index worker through Redis: {error}") from error
        raise IndexUnavailable("no index worker answered; start one with `ripplewire worker index`")


def serve_search(index: OwnIndex, client: redis.Redis, token: str, arguments: list[Any]) -> None:
    """The index worker's side of `QueuedIndex`."""
    if not client.delete(_WANTED_PREFIX + token):
        return  # A copy, or its sender has left. Serving those would keep an overloaded worker overloaded.
    try:
        outcome: dict[str, Any] = {"hits": index.find(*arguments)}
    except IndexUnavailable as error:
        outcome = {"error": str(error)}
    key = _REPLY_PREFIX + token
    pipeline = client.pipeline()
    pipeline.rpush(key, json.dumps(outcome))
    pipeline.expire(key, SEARCH_SECONDS)
    pipeline.execute()
