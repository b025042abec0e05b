"""The extraction worker."""

from functools import cache

import structlog

from ripplewire.core import Core
from ripplewire.extraction.extractor import Extractor
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire.extraction.settings import ExtractionSettings
from ripplewire.index.embeddings import Embeddings
from ripplewire.work.queue import Item
from ripplewire.work.runner import Kind, Runner, Write
from ripplewire.workers.work import Loop, Work, queued_work
from ripplewire_producers.moments import parse_moment, to_datetime

log = structlog.get_logger()

_REPORTS_IN_FLIGHT = 4
# Each sentence has a question's time. A whole report has this many times as much: an hour, by default.
_TIMEOUTS_A_REPORT = 12


def work(core: Core) -> Work:
    zone, timeout = core.settings.zone, core.settings.question_timeout
    trusted = ExtractionSettings().trusted
    queue = ReportQueue(core.database, zone)
    review = Review(core.ledger, lambda event, by: core.publisher.offer([event], sent_by=by))

    @cache
    def extractor() -> Extractor:
        return Extractor(core.model, Embeddings(core.encoder), timeout)

    def attempt(report: Item) -> Write:
        day = to_datetime(parse_moment(report.time, zone).micros).astimezone(zone).date()
        extraction = extractor().extract(report.text, day, core.ledger.snapshot(report.namespace))
        log.info("report read", proposals=len(extraction.findings), skipped=len(extraction.skipped))
        return lambda: queue.finish(report, extraction, report.source in trusted)

    def step() -> None:
        runner.sweep()
        review.send_approved()

    # No one is waiting for a feed's items, so they outlast an outage of any length.
    kind = Kind("report", queue, attempt, queue.fail, _REPORTS_IN_FLIGHT, timeout * _TIMEOUTS_A_REPORT)
    runner = Runner(kind, core.quarantine, core.stop)
    return queued_work(runner, Loop("extract", step, rest_seconds=1, details=runner.slots))
