"""How the service is doing. A part that is down is reported, and never hides the others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import redis
from pydantic import BaseModel

from ripplewire.core import Core
from ripplewire.extraction.queue import ReportQueue
from ripplewire.index.indexer import GENERATION
from ripplewire.index.parking import parked_positions
from ripplewire.watching.schedule import FOLLOWED, Schedule
from ripplewire.watching.watches import Watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire.work.heartbeats import Heartbeat
from ripplewire.work.marks import Marks
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.stream import STREAM

_WORKER_OF = {"ingest": "ingest", "index": "index", "answer": "answer", "model": "answer", "watch": "watch"}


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
    backlog_limit: int
    oldest_event_seconds: float | None = None
    index_position: int | None = None
    index_lag: int | None = None
    index_parked: list[int] = []
    questions: dict[str, int] = {}
    oldest_question_seconds: float | None = None
    failed_reports: int | None = None
    watches: int | None = None
    watches_due: int | None = None
    watch_lag: int | None = None
    deliveries: dict[str, int] = {}
    oldest_delivery_seconds: float | None = None
    health: dict[str, Health] = {}


def status_of(core: Core, namespace: str | None) -> Status:
    """Counts are for the namespace, or for all if it is None. Backlog, lag and health are the whole service's."""
    status = Status(namespace=namespace, backlog_limit=core.settings.backlog_limit)
    generation = None
    with _reporting(status, "database"):
        status.position = core.ledger.head()
        status.events = core.ledger.count(namespace)
        status.refused = core.ledger.refusals.count(namespace)
        status.questions = core.questions.counts(namespace)
        status.oldest_question_seconds = core.questions.oldest_waiting_seconds()
        status.failed_reports = ReportQueue(core.database, core.settings.zone).count_failed(namespace)
        generation = Marks(core.database).get(GENERATION)
        status.index_parked = parked_positions(Marks(core.database), generation)
        status.watches = Watches(core.ledger).count(namespace)
        outbox = Outbox(core.database)
        status.watches_due = Schedule(core.database, outbox).count_due()
        status.watch_lag = max(0, status.position - Marks(core.database).get(FOLLOWED))
        status.deliveries = outbox.counts()
        status.oldest_delivery_seconds = _age(outbox.oldest_pending())
    beats: list[Heartbeat] = []
    with _reporting(status, "redis"):
        status.backlog = core.redis.xlen(STREAM)
        status.oldest_event_seconds = _age(_oldest_event_at(core.redis))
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


def _oldest_event_at(client: redis.Redis) -> int | None:
    entries: Any = client.xrange(STREAM, count=1)
    if not entries:
        return None
    [(entry_id, _)] = entries
    milliseconds, _ = entry_id.split(b"-")  # An entry's id starts with the time at which it was added.
    return int(milliseconds) * 1000


def _age(micros: int | None) -> float:
    return max(0.0, (now_micros() - micros) / SECOND) if micros else 0.0


def _health(loop: str, beats: list[Heartbeat]) -> Health:
    if not beats:
        return Health(ok=False, workers=0, problem=f"no {_WORKER_OF.get(loop, loop)} worker has reported lately")
    best = next((beat for beat in beats if not beat.error), beats[0])
    working = sum(not beat.is_stuck for beat in beats)
    return Health(ok=not best.error, problem=best.error, workers=working, details=best.details)


@contextmanager
def _reporting(status: Status, part: str) -> Iterator[None]:
    try:
        yield
        status.health[part] = Health(ok=True)
    except (Unavailable, redis.RedisError) as error:
        status.health[part] = Health(ok=False, problem=str(error))
