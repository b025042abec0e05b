"""Whose question is answered next."""

import threading

import pytest

from ripplewire.questions.queue import QuestionQueue
from ripplewire.work.quarantine import Quarantine
from ripplewire.work.runner import Kind, Runner
from ripplewire_producers.replies import QuestionRequest
from ripplewire_producers.submissions import new_id


@pytest.fixture
def queue(ledger):
    return QuestionQueue(ledger.database, backlog_limit=1_000)


def ask(queue, namespace, count=1, in_batch=False):
    _, asked = queue.submit([QuestionRequest(question="Who?", namespace=namespace)] * count, in_batch=in_batch)
    return [question.id for question in asked]


def test_namespaces_take_turns_and_a_single_question_passes_a_batch(queue):
    first, second = ask(queue, "a", 50, in_batch=True), ask(queue, "b", 2, in_batch=True)
    assert [queue.claim(new_id()).id for _ in range(5)] == [first[0], second[0], first[1], second[1], first[2]]
    [single] = ask(queue, "a")
    assert queue.claim(new_id()).id == single

    ask(queue, "flood", 50)
    assert sum(queue.claim(new_id()).in_batch for _ in range(16)) == 2


def test_a_batch_leaves_a_slot_for_whoever_is_waiting(queue):
    ask(queue, "a", 20, in_batch=True)
    runner = Runner(Kind("question", queue, None, queue.fail, 8, 300), Quarantine(), threading.Event())
    assert sum(runner._claim() is not None for _ in range(8)) == 7
    [single] = ask(queue, "b")
    assert runner._claim().item.id == single
