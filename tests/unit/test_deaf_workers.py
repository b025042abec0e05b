import itertools

import pytest

from ripplewire.workers import consuming
from ripplewire.workers.consuming import DeafnessWatch


@pytest.fixture
def exits(monkeypatch):
    """Each look at the clock takes five seconds."""
    clock, exits = itertools.count(1, 5), []
    monkeypatch.setattr(consuming, "monotonic", lambda: next(clock))
    monkeypatch.setattr(consuming.os, "_exit", exits.append)
    return exits


def test_a_worker_that_never_hears_its_own_messages_exits(exits):
    watch = DeafnessWatch(threads=4)
    for _ in range(10):
        watch.call(lambda: True)
    assert exits


def test_a_worker_that_hears_them_stays(exits):
    watch = DeafnessWatch(threads=4)
    for _ in range(10):
        watch.call(lambda: True)
        watch.heard()
    assert not exits


@pytest.mark.parametrize(("broker_is_up", "busy_threads"), [(False, 0), (True, 4)])
def test_a_broker_that_is_away_or_a_busy_pool_is_not_deafness(exits, monkeypatch, broker_is_up, busy_threads):
    monkeypatch.setattr(consuming.state, "reserved_requests", set(range(busy_threads)))
    watch = DeafnessWatch(threads=4)
    for _ in range(10):
        watch.call(lambda: broker_is_up)
    assert not exits
