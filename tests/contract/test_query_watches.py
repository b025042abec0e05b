"""Watches and `impact`, for the kinds of query that are not plain chains."""

import json
import random
from datetime import UTC, datetime

import pytest

from ripplewire.answering.querying.executor import run_query
from ripplewire.watching.causes import differ
from ripplewire_producers.replies import Answer
from support.queries import fact, give, query, year
from support.watching import DAY, Clock, Desk, in_days, random_event

SECTORS = query(give("count", "?c"), fact("?c", "sector", "?s"))
IN_2005 = query("?x", fact("Acme", "CEO", "?x", during=year(2005)))


def text(one):
    return json.dumps(one.written())


@pytest.fixture
def desk(ledger, monkeypatch):
    desk = Desk(ledger, Clock(monkeypatch))
    desk.record("Acme", "CEO", "Ann", valid_from="2000")
    desk.record("Acme", "CEO", "Bob", valid_from="2010")
    desk.record("Acme", "sector", "Energy")
    desk.record("Hooli", "sector", "Retail")
    return desk


def test_an_edit_to_the_past_changes_a_watch_and_an_answer_about_the_past(desk):
    watch, past, present = desk.watch(text(IN_2005)), desk.ask(text(IN_2005)), desk.ask("Acme > CEO")
    cause = desk.record("Acme", "CEO", "Cy", valid_from="2004")
    assert desk.changes(watch) == [("Ann", "Cy", cause)]
    assert [answer.id for answer in desk.impact(cause).answers] == [past]
    assert [answer.id for answer in desk.impact(desk.record("Acme", "CEO", "Dee")).answers] == [present]


def test_a_scan_follows_new_subjects_aliases_and_dates_and_no_other_relation(desk):
    watch, asked = desk.watch(text(SECTORS)), desk.ask(text(SECTORS))
    desk.asked.clear()
    desk.record("Initech", "CEO", "Cy")
    desk.settle()
    assert desk.asked == []
    new = desk.record("Initech", "sector", "Energy", valid_to=in_days(1))
    assert desk.changes(watch) == [("2", "3", new)]
    assert [answer.id for answer in desk.impact(new).answers] == [asked]
    asked = desk.ask(text(SECTORS))
    alias = desk.record("Acme", None, "Hooli", op="alias")
    assert desk.changes(watch)[1:] == [("3", "2", alias)]
    assert [answer.id for answer in desk.impact(alias).answers] == [asked]
    desk.clock.advance(2 * DAY)
    assert desk.watches.get(watch).stale
    assert desk.changes(watch)[2:] == [("2", "1", new)]


def test_an_alias_of_values_that_are_not_cited_can_change_the_longest(desk):
    desk.record("Acme", "CEO", "Annie", valid_from="2005")
    desk.record("Acme", "CEO", None, op="end", valid_from="2017")
    longest = text(query(give("longest", "?x", pattern=0), fact("Acme", "CEO", "?x", ever=True)))
    watch, asked = desk.watch(longest), desk.ask(longest)
    alias = desk.record("Ann", None, "Annie", op="alias")
    assert desk.changes(watch) == [("Bob", "Annie", alias)]
    assert [answer.id for answer in desk.impact(alias).answers] == [asked]


def test_a_running_duration_goes_stale_with_no_event_and_still_stands_for_impact(desk):
    so_far = text(query(give("duration", pattern=0), fact("Acme", "CEO", "?x")))
    watch, asked, years = desk.watch(so_far), desk.ask(so_far), datetime.now(UTC).year - 2010
    assert not desk.watches.get(watch).stale
    desk.clock.advance((datetime(2011 + years, 1, 2, tzinfo=UTC) - datetime.now(UTC)).total_seconds())
    assert desk.watches.get(watch).stale
    assert desk.changes(watch) == [(f"{years} years", f"{years + 1} years", None)]
    assert desk.watches.get(watch).changes[0].trigger == "date"
    assert [answer.id for answer in desk.impact(desk.record("Acme", "CEO", "Cy")).answers] == [asked]


def test_a_change_beyond_the_first_page_is_a_change(desk):
    snapshot, firms = desk.ledger.snapshot(), query("?c", fact("?c", "sector", "?s"))
    old = run_query(snapshot, firms, limit=1).answer
    desk.record("Umbra", "sector", "Retail")
    new = run_query(desk.ledger.snapshot(), firms, limit=1).answer
    assert old.answers == new.answers
    assert differ(old, new, snapshot)


def test_a_stored_answer_with_no_query_is_judged_at_the_day_that_its_thought_names(desk):
    answer = Answer(status="answered", answers=["Ann"], thought="As of 2005-01-01: Ann.", position=desk.ledger.head())
    read = {"subject": "Acme", "subject_id": None, "relation": "CEO", "inverse": False}
    stored = desk.store("Who led Acme in 2005?", answer, [read])
    assert desk.impact(desk.record("Acme", "CEO", "Dee")).answers == []
    assert [one.id for one in desk.impact(desk.record("Acme", "CEO", "Cy", valid_from="2004")).answers] == [stored]


KINDS = [
    query(give("count", "?x"), fact("?x", "r", "?y", ever=True)),
    query(give("commonest", "?y"), fact("?x", "s", "?y")),
    query("?x", fact("A", "r", "?x", order="previous")),
    query("?x", fact("?x", "t", "B", order="next")),
    query(give("verdict"), fact("C", "?r", "D", former=True)),
    query(give("longest", "?x", pattern=0), fact("B", "s", "?x", ever=True)),
    query(give("duration", pattern=0), fact("D", "t", "?x")),
    query("?x", fact("?x", "r", "A", ever=True), fact("?x", "s", "?y", absent=True)),
    query(give("about", "C")),
    query(give("changes", during={"since": "2000"})),
]


def test_after_any_history_every_kind_of_watch_has_the_answer_that_asking_afresh_gives(ledger, monkeypatch):
    chance, desk, recorded = random.Random(7), Desk(ledger, Clock(monkeypatch)), []
    watches = {desk.watch(text(one)): one for one in KINDS}
    for _ in range(20):
        recorded += [desk.record(**random_event(chance, recorded)) for _ in range(chance.randint(1, 3))]
        desk.settle(seconds=chance.choice([0, DAY * 1.7]))
        now = ledger.snapshot()
        for watch_id, one in watches.items():
            kept = desk.watches.get(watch_id)
            assert not kept.stale and not differ(kept, run_query(now, one).answer, now), kept.question
    assert sum(bool(desk.watches.get(watch_id).changes) for watch_id in watches) >= 8
