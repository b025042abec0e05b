"""Routes that take sentences, and that review the events proposed from them."""

import asyncio
import time
from functools import lru_cache
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from ripplewire.answering.directory import Directory
from ripplewire.core import Core
from ripplewire.extraction.offered import finding_of
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire.watching.foresight import watched_answers
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Cursor, Limit, Namespace
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.reports import (
    Approvals,
    Correction,
    Proposal,
    ProposalRequest,
    Proposals,
    ProposalStatus,
    Report,
    ReportRequest,
    ReportStatus,
    Selection,
)

router = APIRouter(prefix="/v1", tags=["review"])

_WAIT_SECONDS = 60
_RECORDING_SECONDS = 10


class Reports(BaseModel):
    reports: list[Report]


@router.post("/reports", status_code=202)
async def publish_report(
    request: ReportRequest, response: Response, core: CoreDep, caller: CallerDep, wait: bool = False
) -> Report:
    """Queue a sentence or a short article for the model. With `wait`, 200 with its proposals once it is read."""
    caller.require("write", request.namespace)

    def submit() -> Report:
        row = _queue(core).submit(request, caller.name)
        core.broker.wake("extract")
        return _review(core).with_proposals(row)

    report = await run_in_threadpool(submit)
    if wait and (report := await _finished(core, report)).finished:
        response.status_code = 200
    return report


@router.get("/reports")
def list_reports(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    status: ReportStatus | None = None,
    limit: Limit = 20,
    before: Annotated[str | None, Query(description="The last `id` of the previous page.")] = None,
) -> Reports:
    """Reports, newest first."""
    caller.require("read", namespace)
    rows = _queue(core).newest(namespace, status, limit, before)
    return Reports(reports=[_review(core).with_proposals(row) for row in rows])


@router.get("/reports/{id}")
async def read_report(
    id: str, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT, wait: bool = False
) -> Report:
    """A report's status and, once it is read, its proposals and why its other sentences gave none."""
    caller.require("read", namespace)
    report = await run_in_threadpool(_report, core, namespace, id)
    return await _finished(core, report) if wait else report


@router.post("/reports/{id}/retry", status_code=202)
def retry_report(id: str, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Report:
    """Queue a failed report again."""
    caller.require("write", namespace)
    row = _queue(core).retry(namespace, id)
    core.broker.wake("extract")
    return _review(core).with_proposals(row)


@router.post("/reports/{id}/dismiss")
def dismiss_report(id: str, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Report:
    """Give up on a failed report."""
    caller.require("write", namespace)
    return _review(core).with_proposals(_queue(core).dismiss(namespace, id))


@router.get("/proposals")
def list_proposals(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    status: ProposalStatus = "pending",
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Proposals:
    """Proposals, oldest first. Each pending one says what it would supersede, and which watches it would change."""
    caller.require("read", namespace)
    return _review(core).page(namespace, status, limit, cursor)


@router.post("/proposals", status_code=201)
def propose(request: ProposalRequest, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Proposal:
    """Offer an edit for review. No model reads it, it has no confidence, and no source is trusted with it."""
    caller.require("write", namespace)
    report = ReportRequest(namespace=namespace, **request.model_dump(include={"text", "source", "id", "url"}))
    finding = finding_of(request, core.ledger.snapshot(namespace), _directory(core))
    return _review(core).get(namespace, _queue(core).propose(report, finding, caller.name))


@router.get("/proposals/{id}")
def read_proposal(id: str, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Proposal:
    """One proposal."""
    caller.require("read", namespace)
    return _review(core).get(namespace, id)


@router.post("/proposals/approve")
def approve_proposals(
    selection: Selection, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT
) -> Approvals:
    """Publish many proposals at once, chosen by id or by confidence."""
    caller.require("write", namespace)
    return _review(core).approve_many(namespace, selection, caller.name)


@router.post("/proposals/{id}/approve")
def approve_proposal(id: str, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Proposal:
    """Publish its event, under the report's source and time."""
    caller.require("write", namespace)
    return _review(core).decide(namespace, id, "approved", caller.name)


@router.post("/proposals/{id}/correct")
def correct_proposal(
    id: str,
    correction: Correction,
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    approve: bool = True,
) -> Proposal:
    """Change it and approve it. With `approve=false` it stays pending, and shows what it would now supersede."""
    caller.require("write", namespace)
    changes = correction.model_dump(exclude_unset=True)
    return _review(core).decide(namespace, id, "approved" if approve else "pending", caller.name, changes)


@router.post("/proposals/{id}/reject")
def reject_proposal(id: str, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Proposal:
    """Keep it out of the ledger."""
    caller.require("write", namespace)
    return _review(core).decide(namespace, id, "rejected", caller.name)


@lru_cache(maxsize=1)
def _directory(core: Core) -> Directory:
    return Directory()


def _queue(core: Core) -> ReportQueue:
    return ReportQueue(core.database, core.settings.zone)


def _review(core: Core) -> Review:
    return Review(
        core.ledger,
        lambda events, by: core.publisher.offer(events, wait=True, timeout=_RECORDING_SECONDS, sent_by=by),
        watched_answers,
    )


def _report(core: Core, namespace: str, report_id: str) -> Report:
    return _review(core).with_proposals(_queue(core).get(namespace, report_id))


async def _finished(core: Core, report: Report) -> Report:
    """Returns early with news of a fault, so that the caller can decide whether to wait it out."""
    deadline, known_trouble = time.monotonic() + _WAIT_SECONDS, report.reason
    while not report.finished and report.reason == known_trouble and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
        report = await run_in_threadpool(_report, core, report.namespace, report.id)
    return report
