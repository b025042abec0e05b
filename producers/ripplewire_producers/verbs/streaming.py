"""Keeping one's place in the event stream, across dropped connections and restarts of the server."""

from collections.abc import AsyncIterator, Callable, Iterator
from functools import wraps
from typing import Any, Concatenate, Generic, NamedTuple, overload

import httpx
from httpx_sse import ServerSentEvent

from ripplewire_producers.verbs.calling import no_server, refusal
from ripplewire_producers.verbs.steps import Awaiting, Blocking, P

# The server says something every 10 seconds, so a longer silence is a dead connection.
SILENCE = httpx.Timeout(30, connect=5)
RECONNECT_SECONDS = 1


class Message(NamedTuple):
    """`type` is `ready` on each connection, then `edit` or `change`. Give `id` as `after` to resume."""

    id: str
    type: str
    data: dict[str, Any]


class Following:
    """What both clients decide alike. It gives up only if the server refuses, or was never reached."""

    def __init__(self, url: str, request: httpx.Request, on_drop: Callable[[], object] | None) -> None:
        self.request = request
        self._url = url
        self._on_drop = on_drop
        self._is_connected = False

    def heard(self, event: ServerSentEvent) -> Message:
        self.request.headers["Last-Event-ID"] = event.id
        self._is_connected = True
        return Message(event.id, event.event, event.json())

    def refused(self, response: httpx.Response) -> None:
        if not (self._has_begun and response.is_server_error):
            raise refusal(self._url, response)

    def failed(self, error: httpx.TransportError) -> None:
        if not self._has_begun:
            raise no_server(self._url, error) from None

    def dropped(self) -> None:
        if self._is_connected and self._on_drop:
            self._on_drop()
        self._is_connected = False

    @property
    def _has_begun(self) -> bool:
        return "Last-Event-ID" in self.request.headers


class streamed(Generic[P]):
    """As `verb`, for one whose messages are read with `for`, or with `async for`."""

    def __init__(self, begin: Callable[Concatenate[Any, P], Following]) -> None:
        @wraps(begin)
        def method(client: Any, /, *arguments: P.args, **named: P.kwargs) -> Any:
            return client._follow(begin(client, *arguments, **named))

        self._method = method

    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[P, Iterator[Message]]: ...
    @overload
    def __get__(self, client: Awaiting, owner: type) -> Callable[P, AsyncIterator[Message]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._method.__get__(client, owner)
