"""The publisher and the consumer, on a real Redis."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from ripplewire.ingest import consumer as consuming
from ripplewire.ingest.consumer import GROUP, Consumer
from ripplewire.ledger.ledger import Ledger
from ripplewire.questions.queue import QuestionQueue
from ripplewire_producers import BacklogFull, Publisher, Unavailable
from ripplewire_producers.replies import QuestionRequest
from ripplewire_producers.stream import STREAM, connect
from support.waiting import eventually


@pytest.fixture
def ledger(tmp_path):
    return Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")


@pytest.fixture
def stream(redis_server):
    return connect(redis_server.url)


@pytest.fixture
def consumer(stream, ledger):
    consumer = Consumer(stream, ledger.database, "test")
    consumer.step(1)
    return consumer


def price(value, **fields):
    return {"subject": "Tea", "relation": "price", "object": value, **fields}


def test_waiting_receipts_come_in_order_and_a_bad_event_holds_up_no_other(redis_server, consumer, ledger, stream):
    events = [price(1, id="a"), price(None), price(1, id="a"), price(2, id="a"), price(3)]
    with ThreadPoolExecutor() as pool:
        receipts = pool.submit(Publisher(redis_server.url).publish, events, wait=True)
        eventually(lambda: not consumer.step(10) and receipts.done())

    assert [r.status for r in receipts.result()] == ["recorded", "rejected", "duplicate", "conflict", "recorded"]
    assert receipts.result()[1].field == "object"
    assert (ledger.head(), ledger.refusals.count(), stream.xlen(STREAM)) == (2, 2, 0)


def test_a_plain_xadd_from_any_language_is_recorded(consumer, ledger, stream):
    entry_id = stream.xadd(STREAM, {"event": json.dumps(price(1))})
    consumer.step(1)
    assert [(event.object, event.event_id) for event in ledger.after(0)] == [("1", entry_id.decode())]


def test_trimming_never_drops_an_entry_that_another_worker_has_not_recorded(
    redis_server, consumer, ledger, stream, monkeypatch
):
    publisher = Publisher(redis_server.url)
    publisher.publish(price(1))
    stream.xreadgroup(GROUP, "about-to-die", {STREAM: ">"})
    publisher.publish(price(2))
    monkeypatch.setattr(consuming, "ABANDONED_AFTER_MS", 3_600_000)
    consumer.step(1)
    assert (ledger.head(), stream.xlen(STREAM)) == (1, 1)

    monkeypatch.setattr(consuming, "ABANDONED_AFTER_MS", 0)
    eventually(lambda: consumer.step(10))
    snapshot = ledger.snapshot()
    assert (ledger.head(), stream.xlen(STREAM)) == (2, 0)
    assert snapshot.read(snapshot.entity("Tea")).facts[0].object == "2"


def test_a_backlog_of_small_events_is_one_batch_and_large_events_end_it_early(redis_server, consumer, monkeypatch):
    monkeypatch.setattr(consuming, "BATCH", 100)
    monkeypatch.setattr(consuming, "_BATCH_BYTES", 200_000)
    publisher = Publisher(redis_server.url)
    publisher.publish(price(n) for n in range(700))
    assert consumer.step(1) == 700

    publisher.publish([*(price(n) for n in range(300)), *(price(n, text="x" * 5_000) for n in range(400))])
    assert consumer.step(1) == 400


def test_a_full_backlog_refuses_publishers_until_it_drains(redis_server, consumer, stream):
    publisher = Publisher(redis_server.url, backlog_limit=2)
    publisher.publish([price(1), price(2)])
    with pytest.raises(BacklogFull):
        publisher.offer([price(3)])
    assert stream.xlen(STREAM) == 2
    with ThreadPoolExecutor() as pool:
        patient = pool.submit(publisher.publish, price(3))
        consumer.step(1)
        assert patient.result()[0].status == "accepted"


def test_an_event_is_accepted_only_if_redis_has_it(redis_server):
    publisher = Publisher(redis_server.url)
    assert publisher.publish(price(1), wait=True, timeout=0.05)[0].status == "accepted"
    redis_server.stop()
    with pytest.raises(Unavailable):
        publisher.publish(price(2))
    redis_server.start()
    assert connect(redis_server.url).xlen(STREAM) == 1


@pytest.mark.parametrize(("is_asked", "recorded"), [(False, 1_200), (True, 500)])
def test_a_backlog_leaves_room_for_questions_while_any_are_asked(redis_server, stream, ledger, is_asked, recorded):
    questions = QuestionQueue(ledger.database, 10)
    consumer = Consumer(stream, ledger.database, "test", others_write=questions.is_in_use)
    consumer.step(1)
    Publisher(redis_server.url).publish(map(price, range(1_200)))
    if is_asked:
        questions.submit([QuestionRequest(question="What is the price of tea?")])
    consumer.step(1)
    assert ledger.head() == recorded
