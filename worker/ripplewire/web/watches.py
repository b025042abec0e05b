"""Routes for watches, their changes, and the impact of an edit."""

import asyncio
import time
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel

from ripplewire.questions.requests import checked, with_default_strictness
from ripplewire.watching.changes import ChangeLog
from ripplewire.watching.impact import impact_of
from ripplewire.watching.watches import Watches
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Cursor, Limit, Namespace, OfRef
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.text import check_storable
from ripplewire_producers.watches import Impact, Watch, WatchChange, WatchRequest

router = APIRouter(prefix="/v1", tags=["watches"])

_WAIT_SECONDS = 60


class WatchList(BaseModel):
    watches: list[Watch]


class Changes(BaseModel):
    changes: list[WatchChange]


@router.post("/watches", status_code=201)
async def create_watch(
    request: WatchRequest, response: Response, core: CoreDep, caller: CallerDep, wait: bool = True
) -> Watch:
    """Keep a question or a query answered. 201 with its first answer; 202 if that is not waited for, or is slow."""
    caller.require("write", checked(request, core.settings.zone).namespace)
    watched = with_default_strictness(request, core.settings.strict)
    watches = Watches(core.ledger)
    watch = await run_in_threadpool(lambda: watches.get(watches.create([watched], caller.name)[0]))
    await run_in_threadpool(core.broker.wake, "watch")
    if wait:
        watch = await _current(watches, watch)
    if not watch.finished:
        response.status_code = 202
    return watch


@router.get("/watches")
def list_watches(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    ref: OfRef = None,
    question: Annotated[str | None, Query(max_length=8_000, description="Only those that ask just this.")] = None,
    limit: Limit = 100,
    before: Annotated[str | None, Query(description="The last `id` of the previous page.")] = None,
) -> WatchList:
    """Watches, newest first, each with its latest change."""
    caller.require("read", namespace)
    return WatchList(watches=Watches(core.ledger).newest(namespace, limit, before, ref, question))


@router.get("/watches/{id}")
async def read_watch(
    id: str,
    core: CoreDep,
    caller: CallerDep,
    wait: Annotated[bool, Query(description="Wait while it is stale or has no answer yet.")] = False,
) -> Watch:
    """A watch's present answer, and its latest 100 changes."""
    watches = Watches(core.ledger)
    watch = await run_in_threadpool(watches.get, id)
    caller.require("read", watch.namespace)
    return await _current(watches, watch) if wait else watch


@router.delete("/watches/{id}", status_code=204)
def delete_watch(id: str, core: CoreDep, caller: CallerDep) -> None:
    """Delete a watch, with its changes and its subscriptions."""
    watches = Watches(core.ledger)
    caller.require("write", watches.get(id).namespace)
    watches.delete(id)


@router.get("/changes")
def list_changes(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    watch_id: str | None = None,
    limit: Limit = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The last `number` of the previous page.")] = None,
) -> Changes:
    """Changes to the answers of one watch or of all, newest first."""
    caller.require("read", namespace)
    return Changes(changes=ChangeLog(core.database).newest(namespace, watch_id, limit, before))


@router.get("/impact")
def read_impact(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    source: str = DEFAULT,
    id: str | None = None,
    position: Annotated[int | None, Query(ge=0, lt=2**63, description="In place of `source` and `id`.")] = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Impact:
    """The past answers that an event made stale, and the changes that it caused in watches."""
    caller.require("read", namespace)
    log = core.ledger.snapshot(namespace).log
    if id is not None and position is None:
        event, name = log.by_identity(check_storable("source", source), check_storable("id", id)), f"{source}/{id}"
    elif position is not None and id is None:
        event, name = next(iter(log.at_positions([position])), None), f"at position {position}"
    else:
        raise InvalidInput("id", "give an event's id or its position")
    if event is None:
        raise NotFound(f"no event {name} is recorded in the namespace {namespace}")
    return impact_of(core.ledger, event, limit, cursor)


async def _current(watches: Watches, watch: Watch) -> Watch:
    """Returns early with news of a fault, so that the caller can decide whether to wait it out."""
    started = time.monotonic()
    while (watch.stale or not watch.finished) and not watch.trouble and time.monotonic() - started < _WAIT_SECONDS:
        await asyncio.sleep(0.05)
        watch = await run_in_threadpool(watches.get, watch.id or "")
    return watch
