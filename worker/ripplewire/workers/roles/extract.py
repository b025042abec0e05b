"""The extraction worker."""

from functools import cache
from typing import Any

from sqlalchemy import Row

from ripplewire.core import Core
from ripplewire.extraction.extractor import Extraction, Extractor
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.reader import Reader
from ripplewire.extraction.review import Review
from ripplewire.extraction.settings import ExtractionSettings
from ripplewire.index.embeddings import Embeddings
from ripplewire.work.broker import task_name
from ripplewire.workers.work import Job, Loop, Work
from ripplewire_producers.moments import parse_moment, to_datetime

_REPORTS_IN_FLIGHT = 4


def work(core: Core) -> Work:
    zone = core.settings.zone
    queue = ReportQueue(core.database, zone)
    review = Review(core.ledger, lambda event, by: core.publisher.offer([event], sent_by=by))

    @cache
    def extractor() -> Extractor:
        return Extractor(core.model, Embeddings(core.encoder), core.settings.question_timeout)

    def extract(report: Row[Any]) -> Extraction:
        day = to_datetime(parse_moment(report.time, zone).micros).astimezone(zone).date()
        return extractor().extract(report.text, day, core.ledger.snapshot(report.namespace))

    reader = Reader(queue, extract, ExtractionSettings().trusted, core.stop)

    def sweep() -> None:
        """Keeps this worker's leases, and finds the work whose worker or wake-up was lost."""
        queue.renew(reader.held)
        queue.recover()
        review.send_approved()
        if (due := queue.due(max(0, _REPORTS_IN_FLIGHT - len(reader.held)))) and not core.redis.llen(
            task_name("extract")
        ):
            core.broker.wake("extract", due)

    return Work(
        loops=[Loop("extract", sweep, rest_seconds=1)],
        jobs=[Job("extract", reader.drain, _REPORTS_IN_FLIGHT)],
        on_stop=lambda: queue.postpone(reader.held),
    )
