"""What an answer worker does about questions that neither finish nor crash."""

import threading

from ripplewire.questions import answerer as answering
from ripplewire.questions.answerer import Answerer
from ripplewire.questions.queue import QuestionQueue
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.replies import QuestionRequest
from support.waiting import eventually


def final_answer(ledger, answer, *, question_timeout=300, outage_patience=300):
    queue, stop = QuestionQueue(ledger.database, 10), threading.Event()
    _, (asked,) = queue.submit([QuestionRequest(question="Who wrote Misery?")])
    answerer = Answerer(queue, lambda request: answer(stop), question_timeout, outage_patience, stop)

    def is_finished():
        threading.Thread(target=answerer.drain, daemon=True).start()
        return queue.get(asked.id).finished

    try:
        eventually(is_finished)
        return queue.get(asked.id)
    finally:
        stop.set()


def test_a_question_that_never_returns_still_gets_a_final_status(ledger, monkeypatch):
    monkeypatch.setattr(answering, "_OVERRUN_SECONDS", 0)
    monkeypatch.setattr(answering, "RENEW_SECONDS", 0.05)
    answer = final_answer(ledger, lambda stop: stop.wait(), question_timeout=0.1)
    assert answer.status == "failed"
    assert "still running" in answer.reason


def test_a_question_fails_with_the_cause_once_an_outage_outlasts_its_patience(ledger):
    tries = []

    def away(stop):
        tries.append(1)
        raise Unavailable("the model is away")

    answer = final_answer(ledger, away, outage_patience=0.1)
    assert (answer.status, answer.reason, len(tries)) == ("failed", "the model is away", 2)
