import random

import pytest

from ripplewire.models.base import ModelUnavailable
from ripplewire.watching import dependencies, refresher
from ripplewire.watching.feed import Feed, Wanted
from ripplewire.work.quarantine import MOST_CRASHES
from ripplewire.work.queue import SIGHTINGS
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.replies import QuestionRequest
from support.leases import crash
from support.watching import DAY, Clock, Desk, in_days, random_event, walk_chain

CHAIN = "Acme > CEO > born"


on_both_databases = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def database_url(request, tmp_path):
    """SQLite, but for the tests that between them run every statement."""
    if getattr(request, "param", None) == "postgresql":
        return request.getfixturevalue("postgres").new_database()
    return f"sqlite:///{tmp_path / 'ledger.db'}"


@pytest.fixture
def desk(ledger, monkeypatch):
    desk = Desk(ledger, Clock(monkeypatch))
    desk.record("Acme", "CEO", "Ann", id="ann")
    for person, town in (("Ann", "Oslo"), ("Bob", "Lima"), ("Cy", "Rome")):
        desk.record(person, "born", town)
    return desk


def once(action):
    pending = [action]
    return lambda: pending and pending.pop()()


def test_an_edit_to_any_hop_changes_the_answer_and_the_watch_follows_the_new_chain(desk):
    watch = desk.watch(CHAIN)
    expected = []
    for fact, old, new in (
        (("ACME ", "ceo", "Bob"), "Oslo", "Lima"),
        (("Bob", "born", "Quito"), "Lima", "Quito"),
    ):
        expected.append((old, new, desk.record(*fact)))
        assert desk.changes(watch) == expected
    expected.append(("Quito", None, desk.record("Acme", "CEO", op="end")))
    assert desk.changes(watch) == expected
    assert desk.watches.get(watch).status == "vacant"
    expected.append((None, "Quito", undo := desk.retract(expected[-1][2])))
    assert desk.changes(watch) == expected
    expected.append(("Quito", None, desk.retract(undo)))
    assert desk.changes(watch) == expected


def test_other_edits_cost_a_watch_nothing(desk):
    desk.watch(CHAIN)
    desk.record("Acme", "CEO", "Bob")
    desk.settle()
    desk.asked.clear()
    desk.record("Ann", "born", "Bergen")
    desk.record("Acme", "founded", "1990")
    desk.record("Initech", "CEO", "Bob")
    desk.record("Acme", "CEO", "Cy", namespace="elsewhere")
    desk.retract(desk.record("Hooli", "CEO", "Dee", subject_id="Q7"))
    desk.record("Cy", None, "Cyrus", op="alias")
    desk.settle()
    assert desk.asked == []


def test_a_burst_is_one_change_blamed_on_the_edit_that_mattered(desk):
    watch = desk.watch(CHAIN)
    desk.asked.clear()
    desk.record("Acme", "CEO", "Bob")
    desk.follow()
    cause = desk.record("Acme", "CEO", "Cy")
    desk.record("Ann", "born", "Bergen")
    assert desk.changes(watch) == [("Oslo", "Rome", cause)]
    assert desk.asked == [CHAIN]


@on_both_databases
def test_a_burst_that_never_ends_does_not_hold_the_change_back(desk):
    watch = desk.watch(CHAIN)
    for number in range(6):
        desk.record("Ann", "born", f"Town {number}")
        desk.follow()
        desk.clock.advance(0.2)
        desk.runner.drain()
    assert desk.watches.get(watch).changes


def test_a_restated_or_respelled_value_is_no_change(desk):
    watch = desk.watch(CHAIN)
    desk.record("Oslo", None, "Christiania", op="alias")
    desk.record("Ann", "born", "CHRISTIANIA")
    assert desk.changes(watch) == []
    assert desk.watches.get(watch).answer == "CHRISTIANIA"


@pytest.mark.parametrize(
    ("question", "edit", "new"),
    [
        ("Initech > CEO", {"subject": "Initech", "relation": "CEO", "object": "Dee"}, "Dee"),
        ("Acme Inc > CEO", {"op": "alias", "subject": "Acme", "object": "Acme Inc"}, "Ann"),
        ("Acme > boss", {"op": "alias", "relation": "CEO", "object": "boss"}, "Ann"),
        ("Bob < CEO", {"subject": "Hooli", "relation": "CEO", "object": "Bob"}, "Hooli"),
    ],
)
def test_a_key_that_was_looked_for_and_missed_is_watched(desk, question, edit, new):
    watch = desk.watch(question)
    cause = desk.record(**edit)
    assert desk.changes(watch) == [(None, new, cause)]


@on_both_databases
def test_a_namesake_makes_a_watch_ambiguous_for_as_long_as_it_stands(desk):
    watch = desk.watch(CHAIN)
    desk.record("Ann", "age", "50", subject_id="P1")
    desk.settle()
    desk.asked.clear()
    desk.record("Ann", "age", "51", subject_id="P1")
    desk.settle()
    assert desk.asked == []
    expected = []
    for _ in range(2):
        expected.append(("Oslo", None, namesake := desk.record("Hooli", "intern", "Ann", object_id="P2")))
        assert desk.changes(watch) == expected
        expected.append((None, "Oslo", desk.retract(namesake)))
        assert desk.changes(watch) == expected


@pytest.mark.parametrize("most_subjects", [200, 0])
def test_an_inverse_hop_notices_an_edit_that_does_not_name_its_entity(desk, monkeypatch, most_subjects):
    monkeypatch.setattr(dependencies, "_MOST_SUBJECTS", most_subjects)
    watch = desk.watch("Ann < CEO")
    cause = desk.record("Acme", "CEO", "Bob")
    assert desk.changes(watch) == [("Acme", None, cause)]


def test_a_dated_fact_changes_the_answer_when_it_starts_and_when_it_ends(desk):
    watch, fixed = desk.watch(CHAIN), desk.watch(CHAIN, at=in_days(0.5))
    term = desk.record("Acme", "CEO", "Bob", valid_from=in_days(1), valid_to=in_days(3))
    assert desk.changes(watch) == []
    desk.clock.advance(2 * DAY)
    assert desk.watches.get(watch).stale
    assert desk.changes(watch) == [("Oslo", "Lima", term)]
    desk.clock.advance(2 * DAY)
    assert desk.changes(watch)[1:] == [("Lima", None, term)]
    assert {change.trigger for change in desk.watches.get(watch).changes} == {"date"}
    assert desk.changes(fixed) == []


@pytest.mark.parametrize("batch", [4_000, 0])
def test_an_edit_to_the_new_chain_is_not_missed_while_the_watch_is_being_answered(desk, monkeypatch, batch):
    monkeypatch.setattr(refresher, "BATCH", batch)
    watch = desk.watch(CHAIN)
    desk.while_answering = once(lambda: (desk.record("Bob", "born", "Quito", id="late"), desk.follow()))
    cause = desk.record("Acme", "CEO", "Bob")
    assert desk.changes(watch) == [("Oslo", "Lima", cause), ("Lima", "Quito", "late")]


def test_an_edit_that_beats_the_first_answer_is_still_a_change(desk):
    watch = desk.watch(CHAIN, settle=False)
    cause = desk.record("Acme", "CEO", "Bob")
    assert desk.changes(watch) == [("Oslo", "Lima", cause)]


def test_a_watch_says_that_it_is_stale_before_any_worker_has_seen_the_edit(desk):
    touched, other = desk.watch(CHAIN), desk.watch("Bob > born")
    desk.record("Acme", "CEO", "Bob")
    assert [desk.watches.get(watch).stale for watch in (touched, other)] == [True, False]
    desk.clock.advance(60)
    assert "watch workers" in desk.watches.get(touched).trouble
    desk.settle()
    assert not desk.watches.get(touched).stale


@on_both_databases
def test_while_the_model_is_down_a_watch_is_stale_and_says_why(desk):
    def outage():
        raise ModelUnavailable("the model is down")

    watch = desk.watch(CHAIN)
    desk.while_answering = outage
    cause = desk.record("Acme", "CEO", "Bob")
    desk.settle()
    waiting = desk.watches.get(watch)
    assert (waiting.stale, waiting.trouble, waiting.changes) == (True, "the model is down", [])
    desk.while_answering = lambda: None
    desk.clock.advance(30)
    assert desk.changes(watch) == [("Oslo", "Lima", cause)]


@on_both_databases
def test_a_worker_that_lost_its_lease_cannot_record_the_change_twice(desk):
    watch = desk.watch(CHAIN)
    other_worker = Desk(desk.ledger, desk.clock)

    def take_over():
        desk.clock.advance(30)
        for _ in range(SIGHTINGS):
            other_worker.schedule.recover()
        other_worker.settle()

    desk.while_answering = once(take_over)
    cause = desk.record("Acme", "CEO", "Bob")
    assert desk.changes(watch) == [("Oslo", "Lima", cause)]
    assert other_worker.asked == [CHAIN]


def test_a_watch_that_keeps_killing_its_worker_is_parked_and_tried_again_later(desk):
    watch = desk.watch(CHAIN)
    desk.record("Acme", "CEO", "Bob")
    desk.follow()
    desk.clock.advance(1)
    for number in range(MOST_CRASHES):
        crash(desk.ledger.database, desk.schedule, desk.schedule.claim(f"try-{number}"))
    desk.settle()
    assert desk.watches.get(watch).reason.startswith("parked")
    desk.settle(seconds=600)
    last = desk.watches.get(watch).changes[-1]
    assert (last.old_status, last.new, last.trigger) == ("failed", "Lima", "retry")


@on_both_databases
def test_a_deleted_watch_leaves_nothing_even_if_it_was_being_answered(desk):
    watch = desk.watch(CHAIN)
    desk.while_answering = once(lambda: desk.watches.delete(watch))
    desk.record("Acme", "CEO", "Bob")
    desk.settle()
    with pytest.raises(NotFound):
        desk.watches.get(watch)
    assert desk.watches.changes.newest("default", None, 10) == []


def test_a_watch_cannot_be_pinned_to_past_knowledge(desk):
    with pytest.raises(InvalidInput, match="known_at"):
        desk.watch(CHAIN, known_at="2020")


@on_both_databases
def test_the_feed_resumes_from_any_item_with_no_gap_and_no_repeat(desk):
    desk.watch(CHAIN)
    for person in ("Bob", "Cy"):
        desk.record("Acme", "CEO", person, namespace="elsewhere")
        desk.record("Acme", "CEO", person)
        desk.settle()
    items = Feed(desk.ledger, "default", "0", Wanted(with_values=True)).read()
    assert [item.kind for item in items] == ["edit"] * 6 + ["change"] * 2
    assert [(c.old[0].object, c.new[0].object) for c in items[5].data.changes] == [("Bob", "Cy")]
    for index, item in enumerate(items):
        resumed = Feed(desk.ledger, "default", str(item.place), Wanted(with_values=True)).read()
        assert [later.data for later in resumed] == [later.data for later in items[index + 1 :]]
    assert Feed(desk.ledger, "default", None, Wanted(with_values=True)).read() == []
    with pytest.raises(InvalidInput, match="past the end"):
        Feed(desk.ledger, "default", "99-0", Wanted(with_values=True))


@on_both_databases
def test_impact_lists_the_answers_that_an_event_made_stale_and_no_others(desk):
    chain, inverse = desk.ask(CHAIN), desk.ask("Ann < CEO")
    missed = desk.ask("Bob < CEO")
    desk.ask("Ann > born")
    desk.ask(CHAIN, at="2001")
    desk.ask(CHAIN, position=4)
    watch = desk.watch(CHAIN)
    assert desk.impact(desk.record("Acme", "CEO", "ann")).answers == []
    first = desk.record("Acme", "CEO", "Bob")
    later = desk.ask(CHAIN)
    desk.settle()
    second = desk.record("Acme", "CEO", "Cy")

    impact = desk.impact(first)
    assert [answer.id for answer in impact.answers] == [missed, inverse, chain]
    assert [change.watch_id for change in impact.changes] == [watch]
    assert later in [answer.id for answer in desk.impact(second).answers]
    assert chain not in [answer.id for answer in desk.impact(second).answers]
    page = desk.impact(first, limit=2)
    assert [answer.id for answer in desk.impact(first, cursor=page.next).answers] == [chain]


def test_retractions_aliases_and_dates_have_an_impact_too(desk):
    missed = desk.ask("Acme Inc > CEO")
    assert [a.id for a in desk.impact(desk.record("Acme", None, "Acme Inc", op="alias")).answers] == [missed]
    move = desk.record("Bob", "born", "Quito", valid_from=in_days(1))
    before_the_date = desk.ask("Bob > born")
    assert desk.impact(move).answers == []
    desk.clock.advance(2 * DAY)
    assert [answer.id for answer in desk.impact(move).answers] == [before_the_date]
    chain = desk.ask(CHAIN)
    assert chain in [answer.id for answer in desk.impact(desk.retract("ann")).answers]


@pytest.mark.parametrize(("database_url", "seed"), [("sqlite", 31), ("postgresql", 59)], indirect=["database_url"])
def test_after_any_history_a_watch_has_the_answer_that_asking_afresh_gives(ledger, monkeypatch, seed):
    chance, desk, recorded = random.Random(seed), Desk(ledger, Clock(monkeypatch)), []
    questions = ("A > r", "B > r > s", "C < s", "D < t > r", "A > s < r")
    watches = {desk.watch(question): QuestionRequest(question=question) for question in questions}
    for _ in range(25):
        recorded += [desk.record(**random_event(chance, recorded)) for _ in range(chance.randint(1, 2))]
        desk.settle(seconds=chance.choice([0, DAY * 1.7]))
        now = ledger.snapshot()
        for watch_id, request in watches.items():
            kept, fresh = desk.watches.get(watch_id), walk_chain(now, request).answer
            assert (kept.status, kept.answers, kept.stale) == (fresh.status, fresh.answers, False), request.question
    changes = desk.watches.changes.newest("default", None, 1_000)
    assert changes
    assert all(change.cause for change in changes)
