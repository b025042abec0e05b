"""Reading the event stream through the HTTP client, across dropped connections and restarts of the server."""

import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import httpx
from httpx_sse import EventSource

from ripplewire_producers.client import Client, no_server, refusal

# The server says something every 10 seconds, so a longer silence is a dead connection.
_SILENCE_SECONDS = 30
_PAUSE_SECONDS = 1


class Message(NamedTuple):
    id: str
    type: str
    data: dict[str, Any]


def subscribe(client: Client, query: Mapping[str, Any], on_drop: Callable[[], object]) -> Iterator[Message]:
    """Never ends. Raises if the server refuses the request, or was never reached."""
    params = {name: value for name, value in query.items() if value is not None}
    timeout = httpx.Timeout(_SILENCE_SECONDS, connect=5)
    headers: dict[str, str] = {}
    while True:
        had_connected = False
        try:
            with client.http.stream("GET", "/v1/stream", params=params, headers=headers, timeout=timeout) as response:
                if response.is_success:
                    for event in EventSource(response).iter_sse():
                        if event.data:  # A keep-alive has none.
                            headers["Last-Event-ID"] = event.id
                            had_connected = True
                            yield Message(event.id, event.event, event.json())
                elif not (headers and response.is_server_error):
                    raise refusal(client.url, response)
        except httpx.TransportError as error:
            if not headers:
                raise no_server(client.url, error) from None
        if had_connected:
            on_drop()
        time.sleep(_PAUSE_SECONDS)
