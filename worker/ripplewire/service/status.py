"""How the service is doing. A part that is down is reported, and never hides the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from pydantic import BaseModel

from ripplewire.coordination import Marks
from ripplewire.core import Core
from ripplewire.index.indexer import GENERATION
from ripplewire.service.heartbeats import Heartbeat
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.stream import STREAM

_WORKER_OF = {"ingest": "ingest", "index": "index", "answer": "answer", "model": "answer"}


class Health(BaseModel):
    ok: bool
    problem: str | None = None
    workers: int | None = None
    details: dict[str, Any] = {}


class Status(BaseModel):
    """A figure is null while the part that knows it is down."""

    namespace: str | None
    events: int | None = None
    position: int | None = None
    refused: int | None = None
    backlog: int | None = None
    index_position: int | None = None
    index_lag: int | None = None
    questions: dict[str, int] = {}
    oldest_question_seconds: float | None = None
    health: dict[str, Health] = {}


def status_of(core: Core, namespace: str | None) -> Status:
    """Counts are for the namespace, or for all if it is None. Backlog, lag and health are the whole service's."""
    status = Status(namespace=namespace)
    generation = None
    with _reporting(status, "database"):
        status.position = core.ledger.head()
        status.events = core.ledger.count(namespace)
        status.refused = core.ledger.refusals.count(namespace)
        status.questions = core.questions.counts(namespace)
        status.oldest_question_seconds = core.questions.oldest_waiting_seconds()
        generation = Marks(core.database).get(GENERATION)
    beats: list[Heartbeat] = []
    with _reporting(status, "redis"):
        status.backlog = core.redis.xlen(STREAM)
        beats = core.heartbeats.alive()
    for loop in dict.fromkeys([*_WORKER_OF, *sorted(beat.loop for beat in beats)]):
        status.health[loop] = _health(loop, [beat for beat in beats if beat.loop == loop])
    index = status.health["index"].details
    if index and status.position is not None:
        status.index_position = index["position"] if index["generation"] == generation else 0
        status.index_lag = max(0, status.position - status.index_position)
    return status


def why_not_recording(core: Core) -> str | None:
    """None if an event could be accepted and recorded now."""
    try:
        core.ledger.head()
        return _health("ingest", core.heartbeats.alive("ingest")).problem
    except (Unavailable, redis.RedisError) as error:
        return str(error)


def _health(loop: str, beats: list[Heartbeat]) -> Health:
    if not beats:
        return Health(ok=False, workers=0, problem=f"no {_WORKER_OF.get(loop, loop)} worker has reported lately")
    best = next((beat for beat in beats if not beat.error), beats[0])
    return Health(ok=not best.error, problem=best.error, workers=len(beats), details=best.details)


@contextmanager
def _reporting(status: Status, part: str) -> Iterator[None]:
    try:
        yield
        status.health[part] = Health(ok=True)
    except (Unavailable, redis.RedisError) as error:
        status.health[part] = Health(ok=False, problem=str(error))
