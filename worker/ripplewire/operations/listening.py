"""The server's socket, bound before anything else starts so that a taken port fails at once."""

import errno
import socket
from contextlib import closing

from ripplewire.access.keys import Keys
from ripplewire.access.origins import is_loopback
from ripplewire.settings import Settings
from ripplewire.storage.database import Database
from ripplewire_producers.errors import RipplewireError


def listen(settings: Settings, port: int) -> socket.socket:
    host = settings.host
    if not is_loopback(host):
        _require_a_key(settings)
    try:
        return socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise RipplewireError(f"port {port} is taken by another program; choose another with --port") from None
        raise RipplewireError(f"cannot listen on {host} port {port}: {error.strerror}") from None


def local_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _require_a_key(settings: Settings) -> None:
    with closing(Database.open(settings.ledger_url)) as database:
        if not Keys(database).by_digest():
            raise RipplewireError(
                f"other machines could reach {settings.host}, and there is no API key yet; "
                "make one first: ripplewire keys create NAME --scope admin"
            )
