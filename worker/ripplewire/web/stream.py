"""The route that streams edits and watch changes as server-sent events."""

import json
import time
from collections.abc import AsyncIterator
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Header, Query, Request
from fastapi.responses import StreamingResponse
from fastapi.sse import KEEPALIVE_COMMENT, format_sse_event
from starlette.exceptions import HTTPException

from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.watching.feed import Feed, Wanted
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Namespace, OfRef, TopicDep
from ripplewire.web.pulse import Pulse
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.watches import Kind

router = APIRouter(prefix="/v1", tags=["watches"])

_KEEP_ALIVE_SECONDS = 10
# Streams have a few threads of their own, so that any number of them cannot starve other requests.
_reading = CapacityLimiter(4)


class EventStream(StreamingResponse):
    """Sent a page at a time. FastAPI's `EventSourceResponse` takes single messages, at under half the speed."""

    media_type = "text/event-stream"


@router.get("/stream", response_class=EventStream)
async def stream(
    request: Request,
    core: CoreDep,
    caller: CallerDep,
    topic: TopicDep,
    namespace: Namespace = DEFAULT,
    after: Annotated[str | None, Query(description="A message's id, or a ledger position. Default: now.")] = None,
    only: Kind | None = None,
    watch_id: Annotated[str | None, Query(description="Only this watch's changes.")] = None,
    ref: OfRef = None,
    values: Annotated[bool, Query(description="Give each edit's old and new values. Slower.")] = False,
    last_event_id: Annotated[str | None, Header(description="Takes the place of `after` on reconnecting.")] = None,
) -> EventStream:
    """Server-sent events: `ready`, then an `edit` for each new event and a `change` for each changed answer."""
    caller.require("read", namespace)
    wanted = Wanted(only, values, topic, watch_id or None, ref or None)
    feed = await to_thread.run_sync(Feed, core.ledger, namespace, last_event_id or after, wanted)
    return EventStream(_pages(request, feed), headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"})


async def _pages(request: Request, feed: Feed) -> AsyncIterator[bytes]:
    """Ends when the server stops, the database goes or the key is revoked. Clients resume from their last id."""
    ready = json.dumps({"position": feed.place.position})
    yield format_sse_event(id=str(feed.place), event="ready", data_str=ready, retry=1000)
    sent_at = time.monotonic()
    pulse: Pulse = request.app.state.pulse
    beats = -1
    while not request.app.state.core.stop.is_set():
        has_news, beats = feed.is_behind or pulse.beats > beats, pulse.beats
        try:
            page = await to_thread.run_sync(_next_page, feed, limiter=_reading) if has_news else b""
            await request.app.state.gate.admit(request)
        except (HTTPException, DatabaseUnavailable):
            return
        if page or time.monotonic() - sent_at > _KEEP_ALIVE_SECONDS:
            yield page or KEEPALIVE_COMMENT
            sent_at = time.monotonic()
        if not feed.is_behind:
            await pulse.wait(beats, sent_at + _KEEP_ALIVE_SECONDS - time.monotonic())


def _next_page(feed: Feed) -> bytes:
    # ASCII JSON has no line break of any kind, so users' text cannot start a message of its own.
    return b"".join(
        format_sse_event(id=str(item.place), event=item.kind, data_str=json.dumps(item.data.model_dump()))
        for item in feed.read()
    )
