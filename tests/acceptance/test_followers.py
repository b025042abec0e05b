"""The followers, between loopback servers that speak the sources' protocols and the real service."""

import json
import subprocess
from contextlib import contextmanager

import pytest

from ripplewire_producers import Client, RipplewireError, Unavailable
from ripplewire_producers.sources.feeds.follower import FEED_BYTES, FeedFollower
from ripplewire_producers.sources.following.checkpoints import Checkpoint
from ripplewire_producers.sources.following.fetching import Source, SourceTrouble
from ripplewire_producers.sources.wikidata.api import WikidataApi, is_a_contact
from ripplewire_producers.sources.wikidata.follower import WikidataFollower
from ripplewire_producers.sources.wikidata.mirror import Mirror, Selection
from support.servers import free_port
from support.service import PROGRAM, environment
from support.sources import DROP, INPUTS, FeedServer, WikidataServer, entity, statement
from support.waiting import eventually

ANA = statement("Q1$ana", "Q11", P580="+2010-05-01")
ANA_ENDED = statement("Q1$ana", "Q11", P580="+2010-05-01", P582="+2020-00-00")
BO = statement("Q1$bo", "Q12", P580="+2020-06-01")
LAGGED = (200, {"Retry-After": "1"}, json.dumps({"error": {"code": "maxlag", "info": "7 seconds lagged"}}).encode())


class Pauses(list):
    """Stands in for the clock, and stops the follower after `most` pauses."""

    def __init__(self, most):
        self.most = most

    def wait(self, seconds):
        self.append(seconds)
        return len(self) == self.most


@pytest.fixture
def feed():
    with FeedServer(a="Elm opens a new library", b="Oak closes its old bridge") as server:
        yield server


@pytest.fixture
def wikidata():
    people = entity("Q11", "Ana Núñez"), entity("Q12", "Bo Lind", ["Bosse"], "mul"), entity("Q13", "Cy Roe")
    with WikidataServer(entity("Q1", "Elm", ["Elmtown"], P6=[ANA]), entity("P6", "mayor"), *people) as server:
        yield server


@pytest.fixture
def feed_follower(service, namespace, feed, tmp_path):
    def start(client=service.client):
        checkpoint = Checkpoint(tmp_path / "feed.json")
        return FeedFollower(Source(feed.url, "URL"), client, checkpoint, namespace, None, print)

    return start


@pytest.fixture
def refresh(service, namespace, wikidata, tmp_path):
    """Each call is a newly started follower."""

    def run(revision=0):
        selection = Selection.parse(["Q1"], ["P6"], "en", namespace)
        checkpoint = Checkpoint(tmp_path / "wikidata.json")
        return Mirror(selection, Source(wikidata.url, "URL"), service.client, checkpoint, print).refresh(
            {"Q1": revision}
        )

    return run


def reported(service, namespace):
    return sorted(report["text"] for report in service.client.get("/v1/reports", namespace=namespace)["reports"])


def mayors(service, namespace, town="Elm", **clocks):
    reading = service.client.facts(town, "mayor", namespace=namespace, **clocks)
    return [fact.object for fact in reading.facts] or reading.state


def test_each_new_or_changed_item_is_sent_once_across_restarts(service, namespace, feed, feed_follower, tmp_path):
    assert (feed_follower().poll(), feed_follower().poll()) == (2, 0)
    assert [request["status"] for request in feed.requests] == [200, 304]
    feed.titles |= {"a": "Elm opens two new libraries", "c": "Ash floods again today"}
    assert feed_follower().poll() == 2
    before = reported(service, namespace)
    assert len(before) == 4
    # The command has a checkpoint of its own, so to it this is a restart that lost everything.
    service.run("follow", "feed", feed.url, "--once", "-n", namespace, home=tmp_path)
    assert reported(service, namespace) == before


def test_a_troubled_feed_is_polled_ever_less_often_and_loses_nothing(service, namespace, feed, feed_follower):
    too_large = (200, {}, b" " * (FEED_BYTES + 1))
    feed.faults = [DROP, (200, {}, b"<html>Sign in</html>"), (429, {"Retry-After": "900"}, b""), too_large]
    pauses = Pauses(5)
    feed_follower().follow(pauses, every=10)
    for pause, least in zip(pauses, (10, 20, 900, 80, 10), strict=True):
        assert least <= pause <= least * 1.2
    assert len(reported(service, namespace)) == 2


def test_items_that_the_service_did_not_take_are_sent_later(feed_follower):
    with pytest.raises(Unavailable):
        feed_follower(Client(f"http://127.0.0.1:{free_port()}")).poll()
    assert feed_follower().poll() == 2


def test_a_feed_that_is_gone_stops_its_follower(feed, feed_follower):
    feed.faults = [(410, {}, b"")]
    with pytest.raises(RipplewireError, match="taken down"):
        feed_follower().follow(Pauses(3), every=10)


def test_the_ledger_follows_each_kind_of_change_to_a_statement(service, namespace, wikidata, refresh):
    refresh()
    assert mayors(service, namespace, "Elmtown") == ["Ana Núñez"]
    assert refresh() == 0
    for statements, expected in [
        ([ANA_ENDED], "vacant"),
        ([ANA_ENDED, BO], ["Bo Lind"]),
        ([ANA_ENDED, BO | {"mainsnak": statement("", "Q13")["mainsnak"]}], ["Cy Roe"]),
        ([ANA_ENDED, BO], ["Bo Lind"]),
        ([ANA_ENDED, BO | {"rank": "deprecated"}], "vacant"),
        ([ANA], ["Ana Núñez"]),
    ]:
        wikidata.edit("Q1", claims={"P6": statements})
        refresh()
        assert mayors(service, namespace) == expected
        assert mayors(service, namespace, at="2015") == ["Ana Núñez"]
    wikidata.edit("Q1", claims=[], aliases=[])
    refresh()
    assert mayors(service, namespace) == "unknown"
    wikidata.edit("Q1", claims={"P6": [BO]})
    refresh()
    assert (mayors(service, namespace), mayors(service, namespace, "Elmtown")) == (["Bo Lind"], "unknown")


def test_a_lost_checkpoint_leaves_no_removed_statement_behind(service, namespace, wikidata, refresh, tmp_path):
    refresh()
    (tmp_path / "wikidata.json").unlink()
    wikidata.edit("Q1", claims={"P6": [BO]})
    refresh()
    assert mayors(service, namespace) == ["Bo Lind"]


def test_what_the_operator_retracted_is_not_published_again(service, namespace, refresh):
    refresh()
    target = {"source": "wikidata", "id": service.client.facts("Elm", namespace=namespace).facts[0].event_id}
    service.client.publish({"op": "retract", "target": target, "namespace": namespace}, wait=True)
    assert (refresh(), mayors(service, namespace)) == (0, "unknown")


def test_a_merged_entity_is_followed_under_its_new_id(service, namespace, wikidata, refresh):
    refresh()
    wikidata.entities["Q2"] = entity("Q2", "Elm", P6=[BO | {"id": "Q2$bo"}])
    wikidata.redirects["Q1"] = "Q2"
    refresh()
    assert [fact.object for fact in service.client.facts(subject_id="Q1", namespace=namespace).facts] == ["Bo Lind"]


def test_no_error_reply_retracts_anything(service, namespace, wikidata, refresh):
    refresh()
    hollow = [b"<html>", b"[]", b'{"entities": {}}', b'{"entities": {"Q1": {"id": "Q1"}}}']
    for fault in [LAGGED, (500, {}, b""), DROP, *((200, {}, body) for body in hollow)]:
        for good_replies_first in range(3):
            wikidata.faults = [None] * good_replies_first + [fault]
            with pytest.raises(SourceTrouble):
                refresh()
    wikidata.edit("Q1", claims={})
    with pytest.raises(SourceTrouble, match="outdated"):
        refresh(revision=3)
    del wikidata.entities["Q1"]
    assert (refresh(), mayors(service, namespace)) == (0, ["Ana Núñez"])


@pytest.mark.parametrize(
    ("name", "followed", "subject", "values_at"),
    [
        ("15-wd-rank.json", "P1082", "Elmstad", {None: ["50000"]}),
        ("16-wd-precision.json", "P569", "Ola Vik", {None: ["20th century"]}),
        ("17-wd-coarse-end.json", "P169", "Norrail", {"2024-01-02": ["Ana Berg"], "2025": []}),
    ],
)
def test_rank_and_precision_reach_the_ledger(service, namespace, tmp_path, name, followed, subject, values_at):
    with WikidataServer(*json.loads((INPUTS / name).read_bytes()).values()) as server:
        selection = Selection.parse(["Q901"], [followed], "en", namespace)
        mirror = Mirror(selection, Source(server.url, "URL"), service.client, Checkpoint(tmp_path / "c.json"), print)
        mirror.refresh({"Q901": 0})
    for at, values in values_at.items():
        assert [fact.object for fact in service.client.facts(subject, namespace=namespace, at=at).facts] == values


def test_entities_that_a_full_reply_leaves_out_are_asked_for_again(wikidata):
    wikidata.room, wikidata.too_large, told = 2, {"Q11"}, []
    api = WikidataApi(Source(wikidata.url, "URL"), "en", told.append)
    assert api.entities(wikidata.entities, with_statements=True).keys() == wikidata.entities.keys() - {"Q11"}
    assert [message.partition(" for ")[0] for message in told] == ["Q11 is too large"]


def test_a_load_goes_on_from_the_request_that_met_trouble(service, namespace, wikidata, tmp_path):
    checkpoint, api = Checkpoint(tmp_path / "wikidata.json"), Source(wikidata.url, "URL")
    selection = Selection.parse([f"Q{number}" for number in range(100, 160)], ["P6"], "en", namespace)
    follower = WikidataFollower(Mirror(selection, api, service.client, checkpoint, print), api, checkpoint, print)
    wikidata.faults = [None, (429, {"Retry-After": "1"}, b""), (503, {}, b"")]
    with pytest.raises(SourceTrouble, match="503"):
        follower.load()
    follower.load()
    assert [request["query"]["ids"][:4] for request in wikidata.requests] == ["Q100", "Q150", "Q150", "Q150"]


def test_only_an_address_or_a_full_url_is_a_contact():
    assert all(map(is_a_contact, ["desk@example.org", "Desk, https://example.org/about"]))
    assert not any(map(is_a_contact, ["The desk", "example.org", "@desk"]))


def test_the_command_resumes_after_a_dropped_stream_and_after_a_kill(service, namespace, wikidata, tmp_path):
    @contextmanager
    def following():
        urls = ["--api-url", wikidata.url, "--stream-url", f"{wikidata.url}/stream"]
        command = [PROGRAM, "follow", "wikidata", "Q1", "-p", "P6", "--contact", "desk@example.org", *urls]
        settings = environment(url=service.url, home=tmp_path, namespace=namespace)
        with subprocess.Popen(command, env=settings) as process:
            try:
                yield
            finally:
                process.kill()

    with following():
        eventually(lambda: wikidata.listeners)
        assert mayors(service, namespace) == ["Ana Núñez"]
        wikidata.faults = [LAGGED]
        wikidata.edit("Q1", claims={"P6": [ANA_ENDED]})
        eventually(lambda: mayors(service, namespace) == "vacant")
        wikidata.drop_stream()
        eventually(lambda: len(wikidata.listeners) == 3)
    wikidata.edit("Q1", claims={"P6": [ANA_ENDED, BO]})
    with following():
        eventually(lambda: len(wikidata.listeners) == 4)
        assert mayors(service, namespace) == ["Bo Lind"]
    # The notice whose fetch met an error was not checkpointed until it had been published.
    assert [listener["position"] for listener in wikidata.listeners] == [None, None, '[{"offset":1}]', '[{"offset":1}]']
    assert wikidata.listeners[0]["since"]
    assert all("desk@example.org" in request["headers"]["User-Agent"] for request in wikidata.requests)
    assert not any("maxlag" in request["query"] for request in wikidata.requests)
