"""How fast events are recorded and read."""

import json
import sys
from collections.abc import Iterable
from contextlib import closing
from functools import partial
from pathlib import Path

from ripplewire.core import Core
from ripplewire.ingest.consumer import GROUP
from ripplewire.ledger.ledger import Ledger
from ripplewire.library import Ripplewire
from ripplewire.measuring.bench import baselines
from ripplewire.measuring.bench.rig import (
    Backlog,
    Figures,
    ingest_rate,
    made_up_events,
    median_ms,
    p95_ms,
    private_settings,
    resident_mb,
    scaled,
    seconds_of,
    wait_until,
    working,
)
from ripplewire.settings import Settings
from ripplewire.work.processes import Child, stop_all
from ripplewire_producers.stream import STREAM, connect


def throughput(folder: Path, redis_url: str, scale: float) -> Figures:
    backlog = Backlog(redis_url, made_up_events(scaled(100_000, scale)))
    with closing(baselines.bare_table(folder / "bare.db")) as table, connect(redis_url) as client:
        backlog.release()
        bare = backlog.size / seconds_of(lambda: sum(iter(partial(baselines.bare_batch, client, table), 0)))
        client.delete(STREAM)
    with working(private_settings(folder, redis_url), "ingest") as (core, _):
        ours = ingest_rate(core, backlog)
    tasks = _task_per_event_rate(folder / "tasks.db", redis_url, scaled(3_000, scale))
    return {
        "events a second": ours,
        "bare loop, events a second": bare,
        "task per event, events a second": tasks,
        "ratio to the bare loop": ours / bare,
        "ratio to a task per event": ours / tasks,
    }


def latency(folder: Path, redis_url: str, scale: float) -> Figures:
    """One event at a time. Ours ends when the publisher has its receipt; the bare one, in one process, at commit."""
    ours, bare = [], []
    with (
        working(private_settings(folder, redis_url), "ingest") as (core, _),
        closing(baselines.bare_table(folder / "bare.db")) as table,
        connect(f"{redis_url}?db=1") as client,
    ):
        client.xgroup_create(STREAM, GROUP, id="0", mkstream=True)

        def bare_round(event: object) -> None:
            client.xadd(STREAM, {"event": json.dumps(event)})
            baselines.bare_batch(client, table, acknowledge=False)

        for event in made_up_events(scaled(1_000, scale)):
            ours.append(seconds_of(partial(core.publisher.publish, event, wait=True)))
            bare.append(seconds_of(partial(bare_round, event)))
    return {"p95 ms": p95_ms(ours), "bare, p95 ms": p95_ms(bare), "ratio": p95_ms(ours) / p95_ms(bare)}


def reading(folder: Path, redis_url: str, scale: float) -> Figures:
    """Through the library, each key once."""
    events = list(made_up_events(scaled(100_000, scale)))
    keys = list(dict.fromkeys((event["subject"], event["relation"]) for event in events))[:5_000]
    with Ripplewire(folder) as library:
        library.publish(events)
        return {"median ms": median_ms([seconds_of(partial(library.facts, *key)) for key in keys])}


def versions(folder: Path, redis_url: str, scale: float) -> Figures:
    count = scaled(100_000, scale)
    with closing(Core(private_settings(folder, redis_url))) as core:
        core.ledger.record({"subject": "Many", "relation": "price", "object": str(n)} for n in range(count))
        core.ledger.record([{"subject": "One", "relation": "price", "object": "1"}])
        pairs = [[_read_seconds(core.ledger, subject, "price") for subject in ("One", "Many")] for _ in range(500)]
    one, many = (median_ms(list(times)) for times in zip(*pairs, strict=True))
    return {"1 version, ms": one, f"{count:,} versions, ms": many, "ratio": many / one}


def growth(folder: Path, redis_url: str, scale: float) -> Figures:
    """Each rate is for the 100,000 events that bring a ledger to that size. The two are measured back to back."""
    step = scaled(100_000, scale)
    large, small = (private_settings(folder / name, redis_url) for name in ("large", "small"))
    large_rate, large_mb = _fill(large, step, seeds=range(10))
    small_rate, small_mb = _fill(small, step, seeds=[10])
    large_keys, small_keys = (made_up_events(min(step, 2_000), seed=seed) for seed in (9, 10))
    large_reads, small_reads = [], []
    with closing(Core(large)) as large_core, closing(Core(small)) as small_core:
        for large_key, small_key in zip(large_keys, small_keys, strict=True):
            large_reads.append(_read_seconds(large_core.ledger, large_key["subject"], large_key["relation"]))
            small_reads.append(_read_seconds(small_core.ledger, small_key["subject"], small_key["relation"]))
    large_ms, small_ms = median_ms(large_reads), median_ms(small_reads)
    return {
        f"at {step:,}, events a second": small_rate,
        f"at {step:,}, read ms": small_ms,
        f"at {step:,}, worker MB": small_mb,
        f"at {step * 10:,}, events a second": large_rate,
        f"at {step * 10:,}, read ms": large_ms,
        f"at {step * 10:,}, worker MB": large_mb,
        "slowdown of ingest": small_rate / large_rate,
        "slowdown of reads": large_ms / small_ms,
    }


def _fill(settings: Settings, step: int, seeds: Iterable[int]) -> tuple[float, float]:
    """Records one backlog for each seed. Returns the last one's rate, and the worker's memory after it."""
    with working(settings, "ingest") as (core, worker):
        rates = [ingest_rate(core, Backlog(settings.stream_url, made_up_events(step, seed))) for seed in seeds]
        return rates[-1], resident_mb(worker)


def _read_seconds(ledger: Ledger, subject: str, relation: str) -> float:
    def read() -> None:
        snapshot = ledger.snapshot()
        if not snapshot.read(snapshot.entity(subject), relation).facts:
            raise LookupError(f"{subject} has no {relation}")

    return seconds_of(read)


def _task_per_event_rate(path: Path, redis_url: str, count: int) -> float:
    with closing(baselines.bare_table(path)) as table:
        app, send = baselines.task_per_event(redis_url, table)
        with app:
            for number, event in enumerate(made_up_events(count)):
                send(str(number), json.dumps(event))
        command = [sys.executable, "-P", "-m", baselines.__name__, redis_url, str(path)]
        worker = Child("task per event", command, {"PYTHONWARNINGS": "ignore"})
        try:
            wait_until(lambda: table.execute("SELECT max(position) FROM events").fetchone()[0] == count)
        finally:
            worker.process.kill()
            stop_all([worker])
        first, last = table.execute("SELECT min(recorded_at), max(recorded_at) FROM events").fetchone()
    return float((count - 1) / (last - first))
