"""Health as progress: each loop reports after its own steps, so a loop that hangs goes silent."""

import json
import time
from typing import Any, NamedTuple

import redis

_KEY = "ripplewire:heartbeats"
SILENT_AFTER_SECONDS = 30
_FORGOTTEN_AFTER_SECONDS = 3600


class Heartbeat(NamedTuple):
    loop: str
    node: str
    at: float
    error: str | None
    details: dict[str, Any]

    @property
    def is_stuck(self) -> bool:
        """Every slot is held by an item that will not end. Only a restart frees them."""
        return "slots" in self.details and self.details["stuck"] == self.details["slots"]


class Heartbeats:
    def __init__(self, client: redis.Redis, node: str) -> None:
        self._redis = client
        self._node = node

    def beat(self, loop: str, error: str | None, details: dict[str, Any]) -> None:
        beat = Heartbeat(loop, self._node, time.time(), error, details)
        self._redis.hset(_KEY, f"{loop}@{self._node}", json.dumps(beat))

    def withdraw(self, loop: str) -> None:
        self._redis.hdel(_KEY, f"{loop}@{self._node}")

    def forget_all(self) -> None:
        """For a supervisor that knows every earlier worker to be dead."""
        self._redis.delete(_KEY)

    def alive(self, loop: str | None = None) -> list[Heartbeat]:
        """Newest first."""
        now = time.time()
        beats = {field: Heartbeat(*json.loads(value)) for field, value in self._redis.hgetall(_KEY).items()}
        if forgotten := [field for field, beat in beats.items() if abs(now - beat.at) > _FORGOTTEN_AFTER_SECONDS]:
            self._redis.hdel(_KEY, *forgotten)
        kept = (beat for field, beat in beats.items() if field not in forgotten)
        recent = (beat for beat in kept if now - beat.at < SILENT_AFTER_SECONDS and loop in (None, beat.loop))
        return sorted(recent, key=lambda beat: -beat.at)
