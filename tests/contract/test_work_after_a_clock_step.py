"""Queued work, watches and alerts do not wait for a clock that was ahead and has been put right."""

import pytest

from ripplewire.questions.queue import QuestionQueue
from ripplewire.work.queue import SIGHTINGS
from ripplewire_producers.replies import QuestionRequest
from support.alerting import Post
from support.watching import DAY, Clock, Desk, in_days

YEAR = 365 * DAY


@pytest.fixture
def desk(ledger, monkeypatch):
    return Desk(ledger, Clock(monkeypatch))


def test_a_waiting_question_and_a_dead_workers_are_both_taken_up(desk):
    queue = QuestionQueue(desk.ledger.database, 10)
    desk.clock.advance(YEAR)
    queue.submit([QuestionRequest(question="Who?"), QuestionRequest(question="Where?")])
    assert queue.claim("dead")
    desk.clock.advance(-YEAR)
    queue.recover()
    assert queue.count_due() == 1
    desk.clock.advance(11)
    for _ in range(SIGHTINGS):
        queue.recover()
    assert queue.count_due() == 2


def test_a_watch_goes_back_to_the_present(desk):
    desk.record("Acme", "CEO", "Ann", valid_from="2000")
    desk.record("Acme", "CEO", "Bo", valid_from=in_days(100))
    present, fixed = desk.watch("Acme > CEO"), desk.watch("Acme > CEO", at=in_days(200))
    desk.watch("Bolt > CEO")
    desk.settle(YEAR)
    assert desk.watches.get(present).answer == "Bo"
    desk.clock.advance(-YEAR)
    desk.schedule.recover()
    assert desk.schedule.count_due() == 1
    desk.settle()
    assert [desk.watches.get(watch).answer for watch in (present, fixed)] == ["Ann", "Bo"]


def test_an_alert_that_was_raised_ahead_is_sent(desk):
    post = Post(desk)
    desk.clock.advance(YEAR)
    desk.outbox.add_test("desk")
    desk.clock.advance(-YEAR)
    desk.outbox.rewind()
    post.deliver()
    post.hook.close()
    assert [message.body["type"] for message in post.hook.received] == ["receiver.test"]
