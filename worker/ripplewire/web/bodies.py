"""Request bodies: limited in size, and read as JSON whatever they are labelled.

FastAPI's `max_body_size` refuses in plain text, where clients expect JSON that names the limit.
"""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ripplewire.web.errors import error_response
from ripplewire_producers.limits import REQUEST_BYTES


class JsonBodies:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        declared = Headers(scope=scope).get("content-length", "")
        if declared.isdecimal() and int(declared) > REQUEST_BYTES:
            return await error_response(_too_large())(scope, receive, send)
        # `curl -d` labels JSON as a form. Requests from other origins are refused elsewhere, whatever their label.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > REQUEST_BYTES:
                raise _too_large()
            return message

        return await self._app(scope, counted, send)


def _too_large() -> HTTPException:
    return HTTPException(413, f"the request is past the limit of {REQUEST_BYTES:,} bytes; send it in parts")
