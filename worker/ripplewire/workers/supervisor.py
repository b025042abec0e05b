"""The whole service on one machine: starts each part, restarts what dies, and stops them in order."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import Self

import httpx
import redis
import structlog

from ripplewire.core import Core
from ripplewire.operations.listening import listen, local_url
from ripplewire.operations.private_redis import PrivateRedis
from ripplewire.settings import Settings
from ripplewire.work.processes import Child, stop_all
from ripplewire.workers.roles import ROLES
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.file_lock import try_lock
from ripplewire_producers.home import REDIS_URL_FILE, SERVER_URL_FILE, announced_url

log = structlog.get_logger()

# Ingest has a process to itself, so it never waits for the encoder or the model. The rest share one of each.
_WORKERS = (["ingest"], [role for role in ROLES if role != "ingest"])
_START_SECONDS = 120
_RESTART_PAUSE_SECONDS = 2


class Service:
    """Entering returns once events can be accepted and recorded. Leaving stops every process."""

    def __init__(self, settings: Settings, *, any_port: bool = False) -> None:
        self._settings = settings
        self._port = 0 if any_port else settings.port
        self._children: list[Child] = []
        self._cleanup = ExitStack()
        self.url = ""

    def __enter__(self) -> Self:
        try:
            self._start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def restart_the_dead(self) -> None:
        for child in self._children:
            if not child.is_running and time.monotonic() - child.started_at > _RESTART_PAUSE_SECONDS:
                log.warning("restarting", part=child.name, exit_status=child.process.returncode)
                child.start()

    def _start(self) -> None:
        settings, cleanup = self._settings, self._cleanup
        lock = try_lock(settings.home / "up.lock")
        if lock is None:
            where = announced_url(SERVER_URL_FILE, settings.home) or "it is still starting"
            raise RipplewireError(f"Ripplewire is already running on the folder {settings.home} ({where})")
        cleanup.enter_context(lock)
        listener = cleanup.enter_context(listen(settings, self._port))
        self.url = local_url(listener)

        if not settings.redis_url:
            private = cleanup.enter_context(closing(PrivateRedis(settings.home / "redis")))
            self._children.append(private.child)
            settings = settings.model_copy(update={"redis_url": private.url})
            self._announce(REDIS_URL_FILE, private.url)
        self._check_stores(settings)

        environment = settings.as_environment()
        parts = [start_part("api", ["serve", "--fd", str(listener.fileno())], environment, [listener.fileno()])]
        cleanup.callback(stop_all, parts)
        parts += (start_part("+".join(roles), ["worker", *roles], environment) for roles in _WORKERS)
        self._children += parts
        self._announce(SERVER_URL_FILE, self.url)
        self._wait_until_healthy()

    def _check_stores(self, settings: Settings) -> None:
        """Migrate once, and fail with one line here instead of one in each child."""
        with closing(Core(settings)) as core:
            core.ledger.head()
            try:
                core.redis.ping()
            except redis.RedisError as error:
                raise Unavailable(f"cannot reach the Redis of RIPPLEWIRE_REDIS_URL: {error}") from None
            if not self._settings.redis_url:
                core.heartbeats.forget_all()

    def _announce(self, file_name: str, url: str) -> None:
        path = self._settings.home / file_name
        path.write_text(url + "\n")
        self._cleanup.callback(path.unlink, missing_ok=True)

    def _wait_until_healthy(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        with httpx.Client(trust_env=False, verify=False, timeout=1) as client:
            while time.monotonic() < deadline:
                if dead := [child.name for child in self._children if not child.is_running]:
                    raise Unavailable(f"the {dead[0]} process stopped while starting; its last message says why")
                try:
                    if client.get(f"{self.url}/healthz").is_success:
                        return
                except httpx.TransportError:
                    pass  # The API is still loading.
                time.sleep(0.1)
        raise Unavailable(f"the service was not healthy after {_START_SECONDS} seconds")


def start_part(name: str, arguments: Sequence[str], environment: dict[str, str], inherit: Sequence[int] = ()) -> Child:
    return Child(name, [sys.executable, "-P", "-m", "ripplewire", *arguments], environment, inherit)
