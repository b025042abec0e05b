"""What a role gives its worker to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Loop:
    """Work that every worker of the role keeps doing, inside a Celery task that is woken again when it ends.

    `step` does a bounded piece of work and says whether there was any; if not, the loop rests for `rest_seconds`. If it
    raises, the error goes into the heartbeat, and it is called again after a pause.
    """

    name: str
    step: Callable[[], object]
    rest_seconds: float = 0.1
    details: Callable[[], dict[str, Any]] = dict


@dataclass(frozen=True)
class Job:
    """A Celery task on a queue that all workers of the role share: `core.broker.send(name, ...)`.

    A job that takes no arguments is a wake-up, and should drain whatever is due. Wake-ups past `concurrency` are
    dropped, since the running ones will find the work.
    """

    name: str
    run: Callable[..., object]
    concurrency: int = 1


@dataclass(frozen=True)
class Work:
    loops: Sequence[Loop] = ()
    jobs: Sequence[Job] = ()
    on_stop: Callable[[], object] | None = None
