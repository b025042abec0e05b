"""The Redis that `up` runs for itself: durable, never evicting, and reachable only through a socket file."""

import hashlib
import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

import redis

from ripplewire.operations.processes import Child, stop_all
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.file_lock import try_lock

_LONGEST_SOCKET_PATH = 100
_START_SECONDS = 300


def find_redis_server() -> str | None:
    # `make` puts one from conda-forge inside the virtual environment, if the system's own cannot be installed.
    folders = os.pathsep.join((os.environ.get("PATH", ""), str(Path(sys.prefix) / "redis/bin")))
    return shutil.which("redis-server", path=folders) or shutil.which("valkey-server", path=folders)


class PrivateRedis:
    def __init__(self, folder: Path) -> None:
        """Returns once it has loaded its data and answers."""
        program = find_redis_server()
        if program is None:
            raise RipplewireError(
                "redis-server is not installed: install it (apt install redis-server, or brew install redis), "
                "or set RIPPLEWIRE_REDIS_URL"
            )
        folder.mkdir(parents=True, exist_ok=True)
        self._log = folder / "redis.log"
        socket = _socket_path(folder)
        self.url = f"unix://{quote(str(socket))}"
        self._client = redis.Redis.from_url(self.url, socket_timeout=2)
        self._lock = self._take_folder(folder)
        options = {
            "port": 0,
            "unixsocket": socket,
            "unixsocketperm": 700,
            "dir": folder,
            "logfile": self._log,
            "appendonly": "yes",
            "appendfsync": "always",
            "save": "",
            "maxmemory-policy": "noeviction",
        }
        flags = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        self.child = Child("redis", [program, *flags], {}, inherit=[self._lock.fileno()])
        try:
            self.wait_until_ready()
        except BaseException:
            self.close()
            raise

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.child.is_running and time.monotonic() < deadline:
            with suppress(redis.RedisError):
                self._client.ping()
                return
            time.sleep(0.02)
        raise Unavailable(f"redis-server did not start; its log is {self._log}")

    def close(self) -> None:
        stop_all([self.child])
        self._client.close()
        self._lock.close()

    def _take_folder(self, folder: Path) -> IO[str]:
        """Redis inherits this lock. One that outlived a killed `up` is asked to stop, so two never share the files."""
        for _ in range(200):
            if lock := try_lock(folder / "lock"):
                return lock
            with suppress(redis.RedisError):
                self._client.shutdown()
            time.sleep(0.05)
        raise Unavailable(f"another redis-server is still using {folder}")


def _socket_path(folder: Path) -> Path:
    path = folder / "redis.sock"
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    short = Path(tempfile.gettempdir()) / f"ripplewire-{os.getuid()}"
    short.mkdir(mode=0o700, exist_ok=True)
    if short.lstat().st_uid != os.getuid():
        raise RipplewireError(f"{short} belongs to another user; remove it, or use a shorter RIPPLEWIRE_HOME")
    return short / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.sock"
