"""On the chat routes, a failure has OpenAI's shape, whose `message` chat clients show to their user."""

import json

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from ripplewire.assistants.completions import failure

_PATHS = ("/v1/chat/", "/v1/models")


class OpenAIErrors:
    """Middleware, so that it also reaches the gate's refusals."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["path"].startswith(_PATHS):
            return await self._app(scope, receive, send)
        held: Message | None = None

        async def reshaped(message: Message) -> None:
            nonlocal held
            if message["type"] == "http.response.start" and message["status"] >= 400:
                held = message
                return
            if held:
                ours = json.loads(message["body"])
                body = json.dumps(failure(ours["error"], held["status"], ours.get("field"))).encode()
                MutableHeaders(scope=held)["content-length"] = str(len(body))
                await send(held)
                message = {**message, "body": body}
            await send(message)

        return await self._app(scope, receive, reshaped)
