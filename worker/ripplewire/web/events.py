"""Routes that publish events, and that show and retry refused ones."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, HTTPException, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ripplewire.core import Core
from ripplewire.ingest.resending import check_acceptable, in_place_of
from ripplewire.ingest.withholding import as_shown
from ripplewire.ledger import undo
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.web.access import Caller, CallerDep
from ripplewire.web.dependencies import CoreDep, Limit, Namespace, NamespaceName, SnapshotDep
from ripplewire_producers.batching import batched
from ripplewire_producers.cloudevents import with_envelope_from
from ripplewire_producers.errors import InvalidInput, NotFound, Unavailable
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.limits import EVENTS_PER_REQUEST
from ripplewire_producers.replies import EventRecord, Receipt, Refusal, Undo
from ripplewire_producers.submissions import namespace_of, new_id
from ripplewire_producers.text import check_storable, load_json

router = APIRouter(prefix="/v1", tags=["events"])

_WAIT_SECONDS = 30
# Publishers that wait have threads of their own, so that a stalled ledger cannot starve reads and health checks.
_publishing = CapacityLimiter(64)
_EXAMPLE = {"subject": "Misery", "relation": "author", "object": "Richard Dawkins"}
_BODY = {
    "required": True,
    "content": {"application/json": {"schema": {"type": ["object", "array"]}, "example": _EXAMPLE}},
}
RefusalNumber = Annotated[int, Path(ge=0, lt=2**63)]
RefusedAt = Annotated[str | None, Query(description="As it was listed, in case the number is now another event's.")]


class Receipts(BaseModel):
    receipts: list[Receipt]


class Refusals(BaseModel):
    refusals: list[Refusal]


class UndoRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str
    namespace: NamespaceName = DEFAULT
    since: str | None = None
    until: str | None = Field(default=None, description="Exclusive.")
    clock: Literal["reported", "recorded"] = "reported"
    position: int | None = Field(default=None, description="From the dry run.")
    dry_run: bool = True


@router.post("/events", status_code=202, response_model_exclude_none=True, openapi_extra={"requestBody": _BODY})
async def publish_events(
    request: Request, response: Response, core: CoreDep, caller: CallerDep, wait: bool = False
) -> Receipts:
    """Publish one event or an array. 202 once they are durable in Redis; with `wait`, 200 once they are recorded.

    Each event has a receipt, in the order sent. A refused event holds up no other.
    """
    body = await request.body()
    receipts = await to_thread.run_sync(
        lambda: publish(core, caller, _events_in(request.headers, body), wait), limiter=_publishing
    )
    if wait and all(receipt.status != "accepted" for receipt in receipts):
        response.status_code = 200
    return Receipts(receipts=receipts)


@router.post("/edits", response_model_exclude_none=True, openapi_extra={"requestBody": _BODY})
async def publish_edit(request: Request, core: CoreDep, caller: CallerDep) -> Receipt:
    """Publish one event from a form, and wait for it. One that is malformed gives 400, and is not kept as refused."""
    event = load_json(await request.body())
    return await to_thread.run_sync(lambda: _publish_checked(core, caller, event), limiter=_publishing)


@router.get("/event", response_model_exclude_none=True)
def read_event(snapshot: SnapshotDep, id: str, source: str = DEFAULT) -> EventRecord:
    """One recorded event, such as the one that a hop cites."""
    if event := snapshot.log.by_identity(check_storable("source", source), check_storable("id", id)):
        return event.as_reply(snapshot.zone)
    raise NotFound(f"no event {source}/{id} is recorded in the namespace {snapshot.namespace}")


@router.get("/refusals")
def list_refusals(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    limit: Limit = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The last `number` of the previous page.")] = None,
) -> Refusals:
    """Events that were rejected, in conflict or parked, newest first."""
    caller.require("read", namespace)
    newest = core.ledger.refusals.newest(namespace, limit, before)
    return Refusals(refusals=[as_shown(refusal, core.ledger.zone) for refusal in newest])


@router.post("/refusals/{number}/retry", response_model_exclude_none=True)
def retry_refusal(
    number: RefusalNumber,
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    refused_at: RefusedAt = None,
) -> Receipt:
    """Publish a refused event again, as of when it was sent. If it is refused again, it is kept under a new number."""
    caller.require("write", namespace)
    refusal = core.ledger.refusals.get(namespace, number, refused_at)
    receipt = publish(core, caller, [in_place_of(refusal, load_json(refusal.payload), core.ledger.zone)], wait=True)[0]
    core.ledger.refusals.dismiss(namespace, number, refusal.refused_at)
    return receipt


@router.post("/refusals/{number}/correct", response_model_exclude_none=True, openapi_extra={"requestBody": _BODY})
async def correct_refusal(
    number: RefusalNumber,
    request: Request,
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    refused_at: RefusedAt = None,
) -> Receipt:
    """Publish an event in place of a refused one, as of when that was sent. If it is malformed, nothing changes."""
    caller.require("write", namespace)
    event = load_json(await request.body())

    def correct() -> Receipt:
        refusal = core.ledger.refusals.get(namespace, number, refused_at)
        receipt = _publish_checked(core, caller, in_place_of(refusal, event, core.ledger.zone))
        core.ledger.refusals.dismiss(namespace, number, refusal.refused_at)
        return receipt

    return await to_thread.run_sync(correct, limiter=_publishing)


@router.delete("/refusals/{number}", status_code=204)
def dismiss_refusal(
    number: RefusalNumber,
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    refused_at: RefusedAt = None,
) -> None:
    """Forget a refused event."""
    caller.require("write", namespace)
    core.ledger.refusals.dismiss(namespace, number, refused_at)


@router.post("/undo")
def undo_source(request: UndoRequest, core: CoreDep, caller: CallerDep) -> Undo:
    """Retract what a source published in a time range. Only shows what would change, unless `dry_run` is false."""
    caller.require("read" if request.dry_run else "write", request.namespace)
    selection = undo.Selection(**request.model_dump(exclude={"dry_run"}))
    outcome = (undo.preview if request.dry_run else undo.confirmed)(core.ledger, selection)
    if not request.dry_run and outcome.events:
        outcome.source = f"undo-{new_id()}"
        selection = replace(selection, position=outcome.position)
        _publish_all(core, caller, undo.retractions(core.ledger, selection, outcome.source), outcome.source)
    return outcome


def publish(core: Core, caller: Caller, events: Sequence[object], wait: bool) -> list[Receipt]:
    for namespace in {namespace_of(event) for event in events}:
        caller.require("write", namespace)
    receipts = core.publisher.offer(events, wait=wait, timeout=_WAIT_SECONDS, sent_by=caller.name)
    with suppress(DatabaseUnavailable):  # They are recorded; only the remark on them is lost.
        core.ledger.explain(receipts)
    return receipts


def _publish_checked(core: Core, caller: Caller, event: object) -> Receipt:
    caller.require("write", namespace_of(event))
    check_acceptable(core.ledger, event)
    return publish(core, caller, [event], wait=True)[0]


def _publish_all(core: Core, caller: Caller, events: Iterable[object], source: str) -> None:
    receipts = []
    for batch in batched(events, EVENTS_PER_REQUEST):
        receipts = core.publisher.publish(batch, wait=True, timeout=_WAIT_SECONDS, sent_by=caller.name)
    if any(receipt.status == "accepted" for receipt in receipts):
        raise Unavailable(f"the retractions were accepted under the source {source}, but are not recorded yet")


def _events_in(headers: Mapping[str, str], body: bytes) -> list[object]:
    document = with_envelope_from(headers, load_json(body))
    if not isinstance(document, dict | list):
        raise InvalidInput(None, "the body must be an event or an array of events")
    events = document if isinstance(document, list) else [document]
    if len(events) > EVENTS_PER_REQUEST:
        raise HTTPException(413, f"{len(events):,} events in one request; the limit is {EVENTS_PER_REQUEST:,}")
    return events
