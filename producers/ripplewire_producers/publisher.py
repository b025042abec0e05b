"""Publishing straight to the Redis stream."""

import json
import os
import secrets
import time
from collections.abc import Iterable
from typing import Self

import redis

from ripplewire_producers import stream
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import BacklogFull, RipplewireError, Unavailable
from ripplewire_producers.home import REDIS_URL_FILE, announced_url
from ripplewire_producers.limits import BACKLOG_EVENTS
from ripplewire_producers.moments import time_zone
from ripplewire_producers.plain import Events, plain_events
from ripplewire_producers.replies import Receipt
from ripplewire_producers.submissions import first_receipt, submit

_BATCH = 500


class Publisher:
    """Puts events on the stream and returns a receipt for each, in order. Safe to share between threads.

    `redis_url` defaults to RIPPLEWIRE_REDIS_URL, else to the Redis of a running `ripplewire up`.
    """

    def __init__(
        self, redis_url: str | None = None, *, timezone: str | None = None, backlog_limit: int | None = None
    ) -> None:
        url = redis_url or os.environ.get("RIPPLEWIRE_REDIS_URL") or announced_url(REDIS_URL_FILE)
        if not url:
            raise RipplewireError("there is no Redis to publish to: start `ripplewire up`, or set RIPPLEWIRE_REDIS_URL")
        self._redis = stream.connect(url)
        self._zone_name = timezone or os.environ.get("RIPPLEWIRE_TIMEZONE") or "UTC"
        self._zone = time_zone(self._zone_name)
        self._backlog_limit = backlog_limit or int(os.environ.get("RIPPLEWIRE_BACKLOG_LIMIT") or BACKLOG_EVENTS)

    def publish(
        self,
        events: Events,
        *,
        wait: bool = False,
        timeout: float = 60.0,
        sent_by: str | None = None,
    ) -> list[Receipt]:
        """Return once the events are in Redis or, with `wait`, in the ledger.

        A malformed event is `rejected` and holds up no other. An event that is not recorded within `timeout` seconds
        stays `accepted`. While the backlog is full this waits, and raises `BacklogFull` after `timeout`.
        """
        return self._publish(plain_events(events), wait, timeout, timeout, sent_by)

    def offer(
        self, events: Iterable[object], *, wait: bool = False, timeout: float = 60.0, sent_by: str | None = None
    ) -> list[Receipt]:
        """As `publish`, but all or nothing: a full backlog raises `BacklogFull` at once."""
        return self._publish(events, wait, timeout, None, sent_by)

    def close(self) -> None:
        self._redis.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _publish(
        self, events: Iterable[object], wait: bool, timeout: float, patience: float | None, sent_by: str | None
    ) -> list[Receipt]:
        reply_token = secrets.token_hex(8) if wait else None
        receipts: list[Receipt] = []
        try:
            for batch in batched(events, _BATCH):
                if patience is not None or not receipts:
                    self._wait_for_room(patience or 0.0)
                pipeline = self._redis.pipeline(transaction=False)
                for raw in batch:
                    item = submit(raw, self._zone, sent_by)
                    fields = stream.encode_entry(raw, item, self._zone_name)
                    if reply_token:
                        fields[b"reply"] = f"{reply_token}:{len(receipts)}".encode()
                    pipeline.xadd(stream.STREAM, fields)  # type: ignore[arg-type]
                    receipts.append(first_receipt(item, is_last=not wait))
                pipeline.execute()
        except redis.RedisError as error:
            raise Unavailable(f"Redis did not take the events: {error}") from error
        if reply_token:
            self._collect_outcomes(reply_token, receipts, time.monotonic() + timeout)
        return receipts

    def _wait_for_room(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        # Recorded entries are deleted, so the stream's length is the backlog.
        while (backlog := self._redis.xlen(stream.STREAM)) >= self._backlog_limit:
            if time.monotonic() >= deadline:
                raise BacklogFull(f"{backlog:,} events are waiting to be recorded, which is the limit; try again soon")
            time.sleep(min(BacklogFull.retry_after_seconds, patience))

    def _collect_outcomes(self, reply_token: str, receipts: list[Receipt], deadline: float) -> None:
        waiting = set(range(len(receipts)))
        while waiting and (left := deadline - time.monotonic()) > 0:
            try:
                reply = self._redis.blpop([stream.RECEIPTS_PREFIX + reply_token], timeout=min(max(left, 0.01), 2))
            except redis.RedisError:
                time.sleep(min(left, 0.2))  # The events are already durable; only the news of them is late.
                continue
            for index, status, position, reason in json.loads(reply[1]) if reply else ():
                if index in waiting:
                    waiting.remove(index)
                    receipt = receipts[index]
                    receipt.status, receipt.position, receipt.reason = status, position, reason
