"""Request bodies: limited as they arrive, before anything parses them, and read as JSON whatever they are labelled.

FastAPI's `max_body_size` refuses in plain text, where clients expect JSON that names the limit.
"""

from typing import NamedTuple

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ripplewire.web.errors import error_response
from ripplewire.web.json_values import ValueCounter
from ripplewire_producers.limits import REQUEST_BYTES, REQUEST_VALUES


class Limit(NamedTuple):
    """Memory and time go by the number of values: `[]` takes two bytes to send, and 64 to hold."""

    size: int
    values: int | None  # None if the body is not JSON


_ONE_ITEM = Limit(1_000_000, 20_000)
# Pydantic builds an error for each bad value, in the event loop, so these get fewer values than events do.
_MANY_ITEMS = Limit(REQUEST_BYTES, 50_000)
_LIMITS = {
    ("POST", "/v1/events"): Limit(REQUEST_BYTES, REQUEST_VALUES),
    ("POST", "/v1/snapshots"): Limit(REQUEST_BYTES, None),
    ("PUT", "/v1/questions"): _MANY_ITEMS,
    ("POST", "/v1/demos"): Limit(REQUEST_BYTES, 100_000),
    ("POST", "/v1/chat/completions"): _MANY_ITEMS,
    ("POST", "/mcp"): _MANY_ITEMS,
}


class JsonBodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = _LIMITS.get((scope["method"], scope["path"].rstrip("/")), _ONE_ITEM)
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and int(declared) > limit.size:
            return await error_response(_too_large(limit.size, "bytes"))(scope, receive, send)
        # `curl -d` labels JSON as a form. Requests from other origins are refused elsewhere, whatever their label.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        received, counter = 0, ValueCounter()

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            chunk = message.get("body", b"")
            received += len(chunk)
            if received > limit.size:
                raise _too_large(limit.size, "bytes")
            if limit.values and counter.add(chunk) > limit.values:
                raise _too_large(limit.values, "JSON values")
            return message

        return await self._app(scope, counted, send)


def _too_large(limit: int, unit: str) -> HTTPException:
    return HTTPException(413, f"the request is past this route's limit of {limit:,} {unit}; send it in parts")
