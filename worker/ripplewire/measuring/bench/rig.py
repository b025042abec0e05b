"""What the benchmarks share: a private Redis and ledger, real workers, made-up events, and timing."""

import random
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from ripplewire.core import Core
from ripplewire.ingest.consumer import GROUP
from ripplewire.settings import Settings, load_settings
from ripplewire.work.processes import Child, stop_all
from ripplewire.workers.supervisor import start_part
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.publisher import Publisher
from ripplewire_producers.stream import STREAM, connect

Figures = dict[str, float]
_RELATIONS = ("chief executive", "headquarters", "owner", "share price", "auditor")
_SUBJECTS = 50_000


def private_settings(folder: Path, redis_url: str) -> Settings:
    return load_settings(home=folder, redis_url=redis_url, log_level="error", backlog_limit=10_000_000)


def made_up_events(count: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """Edits spread at random over 250,000 keys."""
    pick = random.Random(seed).randrange
    for _ in range(count):
        relation = _RELATIONS[pick(len(_RELATIONS))]
        yield {"subject": f"Company {pick(_SUBJECTS)}", "relation": relation, "object": f"Person {pick(_SUBJECTS)}"}


@contextmanager
def working(settings: Settings, *roles: str) -> Iterator[tuple[Core, Child]]:
    """A real worker process, once it has reported."""
    with closing(Core(settings, "queued")) as core:
        core.ledger.head()
        core.heartbeats.forget_all()
        worker = start_part("worker", ["worker", *roles], settings.as_environment())
        try:
            wait_until(lambda: all(map(core.heartbeats.alive, roles)))
            yield core, worker
        finally:
            stop_all([worker])


class Backlog:
    """Events published ahead of time to another Redis database, so that every contender finds the same full stream."""

    def __init__(self, redis_url: str, events: Iterable[dict[str, Any]]) -> None:
        self._redis = connect(f"{redis_url}?db=1")
        self._redis.delete(STREAM)
        with Publisher(f"{redis_url}?db=1", timezone="UTC", backlog_limit=10_000_000) as publisher:
            self.size = sum(len(publisher.publish(batch)) for batch in batched(events, 10_000))
        self._redis.xgroup_create(STREAM, GROUP, id="0")

    def release(self) -> None:
        self._redis.copy(STREAM, STREAM, "0", replace=True)


def ingest_rate(core: Core, backlog: Backlog) -> float:
    """Events a second, by the worker that is running."""
    backlog.release()
    return backlog.size / seconds_of(lambda: wait_until(lambda: not core.redis.xlen(STREAM)))


def wait_until(condition: Callable[[], object], seconds: float = 900, *, every: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise Unavailable("the benchmark made no progress")
        time.sleep(every)


def seconds_of(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def p95_ms(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20)[-1] * 1000


def median_ms(seconds: list[float]) -> float:
    return statistics.median(seconds) * 1000


def resident_mb(child: Child) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(child.process.pid)])) / 1024


def scaled(count: int, scale: float) -> int:
    return max(20, int(count * scale))
