"""The life of a report in SQL: queued, claimed under a lease, and finished together with its proposals."""

import json
from collections.abc import Collection, Sequence
from datetime import tzinfo
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, func, insert, select, update

from ripplewire.extraction.tables import proposals, reports
from ripplewire.storage.database import Database
from ripplewire_producers.errors import BacklogFull, InvalidInput, NotFound
from ripplewire_producers.moments import SECOND, Moment, now_micros, parse_moment
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.submissions import new_id, next_stamp
from ripplewire_producers.text import storable

if TYPE_CHECKING:
    from ripplewire.extraction.extractor import Extraction

LEASE = 30 * SECOND
MOST_CRASHES = 4
MOST_QUEUED = 10_000
EDIT_FIELDS = ("op", "subject", "relation", "object", "valid_from")
# Versions of an item, and decisions on their proposals, take turns.
LOCK = "ripplewire.review"


class ReportQueue:
    def __init__(self, database: Database, zone: tzinfo) -> None:
        self._database = database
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
        if not self._update(reports.c.id == report.id, reports.c.status == "failed", **fresh):
            raise InvalidInput("id", f"only a failed report can be retried, and this one is {report.status}")
        return self.get(namespace, report_id)

    def due(self, most: int) -> int:
        """How many reports could be claimed now, counting no further than `most`."""
        return len(self._database.rows(self._due().limit(most)))

    def claim(self) -> Row[Any] | None:
        if not self.due(1):
            return None
        first = self._due().limit(1).with_for_update(skip_locked=True).scalar_subquery()
        take = update(reports).where(reports.c.id == first)
        values = {"status": "running", "claim": new_id(), "due_at": now_micros() + LEASE}
        with self._database.write() as connection:
            return connection.execute(take.values(values).returning(reports)).first()

    def renew(self, claimed: Collection[Row[Any]]) -> None:
        if claimed:
            self._update(*_still_held(claimed), due_at=now_micros() + LEASE)

    def postpone(self, claimed: Collection[Row[Any]], seconds: int = 0, reason: str | None = None) -> None:
        if claimed:
            later = {"due_at": now_micros() + seconds * SECOND, "reason": reason and storable(reason)}
            self._update(*_still_held(claimed), status="queued", **later)

    def fail(self, report: Row[Any], reason: str) -> None:
        self._update(*_still_held([report]), status="failed", due_at=now_micros(), reason=storable(reason))

    def finish(self, report: Row[Any], extraction: "Extraction", is_trusted: bool) -> None:
        """A new version withdraws what earlier ones still propose, and does not repeat what has been decided."""
        now = now_micros()
        done = {"status": "done", "due_at": now, "reason": None}
        with self._database.write(LOCK) as connection:
            decided, is_latest = _decided(connection, report), _is_latest(connection, report)
            rows, skipped = [], list(extraction.skipped)
            for finding in extraction.findings:
                if (as_proposed := json.dumps(finding[: len(EDIT_FIELDS)])) in decided:
                    skipped.append((finding.text, "it was reviewed in an earlier version of the report"))
                    continue
                status = "withdrawn" if not is_latest else "approved" if is_trusted else "pending"
                row = {"id": new_id(), "report_id": report.id, "namespace": report.namespace, "status": status}
                row |= {"as_proposed": as_proposed, "unsent_since": now if status == "approved" else None}
                rows.append(finding._asdict() | row)
            finishing = update(reports).where(*_still_held([report])).values(**done, skipped=json.dumps(skipped))
            if not connection.execute(finishing).rowcount:
                return
            earlier = select(reports.c.id).where(reports.c.item == report.item, reports.c.version < report.version)
            outdated = update(proposals).where(proposals.c.report_id.in_(earlier), proposals.c.status == "pending")
            connection.execute(outdated.values(status="withdrawn"))
            if rows:
                connection.execute(insert(proposals), rows)

    def recover(self) -> None:
        """Queue again the reports whose worker died, and park those that keep killing it."""
        lapsed = (reports.c.status == "running", reports.c.due_at < now_micros())
        if self._database.rows(select(reports.c.id).where(*lapsed).limit(1)):
            reason = f"parked: its worker crashed {MOST_CRASHES} times while reading it"
            self._update(*lapsed, reports.c.crashes + 1 >= MOST_CRASHES, status="failed", reason=reason)
            self._update(*lapsed, status="queued", crashes=reports.c.crashes + 1)

    def _due(self) -> Any:
        is_due = (reports.c.status == "queued", reports.c.due_at <= now_micros())
        return select(reports.c.id).where(*is_due).order_by(reports.c.due_at)

    def _update(self, *conditions: Any, **values: Any) -> int:
        with self._database.write() as connection:
            return connection.execute(update(reports).where(*conditions).values(values)).rowcount


def _still_held(claimed: Collection[Row[Any]]) -> tuple[Any, ...]:
    ids, claims = [report.id for report in claimed], [report.claim for report in claimed]
    return reports.c.id.in_(ids), reports.c.claim.in_(claims), reports.c.status == "running"


def _decided(connection: Connection, report: Row[Any]) -> set[str]:
    of_item = select(proposals.c.as_proposed).join(reports).where(reports.c.item == report.item)
    return set(connection.scalars(of_item.where(proposals.c.status.in_(("approved", "rejected")))))


def _is_latest(connection: Connection, report: Row[Any]) -> bool:
    later = select(reports.c.id).where(reports.c.item == report.item, reports.c.version > report.version)
    return connection.execute(later.limit(1)).first() is None
