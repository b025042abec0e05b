"""Workers that are alive and do no work: deaf to the broker, or stuck in every slot."""

import itertools
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
import redis

from ripplewire.core import Core
from ripplewire.operations.status import status_of
from ripplewire.settings import Settings
from ripplewire.work import runner
from ripplewire.workers import consuming, loops
from ripplewire.workers.consuming import Hearing
from ripplewire.workers.roles import work_of
from ripplewire_producers.replies import QuestionRequest
from support.service import environment
from support.waiting import eventually

HEALTH_CHECK = Path(__file__).parents[2] / "deploy/worker_health.py"


def test_a_worker_is_unhealthy_once_all_its_slots_are_stuck(redis_server, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "OVERRUN_SECONDS", 0)
    monkeypatch.setattr(loops, "_BEAT_SECONDS", 0.05)
    test_ended = threading.Event()
    monkeypatch.setattr(Core, "answer", lambda *_: test_ended.wait())
    settings = Settings(home=tmp_path, redis_url=redis_server.url, answer_concurrency=2, question_timeout=0.01)

    def health_with_one_more_stuck():
        before = core.questions.counts()["failed"]
        core.questions.submit([QuestionRequest(question="Who wrote Misery?")])
        eventually(lambda: status_of(core, None).health["answer"].details.get("stuck") == before + 1)
        command = [sys.executable, HEALTH_CHECK]
        check = subprocess.run(command, env=environment(redis_url=redis_server.url), capture_output=True, text=True)
        return status_of(core, None).health["answer"], check

    with closing(Core(settings)) as core:
        [sweep] = [loop for loop in work_of("answer", core).loops if loop.name == "answer"]
        loops.LoopThread(sweep, core.heartbeats, core.stop).start()
        health, check = health_with_one_more_stuck()
        assert (health.ok, health.workers, check.returncode) == (True, 1, 0)
        health, check = health_with_one_more_stuck()
        assert (health.ok, health.workers, check.returncode) == (False, 0, 1)
        assert "stuck" in health.problem
        assert "stuck" in check.stderr
        core.stop.set()
        test_ended.set()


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
