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
import structlog

from ripplewire.work.processes import Child, stop_all
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.file_lock import try_lock

log = structlog.get_logger()

# The folder for copies of files that were mended.
DAMAGED = "damaged"
_BLOCK = 1 << 20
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
            # A rewrite in the binary form would copy deleted stream entries along with their live neighbours.
            "aof-use-rdb-preamble": "no",
            "save": "",
            "maxmemory-policy": "noeviction",
        }
        flags = [part for name, value in options.items() for part in (f"--{name}", str(value))]
        self.child = Child("redis", [program, *flags], {}, inherit=[self._lock.fileno()])
        try:
            self._start_or_mend(folder)
        except BaseException:
            self.close()
            raise

    def _start_or_mend(self, folder: Path) -> None:
        if self._becomes_ready():
            return
        if not self.child.is_running and _cut_trailing_zeros(folder):
            self.child.start()
            if self._becomes_ready():
                return
        raise Unavailable(_why_not_started(folder, self._log))

    def _becomes_ready(self) -> bool:
        deadline = time.monotonic() + _START_SECONDS
        while self.child.is_running and time.monotonic() < deadline:
            with suppress(redis.RedisError):
                self._client.ping()
                return True
            time.sleep(0.02)
        return False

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


def _cut_trailing_zeros(folder: Path) -> bool:
    """A power cut can leave a file longer than what was written to it. Redis confirmed nothing in that part."""
    appended = [*folder.glob("appendonly.aof"), *folder.glob("appendonlydir/*.incr.aof")]
    damaged = {path: length for path in appended if (length := _length_before_zeros(path)) < path.stat().st_size}
    for path, length in damaged.items():
        copy = folder / DAMAGED / f"{path.name}.{time.time_ns()}"
        try:
            copy.parent.mkdir(exist_ok=True)
            shutil.copy(path, copy)
            os.truncate(path, length)  # Redis itself drops a last command that this leaves incomplete.
        except OSError as error:
            raise Unavailable(f"{path} ends in zeros, and cannot be mended: {error.strerror}") from None
        log.warning("cut the zeros off the end of Redis's file", file=str(path), copy=str(copy))
    return bool(damaged)


def _length_before_zeros(path: Path) -> int:
    with path.open("rb") as file:
        for start in reversed(range(0, path.stat().st_size, _BLOCK)):
            file.seek(start)
            if content := file.read(_BLOCK).rstrip(b"\0"):
                return start + len(content)
    return 0


def _why_not_started(folder: Path, log_file: Path) -> str:
    last_words = log_file.read_text(errors="replace").splitlines()[-3:] if log_file.exists() else []
    if not any(sign in line for line in last_words for sign in ("append only file", "AOF", "append log")):
        return f"redis-server did not start; its log is {log_file}"
    to_check = next(folder.glob("appendonlydir/*.manifest"), folder / "appendonly.aof")
    return (
        f"redis-server cannot read its files; its log is {log_file}. Only events that were not yet recorded are at "
        f"stake. To keep those before the damage, copy {folder} and run `redis-check-aof --fix {to_check}`; "
        "to start without them, move that folder away"
    )


def _socket_path(folder: Path) -> Path:
    path = folder / "redis.sock"
    if len(os.fsencode(path)) <= _LONGEST_SOCKET_PATH:
        return path
    short = Path(tempfile.gettempdir()) / f"ripplewire-{os.getuid()}"
    short.mkdir(mode=0o700, exist_ok=True)
    if short.lstat().st_uid != os.getuid():
        raise RipplewireError(f"{short} belongs to another user; remove it, or use a shorter RIPPLEWIRE_HOME")
    return short / f"{hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]}.sock"
