"""A query parameter that a route does not take is named in a `Warning` header and in the log.

It is not refused, since a newer client may send one that this server does not know yet.
"""

from collections.abc import Iterator
from urllib.parse import quote

import structlog
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel
from starlette.datastructures import MutableHeaders, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = structlog.get_logger()

# A header is of limited size.
_MOST_NAMED, _LONGEST_NAME = 10, 40


class UnknownParameters:
    """Middleware, so that errors and streams get the header too."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not scope["query_string"]:
            return await self._app(scope, receive, send)

        async def warned(message: Message) -> None:
            # The route is known only once the request has been routed.
            if message["type"] == "http.response.start" and "endpoint" in scope and (warning := _warning(scope)):
                log.warning(warning, method=scope["method"], route=getattr(scope.get("route"), "path", None))
                MutableHeaders(scope=message).append("Warning", f'299 ripplewire "{warning}"')
            await send(message)

        return await self._app(scope, receive, warned)


def _warning(scope: Scope) -> str | None:
    dependant = getattr(scope.get("route"), "dependant", None)
    known = sorted(set(_parameters(dependant))) if dependant else []
    unknown = [name for name in QueryParams(scope["query_string"]) if name not in known]
    if not unknown:
        return None
    names = ", ".join(quote(name[:_LONGEST_NAME], safe="[]") for name in unknown[:_MOST_NAMED])
    if len(unknown) > _MOST_NAMED:
        names += f" and {len(unknown) - _MOST_NAMED} more"
    return f"ignored unknown query parameter: {names}; this route takes {', '.join(known) or 'none'}"


def _parameters(dependant: Dependant) -> Iterator[str]:
    for field in dependant.query_params:
        model = field.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):  # It stands for its fields.
            yield from (info.alias or name for name, info in model.model_fields.items())
        else:
            yield field.alias
    for dependency in dependant.dependencies:
        yield from _parameters(dependency)
