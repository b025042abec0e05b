"""Which answers still stand, and which refs are stale."""

import json
import random

import pytest

from ripplewire.answering.outcome import KeyRead
from ripplewire.questions.queue import QuestionQueue
from ripplewire.watching.causes import differ
from ripplewire.watching.stale import Refs
from ripplewire.watching.standing import with_standing
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.moments import now_micros
from ripplewire_producers.replies import Answer, Hop, QuestionRequest
from support.queries import fact, give, query
from support.watching import DAY, Clock, Desk, in_days, random_event, walk_chain

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def desk(ledger, monkeypatch):
    desk = Desk(ledger, Clock(monkeypatch))
    desk.record("Acme", "CEO", "Ann", valid_from="2020")
    desk.record("Ann", "born", "Oslo")
    desk.record("Bob", "born", "Lima")
    desk.record("Cy", "born", "Oslo")
    return desk


def queue_of(desk):
    return QuestionQueue(desk.ledger.database, 1_000)


def stored(desk, question_id):
    return with_standing(desk.ledger, [queue_of(desk).get(question_id)])[0]


def listed(desk, which="stale", **how):
    items = getattr(Refs(desk.ledger, "default").stale(**how), which)
    return [(item.ref, item.old, item.new, item.cause and item.cause.id) for item in items]


def test_a_ref_is_stale_with_its_cause_until_the_edit_is_taken_back(desk):
    asked = desk.ask("Acme > CEO > born", ref="a1")
    desk.watch("Acme > CEO", ref="a2")
    desk.ask("Ann > born", ref="a3")
    desk.ask("Acme > CEO")
    assert (listed(desk), stored(desk, asked).stands) == ([], True)
    bob = desk.record("Acme", "CEO", "Bob")
    desk.record("Bob", "hobby", "chess")
    expected = [("a1", "Oslo", "Lima", bob), ("a2", "Ann", "Bob", bob)]
    assert listed(desk) == expected  # before the watch has been answered again
    desk.settle()
    assert listed(desk) == expected
    assert listed(desk, ref="a2") == expected[1:]
    first = Refs(desk.ledger, "default").stale(limit=1)
    assert listed(desk, cursor=first.next) == expected[1:]
    assert (stored(desk, asked).stands, stored(desk, asked).revision.new) == (False, "Lima")
    desk.retract(bob)
    assert (listed(desk), stored(desk, asked).stands) == ([], True)


@on_sqlite
def test_an_answer_stands_if_another_chain_reaches_it_or_it_is_about_another_time(desk):
    desk.ask("Acme > CEO > born", ref="same town")
    desk.ask("Acme > CEO", ref="of 2021", at="2021")
    desk.ask("Acme > CEO", ref="pinned", position=desk.ledger.head())
    desk.record("Acme", "CEO", "Cy")
    assert listed(desk) == []
    correction = desk.record("Acme", "CEO", "Bob", valid_from="2020-06")
    assert listed(desk) == [("of 2021", "Ann", "Bob", correction)]


@on_sqlite
def test_a_scheduled_fact_is_foreseen_past_dates_that_change_nothing_and_then_comes(desk):
    desk.ask("Acme > CEO > born", ref="a1")
    desk.watch("Bob > born", ref="a2")
    desk.record("Acme", "CEO", "Cy", valid_from=in_days(1))
    date = in_days(5)[:10]
    bob = desk.record("Acme", "CEO", "Bob", valid_from=date)
    end = desk.record("Bob", "born", None, op="end", valid_from=in_days(9))
    coming = [("a1", "Oslo", "Lima", bob), ("a2", "Lima", None, end)]
    assert (listed(desk), listed(desk, "upcoming")) == ([], coming)
    assert listed(desk, "upcoming", until=in_days(7)) == coming[:1]
    assert Refs(desk.ledger, "default").stale().upcoming[0].stale_from == date
    desk.clock.advance(6 * DAY)
    assert (listed(desk), listed(desk, "upcoming")) == (coming[:1], coming[1:])
    assert Refs(desk.ledger, "default").stale().stale[0].stale_from == date


@on_sqlite
def test_an_alias_that_no_hop_shows_is_found_as_the_cause(desk):
    desk.ask(json.dumps(query(give("count", "?p"), fact("?p", "born", "Oslo")).written()), ref="a1")
    desk.record("Hooli", "sector", "Retail")
    alias = desk.record("Ann", None, "Cy", op="alias")
    desk.record("Hooli", "sector", "Energy")
    assert listed(desk) == [("a1", "2", "1", alias)]


@on_sqlite
def test_a_running_duration_stands_until_its_tenure_ends(desk):
    desk.ask(json.dumps(query(give("duration", pattern=0), fact("Acme", "CEO", "?x")).written()), ref="a1")
    desk.clock.advance(400 * DAY)
    bob = desk.record("Acme", "CEO", "Bob", valid_from=in_days(500))
    assert (listed(desk), [cause for *_, cause in listed(desk, "upcoming")]) == ([], [bob])


@on_sqlite
def test_an_answer_from_the_model_is_stale_once_the_ledger_speaks_and_must_be_asked_again(desk):
    hop = Hop(subject="Hooli", relation="CEO", object="Gus", origin="model")
    answer = Answer(status="answered", answer="Gus", answers=["Gus"], hops=[hop], position=desk.ledger.head())
    asked = desk.store("Who runs Hooli?", answer, [KeyRead("Hooli", None, "CEO")._asdict()], ref="a1")
    puzzled = desk.store("Why?", Answer(status="unknown", position=desk.ledger.head()), [])
    assert [stored(desk, one).stands for one in (asked, puzzled)] == [True, None]
    cause = desk.record("Hooli", "CEO", "Dee")
    assert listed(desk) == [("a1", "Gus", None, cause)]
    assert stored(desk, asked).revision.new_status is None


@on_sqlite
def test_a_ref_with_no_answer_to_judge_is_listed_and_not_counted_as_checked(desk):
    queue = queue_of(desk)
    desk.store("Why?", Answer(status="unknown", position=desk.ledger.head()), [], ref="a1")
    desk.store("Who?", Answer(status="failed"), [], ref="a2")
    desk.ask("Acme > CEO", ref="a3")
    desk.store("Acme > CEO", Answer(status="failed"), [], ref="a3")
    queue.submit([QuestionRequest(question="When?", ref="a4")])
    desk.watches.create([QuestionRequest(question="Acme > CEO", ref="a5")])
    page = Refs(desk.ledger, "default").stale()
    unchecked = {item.ref: item.status for item in page.unchecked}
    assert (page.checked, unchecked) == (1, {"a1": "unknown", "a2": "failed", "a4": "queued", "a5": "queued"})


@on_sqlite
def test_a_correction_is_refused_if_the_answer_changed_again_after_the_user_looked(desk):
    desk.watch("Acme > CEO", ref="a1")
    desk.record("Acme", "CEO", "Bob")
    looked_at = Refs(desk.ledger, "default").stale().position
    desk.record("Acme", "CEO", "Cy")
    with pytest.raises(InvalidInput, match="changed again"):
        Refs(desk.ledger, "default").mark_corrected("a1", queue_of(desk), looked_at)
    looked_at = Refs(desk.ledger, "default").stale().position
    desk.record("Hooli", "CEO", "Dee")
    Refs(desk.ledger, "default").mark_corrected("a1", queue_of(desk), looked_at)
    assert listed(desk) == []


def test_a_corrected_ref_starts_afresh_and_only_a_forgotten_one_ages_away(desk):
    queue = queue_of(desk)
    asked, watch = desk.ask("Acme > CEO", ref="a1"), desk.watch("Acme > CEO > born", ref="a1")
    desk.record("Acme", "CEO", "Bob")
    settled = Refs(desk.ledger, "default").mark_corrected("a1", queue)
    assert (settled.answers, settled.watches, listed(desk)) == (1, 1, [])
    again = queue.claim("worker")
    queue.finish(again, walk_chain(desk.ledger.snapshot(), QuestionRequest(question="Acme > CEO")).answer)
    cy = desk.record("Acme", "CEO", "Cy")
    desk.settle()
    assert listed(desk) == [("a1", "Bob", "Cy", cy), ("a1", "Lima", "Oslo", cy)]
    assert queue.forget_finished_before(now_micros()) == 0
    Refs(desk.ledger, "default").forget("a1")
    assert (listed(desk), queue.get(asked).ref, desk.watches.get(watch).ref) == ([], None, None)
    assert queue.forget_finished_before(now_micros()) == 2
    with pytest.raises(NotFound, match="ref a1"):
        listed(desk, ref="a1")


@on_sqlite
@pytest.mark.parametrize("seed", range(3))
def test_the_stale_refs_are_those_that_asking_again_would_answer_otherwise(ledger, monkeypatch, seed):
    desk, chance, recorded, given = Desk(ledger, Clock(monkeypatch)), random.Random(seed), [], {}
    found = 0
    for step in range(60):
        receipt = ledger.record([random_event(chance, recorded)])[0]
        recorded += [receipt.id] if receipt.status == "recorded" else []
        desk.clock.advance(DAY / 3)
        if step % 4 == 0:
            chain = f"{chance.choice('ABCD')} {chance.choice('<>')} {chance.choice('rst')}"
            given[str(step)] = queue_of(desk).get(desk.ask(chain, ref=str(step)))
        if step % 15 == 14:
            now = ledger.snapshot()
            again = {ref: walk_chain(now, QuestionRequest(question=old.question)).answer for ref, old in given.items()}
            expected = {ref: new.answer for ref, new in again.items() if differ(given[ref], new, now)}
            assert {ref: new for ref, _, new, _ in listed(desk)} == expected
            assert all(cause for *_, cause in listed(desk))
            found += len(expected)
    assert found
