"""Filing a report's findings in the review queue, where reports of one change share one proposal."""

import json
from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select, update

from ripplewire.extraction.findings import Finding
from ripplewire.extraction.tables import evidence, proposals, reports
from ripplewire.language.spelling import core_words
from ripplewire_producers.moments import SECOND, now_micros, parse_moment
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import match_key

EDIT_FIELDS = ("op", "subject", "relation", "object", "valid_from")
# Further apart than this, the same words are another change: someone may leave a post and come back.
_ONE_STORY = 45 * 86_400 * SECOND
_EVIDENCE_FIELDS = ("text", "valid_from", "confidence", "caution")


def as_proposed(edit: Finding | Row[Any]) -> str:
    return json.dumps([getattr(edit, name) for name in EDIT_FIELDS])


def is_corrected(proposal: Row[Any]) -> bool:
    return bool(json.loads(proposal.as_proposed) != json.loads(as_proposed(proposal)))


def is_resent(proposal: Row[Any], finding: Finding) -> bool:
    """Whether the finding is what a report gave before. `reported_from` is the date in that report's evidence."""
    op, subject, relation, value, _ = json.loads(proposal.as_proposed)
    is_alike = _is_same_name(subject, finding.subject) and _is_same_name(value, finding.object)
    return is_alike and (op, relation, proposal.reported_from) == (finding.op, finding.relation, finding.valid_from)


class Filing:
    """One report's, within one transaction that holds the review lock."""

    def __init__(self, connection: Connection, report: Row[Any], zone: tzinfo) -> None:
        self._connection = connection
        self._report = report
        self._zone = zone

    def already_decided(self) -> set[str]:
        """What any version of the report proposed and a reviewer has decided, in the form of `as_proposed`."""
        query = (
            select(proposals.c.as_proposed, evidence.c.valid_from)
            .select_from(evidence.join(proposals).join(reports, reports.c.id == evidence.c.report_id))
            .where(reports.c.item == self._report.item, proposals.c.status.in_(("approved", "rejected")))
        )
        decided = set()
        for proposed, own_date in self._connection.execute(query):
            *change, _ = json.loads(proposed)
            decided |= {proposed, json.dumps([*change, own_date])}
        return decided

    def file(self, findings: Sequence[Finding], publish_above: float | None) -> None:
        """`publish_above` is the confidence past which this source needs no review, if it is trusted."""
        later = select(reports.c.id).where(
            reports.c.item == self._report.item, reports.c.version > self._report.version
        )
        is_outdated = self._connection.execute(later.limit(1)).first() is not None
        self._withdraw_earlier_versions()
        for finding in findings:
            if is_outdated:
                self._propose(finding, "withdrawn")
                continue
            if proposal := self._pending_like(finding):
                self._add_evidence(proposal.id, finding)
            else:
                proposal = self._propose(finding, "pending")
            is_sure = publish_above is not None and (finding.confidence or 0) > publish_above
            if is_sure and not is_corrected(proposal):
                self._lead_with(proposal, finding, self._report.id)
                self._change(proposal.id, status="approved", unsent_since=now_micros())
            else:
                self._lead_with_the_best(proposal)

    def _withdraw_earlier_versions(self) -> None:
        """A proposal stays pending for as long as another report bears it out."""
        earlier = select(reports.c.id).where(
            reports.c.item == self._report.item, reports.c.version < self._report.version
        )
        is_outdated = evidence.c.report_id.in_(earlier)
        touched = proposals.c.id.in_(select(evidence.c.proposal_id).where(is_outdated))
        for proposal in self._connection.execute(
            select(proposals).where(touched, proposals.c.status == "pending")
        ).all():
            is_its = evidence.c.proposal_id == proposal.id
            if self._connection.execute(select(evidence).where(is_its, ~is_outdated).limit(1)).first():
                self._connection.execute(delete(evidence).where(is_its, is_outdated))
                self._lead_with_the_best(proposal)
            else:
                self._change(proposal.id, status="withdrawn")

    def _pending_like(self, finding: Finding) -> Row[Any] | None:
        query = (
            select(proposals, reports.c.time)
            .join(reports)
            .where(proposals.c.namespace == self._report.namespace, proposals.c.status == "pending")
            .where(proposals.c.op == finding.op, proposals.c.relation == finding.relation)
            .where(proposals.c.id.not_in(select(evidence.c.proposal_id).where(evidence.c.report_id == self._report.id)))
            .order_by(proposals.c.id)
        )
        alike = (
            proposal
            for proposal in self._connection.execute(query).all()
            if proposal.subject_id == finding.subject_id
            and _is_same_name(proposal.subject, finding.subject)
            and _is_same_name(proposal.object, finding.object)
        )
        return next((proposal for proposal in alike if self._is_one_story(proposal, finding)), None)

    def _is_one_story(self, proposal: Row[Any], finding: Finding) -> bool:
        def is_near(left: str, right: str) -> bool:
            return abs(parse_moment(left, self._zone).micros - parse_moment(right, self._zone).micros) <= _ONE_STORY

        starts = (proposal.valid_from or proposal.time, finding.valid_from or self._report.time)
        return is_near(proposal.time, self._report.time) or is_near(*starts)

    def _propose(self, finding: Finding, status: str) -> Row[Any]:
        row = finding._asdict() | {
            "id": new_id(),
            "report_id": self._report.id,
            "namespace": self._report.namespace,
            "status": status,
            "as_proposed": as_proposed(finding),
            "new_names": json.dumps([name.model_dump() for name in finding.new_names]),
        }
        proposal = self._connection.execute(insert(proposals).values(row).returning(proposals)).one()
        self._add_evidence(proposal.id, finding)
        return proposal

    def _add_evidence(self, proposal_id: str, finding: Finding) -> None:
        fields = {name: getattr(finding, name) for name in _EVIDENCE_FIELDS}
        self._connection.execute(insert(evidence).values(proposal_id=proposal_id, report_id=self._report.id, **fields))

    def _lead_with_the_best(self, proposal: Row[Any]) -> None:
        """The report with the most exact date, then the surest, then the first."""
        query = select(evidence).where(evidence.c.proposal_id == proposal.id).order_by(evidence.c.report_id)
        best = max(self._connection.execute(query), key=lambda row: (len(row.valid_from or ""), row.confidence or 0))
        self._lead_with(proposal, best, best.report_id)

    def _lead_with(self, proposal: Row[Any], lead: Finding | Row[Any], report_id: str) -> None:
        """The event will have that report's source, time and sentence. A reviewer's correction stays."""
        values: dict[str, Any] = {"report_id": report_id, "text": lead.text, "confidence": lead.confidence}
        if not is_corrected(proposal):
            edit = [proposal.op, proposal.subject, proposal.relation, proposal.object, lead.valid_from]
            values |= {"valid_from": lead.valid_from, "caution": lead.caution, "as_proposed": json.dumps(edit)}
        self._change(proposal.id, **values)

    def _change(self, proposal_id: str, **values: Any) -> None:
        self._connection.execute(update(proposals).where(proposals.c.id == proposal_id).values(values))


def _is_same_name(left: str, right: str) -> bool:
    """Signs count in "BB+" and "-0.5%", but not in a name of several words."""
    words = core_words(left)
    is_wordy = sum(word.isalpha() for word in words) > 1
    return match_key(left) == match_key(right) or (is_wordy and words == core_words(right))
