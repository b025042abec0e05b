import json
import sqlite3
from contextlib import closing

from ripplewire.measuring.bench import ingest
from ripplewire.operations.private_redis import PrivateRedis
from support.service import run


def stored_events(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT subject, relation, object FROM events ORDER BY position").fetchall()


def test_ingest_and_its_baselines_store_the_events_that_their_rates_count(tmp_path):
    with closing(PrivateRedis(tmp_path / "redis")) as redis:
        ingest.throughput(tmp_path, redis.url, scale=0.002)
    bare = stored_events(tmp_path / "bare.db")
    assert len(bare) == 200
    assert stored_events(tmp_path / "ledger.db") == bare
    assert stored_events(tmp_path / "tasks.db") == bare[:20]


def test_the_command_runs_the_named_benchmarks_at_the_given_scale():
    results = json.loads(run("bench", "latency", "read", "versions", "--scale", "0.002", "--json").stdout)
    assert {name: list(figures) for name, figures in results.items()} == {
        "latency": ["p95 ms", "bare, p95 ms", "ratio"],
        "read": ["median ms"],
        "versions": ["1 version, ms", "200 versions, ms", "ratio"],
    }
