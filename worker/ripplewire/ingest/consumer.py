"""Reads the stream in batches, records each batch in one transaction, and only then acknowledges it."""

import json
import logging
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import redis
import structlog

from ripplewire.ingest.withholding import embargo_in
from ripplewire.ledger.recording import APPEND_LOCK, Outcome, record, record_in
from ripplewire.ledger.refusals import refusal_row, store_refusals
from ripplewire.storage.database import Database, DatabaseUnavailable
from ripplewire_producers.stream import RECEIPTS_PREFIX, STREAM, Entry, decode_entry, park_entry
from ripplewire_producers.submissions import Rejection, Submission

log = structlog.get_logger()

GROUP = "ledger"
BATCH = 5_000
# SQLite's commit writes each index page that it touched, whole. In a large ledger, only large batches share pages.
_SQLITE_BATCH = 50_000
# SQLite has one writer at a time, and a question is written three times.
_SHARING_BATCH = 500
_FIRST_READ = 200
_BATCH_BYTES = 16_000_000
# Recording is idempotent, so taking over a slow worker's batch too early does no harm.
ABANDONED_AFTER_MS = 5_000
MOST_CRASHES = 3
_CRASHES = "ripplewire:ingest:crashes"
_RECEIPTS_KEPT_SECONDS = 300
_LOCK_TABLES = "LOCK TABLE events, relations, pairings, tallies, refusals, embargoes IN ROW EXCLUSIVE MODE"


def largest_batch(database: Database) -> int:
    return _SQLITE_BATCH if database.is_sqlite else BATCH


class Consumer:
    def __init__(
        self, client: redis.Redis, database: Database, name: str, others_write: Callable[[], bool] = lambda: False
    ) -> None:
        """While `others_write`, batches on SQLite stay small."""
        self._redis = client
        self._database = database
        self._name = name
        self._others_write = others_write
        self._next_recovery = 0.0
        self._largest_batch = largest_batch(database)

    def step(self, block_ms: int = 500) -> int:
        """Record one batch, waiting up to `block_ms` for it, and return its size.

        If Redis or the database is away this raises, and the entries stay pending for a later step.
        """
        try:
            return self._recover_abandoned() or self._record_new(block_ms)
        except redis.ResponseError as error:
            if not str(error).startswith(("NOGROUP", "UNBLOCKED")):
                raise
            self._create_group()
            return 0

    def _record_new(self, block_ms: int) -> int:
        entries = self._read_batch(block_ms)
        self._record_together(entries)
        return len(entries)

    def _read_batch(self, block_ms: int) -> list[Entry]:
        """Large only while there is a backlog of small events, so that memory stays flat whatever is sent."""
        entries: list[Entry] = []
        count, size, largest = _FIRST_READ, 0, self._largest_batch
        while count > 0:
            block = None if entries else block_ms
            reply = self._redis.xreadgroup(GROUP, self._name, {STREAM: ">"}, count=count, block=block)
            read = [Entry(*entry) for entry in reply[0][1]] if reply else []  # type: ignore[index, misc]
            entries += read
            if len(read) < count:
                break
            if len(entries) == _FIRST_READ and self._must_leave_room():
                largest = _SHARING_BATCH
            size += sum(len(entry.fields.get(b"event", b"")) for entry in read)
            fitting = (_BATCH_BYTES - size) * len(entries) // (size + 1)
            count = min(BATCH, largest - len(entries), fitting)
        return entries

    def _must_leave_room(self) -> bool:
        try:
            return self._database.is_sqlite and self._others_write()
        except DatabaseUnavailable:
            return False  # Recording will meet it too, and hand the entries back.

    def _recover_abandoned(self) -> int:
        if time.monotonic() < self._next_recovery:
            return 0
        pending = self._redis.xpending_range(STREAM, GROUP, "-", "+", BATCH, idle=ABANDONED_AFTER_MS)
        if not pending:
            self._next_recovery = time.monotonic() + 1
            return 0
        ids: list[Any] = [entry["message_id"] for entry in pending]
        claimed = self._redis.xclaim(STREAM, GROUP, self._name, ABANDONED_AFTER_MS, ids)
        entries = [Entry(*entry) for entry in claimed if entry and entry[1]]
        if all(int(entry["times_delivered"]) <= 1 for entry in pending):
            self._record_together(entries)
        else:
            self._record_apart(entries)
        return len(entries)

    def _record_together(self, entries: Sequence[Entry]) -> None:
        try:
            self._record(entries)
        except (DatabaseUnavailable, redis.RedisError):
            self._hand_back(entries)
            raise
        except Exception:
            log.exception("a batch failed; recording its events one by one")
            self._record_apart(entries)

    def _record_apart(self, entries: Sequence[Entry]) -> None:
        """One at a time, so the entry that kills its worker is found, and holds up no other."""
        for index, entry in enumerate(entries):
            try:
                self._record_or_park(entry)
            except DatabaseUnavailable:
                self._hand_back(entries[index:])
                raise
            self._redis.hdel(_CRASHES, entry.id)

    def _record_or_park(self, entry: Entry) -> None:
        try:
            if not self._record_counted(entry):
                self._park(entry, f"it crashed its worker {MOST_CRASHES} times")
        except (DatabaseUnavailable, redis.RedisError):
            raise
        except Exception as error:
            self._park(entry, f"recording it raised {type(error).__name__}")

    def _record_counted(self, entry: Entry) -> bool:
        """False if its tries are used up. A try begins once the locks are held: a death before is not its doing."""
        with self._database.write(APPEND_LOCK) as connection:
            if not self._database.is_sqlite:
                connection.exec_driver_sql(_LOCK_TABLES)
            if self._redis.hincrby(_CRASHES, entry.id, 1) > MOST_CRASHES:
                return False
            try:
                items = [decode_entry(entry)]
                outcomes = record_in(self._database, connection, items, [entry.id.decode()])
            finally:
                self._redis.hincrby(_CRASHES, entry.id, -1)  # It lived, whatever becomes of the commit.
        self._acknowledge([entry], outcomes)
        _log_outcomes(items, outcomes)
        return True

    def _hand_back(self, entries: Sequence[Entry]) -> None:
        """An outage is no fault of the entries: make them due at once, with no delivery counted against them."""
        ids: list[Any] = [entry.id for entry in entries]
        self._redis.xclaim(STREAM, GROUP, self._name, 0, ids, idle=ABANDONED_AFTER_MS, retrycount=0, justid=True)
        self._next_recovery = 0.0

    def _record(self, entries: Sequence[Entry]) -> None:
        if entries:
            items = [decode_entry(entry) for entry in entries]
            outcomes = record(self._database, items, [entry.id.decode() for entry in entries])
            self._acknowledge(entries, outcomes)
            _log_outcomes(items, outcomes)

    def _park(self, entry: Entry, cause: str) -> None:
        """Keep the entry where the user can retry it, without running the code that it broke."""
        parked = park_entry(entry, f"parked: {cause}")
        with self._database.write() as connection:
            store_refusals(self._database, connection, [refusal_row(parked, "parked", entry.id.decode())])
        self._acknowledge([entry], [Outcome("rejected", None, parked.reason)])
        log.error("event parked", event_id=_loggable_id(parked), source=parked.source, reason=cause)

    def _acknowledge(self, entries: Sequence[Entry], outcomes: Sequence[Outcome]) -> None:
        replies = defaultdict(list)
        for entry, outcome in zip(entries, outcomes, strict=True):
            token, _, index = entry.fields.get(b"reply", b"").partition(b":")
            if index.isdigit():
                replies[RECEIPTS_PREFIX.encode() + token].append((int(index), *outcome))
        ids = [entry.id for entry in entries]
        # No transaction: a Redis that is out of memory refuses those, and deleting is what frees it.
        pipeline = self._redis.pipeline(transaction=False)
        for key, receipts in replies.items():
            pipeline.rpush(key, json.dumps(receipts))
            pipeline.expire(key, _RECEIPTS_KEPT_SECONDS)
        # Deleting exactly what was recorded trims the stream without ever touching an unrecorded entry.
        pipeline.xdel(STREAM, *ids)
        pipeline.xack(STREAM, GROUP, *ids)
        pipeline.execute(raise_on_error=False)

    def _create_group(self) -> None:
        try:
            self._redis.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
        except redis.ResponseError as error:
            if not str(error).startswith("BUSYGROUP"):
                raise


def _log_outcomes(items: Sequence[Submission | Rejection], outcomes: Sequence[Outcome]) -> None:
    """A line for each refused event. Large batches get one line for the rest, since logging would outweigh them."""
    each = len(items) <= 20 or logging.getLogger(__name__).isEnabledFor(logging.DEBUG)
    for item, outcome in zip(items, outcomes, strict=True):
        if outcome.reason or each:
            event, event_id = item.event if isinstance(item, Submission) else item, _loggable_id(item)
            line = log.bind(event_id=event_id, source=event.source, namespace=event.namespace)
            if outcome.reason:
                line.warning("event refused", reason="it is embargoed" if _names_an_embargo(item) else outcome.reason)
            else:
                line.info(f"event {outcome.status}", position=outcome.position)
    if not each:
        counts = Counter[str](outcome.status for outcome in outcomes)
        log.info(
            "batch recorded", first_event_id=_loggable_id(items[0]), last_event_id=_loggable_id(items[-1]), **counts
        )


def _loggable_id(item: Submission | Rejection) -> str | None:
    """An id can give a story away."""
    if _names_an_embargo(item):
        return None
    return item.event.id if isinstance(item, Submission) else item.id


def _names_an_embargo(item: Submission | Rejection) -> bool:
    if isinstance(item, Submission):
        return item.event.embargo_until is not None
    return bool(embargo_in(item.payload.decode(errors="replace")))
