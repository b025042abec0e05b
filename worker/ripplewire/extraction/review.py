"""Deciding on proposals. A decision is committed first and its event sent after, so a crash between loses nothing."""

import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlalchemy import Row, func, select, update

from ripplewire.extraction.consequences import acting_op, add_caution, foresee, still_new
from ripplewire.extraction.filing import EDIT_FIELDS, is_corrected
from ripplewire.extraction.queue import LOCK
from ripplewire.extraction.tables import evidence, proposals, reports
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.events import parse_event
from ripplewire_producers.moments import now_micros
from ripplewire_producers.reports import (
    MOST_DECISIONS,
    Approvals,
    Evidence,
    Proposal,
    Proposals,
    Report,
    Selection,
    Skipped,
    Undecided,
    WatchedAnswer,
)
from ripplewire_producers.sources.dates import iso_date
from ripplewire_producers.text import storable

# Takes events and the name of the key that they are sent under, and returns once they are durable.
Publish = Callable[[list[dict[str, Any]], str | None], object]
Watched = Callable[[Proposal, Snapshot], list[WatchedAnswer]]
_EVIDENCE = select(evidence, *reports.c["source", "time", "url"]).join(reports).order_by(evidence.c.report_id)
_WITH_ORIGIN = select(proposals, *reports.c["source", "time", "url", "sent_by"]).join(reports).order_by(proposals.c.id)


class Review:
    def __init__(self, ledger: Ledger, publish: Publish, watched: Watched = lambda *_: []) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self._publish = publish
        self._watched = watched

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
        borne_out = select(evidence.c.proposal_id).where(evidence.c.report_id == report.id)
        rows = self._database.rows(_WITH_ORIGIN.where(proposals.c.id.in_(borne_out)))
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
            self._send([row])
        return self._shown([row])[0]

    def approve_many(self, namespace: str, selection: Selection, by: str | None = None) -> Approvals:
        if (selection.ids is None) == (selection.min_confidence is None):
            raise InvalidInput(None, "give either ids or min_confidence")
        if selection.min_confidence is None:
            ids, left = list(dict.fromkeys(map(storable, selection.ids or []))), list[Undecided]()
        else:
            ids, left = self._at_least(namespace, selection.min_confidence)
        chosen = (proposals.c.namespace == namespace, proposals.c.id.in_(ids))
        approval = {"status": "approved", "reviewed_by": by, "reviewed_at": now_micros(), "unsent_since": now_micros()}
        with self._database.write(LOCK) as connection:
            connection.execute(update(proposals).where(*chosen, proposals.c.status == "pending").values(approval))
        rows = {row.id: row for row in self._database.rows(_WITH_ORIGIN.where(*chosen))}
        for proposal_id in ids:
            if proposal_id not in rows:
                left.append(Undecided(id=proposal_id[:100], reason=f"the namespace {namespace} has no such proposal"))
            elif rows[proposal_id].status != "approved":
                left.append(Undecided(id=proposal_id, reason=f"it is already {rows[proposal_id].status}"))
        approved = [row for row in rows.values() if row.status == "approved"]
        self._send([row for row in approved if row.unsent_since is not None])
        return Approvals(proposals=self._shown(approved), left=left)

    def _at_least(self, namespace: str, confidence: float) -> tuple[list[str], list[Undecided]]:
        """No one looks at these one by one, so any doubt leaves a proposal pending."""
        pending = _WITH_ORIGIN.where(proposals.c.namespace == namespace, proposals.c.status == "pending")
        ids: list[str] = []
        left: list[Undecided] = []
        for batch in batched(self._database.rows(pending.where(proposals.c.confidence >= confidence)), MOST_DECISIONS):
            for proposal in self._shown(batch):
                doubt = proposal.caution or (None if proposal.scheduled else proposal.not_current)
                if not doubt and len(ids) == MOST_DECISIONS:
                    doubt = f"one request approves at most {MOST_DECISIONS:,}"
                if doubt:
                    left.append(Undecided(id=proposal.id, reason=doubt))
                else:
                    ids.append(proposal.id)
        return ids, left

    def send_approved(self) -> None:
        """Those of trusted sources, and those whose approver crashed or found Redis away."""
        waiting = proposals.c.unsent_since >= 0
        self._send(self._database.rows(_WITH_ORIGIN.where(waiting).limit(MOST_DECISIONS)))

    def _send(self, rows: Sequence[Row[Any]]) -> None:
        by_sender = defaultdict(list)
        for row in rows:
            by_sender[row.reviewed_by if row.reviewed_at else row.sent_by].append(row)
        for sender, own in by_sender.items():
            self._publish([_event(row) for row in own], sender)
            with self._database.write() as connection:
                sent = proposals.c.id.in_([row.id for row in own])
                connection.execute(update(proposals).where(sent).values(unsent_since=None))

    def _checked(self, row: Row[Any], changes: Mapping[str, str | None]) -> dict[str, Any]:
        values: dict[str, Any] = {name: value for name, value in changes.items() if value is not None}
        if "valid_from" in changes:
            values["valid_from"] = iso_date(when, "valid_from") if (when := changes["valid_from"]) else None
        if values.get("subject", row.subject) != row.subject:
            values.setdefault("subject_id", None)
        parse_event({name: getattr(row, name) for name in EDIT_FIELDS} | values, self._ledger.zone)
        return values

    def _row(self, namespace: str, proposal_id: str) -> Row[Any]:
        query = _WITH_ORIGIN.where(proposals.c.namespace == namespace, proposals.c.id == storable(proposal_id))
        if rows := self._database.rows(query):
            return rows[0]
        raise NotFound(f"there is no proposal {storable(proposal_id)[:100]} in the namespace {namespace}")

    def _shown(self, rows: Sequence[Row[Any]]) -> list[Proposal]:
        if not rows:
            return []
        snapshot = self._ledger.snapshot(rows[0].namespace)
        reported = defaultdict(list)
        for row in self._database.rows(_EVIDENCE.where(evidence.c.proposal_id.in_([row.id for row in rows]))):
            reported[row.proposal_id].append(Evidence.model_validate(row._asdict()))
        return [self._proposal(row, reported[row.id], snapshot) for row in rows]

    def _proposal(self, row: Row[Any], reported: list[Evidence], snapshot: Snapshot) -> Proposal:
        extras = {"evidence": reported, "new_names": [], "corrected": is_corrected(row)}
        proposal = Proposal.model_validate(row._asdict() | extras)
        if proposal.status == "approved":
            proposal.event_id = proposal.id
            foresee(outlook := proposal.model_copy(), snapshot)
            proposal.scheduled, proposal.not_current = outlook.scheduled, outlook.not_current
        elif proposal.status == "pending":
            foresee(proposal, snapshot)
            proposal.new_names = still_new(proposal, json.loads(row.new_names or "[]"), snapshot)
            proposal.watches = self._watched(proposal, snapshot)
            self._note_disagreements(proposal, snapshot)
        return proposal

    def _note_disagreements(self, proposal: Proposal, snapshot: Snapshot) -> None:
        dates = sorted({evidence.valid_from for evidence in proposal.evidence if evidence.valid_from}, key=len)
        if not proposal.corrected and not all(dates[-1].startswith(date) for date in dates):
            add_caution(proposal, f"its reports give different dates: {', '.join(sorted(dates))}")
        same_key = (proposals.c[name] == getattr(proposal, name) for name in ("namespace", "subject", "relation"))
        others = select(proposals).where(*same_key, proposals.c.status == "pending", proposals.c.id != proposal.id)
        for other in self._database.rows(others.order_by(proposals.c.id)):
            if other.subject_id == proposal.subject_id and _contradicts(other, proposal, snapshot):
                add_caution(proposal, f"the pending proposal {other.id} would {other.op} {other.object}")
                return


def _event(row: Row[Any]) -> dict[str, Any]:
    fields = (*EDIT_FIELDS, "subject_id", "namespace", "source", "id", "time", "text", "url")
    meta = {"report": row.report_id, "review": "approved" if row.reviewed_at else "trusted source"}
    return {name: getattr(row, name) for name in fields} | {"meta": meta}


def _contradicts(other: Row[Any], proposal: Proposal, snapshot: Snapshot) -> bool:
    if other.object == proposal.object:
        return bool((other.op == "end") != (proposal.op == "end"))
    ops = {acting_op(op, proposal.relation, snapshot) for op in (other.op, proposal.op)}
    return "set" in ops and "end" not in ops
