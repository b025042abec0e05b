"""Running the HTTP API."""

import socket
from types import FrameType

import uvicorn

from ripplewire.core import Core
from ripplewire.operations.listening import listen
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from ripplewire.web.connections import TimedRequests
from ripplewire.webhooks.receivers import configured_receivers


class _Server(uvicorn.Server):
    """Tells open streams to end, since stopping would otherwise wait for them."""

    def __init__(self, core: Core) -> None:
        app = create_app(core)
        super().__init__(
            uvicorn.Config(app, http=TimedRequests, log_config=None, access_log=False, timeout_graceful_shutdown=2)
        )
        self._core = core

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._core.stop.set()
        super().handle_exit(sig, frame)


def serve(settings: Settings, inherited_fd: int | None = None) -> None:
    configured_receivers()  # A mistake in them then stops `up` as it starts, and does not just fell a worker later.
    listener = listen(settings, settings.port) if inherited_fd is None else socket.socket(fileno=inherited_fd)
    # Accepted connections inherit this; without it, each small reply waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    _Server(Core(settings, index_access="queued")).run([listener])
