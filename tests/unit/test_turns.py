"""Questions of a batch compute one at a time, and wait for the model together."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

from ripplewire.answering.dialogue import Dialogue
from ripplewire.models import turns
from ripplewire.models.base import Prompt, Reply


class MeetingModel:
    """Replies only once four calls are waiting."""

    name = "meeting"

    def __init__(self):
        self._all_there = threading.Barrier(4, timeout=30)

    def complete(self, prompt, deadline):
        self._all_there.wait()
        return Reply("yes", False, 1, 1)


def test_computing_is_one_at_a_time_and_calls_to_the_model_overlap(monkeypatch):
    monkeypatch.setattr(turns, "_PATIENCE_SECONDS", 60)
    model, computing = MeetingModel(), threading.Lock()

    def answer(_):
        with turns.in_turn():
            assert computing.acquire(blocking=False)
            time.sleep(0.01)
            computing.release()
            return Dialogue(model, time.monotonic() + 60).ask(Prompt([], 1), str, "test")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(answer, range(8))) == ["yes"] * 8


def test_work_that_is_stuck_in_its_turn_is_passed(monkeypatch):
    monkeypatch.setattr(turns, "_PATIENCE_SECONDS", 0.01)

    def answer():
        with turns.in_turn():
            return "done"

    with ThreadPoolExecutor(1) as pool, turns.in_turn():
        assert pool.submit(answer).result(timeout=30) == "done"
