"""What is answered while the index lags says so, and a watch is then answered again."""

from contextlib import closing

from ripplewire.answering.outcome import Outcome
from ripplewire.core import Core
from ripplewire.questions.index_lag import INDEX_BEHIND, LagAwareSearch
from ripplewire.settings import Settings
from ripplewire.watching.refresher import Refresher
from ripplewire.watching.schedule import Schedule
from ripplewire.watching.watches import Watches
from ripplewire.webhooks.outbox import Outbox
from ripplewire_producers.replies import Answer
from ripplewire_producers.watches import WatchRequest
from support.watching import Clock

FACT = {"subject": "Acme Corp", "relation": "owner", "object": "Bo"}


class SlowIndex:
    """Knows the name once it has reached position 1."""

    def __init__(self):
        self.position = 0
        self.gain_after_a_search = 0
        self.search = LagAwareSearch(self, lambda: self.position)

    def nearest_names(self, query, namespace, limit):
        hits = [("Acme Corp", 0.9)] if self.position else []
        self.position += self.gain_after_a_search
        return hits

    def ask(self, snapshot, _request=None):
        def answer():
            names = [name for name, _ in self.search.nearest_names("Acme", snapshot.namespace, 5)]
            return Outcome(Answer(status="answered" if names else "unknown", answers=names), [])

        return self.search.noting_lag(snapshot, answer)


def test_only_an_answer_that_may_have_missed_something_says_so(ledger):
    index = SlowIndex()
    ledger.record([FACT])
    assert index.ask(ledger.snapshot()).answer.notes == [INDEX_BEHIND]
    assert index.ask(ledger.snapshot("another")).answer.notes == []
    unsearched = index.search.noting_lag(ledger.snapshot(), lambda: Outcome(Answer(status="vacant"), []))
    assert unsearched.answer.notes == []
    index.gain_after_a_search = 1
    answer = index.ask(ledger.snapshot()).answer
    assert (answer.status, answer.notes) == ("answered", [])


def test_a_watch_is_stale_until_it_is_answered_from_a_current_index(ledger, monkeypatch):
    clock, index, watches = Clock(monkeypatch), SlowIndex(), Watches(ledger)
    schedule = Schedule(ledger.database, Outbox(ledger.database, ()))
    refresher = Refresher(ledger, schedule, index.ask)
    ledger.record([FACT])
    [watch_id] = watches.create([WatchRequest(question="Who owns Acme?")])

    def refreshed():
        refresher.attempt(schedule.claim("try"))()
        return watches.get(watch_id)

    watch = refreshed()
    assert (watch.status, watch.stale, "index" in watch.trouble) == ("unknown", True, True)
    index.position = 1
    clock.advance(20)
    watch = refreshed()
    assert (watch.status, watch.stale, watch.trouble, watch.notes) == ("answered", False, None, [])
    clock.advance(20)
    assert not schedule.count_due()


def test_a_worker_without_the_index_goes_by_the_slowest_one_of_this_generation(tmp_path, redis_server):
    with closing(Core(Settings(home=tmp_path, redis_url=redis_server.url), "queued")) as core:
        assert core.indexed_position() == 0
        core.heartbeats.beat("index", None, {"generation": 0, "position": 7})
        assert core.indexed_position() == 7
        core.heartbeats.beat("index", None, {"generation": -1, "position": 7})
        assert core.indexed_position() == 0
