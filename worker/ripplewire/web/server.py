"""Running the HTTP API."""

import socket

import uvicorn

from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from ripplewire.web.listening import listen


def serve(settings: Settings, inherited_fd: int | None = None) -> None:
    listener = listen(settings, settings.port) if inherited_fd is None else socket.socket(fileno=inherited_fd)
    # Accepted connections inherit this; without it, each small reply waits for a delayed ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    core = Core(settings, index_access="queued")
    core.ledger.head()
    config = uvicorn.Config(create_app(core), log_config=None, access_log=False, timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listener])
