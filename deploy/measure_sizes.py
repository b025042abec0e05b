"""The bytes for each event on which docs/operations.md bases its sizing. It starts servers of its own.

PYTHONPATH=tests .venv/bin/python deploy/measure_sizes.py
"""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

import redis
from sqlalchemy import text

from ripplewire.ledger.ledger import Ledger
from ripplewire_producers import Publisher
from support.servers import PostgresServer, RedisServer

EVENTS = 100_000
_RELATIONS = ("employer", "head of government", "spouse", "headquarters location", "chief executive officer")


def events(sourced: bool) -> Iterator[dict[str, str]]:
    """Five events an entity. A sourced one also has two ids, a date, a sentence and a URL."""
    draw = random.Random(0)
    for number in range(EVENTS):
        subject, value = (draw.randrange(EVENTS // 5) for _ in range(2))
        event = {"subject": f"Entity name {subject}", "relation": draw.choice(_RELATIONS)}
        event["object"] = f"Entity name {value}"
        if sourced:
            event |= {"subject_id": f"Q{subject}", "object_id": f"Q{value}", "valid_from": "2024-05-17"}
            event |= {"text": draw.randbytes(80).hex(), "url": f"https://news.example.com/{number:050}"}
        yield event


def in_postgresql(sourced: bool) -> int:
    server = PostgresServer()
    try:
        ledger = Ledger.open(server.new_database())
        size = text("SELECT pg_database_size(current_database())")
        empty = ledger.database.value(size)
        ledger.record(events(sourced))
        return int(ledger.database.value(size) - empty)
    finally:
        server.remove()


def in_sqlite(sourced: bool) -> int:
    with tempfile.TemporaryDirectory() as folder:
        ledger = Ledger.open(f"sqlite:///{folder}/ledger.db")
        ledger.record(events(sourced))
        ledger.database.close()
        return Path(folder, "ledger.db").stat().st_size


def in_redis(sourced: bool) -> int:
    with tempfile.TemporaryDirectory() as folder:
        server = RedisServer(folder)
        try:
            with Publisher(server.url) as publisher, redis.Redis.from_url(server.url) as client:
                empty = client.info("memory")["used_memory"]
                publisher.publish(events(sourced))
                return int(client.info("memory")["used_memory"] - empty)
        finally:
            server.stop()


if __name__ == "__main__":
    for store, measure in {"PostgreSQL": in_postgresql, "SQLite": in_sqlite, "Redis": in_redis}.items():
        plain, sourced = (measure(kind) / EVENTS for kind in (False, True))
        print(f"{store}: {plain:.0f} bytes for a plain event, {sourced:.0f} for a sourced one", flush=True)
