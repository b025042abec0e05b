"""Deciding on proposals. A decision is committed first and its event sent after, so a crash between loses nothing."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import Row, func, select, update

from ripplewire.extraction.consequences import foresee
from ripplewire.extraction.queue import EDIT_FIELDS, LOCK
from ripplewire.extraction.tables import proposals, reports
from ripplewire.ledger.ledger import Ledger
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.events import parse_event
from ripplewire_producers.moments import now_micros
from ripplewire_producers.reports import Proposal, Proposals, Report, Skipped
from ripplewire_producers.sources.dates import iso_date
from ripplewire_producers.text import storable

# Takes an event and the name of the key that it is sent under, and returns once the event is durable.
Publish = Callable[[dict[str, Any], str | None], object]
_WITH_ORIGIN = select(proposals, *reports.c["source", "time", "url", "sent_by"]).join(reports).order_by(proposals.c.id)


class Review:
    def __init__(self, ledger: Ledger, publish: Publish) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self._publish = publish

    def page(self, namespace: str, status: str, limit: int, after: str | None = None) -> Proposals:
        """Oldest first."""
        here = proposals.c.namespace == namespace
        query = _WITH_ORIGIN.where(here, proposals.c.status == status, proposals.c.id > storable(after or ""))
        rows = self._database.rows(query.limit(limit + 1))
        return Proposals(
            proposals=self._shown(rows[:limit]),
            pending=self._database.value(select(func.count()).where(here, proposals.c.status == "pending")),
            next=rows[limit - 1].id if len(rows) > limit else None,
        )

    def get(self, namespace: str, proposal_id: str) -> Proposal:
        return self._shown([self._row(namespace, proposal_id)])[0]

    def with_proposals(self, report: Row[Any]) -> Report:
        skipped = [Skipped(text=text, reason=reason) for text, reason in json.loads(report.skipped or "[]")]
        rows = self._database.rows(_WITH_ORIGIN.where(proposals.c.report_id == report.id))
        # Proposals are committed with the status, which may have been read just before.
        shown = self._shown(rows) if report.status == "done" else []
        return Report.model_validate(report._asdict() | {"skipped": skipped, "proposals": shown})

    def decide(
        self,
        namespace: str,
        proposal_id: str,
        status: str,
        by: str | None = None,
        changes: Mapping[str, str | None] | None = None,
    ) -> Proposal:
        """The status `pending` only saves the changes. Repeating a decision is harmless."""
        row = self._row(namespace, proposal_id)
        values = self._checked(row, changes) if changes else {}
        decision = {"status": status, "reviewed_by": by, "reviewed_at": now_micros()} if status != "pending" else {}
        unsent = {"unsent_since": now_micros() if status == "approved" else None}
        with self._database.write(LOCK) as connection:
            still_pending = update(proposals).where(proposals.c.id == row.id, proposals.c.status == "pending")
            connection.execute(still_pending.values(values | decision | unsent | ({"caution": None} if values else {})))
        row = self._row(namespace, proposal_id)
        if row.status != status or any(getattr(row, name) != value for name, value in values.items()):
            undo = f"; to take it back, retract {row.source}/{row.id}" if row.status == "approved" else ""
            raise InvalidInput(None, f"the proposal {row.id} is already {row.status}{undo}")
        if row.unsent_since is not None:
            self._send(row)
        return self._shown([row])[0]

    def send_approved(self) -> None:
        """Those of trusted sources, and those whose approver crashed or found Redis away."""
        waiting = proposals.c.unsent_since >= 0
        for row in self._database.rows(_WITH_ORIGIN.where(waiting).limit(1_000)):
            self._send(row)

    def _send(self, row: Row[Any]) -> None:
        event = {
            name: getattr(row, name) for name in (*EDIT_FIELDS, "namespace", "source", "id", "time", "text", "url")
        }
        meta = {"report": row.report_id, "review": "approved" if row.reviewed_at else "trusted source"}
        self._publish(event | {"meta": meta}, row.reviewed_by if row.reviewed_at else row.sent_by)
        with self._database.write() as connection:
            connection.execute(update(proposals).where(proposals.c.id == row.id).values(unsent_since=None))

    def _checked(self, row: Row[Any], changes: Mapping[str, str | None]) -> dict[str, Any]:
        values = {name: value for name, value in changes.items() if value is not None}
        if "valid_from" in changes:
            values["valid_from"] = iso_date(when, "valid_from") if (when := changes["valid_from"]) else None  # type: ignore[assignment]
        parse_event({name: getattr(row, name) for name in EDIT_FIELDS} | values, self._ledger.zone)
        return values

    def _row(self, namespace: str, proposal_id: str) -> Row[Any]:
        query = _WITH_ORIGIN.where(proposals.c.namespace == namespace, proposals.c.id == storable(proposal_id))
        if rows := self._database.rows(query):
            return rows[0]
        raise NotFound(f"there is no proposal {storable(proposal_id)[:100]} in the namespace {namespace}")

    def _shown(self, rows: Sequence[Row[Any]]) -> list[Proposal]:
        shown = []
        snapshot = self._ledger.snapshot(rows[0].namespace) if rows else None
        for row in rows:
            corrected = json.loads(row.as_proposed) != [getattr(row, name) for name in EDIT_FIELDS]
            event_id = row.id if row.status == "approved" else None
            proposal = Proposal.model_validate(row._asdict() | {"corrected": corrected, "event_id": event_id})
            if snapshot and proposal.status == "pending":
                foresee(proposal, snapshot)
            shown.append(proposal)
        return shown
