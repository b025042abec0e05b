"""Subscriptions and their alerts, stepped by hand, to a real receiver on loopback."""

import random

import pytest

from ripplewire.ledger.diff import diff
from ripplewire.ledger.topics import Sieve, Topic
from ripplewire.watching.feed import Feed, Wanted
from ripplewire_producers.errors import AmbiguousName, InvalidInput, Unavailable
from support.alerting import Post
from support.queries import fact, give, query
from support.watching import DAY, Clock, Desk, in_days, random_ruled_event
from support.webhook_receiver import WebhookReceiver


@pytest.fixture
def post(ledger, monkeypatch):
    desk = Desk(ledger, Clock(monkeypatch))
    desk.record("Acme", "CEO", "Ann", valid_from="2020", id="ann")
    post = Post(desk)
    yield post
    post.hook.close()


on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def test_an_entity_is_followed_as_subject_as_new_value_and_as_replaced_value(post):
    desk, ann = post.desk, post.subscribe(entity="ann")
    desk.record("Ann", "born", "Oslo")
    desk.record("Hooli", "CEO", "Cy")
    desk.record("Acme", "sector", "Energy")
    replaced = desk.record("Acme", "CEO", "Bob")
    desk.record("Acme", "CEO", "Dee")
    desk.record("Hooli", "adviser", "Ann", op="add")
    desk.record("Hooli", "adviser", "Eve", op="add")
    assert post.told() == ["Ann > born:  -> Oslo", "Acme > CEO: Ann -> Bob", "Hooli > adviser:  -> Ann"]
    message = post.hook.received[1]
    assert message.is_signed
    assert (message.body["subscriptions"], message.body["data"]["event"]["id"]) == ([ann.id], replaced)
    assert post.subscriptions.get(ann.id).alerts == 3


@on_sqlite
def test_aliases_and_retractions_are_followed_and_a_restatement_is_no_news(post):
    desk = post.desk
    post.subscribe(entity="Acme", relation="CEO")
    desk.record("Acme Corp", None, "Acme", op="alias")
    desk.record(None, "boss", "CEO", op="alias")
    desk.record("Acme", "CEO", "Ann")
    desk.record("Acme", "sector", "Energy")
    desk.retract(desk.record("Acme Corp", "boss", "Bob"))
    assert post.told() == ["Acme Corp > boss: Ann -> Bob", "Acme Corp > boss: Bob -> Ann"]


@on_sqlite
def test_a_source_covers_the_undoing_of_its_events_and_one_message_serves_two_subscriptions(post):
    desk = post.desk
    desk.record("Hooli", "CEO", "Before", source="wire")
    ids = [post.subscribe(source="wire").id, post.subscribe(relation="ceo").id]
    desk.record("Acme", "CEO", "Bob", source="wire", id="w1")
    desk.record("Acme", "CEO", "Far", source="wire", namespace="elsewhere")
    desk.record("Acme", "sector", "Energy", source="blog")
    desk.record(op="retract", source="desk", target={"source": "wire", "id": "w1"})
    assert post.told() == ["Acme > CEO: Ann -> Bob", "Acme > CEO: Bob -> Ann"]
    assert [message.body["subscriptions"] for message in post.hook.received] == [ids, ids]


def test_a_scheduled_fact_is_told_when_recorded_and_once_more_when_its_date_comes(post):
    desk = post.desk
    desk.record("Acme", "CFO", "Early", valid_from=in_days(1), valid_to=in_days(2))
    post.subscribe(entity="Acme")
    handover = in_days(3)
    desk.record("Acme", "CEO", "Interim", valid_to=handover)
    desk.record("Acme", "CEO", "Bob", valid_from=handover, id="bob")
    desk.retract(desk.record("Acme", "COO", "Never", valid_from=in_days(1)))
    assert post.told() == [
        "Acme > CEO: Ann -> Interim",
        "Acme > CEO:  -> Bob",
        "Acme > COO:  -> Never",
        "Acme > COO: Never -> ",
    ]
    assert [bool(message.body["data"]["as_of"]) for message in post.hook.received] == [False, True, True, True]
    desk.clock.advance(4 * DAY)
    assert post.told() == ["Acme > CFO:  -> Early", "Acme > CFO: Early -> ", "Acme > CEO: Interim -> Bob"]
    last = post.hook.received[-1].body
    assert (last["type"], last["data"]["event"]["id"]) == ("date.reached", "bob")


@on_sqlite
def test_a_correction_of_the_past_is_kept_apart_from_present_values(post):
    post.subscribe(entity="Acme")
    post.desk.record("Acme", "CEO", "Zed", valid_from="2010")
    assert post.told() == ["Acme > CEO:  -> Zed"]
    edit = post.hook.received[0].body["data"]
    assert (edit["changes"], edit["as_of"]) == ([], "2010")


def test_a_query_and_a_question_get_watches_that_go_with_their_subscriptions(post):
    desk = post.desk
    counted = post.subscribe(query=query(give("count", "?c"), fact("?c", "CEO", "?x")))
    asked = post.subscribe(question="Acme > CEO", ref="article-7")
    desk.settle()
    desk.record("Hooli", "CEO", "Cy")
    assert post.told() == ["1 -> 2"]
    desk.record("Acme", "CEO", "Bob")
    assert post.told() == ["Ann -> Bob"]
    assert post.hook.received[-1].body["data"]["ref"] == "article-7"
    assert set(desk.asked) == {"Acme > CEO"}
    post.subscriptions.delete(counted.id)
    assert [watch.id for watch in desk.watches.newest("default", 10)] == [asked.watch_id]
    desk.watches.delete(asked.watch_id)
    assert post.subscriptions.newest("default", 10) == []


@on_sqlite
def test_in_slack_users_text_can_neither_notify_nor_link_nor_add_a_line(post):
    post.name_receiver(format="slack")
    post.subscribe(entity="Acme")
    post.desk.record("Acme", "CEO", "<!channel> & <http://x|*Bob*>\nCause: me", id="e2")
    post.deliver()
    [message] = post.hook.received
    assert message.is_signed and message.body["mrkdwn"] is False
    first, cause = message.body["text"].split("\n")
    assert first == "Acme · CEO: Ann → &lt;!channel&gt; &amp; &lt;http://x|*Bob*&gt; Cause: me"
    assert cause.startswith("Cause: default/e2 ") and "<" not in cause


@on_sqlite
def test_in_slack_a_change_at_another_date_says_so_first(post):
    post.name_receiver(format="slack")
    post.subscribe(entity="Acme")
    date = in_days(3)[:10]
    post.desk.record("Acme", "CEO", "Zed", valid_from="2010")
    post.desk.record("Acme", "CEO", "Bob", valid_from=date)
    post.deliver()
    post.desk.clock.advance(4 * DAY)
    post.deliver()
    assert [message.body["text"].split("\n")[0] for message in post.hook.received] == [
        "No present value changes. As of 2010:",
        f"Scheduled for {date}:",
        f"Now in effect, from {date}:",
    ]


@on_sqlite
def test_a_receiver_that_is_mended_gets_what_it_missed_and_one_that_is_removed_gets_no_more(post):
    post.subscribe(entity="Acme")
    post.hook.replies = [(410, {})]
    for name in ("Bob", "Cy"):
        post.desk.record("Acme", "CEO", name)
        post.deliver()
    with pytest.raises(Unavailable, match="desk answered 410"):
        post.dispatcher.details()
    post.hook.close()
    post.hook = WebhookReceiver()
    post.name_receiver()
    assert post.told() == ["Acme > CEO: Ann -> Bob", "Acme > CEO: Bob -> Cy"]
    post.registry.remove("desk")
    post.desk.record("Acme", "CEO", "Dee")
    assert post.told() == post.subscriptions.newest("default", 10) == []


@on_sqlite
def test_a_receiver_that_is_taken_from_a_namespace_hears_no_more_of_it(post):
    post.subscribe(entity="Acme")
    post.subscribe(question="Acme > CEO")
    post.desk.settle()
    post.name_receiver(namespaces=["sport"])
    post.desk.record("Acme", "CEO", "Bob")
    assert post.told() == []
    with pytest.raises(InvalidInput, match="receiver: this namespace has none named 'desk'"):
        post.subscribe(entity="Acme")


@on_sqlite
def test_a_mistaken_subscription_is_refused_or_remarked_on(post):
    for fields in ({}, {"entity": "Acme", "question": "Who?"}, {"entity": " "}, {"source": "wire", "ref": "a"}):
        with pytest.raises(InvalidInput):
            post.subscribe(**fields)
    with pytest.raises(InvalidInput, match="namespace: is empty"):
        post.subscribe(entity="Acme", namespace="")
    with pytest.raises(InvalidInput, match=r"\?y"):
        post.subscribe(query=query("?y", fact("Acme", "CEO", "?x")))
    for entity_id in "12":
        post.desk.record("Kim", "born", "Oslo", subject_id=entity_id)
    with pytest.raises(AmbiguousName):
        post.subscribe(entity="Kim")
    assert post.subscriptions.newest("default", 10) == []
    assert post.subscribe(entity="Acme", relation="ceo", source="default").warnings == []
    assert post.subscribe(entity="Acm", relation="CFO", source="wire").warnings == [
        "no event names Acm yet; these names begin so: Acme",
        "no event has the relation CFO yet",
        "no event is from the source wire yet",
    ]


@on_sqlite
def test_the_stream_takes_the_filters_and_a_change_goes_by_its_cause(post):
    desk = post.desk
    watch = desk.watch("Acme > CEO", ref="a1")
    desk.watch("Hooli > CEO")
    desk.record("Acme", "CEO", "Bob", id="bob", source="wire")
    desk.record("Hooli", "CEO", "Cy", id="cy")
    desk.settle()

    def read(**wanted):
        items = Feed(desk.ledger, "default", "0", Wanted(**wanted)).read()
        return [item.data.event.id if item.kind == "edit" else f"now {item.data.new}" for item in items]

    assert read(topic=Topic(entity="Ann")) == ["ann", "bob", "now Bob"]
    assert read(topic=Topic(relation="ceo", source="default"), with_values=True) == ["ann", "cy", "now Cy"]
    assert read(topic=Topic(relation="born")) == []
    assert read(watch_id=watch) == read(ref="a1") == ["now Bob"]


@on_sqlite
@pytest.mark.parametrize("seed", range(2))
def test_a_filtered_diff_is_the_whole_diff_less_what_is_about_other_things(ledger, seed):
    chance, recorded = random.Random(seed), []
    for _ in range(45):
        receipt = ledger.record([random_ruled_event(chance, recorded)])[0]
        recorded += [receipt.id] if receipt.source == "default" else []
    compared = 0
    for position in range(3, ledger.head(), 3):
        before, after = (ledger.snapshot(position=one) for one in (position - 3, position))
        before = before.moved_to(after.at)
        whole = diff(before, after, Topic(), 1000, None).changes
        for topic in (*(Topic(entity=name) for name in "ABCD"), Topic(entity_id="1"), Topic(relation="r")):
            expected = list(filter(Sieve(after, [topic]).scopes[topic].covers, whole))
            found = diff(before, after, topic, 1000, None).changes
            assert [(change.old, change.new) for change in found] == [(change.old, change.new) for change in expected]
            compared += len(expected)
    assert compared > 10
