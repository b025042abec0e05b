"""In a long backlog, the facts that hold are indexed first."""

from contextlib import closing, suppress

import pytest

from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.index.pacing import Pacing
from ripplewire.index.search import search_facts
from ripplewire.index.server import ServerStore
from ripplewire.ledger.ledger import Ledger
from support.encoders import FlatEncoder
from support.qdrant_server import QdrantServer


class NotingEncoder(FlatEncoder):
    def __init__(self):
        self.texts = []

    def encode(self, texts):
        if any("Nightshade" in text for text in texts):
            raise ValueError("cannot encode")
        self.texts += texts
        return super().encode(texts)


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setattr("ripplewire.index.indexer.BATCH", 4)
    return Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")


@pytest.fixture
def indexer(ledger, tmp_path):
    with closing(EdgeStore(tmp_path / "index")) as store:
        yield begun(Indexer(ledger, NotingEncoder(), store))


def begun(indexer):
    indexer.ledger.record([{"namespace": "other", "subject": "a", "relation": "b", "object": "c"}])
    indexer.step()
    indexer.encoder.texts.clear()
    return indexer


def plant(ledger, *beds_and_plants):
    ledger.record({"subject": bed, "relation": "plant", "object": name} for bed, name in beds_and_plants)


def catch_up(indexer):
    for _ in range(30):
        with suppress(ValueError):
            indexer.look_ahead() or indexer.step()
    assert indexer.position() == indexer.ledger.head()


def found(indexer):
    return sorted(hit.fact.object for hit in search_facts(indexer.ledger.snapshot(), indexer, "plant", 20))


def test_superseded_versions_and_names_wait_and_nothing_is_embedded_twice(indexer, ledger):
    plant(ledger, *((bed, f"{bed} herb {n}") for n in range(6) for bed in ("east", "west")))
    while indexer.look_ahead():
        pass
    assert indexer.encoder.texts == ["east plant east herb 5", "west plant west herb 5"]
    assert (indexer.position(), found(indexer)) == (1, ["east herb 5", "west herb 5"])

    catch_up(indexer)
    assert len(indexer.encoder.texts) == len(set(indexer.encoder.texts)) == 12 + 14 + 1  # versions, names, the search


def test_an_event_that_crashes_the_look_ahead_holds_up_no_other(indexer, ledger):
    plant(ledger, ("south", "Nightshade"), *((f"bed {n}", f"Herb {n}") for n in range(8)))
    catch_up(indexer)
    assert found(indexer) == [f"Herb {n}" for n in range(8)]


def test_a_backlog_behind_a_crashing_event_costs_no_further_crash(indexer, ledger):
    plant(ledger, ("south", "Nightshade"))
    with pytest.raises(ValueError, match="cannot encode"):
        indexer.step()
    plant(ledger, *((f"bed {n}", f"Herb {n}") for n in range(8)))
    crashes = 1
    for _ in range(30):
        try:
            indexer.look_ahead() or indexer.step()
        except ValueError:
            crashes += 1
            indexer = Indexer(ledger, indexer.encoder, indexer.store)
    assert (crashes, indexer.position()) == (5, ledger.head())


def test_a_wrong_guess_is_put_right_in_a_shared_store(ledger):
    with closing(QdrantServer()) as qdrant:
        indexer = begun(Indexer(ledger, NotingEncoder(), ServerStore.connect(qdrant.url, None, "c")))
        ledger.record([{"op": "alias", "subject": "north", "object": "top"}])
        plant(ledger, ("north", "Sage"), ("top", "Mint"), *((f"bed {n}", "Dill") for n in range(8)))
        catch_up(indexer)
        points = {point.get("position"): point for point in qdrant.payloads("c").values()}
        assert points[3]["until"] == points[4]["start"]


def paced(events_each_second):
    """Whether the index waits, at each second."""
    now = {"seconds": 0, "head": 0}
    pacing, waits = Pacing(lambda: now["head"], lambda: now["seconds"]), []
    for events in events_each_second:
        now.update(seconds=now["seconds"] + 1, head=now["head"] + events)
        waits.append(pacing.must_wait())
    return waits


def test_the_index_waits_for_a_surge_and_not_for_a_steady_stream():
    assert not any(paced([500] * 10))
    assert paced([0, 5_000, 0, 5_000, 0, 0, 0]) == [False, True, True, True, True, False, False]


def test_an_endless_surge_still_gives_the_index_a_turn_each_minute():
    assert paced([5_000] * 130).count(False) == 3
