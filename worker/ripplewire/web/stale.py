"""Routes that say which of the user's refs rest on answers that are now wrong."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ripplewire.watching.stale import Refs
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Cursor, Limit, Namespace, NamespaceName, OfRef, Ref
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.watches import SettledRef, StaleRefs

router = APIRouter(prefix="/v1/stale", tags=["watches"])


class RefRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    ref: Ref
    namespace: NamespaceName = DEFAULT


class Correction(RefRequest):
    position: int | None = Field(
        default=None, ge=0, description="That of the list which you worked from. Refused if an answer changed since."
    )


@router.get("")
def list_stale(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    ref: OfRef = None,
    until: Annotated[str | None, Query(description="Look ahead only up to this date.")] = None,
    limit: Limit = 1_000,
    cursor: Cursor = None,
) -> StaleRefs:
    """The stored answers and watches with a `ref` that are now wrong, and those that a scheduled fact will make so."""
    caller.require("read", namespace)
    return Refs(core.ledger, namespace).stale(ref, until, limit, cursor)


@router.post("/corrected")
def mark_corrected(request: Correction, core: CoreDep, caller: CallerDep) -> SettledRef:
    """Say that what the ref stands for is up to date. From now on it is compared with today's answers."""
    caller.require("write", request.namespace)
    settled = Refs(core.ledger, request.namespace).mark_corrected(request.ref, core.questions, request.position)
    core.broker.wake("answer", min(settled.answers, core.settings.answer_concurrency))
    return settled


@router.post("/forget")
def forget_ref(request: RefRequest, core: CoreDep, caller: CallerDep) -> SettledRef:
    """Take the ref off its stored answers and watches."""
    caller.require("write", request.namespace)
    return Refs(core.ledger, request.namespace).forget(request.ref)
