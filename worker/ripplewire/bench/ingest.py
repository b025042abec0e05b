"""How fast events are recorded and read."""

import json
import sys
from contextlib import closing
from functools import partial
from itertools import islice
from pathlib import Path

from ripplewire.bench import baselines
from ripplewire.bench.rig import (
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
from ripplewire.core import Core
from ripplewire.ingest.consumer import GROUP
from ripplewire.ledger.ledger import Ledger
from ripplewire.service.processes import Child, stop_all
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
    backlogs = (Backlog(redis_url, made_up_events(step, seed=number)) for number in range(11))
    large, small = (private_settings(folder / name, redis_url) for name in ("large", "small"))
    rates, memory = [], []
    for settings, steps in ((large, 10), (small, 1)):
        with working(settings, "ingest") as (core, worker):
            rates.append([ingest_rate(core, backlog) for backlog in islice(backlogs, steps)][-1])
            memory.append(resident_mb(worker))
    with closing(Core(large)) as large_core, closing(Core(small)) as small_core:
        keys = zip(*(made_up_events(min(step, 2_000), seed=seed) for seed in (9, 10)), strict=True)
        ledgers = (large_core.ledger, small_core.ledger)
        pairs = [
            [_read_seconds(ledger, key["subject"], key["relation"]) for ledger, key in zip(ledgers, pair, strict=True)]
            for pair in keys
        ]
    reads = [median_ms(list(times)) for times in zip(*pairs, strict=True)]
    measures = {"events a second": rates, "read ms": reads, "worker MB": memory}
    return {
        f"at {size:,}, {name}": values[which]
        for which, size in ((1, step), (0, step * 10))
        for name, values in measures.items()
    } | {"slowdown of ingest": rates[1] / rates[0], "slowdown of reads": reads[0] / reads[1]}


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
