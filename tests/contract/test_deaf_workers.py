"""When a worker decides that it no longer hears the broker."""

import itertools

import pytest
import redis

from ripplewire.workers import consuming
from ripplewire.workers.consuming import Hearing


def test_a_worker_is_deaf_only_if_messages_that_it_could_take_keep_waiting(redis_server, monkeypatch):
    clock = itertools.count(1, 5)  # Each look at it takes five seconds.
    monkeypatch.setattr(consuming, "monotonic", lambda: next(clock))
    client = redis.Redis.from_url(redis_server.url, protocol=2)

    def goes_deaf(meanwhile=lambda hearing: None):
        hearing = Hearing(client, ["questions", "searches"], threads=4)
        for _ in range(10):
            if hearing.is_deaf():
                return True
            meanwhile(hearing)
        return False

    assert not goes_deaf(), "no message waits"
    client.lpush("searches", "message")
    assert goes_deaf()
    assert not goes_deaf(Hearing.heard)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(consuming.state, "reserved_requests", set(range(4)))
        assert not goes_deaf(), "its pool is busy"
    client.config_set("maxmemory", 1)
    assert not goes_deaf(), "Redis is full"
    redis_server.stop()
    assert not goes_deaf(), "Redis is away"
