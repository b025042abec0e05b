"""What a role gives its worker to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ripplewire.work import queue
from ripplewire.work.runner import Runner


@dataclass(frozen=True)
class Loop:
    """Work that every worker of the role keeps doing, in a thread of its own.

    `step` does a bounded piece of work and says whether there was any; if not, the loop rests for `rest_seconds`. If it
    raises, the error goes into the heartbeat, and it is called again after a pause. A chore has no heartbeat.
    """

    name: str
    step: Callable[[], object]
    rest_seconds: float = 0.1
    details: Callable[[], dict[str, Any]] = dict
    is_chore: bool = False


@dataclass(frozen=True)
class Job:
    """A Celery task on a queue that all workers of the role share: `core.broker.send(name, ...)`."""

    name: str
    run: Callable[..., object]
    threads: int


@dataclass(frozen=True)
class Work:
    loops: Sequence[Loop] = ()
    jobs: Sequence[Job] = ()
    on_stop: Callable[[], object] | None = None


def queued_work(runner: Runner, main: Loop, *others: Loop) -> Work:
    """The work of a role that has a queue. `main` must call `runner.sweep`, and gives the wake-up its name."""
    leases = Loop(f"{main.name}-leases", runner.tend_leases, queue.RENEW_SECONDS, is_chore=True)
    return Work([main, leases, *others], [Job(main.name, runner.drain, runner.kind.slots)], runner.release)
