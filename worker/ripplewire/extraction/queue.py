"""Reports in SQL: submitting them, and finishing each together with its proposals."""

import json
from collections.abc import Sequence
from datetime import tzinfo
from hashlib import sha256
from typing import Any

from sqlalchemy import Row, func, insert, select

from ripplewire.extraction.filing import Filing, as_proposed
from ripplewire.extraction.findings import Extraction
from ripplewire.extraction.tables import reports
from ripplewire.storage.database import Database
from ripplewire.work.queue import Item, LeasedQueue
from ripplewire_producers.errors import BacklogFull, InvalidInput, NotFound
from ripplewire_producers.moments import Moment, now_micros, parse_moment
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.submissions import new_id, next_stamp
from ripplewire_producers.text import storable

MOST_QUEUED = 10_000
# Versions of an item, and decisions on their proposals, take turns.
LOCK = "ripplewire.review"
_UNREAD = ("failed", "dismissed")


class ReportQueue(LeasedQueue):
    table = reports
    trouble_column = "reason"
    longest_pause = 5

    def __init__(self, database: Database, zone: tzinfo) -> None:
        super().__init__(database)
        self._zone = zone

    def submit(self, request: ReportRequest, sent_by: str | None = None) -> Row[Any]:
        """The same text as the item's latest version changes nothing, so resending is harmless."""
        time = parse_moment(request.time, self._zone, "time") if request.time else Moment(next_stamp())
        item = sha256(json.dumps([request.namespace, request.source, request.id or new_id()]).encode()).hexdigest()
        with self._database.write(LOCK) as connection:
            versions = select(reports).where(reports.c.item == item).order_by(reports.c.version.desc())
            latest = connection.execute(versions.limit(1)).first()
            if latest and latest.text == request.text:
                return latest
            if connection.scalar(select(func.count()).where(reports.c.status == "queued")) >= MOST_QUEUED:  # type: ignore[operator]
                raise BacklogFull(f"{MOST_QUEUED:,} reports are waiting to be read, which is the limit; try again soon")
            row = request.model_dump() | {"id": new_id(), "item": item, "version": latest.version + 1 if latest else 1}
            row |= {"time": time.text(self._zone), "sent_by": sent_by}
            row |= {"status": "queued", "due_at": now_micros(), "crashes": 0}
            return connection.execute(insert(reports).values(row).returning(reports)).one()

    def get(self, namespace: str, report_id: str) -> Row[Any]:
        query = select(reports).where(reports.c.namespace == namespace, reports.c.id == storable(report_id))
        if rows := self._database.rows(query):
            return rows[0]
        raise NotFound(f"there is no report {storable(report_id)[:100]} in the namespace {namespace}")

    def newest(self, namespace: str, status: str | None, limit: int, before: str | None) -> Sequence[Row[Any]]:
        query = select(reports).where(reports.c.namespace == namespace)
        if status:
            query = query.where(reports.c.status == status)
        if before:
            query = query.where(reports.c.id < storable(before))
        return self._database.rows(query.order_by(reports.c.id.desc()).limit(limit))

    def retry(self, namespace: str, report_id: str) -> Row[Any]:
        report = self.get(namespace, report_id)
        fresh = {"status": "queued", "due_at": now_micros(), "crashes": 0, "reason": None}
        if not self._update(reports.c.id == report.id, reports.c.status.in_(_UNREAD), **fresh):
            raise InvalidInput("id", f"only a failed report can be retried, and this one is {report.status}")
        return self.get(namespace, report_id)

    def dismiss(self, namespace: str, report_id: str) -> Row[Any]:
        """It keeps its reason, and can still be retried."""
        report = self.get(namespace, report_id)
        if not self._update(reports.c.id == report.id, reports.c.status.in_(_UNREAD), status="dismissed"):
            raise InvalidInput("id", f"only a failed report can be dismissed, and this one is {report.status}")
        return self.get(namespace, report_id)

    def fail(self, report: Item, reason: str) -> None:
        self._settle(report, {"status": "failed", "due_at": now_micros(), "reason": storable(reason)})

    def finish(self, report: Item, extraction: Extraction, publish_above: float | None) -> None:
        """A new version withdraws what earlier ones still propose, and does not repeat what has been decided."""
        with self._database.write(LOCK) as connection:
            filing = Filing(connection, report, self._zone)
            decided = filing.already_decided()
            fresh, skipped = [], list(extraction.skipped)
            for finding in extraction.findings:
                if as_proposed(finding) in decided:
                    skipped.append((finding.text, "it was reviewed in an earlier version of the report"))
                else:
                    fresh.append(finding)
            done = {"status": "done", "due_at": now_micros(), "reason": None, "skipped": json.dumps(skipped)}
            if self._settle_in(connection, report, done):
                filing.file(fresh, publish_above)
