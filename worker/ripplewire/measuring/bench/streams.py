"""What idle stream clients cost the API."""

import threading
import time
from contextlib import ExitStack, closing
from pathlib import Path
from socket import create_connection, create_server

import uvicorn

from ripplewire.core import Core
from ripplewire.measuring.bench.rig import Figures, private_settings, scaled, wait_until
from ripplewire.web.app import create_app
from ripplewire_producers.errors import RipplewireError

_SECONDS = 20


def idle(folder: Path, redis_url: str, scale: float) -> Figures:
    """The API runs in this process. Its clients are bare sockets, which take no CPU time while they wait."""
    clients, seconds = scaled(200, scale), max(1.0, _SECONDS * min(scale, 1))
    with (
        closing(Core(private_settings(folder, redis_url), "queued")) as core,
        create_server(("127.0.0.1", 0)) as listener,
    ):
        server = uvicorn.Server(uvicorn.Config(create_app(core), log_config=None, access_log=False))
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started)
            alone = _percent_of_a_core(seconds / 4)
            with ExitStack() as connections:
                for _ in range(clients):
                    connection = connections.enter_context(create_connection(listener.getsockname(), timeout=60))
                    connection.sendall(b"GET /v1/stream HTTP/1.1\r\nHost: localhost\r\n\r\n")
                    if not connection.recv(100).startswith(b"HTTP/1.1 200"):
                        raise RipplewireError("a stream was refused")
                time.sleep(1)
                return {
                    "no clients, % of a core": alone,
                    f"{clients:,} clients, % of a core": _percent_of_a_core(seconds),
                }
        finally:
            server.should_exit = True
            thread.join()


def _percent_of_a_core(seconds: float) -> float:
    started = time.process_time()
    time.sleep(seconds)
    return (time.process_time() - started) / seconds * 100
