"""Verbs that send text to be read, and that review the edits proposed from it."""

from collections.abc import Iterable, Mapping
from typing import Any

from ripplewire_producers.moments import When
from ripplewire_producers.reports import (
    Approvals,
    Proposal,
    Proposals,
    ProposalStatus,
    ProposedOp,
    Report,
    ReportStatus,
)
from ripplewire_producers.submissions import new_id
from ripplewire_producers.verbs.calling import Calling, as_json, segment
from ripplewire_producers.verbs.steps import Steps, verb


class ReviewingVerbs(Calling):
    @verb
    def send_report(
        self,
        text: str,
        *,
        namespace: str = "default",
        source: str = "default",
        id: str | None = None,
        time: When | None = None,
        url: str | None = None,
        embargo_until: When | None = None,
        wait: bool = False,
    ) -> Steps[Report]:
        """Queue a sentence or a short article. With `wait`, return once it is read, with its proposals."""
        # An id chosen here makes a resent request a duplicate.
        origin = {"source": source, "id": id or new_id(), "time": time and str(time), "url": url}
        body = {"text": text, "namespace": namespace, **origin, "embargo_until": embargo_until and str(embargo_until)}
        reply = yield from self._post("/v1/reports", body, resend=True)
        report = Report.model_validate(reply)
        return (yield from self._read(report)) if wait else report

    @verb
    def report(self, id: str, *, namespace: str = "default", wait: bool = False) -> Steps[Report]:
        """A report as it stands or, with `wait`, once it is read."""
        report = Report.model_validate((yield from self._get(f"/v1/reports/{segment(id)}", namespace=namespace)))
        return (yield from self._read(report)) if wait else report

    @verb
    def reports(
        self,
        *,
        namespace: str = "default",
        status: ReportStatus | None = None,
        limit: int = 20,
        before: str | None = None,
    ) -> Steps[list[Report]]:
        """Newest first. `before` is the last `id` of a page."""
        reply = yield from self._get("/v1/reports", namespace=namespace, status=status, limit=limit, before=before)
        return [Report.model_validate(report) for report in reply["reports"]]

    @verb
    def retry_report(self, id: str, *, namespace: str = "default") -> Steps[Report]:
        """Queue a failed report again."""
        path = f"/v1/reports/{segment(id)}/retry"
        return Report.model_validate((yield from self._call("POST", path, params={"namespace": namespace})))

    @verb
    def dismiss_report(self, id: str, *, namespace: str = "default") -> Steps[Report]:
        """Give up on a failed report."""
        path = f"/v1/reports/{segment(id)}/dismiss"
        return Report.model_validate((yield from self._call("POST", path, params={"namespace": namespace})))

    @verb
    def propose(
        self,
        subject: str,
        relation: str,
        object: str,
        *,
        text: str,
        op: ProposedOp = "set",
        subject_id: str | None = None,
        valid_from: When | None = None,
        namespace: str = "default",
        source: str = "default",
        id: str | None = None,
        url: str | None = None,
    ) -> Steps[Proposal]:
        """Put an edit up for review, with no model. `text` is its evidence."""
        edit = {"op": op, "subject": subject, "subject_id": subject_id, "relation": relation, "object": object}
        origin = {"text": text, "source": source, "id": id or new_id(), "url": url}
        body = {**edit, "valid_from": valid_from and str(valid_from), **origin}
        reply = yield from self._post("/v1/proposals", body, params={"namespace": namespace}, resend=True)
        return Proposal.model_validate(reply)

    @verb
    def proposals(
        self,
        *,
        namespace: str = "default",
        status: ProposalStatus = "pending",
        limit: int = 100,
        cursor: str | None = None,
    ) -> Steps[Proposals]:
        """A page of proposals, oldest first, each with what it would supersede."""
        reply = yield from self._get("/v1/proposals", namespace=namespace, status=status, limit=limit, cursor=cursor)
        return Proposals.model_validate(reply)

    @verb
    def proposal(self, id: str, *, namespace: str = "default") -> Steps[Proposal]:
        """One proposal."""
        return Proposal.model_validate((yield from self._get(f"/v1/proposals/{segment(id)}", namespace=namespace)))

    @verb
    def approve(self, id: str, *, namespace: str = "default") -> Steps[Proposal]:
        """Publish a proposal's event."""
        return self._decide(id, "approve", {"namespace": namespace})

    @verb
    def reject(self, id: str, *, namespace: str = "default") -> Steps[Proposal]:
        """Keep a proposal out of the ledger."""
        return self._decide(id, "reject", {"namespace": namespace})

    @verb
    def correct(
        self, /, id: str, *, namespace: str = "default", approve: bool = True, **changes: Any
    ) -> Steps[Proposal]:
        """Change a proposal's `op`, `subject`, `subject_id`, `relation`, `object` or `valid_from`, and approve it."""
        return self._decide(id, "correct", {"namespace": namespace, "approve": approve}, content=as_json(changes))

    @verb
    def approve_many(
        self, ids: Iterable[str] | None = None, *, min_confidence: float | None = None, namespace: str = "default"
    ) -> Steps[Approvals]:
        """Approve those with these ids, or all that are at least this sure and raise no doubt."""
        body = {"ids": None if ids is None else list(ids), "min_confidence": min_confidence}
        reply = yield from self._post("/v1/proposals/approve", body, params={"namespace": namespace})
        return Approvals.model_validate(reply)

    def _decide(self, id: str, decision: str, params: Mapping[str, Any], **body: Any) -> Steps[Proposal]:
        reply = yield from self._call(
            "POST", f"/v1/proposals/{segment(id)}/{decision}", params=params, resend=True, **body
        )
        return Proposal.model_validate(reply)

    def _read(self, report: Report) -> Steps[Report]:
        path = f"/v1/reports/{segment(report.id)}"
        while not report.finished:
            report = Report.model_validate((yield from self._get(path, namespace=report.namespace, wait=True)))
        return report
