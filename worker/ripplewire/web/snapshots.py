"""The route that publishes a table as all that its source now says."""

import time
from typing import Annotated

import redis
from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Query, Request

from ripplewire.core import Core
from ripplewire.ingest.snapshots.publishing import publish_snapshot
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.snapshots import SnapshotRequest, TableDifference
from ripplewire_producers.stream import STREAM

router = APIRouter(prefix="/v1", tags=["events"])

_WAIT_SECONDS = 60
# Each table is held in memory.
_tables = CapacityLimiter(2)
_BODY = {"required": True, "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.post("/snapshots", response_model_exclude_none=True, openapi_extra={"requestBody": _BODY})
async def publish_table(
    request: Request, how: Annotated[SnapshotRequest, Query()], core: CoreDep, caller: CallerDep
) -> TableDifference:
    """Record what differs between the table in the body, gzipped or not, and what its source last said.

    One that is empty, or would end over a fifth of the rows, gets a 400 whose `field` is `force`.
    """
    caller.require("read" if how.dry_run else "write", how.namespace)
    body = await request.body()

    def publish() -> TableDifference:
        _let_the_backlog_in(core)
        return publish_snapshot(core.ledger, body, how, caller.name)

    return await to_thread.run_sync(publish, limiter=_tables)


def _let_the_backlog_in(core: Core) -> None:
    """Events that were accepted before now may be the source's own. An entry is deleted once it is recorded."""
    deadline = time.monotonic() + _WAIT_SECONDS
    try:
        for newest, _ in core.redis.xrevrange(STREAM, count=1) or ():
            while core.redis.xrange(STREAM, max=newest or "+", count=1):
                if time.monotonic() > deadline:
                    raise Unavailable("earlier events are not recorded yet; `ripplewire status` says why")
                time.sleep(0.05)
    except redis.RedisError as error:
        raise Unavailable(f"Redis cannot say whether earlier events are still to be recorded: {error}") from error
