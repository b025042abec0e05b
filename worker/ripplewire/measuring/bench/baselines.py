"""The simplest things that could record events durably. Run as a module, it is the task-per-event worker."""

import sqlite3
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import redis
from celery import Celery
from pydantic import BaseModel

from ripplewire.ingest.consumer import GROUP
from ripplewire.work.broker import Broker
from ripplewire_producers.stream import STREAM

_INSERT = "INSERT OR IGNORE INTO events (id, subject, relation, object, recorded_at) VALUES (?, ?, ?, ?, ?)"


class _Event(BaseModel):
    subject: str
    relation: str
    object: str


def bare_table(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(path, check_same_thread=False)
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; CREATE TABLE IF NOT EXISTS events "
        "(position INTEGER PRIMARY KEY, id TEXT UNIQUE, subject TEXT, relation TEXT, object TEXT, recorded_at REAL)"
    )
    return connection


def bare_batch(client: redis.Redis, table: sqlite3.Connection, *, acknowledge: bool = True) -> int:
    """Read up to 1,000 entries, validate, insert, commit. Returns how many."""
    reply: Any = client.xreadgroup(GROUP, "bare", {STREAM: ">"}, count=1000)
    entries = reply[0][1] if reply else []
    with table:
        table.executemany(_INSERT, [_row(entry_id.decode(), fields[b"event"]) for entry_id, fields in entries])
    if entries and acknowledge:
        client.xack(STREAM, GROUP, *(entry_id for entry_id, _ in entries))
    return len(entries)


def task_per_event(redis_url: str, table: sqlite3.Connection) -> tuple[Celery, Callable[[str, str], None]]:
    """The app, and a function that queues one event."""

    def record(event_id: str, document: str) -> None:
        with table:
            table.execute(_INSERT, _row(event_id, document))

    app = Broker(redis_url).app
    app.conf.update(worker_prefetch_multiplier=100, task_acks_late=True)
    return app, app.task(name="record")(record).delay


def _row(event_id: str, document: str | bytes) -> tuple[str, str, str, str, float]:
    event = _Event.model_validate_json(document)
    return event_id, event.subject, event.relation, event.object, time.time()


if __name__ == "__main__":
    task_per_event(sys.argv[1], bare_table(Path(sys.argv[2])))[0].Worker(pool="solo", quiet=True).start()
