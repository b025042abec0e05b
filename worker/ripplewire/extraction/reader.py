"""An extraction worker's side of the queue."""

import threading
from collections.abc import Callable, Collection
from typing import Any

import structlog
from sqlalchemy import Row

from ripplewire.extraction.extractor import Extraction
from ripplewire.extraction.queue import ReportQueue
from ripplewire.models.base import ModelUnavailable
from ripplewire_producers.errors import RipplewireError, Unavailable

log = structlog.get_logger()
_RETRY_SECONDS = 5


class Reader:
    """Each thread that calls `drain` reads one report at a time."""

    def __init__(
        self,
        queue: ReportQueue,
        extract: Callable[[Row[Any]], Extraction],
        trusted_sources: Collection[str],
        stop: threading.Event,
    ) -> None:
        self._queue = queue
        self._extract = extract
        self._trusted_sources = trusted_sources
        self._stop = stop
        self._in_flight: dict[str, Row[Any]] = {}

    @property
    def held(self) -> list[Row[Any]]:
        return list(self._in_flight.values())

    def drain(self) -> None:
        while not self._stop.is_set() and (report := self._queue.claim()):
            self._in_flight[report.claim] = report
            try:
                with structlog.contextvars.bound_contextvars(report_id=report.id):
                    self._settle(report)
            finally:
                del self._in_flight[report.claim]

    def _settle(self, report: Row[Any]) -> None:
        try:
            extraction = self._extract(report)
        except (ModelUnavailable, Unavailable) as error:
            # No one is waiting for a feed's items, so they outlast an outage of any length.
            log.warning("report postponed", reason=str(error))
            self._queue.postpone([report], _RETRY_SECONDS, str(error))
        except RipplewireError as error:
            log.warning("report failed", reason=str(error))
            self._queue.fail(report, str(error))
        except Exception as error:
            log.exception("report failed unexpectedly")
            self._queue.fail(report, f"internal error: {type(error).__name__}: {error}")
        else:
            self._queue.finish(report, extraction, report.source in self._trusted_sources)
            log.info("report read", proposals=len(extraction.findings), skipped=len(extraction.skipped))
