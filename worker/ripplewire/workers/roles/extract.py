"""The extraction worker."""

import structlog

from ripplewire.core import Core
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire.work.queue import Item
from ripplewire.work.runner import Kind, Runner, Write
from ripplewire.workers.work import Loop, Work, queued_work
from ripplewire_producers.moments import parse_moment

log = structlog.get_logger()

_REPORTS_IN_FLIGHT = 4
# Each call to a model has a question's time. A whole report has this many times as much: an hour, by default.
_TIMEOUTS_A_REPORT = 12


def work(core: Core) -> Work:
    zone, timeout = core.settings.zone, core.settings.question_timeout
    queue = ReportQueue(core.database, zone)
    review = Review(core.ledger, lambda events, by: core.publisher.offer(events, sent_by=by))

    def attempt(report: Item) -> Write:
        snapshot = core.ledger.snapshot(report.namespace)
        extraction = core.extractor.extract(report.text, parse_moment(report.time, zone), snapshot)
        log.info("report read", proposals=len(extraction.findings), skipped=len(extraction.skipped))
        return lambda: queue.finish(report, extraction, core.settings.publishes_above(report.source))

    def step() -> None:
        runner.sweep()
        review.send_approved()

    # No one is waiting for a feed's items, so they outlast an outage of any length.
    kind = Kind("report", queue, attempt, queue.fail, _REPORTS_IN_FLIGHT, timeout * _TIMEOUTS_A_REPORT)
    runner = Runner(kind, core.quarantine, core.stop)
    return queued_work(runner, Loop("extract", step, rest_seconds=1, details=runner.slots))
