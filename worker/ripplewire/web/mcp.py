"""MCP over HTTP. It keeps no session, so any server of several can take any request."""

from typing import Any

import httpx
from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from ripplewire.assistants.namespaces import home_namespace
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import NamespaceName
from ripplewire_producers.client import AsyncClient

router = APIRouter()

_IDENTIFYING_HEADERS = ("authorization", "cookie", "host")
_BACKLOG_PATIENCE_SECONDS = 20


class _CallersClient(AsyncClient):
    """Calls this application, in process, as the sender of `request`, and never with a key from the environment."""

    def __init__(self, request: Request) -> None:
        self._request = request
        super().__init__("http://localhost", timeout=_BACKLOG_PATIENCE_SECONDS)

    def _open(self, **_: Any) -> httpx.AsyncClient:
        headers = [(name, value) for name, value in self._request.headers.raw if name.decode() in _IDENTIFYING_HEADERS]
        transport = httpx.ASGITransport(self._request.app, raise_app_exceptions=False)
        return httpx.AsyncClient(base_url=self.url, headers=headers, transport=transport)


class _Exchange(Response):
    """The SDK reads the request and writes the response."""

    def __init__(self, request: Request, namespace: str) -> None:
        super().__init__()
        self._request = request
        self._namespace = namespace

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # The SDK is slow to import, and many servers never need it.
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        from ripplewire.assistants.server import mcp_server

        async with _CallersClient(self._request) as client:
            # The gate has already checked the host and the origin.
            manager = StreamableHTTPSessionManager(
                mcp_server(client, self._namespace), json_response=True, stateless=True
            )
            async with manager.run():
                await manager.handle_request(scope, receive, send)


@router.post("/mcp", include_in_schema=False)
async def exchange(request: Request, caller: CallerDep, namespace: NamespaceName | None = None) -> Response:
    namespace = namespace or home_namespace(caller.namespaces)
    caller.require("read", namespace)
    return _Exchange(request, namespace)
