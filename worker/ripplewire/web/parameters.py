"""A query parameter that a route does not take is named in a `Warning` header and in the log.

It is not refused, since a newer client may send one that this server does not know yet.
"""

from collections.abc import Iterator
from typing import get_args, get_origin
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
            if message["type"] == "http.response.start" and "endpoint" in scope:
                for warning in _warnings(scope):
                    log.warning(warning, method=scope["method"], route=getattr(scope.get("route"), "path", None))
                    MutableHeaders(scope=message).append("Warning", f'299 ripplewire "{warning}"')
            await send(message)

        return await self._app(scope, receive, warned)


def _warnings(scope: Scope) -> Iterator[str]:
    dependant = getattr(scope.get("route"), "dependant", None)
    known = dict(_parameters(dependant)) if dependant else {}
    given = QueryParams(scope["query_string"])
    if unknown := [name for name in given if name not in known]:
        names = ", ".join(quote(name[:_LONGEST_NAME], safe="[]") for name in unknown[:_MOST_NAMED])
        if len(unknown) > _MOST_NAMED:
            names += f" and {len(unknown) - _MOST_NAMED} more"
        yield f"ignored unknown query parameter: {names}; this route takes {', '.join(sorted(known)) or 'none'}"
    single = (name for name, annotation in known.items() if not _takes_a_list(annotation))
    if repeated := [name for name in single if len(set(given.getlist(name))) > 1]:
        yield f"ignored all but the last value of the query parameter: {', '.join(repeated)}"


def _parameters(dependant: Dependant) -> Iterator[tuple[str, object]]:
    """Each one's name and type."""
    for field in dependant.query_params:
        model = field.field_info.annotation
        if isinstance(model, type) and issubclass(model, BaseModel):  # It stands for its fields.
            yield from ((info.alias or name, info.annotation) for name, info in model.model_fields.items())
        else:
            yield field.alias, model
    for dependency in dependant.dependencies:
        yield from _parameters(dependency)


def _takes_a_list(annotation: object) -> bool:
    return get_origin(annotation) is list or any(map(_takes_a_list, get_args(annotation)))
