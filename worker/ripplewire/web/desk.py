"""Routes for embargoes, erasure and duplicates."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ripplewire.desk.duplicates.finding import find_duplicates
from ripplewire.desk.embargoes import EmbargoDesk
from ripplewire.desk.erasure.eraser import Eraser
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Cursor, Limit, Namespace, NamespaceName
from ripplewire_producers.desk import Duplicates, Embargoes, Erasure, ErasureRecord
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.limits import EVENTS_PER_REQUEST

router = APIRouter(prefix="/v1", tags=["desk"])


class EmbargoSelection(BaseModel):
    """Give `ids` or `source`."""

    model_config = ConfigDict(extra="forbid")

    namespace: NamespaceName = DEFAULT
    ids: list[str] | None = Field(default=None, max_length=EVENTS_PER_REQUEST, description="As listed.")
    source: str | None = Field(default=None, description="All that this source has under embargo.")


class EmbargoesEnded(BaseModel):
    count: int


class ErasureRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    subject: str | None = None
    subject_id: str | None = None
    namespace: NamespaceName = DEFAULT
    dry_run: bool = True


class ErasureRecords(BaseModel):
    erasures: list[ErasureRecord]


@router.get("/embargoes")
def list_embargoes(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    source: str | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Embargoes:
    """Events and reports that wait for their time, the soonest first. Needs `write`."""
    caller.require("write", namespace)
    return EmbargoDesk(core.ledger).page(namespace, source, limit, cursor)


@router.post("/embargoes/release")
def release_embargoes(selection: EmbargoSelection, core: CoreDep, caller: CallerDep) -> EmbargoesEnded:
    """Record these events, and queue these reports, ahead of their time."""
    caller.require("write", selection.namespace)
    return EmbargoesEnded(count=EmbargoDesk(core.ledger).release(**selection.model_dump()))


@router.post("/embargoes/drop")
def drop_embargoes(selection: EmbargoSelection, core: CoreDep, caller: CallerDep) -> EmbargoesEnded:
    """Forget them, so that they are never recorded."""
    caller.require("write", selection.namespace)
    return EmbargoesEnded(count=EmbargoDesk(core.ledger).drop(**selection.model_dump()))


@router.post("/erase")
def erase(request: ErasureRequest, core: CoreDep, caller: CallerDep) -> Erasure:
    """Remove an entity from every store, for good. Only shows what would go, unless `dry_run` is false."""
    caller.require("admin", request.namespace)
    return Eraser(core).erase(**request.model_dump(), by=caller.name)


@router.get("/erasures")
def list_erasures(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    limit: Limit = 100,
    before: Annotated[int | None, Query(ge=1, lt=2**63, description="The last `number` of the previous page.")] = None,
) -> ErasureRecords:
    """Who erased how much, and when, newest first."""
    caller.require("read", namespace)
    return ErasureRecords(erasures=Eraser(core).records(namespace, limit, before))


@router.get("/duplicates")
def list_duplicates(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    kind: Literal["entity", "relation"] | None = None,
    limit: Limit = 100,
) -> Duplicates:
    """Entities and relations that are probably one, the likeliest first. It reads the whole namespace."""
    caller.require("read", namespace)
    return find_duplicates(core.ledger.snapshot(namespace), kind, limit)
