"""Prometheus metrics. Each is read from SQL or Redis when scraped, so none depends on which process did the work."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import ceil
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.core import Metric as Family
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from ripplewire.core import Core
from ripplewire.ledger.tables import tallies
from ripplewire.operations.status import Status, status_of
from ripplewire.questions.queue import FINAL
from ripplewire.questions.tables import questions
from ripplewire.storage.database import Database, DatabaseUnavailable
from ripplewire.watching.changes import ChangeLog
from ripplewire_producers.moments import SECOND, now_micros

_RECENT = 300 * SECOND
_PERCENTILES = (50, 95, 99)

# A number, or one for each value of the metric's label. None while its store is down.
_Figure = float | Mapping[str, float] | None


class Metric(NamedTuple):
    help: str
    label: str | None = None


# Names that end in _total are counters, and the rest are gauges.
METRICS = {
    "ripplewire_part_up": Metric("1 if the part is working.", "part"),
    "ripplewire_workers": Metric("Workers that have reported lately.", "part"),
    "ripplewire_events_recorded_total": Metric("Events in the ledger."),
    "ripplewire_namespace_events_total": Metric("Events in the ledger, by namespace.", "namespace"),
    "ripplewire_refused_events": Metric("Refused events that have been neither retried nor dismissed."),
    "ripplewire_backlog_events": Metric("Events accepted and not yet recorded."),
    "ripplewire_backlog_limit_events": Metric("The backlog at which publishers are told to wait."),
    "ripplewire_oldest_event_seconds": Metric("How long the oldest unrecorded event has waited."),
    "ripplewire_index_lag_events": Metric("Events recorded and not yet indexed."),
    "ripplewire_index_parked_events": Metric("Events left out of the index because they crashed its worker."),
    "ripplewire_questions": Metric("Stored questions.", "status"),
    "ripplewire_oldest_question_seconds": Metric("How long the oldest queued question has waited."),
    "ripplewire_recent_questions": Metric("Questions finished in the last 5 minutes.", "status"),
    "ripplewire_recent_question_seconds": Metric("From asking to answer, over the last 5 minutes.", "percentile"),
    "ripplewire_watches": Metric("Watches."),
    "ripplewire_watches_due": Metric("Watches waiting for a worker to answer them."),
    "ripplewire_watch_lag_events": Metric("Events recorded and not yet matched against the watches."),
    "ripplewire_watch_changes_total": Metric("Changes to watches' answers."),
    "ripplewire_webhook_deliveries": Metric("Stored webhook messages.", "status"),
    "ripplewire_oldest_delivery_seconds": Metric("How long the oldest undelivered webhook message has waited."),
}


def exposition(core: Core) -> bytes:
    status = status_of(core, None)
    figures = _from_status(status)
    if status.health["database"].ok:
        with suppress(DatabaseUnavailable):
            figures |= _from_database(core.database)
    return generate_latest(_Scrape(figures))


class _Scrape(Collector):
    def __init__(self, figures: Mapping[str, _Figure]) -> None:
        self._figures = figures

    def collect(self) -> Iterator[Family]:
        for name, metric in METRICS.items():
            kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
            family = kind(name, metric.help, labels=[metric.label] if metric.label else [])
            figure = self._figures.get(name)
            if isinstance(figure, Mapping):
                for label, value in figure.items():
                    family.add_metric([label], value)
            elif figure is not None:
                family.add_metric([], figure)
            yield family


def _from_status(status: Status) -> dict[str, _Figure]:
    parts = status.health.items()
    return {
        "ripplewire_part_up": {part: int(health.ok) for part, health in parts},
        "ripplewire_workers": {part: health.workers for part, health in parts if health.workers is not None},
        "ripplewire_events_recorded_total": status.position,
        "ripplewire_refused_events": status.refused,
        "ripplewire_backlog_events": status.backlog,
        "ripplewire_backlog_limit_events": status.backlog_limit,
        "ripplewire_oldest_event_seconds": status.oldest_event_seconds,
        "ripplewire_index_lag_events": status.index_lag,
        "ripplewire_index_parked_events": None if status.position is None else len(status.index_parked),
        "ripplewire_questions": status.questions,
        "ripplewire_oldest_question_seconds": status.oldest_question_seconds,
        "ripplewire_watches": status.watches,
        "ripplewire_watches_due": status.watches_due,
        "ripplewire_watch_lag_events": status.watch_lag,
        "ripplewire_webhook_deliveries": status.deliveries,
        "ripplewire_oldest_delivery_seconds": status.oldest_delivery_seconds,
    }


def _from_database(database: Database) -> dict[str, _Figure]:
    events = func.sum(tallies.c.events).label("events")
    per_namespace = database.rows(select(tallies.c.namespace, events).group_by(tallies.c.namespace))
    # A finished question's `due_at` is when it finished.
    took = (questions.c.due_at - questions.c.asked_at).label("took")
    is_recent = questions.c.status.in_(FINAL) & (questions.c.due_at > now_micros() - _RECENT)
    recent = database.rows(select(questions.c.status, took).where(is_recent))
    waits = sorted(max(0, row.took) / SECOND for row in recent)
    return {
        "ripplewire_namespace_events_total": {row.namespace: int(row.events) for row in per_namespace},
        "ripplewire_recent_questions": {status: sum(row.status == status for row in recent) for status in FINAL},
        "ripplewire_recent_question_seconds": {
            str(percentile): waits[ceil(len(waits) * percentile / 100) - 1] for percentile in _PERCENTILES if waits
        },
        "ripplewire_watch_changes_total": ChangeLog(database).last_number(),
    }
