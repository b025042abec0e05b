"""Reports in SQL: submitting them, and finishing each together with its proposals."""

import json
from collections.abc import Sequence
from datetime import tzinfo
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select

from ripplewire.extraction.embargo import hold_if_embargoed
from ripplewire.extraction.filing import Filing, as_proposed, is_resent
from ripplewire.extraction.findings import Extraction, Finding
from ripplewire.extraction.tables import evidence, proposals, reports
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
        with self._database.write(LOCK) as connection:
            return self.submit_in(connection, request, sent_by, new_id())

    def submit_in(
        self, connection: Connection, request: ReportRequest, sent_by: str | None, report_id: str
    ) -> Row[Any]:
        """For a caller that holds `LOCK`. The row of an embargoed report is not in the table, and says so."""
        latest = _latest(connection, item := _item(request))
        if latest and latest.text == request.text:
            return latest
        row = self._next_version(request, item, latest) | {"id": report_id, "sent_by": sent_by, "status": "queued"}
        if held := hold_if_embargoed(self._database, connection, request, sent_by, self._zone):
            return held
        if connection.scalar(select(func.count()).where(reports.c.status == "queued")) >= MOST_QUEUED:  # type: ignore[operator]
            raise BacklogFull(f"{MOST_QUEUED:,} reports are waiting to be read, which is the limit; try again soon")
        return connection.execute(insert(reports).values(row).returning(reports)).one()

    def propose(self, request: ReportRequest, finding: Finding, sent_by: str | None) -> str:
        """Files a ready-made finding under a report that needs no reading, and gives its proposal's id."""
        with self._database.write(LOCK) as connection:
            latest = _latest(connection, item := _item(request))
            if latest and latest.text == request.text:
                for proposal in _borne_out(connection, latest):
                    if is_resent(proposal, finding):
                        return str(proposal.id)
            row = self._next_version(request, item, latest) | {"id": new_id(), "sent_by": sent_by, "status": "done"}
            report = connection.execute(insert(reports).values(row).returning(reports)).one()
            Filing(connection, report, self._zone).file([finding], publish_above=None)
            return str(_borne_out(connection, report)[0].id)

    def _next_version(self, request: ReportRequest, item: str, latest: Row[Any] | None) -> dict[str, Any]:
        time = parse_moment(request.time, self._zone, "time") if request.time else Moment(next_stamp())
        version = {"item": item, "version": latest.version + 1 if latest else 1, "time": time.text(self._zone)}
        return request.model_dump(exclude={"embargo_until"}) | version | {"due_at": now_micros(), "crashes": 0}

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

    def count_failed(self, namespace: str | None) -> int:
        query = select(func.count()).where(reports.c.status == "failed")
        return int(self._database.value(query.where(reports.c.namespace == namespace) if namespace else query))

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


def _item(request: ReportRequest) -> str:
    return sha256(json.dumps([request.namespace, request.source, request.id or new_id()]).encode()).hexdigest()


def _latest(connection: Connection, item: str) -> Row[Any] | None:
    versions = select(reports).where(reports.c.item == item).order_by(reports.c.version.desc())
    return connection.execute(versions.limit(1)).first()


def _borne_out(connection: Connection, report: Row[Any]) -> Sequence[Row[Any]]:
    query = select(proposals, evidence.c.valid_from.label("reported_from")).join(evidence)
    return connection.execute(query.where(evidence.c.report_id == report.id)).all()
