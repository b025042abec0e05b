"""The leased queue and its runner, for each kind of item on each database."""

import threading
from contextlib import contextmanager
from dataclasses import replace

import pytest
from sqlalchemy import delete, event, exc, select, update

from ripplewire.answering.outcome import Outcome
from ripplewire.extraction.extractor import Extraction
from ripplewire.extraction.queue import ReportQueue
from ripplewire.ledger.ledger import Ledger
from ripplewire.models.base import ModelError, ModelUnavailable
from ripplewire.questions.queue import QuestionQueue
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.watching.refresher import Refresher
from ripplewire.watching.schedule import Schedule
from ripplewire.watching.watches import Watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire.work import queue as leasing
from ripplewire.work import runner as running
from ripplewire.work.quarantine import LAST_TRY, MOST_CRASHES, SUSPECT, Quarantine
from ripplewire.work.queue import SIGHTINGS
from ripplewire.work.runner import Kind, Runner
from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.submissions import new_id
from support.leases import crash, lapse
from support.waiting import eventually
from support.watching import Clock

ANSWER = Answer(status="unknown")


class Items:
    """One kind's real queue and writes. `work` stands for the model's part of a try."""

    def __init__(self, ledger):
        self.ledger, self.database = ledger, ledger.database
        self.work = lambda: None
        self.tries = []
        self.queue = self.new_queue()

    def runner(self, quarantine=None, **changes):
        """As in another process, unless it is given this one's quarantine."""
        kind = Kind(type(self).__name__, self.new_queue(), self.attempt, self.fail, slots=4, model_seconds=300)
        return Runner(replace(kind, **changes), quarantine or Quarantine(), threading.Event())

    def attempt(self, item):
        write = self.write_of(item)  # A watch stores its dependencies here, and that is not its final write.
        work = self.work  # A test may replace it as soon as it sees the try.
        self.tries.append(item.id)
        work()
        return write

    def fail(self, item, reason):
        self.queue.fail(item, reason)

    def add(self, crashes=0):
        item_id, table = self.submit(), self.queue.table
        with self.database.write() as connection:
            connection.execute(update(table).where(table.c.id == item_id).values(crashes=crashes))
        return item_id

    def row(self, item_id):
        [row] = self.database.rows(select(self.queue.table).where(self.queue.table.c.id == item_id))
        return row

    def state(self, item_id):
        return self.read(item_id)["state"]


class Questions(Items):
    def new_queue(self):
        return QuestionQueue(self.database, 1_000)

    def submit(self):
        _, [question] = self.queue.submit([QuestionRequest(question="Who?")])
        return question.id

    def write_of(self, item):
        return lambda: self.queue.finish(item, ANSWER)

    def read(self, item_id):
        question = self.queue.get(item_id)
        return {"state": question.status.replace("unknown", "done"), "why": question.reason}


class Reports(Items):
    def new_queue(self):
        return ReportQueue(self.database, self.ledger.zone)

    def submit(self):
        return self.queue.submit(ReportRequest(text="News.")).id

    def write_of(self, item):
        return lambda: self.queue.finish(item, Extraction(), publish_above=None)

    def read(self, item_id):
        report = self.queue.get("default", item_id)
        return {"state": report.status, "why": report.reason}


class Watching(Items):
    def new_queue(self):
        return Schedule(self.database, Outbox(self.database))

    def submit(self):
        [watch_id] = Watches(self.ledger).create([QuestionRequest(question="Who?")])
        return watch_id

    def write_of(self, item):
        return self._refresher().attempt(item)

    def fail(self, item, reason):
        self._refresher().fail(item, reason)

    def read(self, item_id):
        watch = Watches(self.ledger).get(item_id)
        return {"state": watch.status.replace("unknown", "done"), "why": watch.reason or watch.trouble}

    def _refresher(self):
        return Refresher(self.ledger, self.queue, lambda snapshot, request: Outcome(ANSWER, []))


KINDS = (Questions, Reports, Watching)


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def module_ledger(request, tmp_path_factory):
    if request.param == "sqlite":
        ledger = Ledger.open(f"sqlite:///{tmp_path_factory.mktemp('queue') / 'ledger.db'}")
    else:
        ledger = Ledger.open(request.getfixturevalue("postgres").new_database())
    yield ledger
    ledger.database.close()


@pytest.fixture
def all_kinds(module_ledger):
    kinds = [kind(module_ledger) for kind in KINDS]
    yield kinds
    with module_ledger.database.write() as connection:
        for items in kinds:
            connection.execute(delete(items.queue.table))


@pytest.fixture(params=KINDS)
def items(request, all_kinds):
    return all_kinds[KINDS.index(request.param)]


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@contextmanager
def writes_refused(database, when="before_cursor_execute", statement_start="BEGIN"):
    """Reads still work, as when the disk is full. Gives the list of refusals so far."""
    refusals = []

    def refuse(connection, cursor, statement, *_):
        if statement.startswith(statement_start):
            refusals.append(statement)
            raise exc.OperationalError(statement, None, OSError("the disk is full"))

    event.listen(database.engine, when, refuse)
    try:
        yield refusals
    finally:
        event.remove(database.engine, when, refuse)


@contextmanager
def in_flight(items, runner):
    """Inside, the runner holds the next item and waits for the model."""
    reply, before = threading.Event(), len(items.tries)
    items.work = reply.wait
    thread = in_thread(runner.drain)
    eventually(lambda: len(items.tries) > before, interval=0.005)
    items.work = lambda: None
    try:
        yield
    finally:
        reply.set()
        thread.join()


def in_thread(target):
    thread = threading.Thread(target=target, daemon=True)
    thread.start()
    return thread


def raising(error):
    def work():
        raise error

    return work


def test_each_item_is_tried_once_however_many_workers_race(items):
    ids = [items.add() for _ in range(12)]
    for thread in [in_thread(items.runner().drain) for _ in range(4)]:
        thread.join()
    assert sorted(items.tries) == sorted(ids)
    assert {items.state(item_id) for item_id in ids} == {"done"}


def test_a_sweep_starts_an_item_that_no_wake_up_did(items):
    item_id, runner = items.add(), items.runner()
    runner.sweep()
    eventually(lambda: items.state(item_id) == "done", interval=0.005)


def test_a_renewed_lease_outlasts_any_try(items, clock):
    item_id, runner, other = items.add(), items.runner(), items.runner()
    with in_flight(items, runner):
        for _ in range(2 * SIGHTINGS):
            clock.advance(60)
            other.tend_leases()
            runner.tend_leases()
            other.tend_leases()
        assert (items.state(item_id), items.row(item_id).crashes) == ("running", 0)


def test_a_dead_workers_item_is_taken_over_and_its_late_write_is_ignored(items):
    item_id = items.add()
    dead = items.queue.claim(new_id())
    crash(items.database, items.queue, dead)
    assert (items.state(item_id), items.row(item_id).crashes) == ("queued", 1)
    items.runner().drain()
    items.fail(dead, "too late")
    assert items.state(item_id) == "done"


def test_an_item_that_keeps_killing_its_worker_is_parked_untried(items):
    item_id = items.add()
    for _ in range(MOST_CRASHES):
        crash(items.database, items.queue, items.queue.claim(new_id()))
    items.runner().drain()
    assert (items.state(item_id), items.tries) == ("failed", [])
    assert items.read(item_id)["why"].startswith("parked: its worker crashed 4 times")


@pytest.mark.parametrize(
    ("error", "reason"), [(ModelError("no reply"), "no reply"), (KeyError(7), "internal error: KeyError: 7")]
)
def test_an_error_in_the_work_fails_the_item_with_its_cause(items, error, reason):
    item_id = items.add()
    items.work = raising(error)
    items.runner().drain()
    assert items.read(item_id) == {"state": "failed", "why": reason}


def test_an_error_in_the_final_write_fails_the_item_and_is_no_crash(items):
    item_id = items.add()
    items.runner(attempt=lambda item: raising(ValueError("unstorable"))).drain()
    assert items.read(item_id) == {"state": "failed", "why": "internal error: ValueError: unstorable"}


@pytest.mark.parametrize("outage", [ModelUnavailable, DatabaseUnavailable])
def test_an_item_waits_out_an_outage_and_says_why(items, clock, outage):
    item_id, runner = items.add(), items.runner()
    items.work = raising(outage("it is away"))
    for _ in range(MOST_CRASHES + 1):
        runner.drain()
        clock.advance(3_600)
    assert (items.read(item_id), items.row(item_id).crashes) == ({"state": "queued", "why": "it is away"}, 0)
    items.work = lambda: None
    runner.drain()
    assert items.read(item_id) == {"state": "done", "why": None}


@pytest.mark.parametrize(("outage", "state"), [(ModelUnavailable, "failed"), (DatabaseUnavailable, "queued")])
def test_a_questions_patience_ends_for_the_model_but_not_for_the_database(all_kinds, clock, outage, state):
    questions, _, _ = all_kinds
    item_id, runner = questions.add(), questions.runner(outage_patience=180)
    questions.work = raising(outage("it is away"))
    for _ in range(2):
        runner.drain()
        clock.advance(200)
    assert (questions.read(item_id), len(questions.tries)) == ({"state": state, "why": "it is away"}, 2)


def test_a_final_write_waits_for_the_database_and_the_work_is_not_repeated(items):
    item_id, reply = items.add(), threading.Event()
    items.work = reply.wait
    thread = in_thread(items.runner().drain)
    eventually(lambda: items.tries, interval=0.005)
    with writes_refused(items.database) as refusals:
        reply.set()
        eventually(lambda: refusals, interval=0.005)
    thread.join()
    assert (items.state(item_id), items.tries, items.row(item_id).crashes) == ("done", [item_id], 0)


def test_a_claim_whose_reply_was_lost_is_handed_back(items):
    item_id = items.add()
    with writes_refused(items.database, "after_cursor_execute", "COMMIT") as refusals:
        thread = in_thread(items.runner().drain)
        eventually(lambda: refusals, interval=0.005)
    thread.join()
    assert (items.state(item_id), items.tries, items.row(item_id).crashes) == ("queued", [], 0)


def test_a_lease_that_lapsed_while_no_one_could_write_is_no_crash(items, clock):
    item_id, runner, other = items.add(), items.runner(), items.runner()
    with in_flight(items, runner):
        clock.advance(60)
        for _ in range(SIGHTINGS - 1):
            other.tend_leases()
        with writes_refused(items.database):
            for worker in (runner, other) * SIGHTINGS:
                with pytest.raises(DatabaseUnavailable):
                    worker.tend_leases()
        for _ in range(SIGHTINGS - 1):
            other.tend_leases()
        assert (items.state(item_id), items.row(item_id).crashes) == ("running", 0)


def test_a_lease_that_lapsed_while_writers_waited_for_a_lock_is_no_crash(items, monkeypatch):
    item_id = items.add()
    monkeypatch.setattr(leasing, "RENEW_SECONDS", 0)  # Every write is then a slow one.
    crash(items.database, items.queue, items.queue.claim(new_id()))
    assert (items.state(item_id), items.row(item_id).crashes) == ("running", 0)


def test_a_worker_that_was_only_cut_off_takes_back_the_crash(items):
    item_id = items.add()
    cut_off = items.queue.claim(new_id())
    crash(items.database, items.queue, cut_off)
    items.write_of(cut_off)()
    assert (items.state(item_id), items.row(item_id).crashes) == ("queued", 0)


def test_a_worker_frozen_in_a_write_does_not_hold_up_the_recovery_of_others(all_kinds):
    questions, _, _ = all_kinds
    if questions.database.is_sqlite:
        pytest.skip("SQLite has one writer at a time")
    frozen_id, dead_id, table = questions.add(), questions.add(), questions.queue.table
    frozen, dead = questions.queue.claim(new_id()), questions.queue.claim(new_id())
    lapse(questions.database, questions.queue, frozen)
    with questions.database.write() as connection:
        connection.execute(select(table).where(table.c.id == frozen_id).with_for_update())
        in_thread(lambda: crash(questions.database, questions.queue, dead))
        eventually(lambda: questions.state(dead_id) == "queued", interval=0.005)


def test_a_worker_that_stops_hands_its_items_back(items):
    item_id, runner = items.add(), items.runner()
    with in_flight(items, runner):
        runner.release()
        assert (items.state(item_id), items.row(item_id).crashes) == ("queued", 0)


def test_a_stuck_item_fails_and_a_worker_with_no_other_slot_says_so(items, monkeypatch):
    monkeypatch.setattr(running, "OVERRUN_SECONDS", 0)
    item_id, runner = items.add(), items.runner(slots=1, model_seconds=0)
    with in_flight(items, runner):
        with pytest.raises(RipplewireError, match="stuck"):
            runner.sweep()
        assert runner.slots() == {"slots": 1, "busy": 1, "stuck": 1}
    runner.sweep()
    assert runner.slots() == {"slots": 1, "busy": 0, "stuck": 0}
    assert items.read(item_id) == {"state": "failed", "why": "it was still running after 0 seconds"}


def test_suspects_of_any_kind_never_share_a_process(items, all_kinds):
    process = Quarantine()
    items.add(crashes=SUSPECT)
    with in_flight(items, items.runner(process)):
        for other in all_kinds:
            suspect, innocent = other.add(crashes=SUSPECT), other.add(crashes=SUSPECT - 1)
            other.runner(process).drain()
            assert (other.state(suspect), other.state(innocent)) == ("queued", "done")


def test_a_last_try_has_its_process_to_itself(items, all_kinds):
    process = Quarantine()
    items.add(crashes=LAST_TRY)
    with in_flight(items, items.runner(process)):
        for other in all_kinds:
            neighbour = other.add()
            other.runner(process).drain()
            assert other.state(neighbour) == "queued"


def test_a_busy_process_empties_itself_for_a_last_try(all_kinds):
    questions, reports, _ = all_kinds
    process = Quarantine()
    asking, reading = questions.runner(process), reports.runner(process, slots=1)
    reports.add()
    with in_flight(reports, reading):
        last_try, later = reports.add(crashes=LAST_TRY), questions.add()
        reading.sweep()
        asking.drain()
        assert (reports.state(last_try), questions.state(later)) == ("queued", "queued")
    assert reports.state(last_try) == "done"
    reading.sweep()
    asking.drain()
    assert questions.state(later) == "done"


def test_what_an_earlier_release_left_queued_or_running_is_taken_up(items):
    """It kept the last try's claim on a question or report that it queued again."""
    running_id, queued_id = items.add(), items.add()
    lapse(items.database, items.queue, items.queue.claim("of a dead worker"))
    table = items.queue.table
    if "status" in table.c:
        with items.database.write() as connection:
            connection.execute(update(table).where(table.c.id == queued_id).values(claim="of an earlier try"))
    runner = items.runner()
    for _ in range(SIGHTINGS):
        runner.tend_leases()
    runner.drain()
    assert (items.state(running_id), items.state(queued_id)) == ("done", "done")
