"""Watches, impact, stale refs, the stream and alerts all follow the desk's rules."""

import os
import random

import pytest

from ripplewire.ledger.topics import Topic
from ripplewire.watching.causes import differ
from ripplewire.watching.feed import Feed, Wanted
from ripplewire.watching.impact import impact_of
from ripplewire.watching.stale import Refs
from ripplewire_producers.replies import QuestionRequest
from support.alerting import Post
from support.watching import DAY, Clock, Desk, random_ruled_event, walk_chain

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


@pytest.fixture
def post(ledger, monkeypatch):
    post = Post(Desk(ledger, Clock(monkeypatch)))
    yield post
    post.hook.close()


def ripples(post, chain, entity, act):
    """What `act` does to an answer to the chain, once all the ways of learning that agree; and the alerts."""
    desk = post.desk
    post.told()
    watch, asked = desk.watch(chain), desk.ask(chain, ref="article")
    subscription, start = post.subscribe(entity=entity), desk.ledger.head()
    cause = act()
    changes = desk.changes(watch)
    assert [(one.old, one.new, one.cause.id) for one in Refs(desk.ledger, "default").stale().stale] == changes
    event = desk.ledger.after(start)[0]
    assert (asked in [answer.id for answer in impact_of(desk.ledger, event, 100).answers]) == bool(changes)
    assert all(blamed == cause for *_, blamed in changes)
    streamed = Feed(desk.ledger, "default", str(start), Wanted("edit", True, Topic(entity))).read()
    told = post.told()
    assert sum(len(item.data.changes) for item in streamed) == len(told)
    post.subscriptions.delete(subscription.id)
    Refs(desk.ledger, "default").forget("article")
    return [(old, new) for old, new, _ in changes], sorted(told)


def test_a_rule_of_many_values_arrives_and_is_retracted(post):
    desk, chain = post.desk, "Acme > board"
    desk.record("Acme", "board", "Ann", valid_from="2020")
    desk.record("Acme", "board", "Bob", valid_from="2021")
    arrives = ripples(post, chain, "Ann", lambda: desk.record(None, "board", op="rule", values="many", id="rule"))
    assert arrives == ([("Bob", "Ann, Bob")], ["Acme > board: Bob -> Ann, Bob"])
    goes = ripples(post, chain, "Ann", lambda: desk.retract("rule"))
    assert goes == ([("Ann, Bob", "Bob")], ["Acme > board: Ann, Bob -> Bob"])


def test_an_inverse_arrives_and_an_edit_from_the_far_side_ends_what_it_does_not_name(post):
    desk, chain = post.desk, "Ann > spouse"
    desk.record("Bo", "spouse", "Ann", valid_from="2020")
    arrives = ripples(post, chain, "Ann", lambda: desk.record(None, "spouse", op="rule", inverse="spouse"))
    assert arrives == ([(None, "Bo")], ["Ann > spouse:  -> Bo"])
    ends = ripples(post, chain, "Ann", lambda: desk.record("Cy", "spouse", "Bo"))
    assert ends == ([("Bo", None)], ["Ann > spouse: Bo -> ", "Bo > spouse: Ann -> Cy"])


def test_a_relation_is_followed_through_edits_of_its_inverse(post):
    desk = post.desk
    desk.record(None, "parent", op="rule", inverse="subsidiary")
    desk.record("Bolt", "parent", "Acme", valid_from="2020")
    post.subscribe(relation="subsidiary")
    watch = desk.watch("Acme > subsidiary")
    sold = desk.record("Bolt", "parent", "Hooli")
    assert desk.changes(watch) == [("Bolt", None, sold)]
    assert post.told() == ["Acme > subsidiary: Bolt -> ", "Hooli > subsidiary:  -> Bolt"]


def test_an_outranked_edit_changes_nothing_until_the_rank_goes(post):
    desk, chain = post.desk, "Acme > CEO"
    rank = desk.record(op="rule", for_source="wire", rank=10)
    desk.record("Acme", "CEO", "Ann", valid_from="2020", source="wire")
    assert ripples(post, chain, "Acme", lambda: desk.record("Acme", "CEO", "Rumour", source="blog")) == ([], [])
    freed = ripples(post, chain, "Acme", lambda: desk.retract(rank))
    assert freed == ([("Ann", "Rumour")], ["Acme > CEO: Ann -> Rumour"])


@pytest.mark.parametrize("seed", range(int(os.environ.get("HISTORIES_SCALE", "1"))))
def test_under_random_rules_every_watch_ends_up_with_the_present_answer(ledger, monkeypatch, seed):
    desk, chance, recorded = Desk(ledger, Clock(monkeypatch)), random.Random(seed), []
    chains = [f"{name} {arrow} {chance.choice('rst')}" for name in "ABC" for arrow in "<>"]
    watches = {desk.watch(chain): QuestionRequest(question=chain) for chain in chains}
    for _ in range(40):
        event = random_ruled_event(chance, recorded)
        [receipt] = ledger.record([event])
        recorded += [receipt.id] if receipt.source == "default" else []
        desk.settle(DAY / 2)
        now = ledger.snapshot()
        for watch, request in watches.items():
            assert not differ(desk.watches.get(watch), walk_chain(now, request).answer, now), (request.question, event)
    assert any(desk.changes(watch) for watch in watches)
