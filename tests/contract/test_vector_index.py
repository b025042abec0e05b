"""Search by meaning, on Qdrant Edge and through qdrant-client.

The client runs in its local mode. Set TEST_QDRANT_URL to run the same tests against a server of your own too.
"""

import os
from types import SimpleNamespace

import pytest
from qdrant_client import QdrantClient

from ripplewire.index import validity
from ripplewire.index.edge import EdgeStore
from ripplewire.index.encoder import BulkEncoder
from ripplewire.index.indexer import GENERATION, Indexer
from ripplewire.index.search import search_facts
from ripplewire.index.server import ServerStore
from ripplewire.ledger.ledger import Ledger
from ripplewire.work.marks import Marks

SERVER_URL = os.environ.get("TEST_QDRANT_URL")


@pytest.fixture(params=["edge", "local client", *(["server"] if SERVER_URL else [])])
def indexer(request, tmp_path, encoder, namespace):
    client = QdrantClient(SERVER_URL if request.param == "server" else ":memory:")
    store = EdgeStore(tmp_path / "index") if request.param == "edge" else ServerStore(client, namespace)
    yield Indexer(Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}"), encoder, store)
    client.delete_collection(namespace)
    store.close()


def fact(subject, relation, value, **fields):
    return {"subject": subject, "relation": relation, "object": value, **fields}


def publish(indexer, *events):
    indexer.ledger.record(events)
    while indexer.step():
        pass


def found(indexer, query, limit=5, **clocks):
    return [hit.fact.object for hit in search_facts(indexer.ledger.snapshot(**clocks), indexer, query, limit)]


def test_facts_and_names_are_found_by_meaning_within_their_namespace(indexer):
    publish(
        indexer,
        fact("Norrail", "chief executive", "Ana Berg"),
        fact("Lake Orm", "depth", "40 metres"),
        fact("Norrail", "chief executive", "Someone Else", namespace="other"),
    )
    assert found(indexer, "who is the boss of the railway company") == ["Ana Berg", "40 metres"]
    assert indexer.nearest_names("Norrail AB", "default", 1)[0][0] == "Norrail"


@pytest.mark.parametrize("query", ["who is the boss of Ostrilfen", "ostrilfen's boss", "OSTRÍLFEN boss"])
def test_a_rare_name_is_told_from_those_like_it(indexer, query):
    alike = ["Ostril", "Ostrilen", "Ostfenril", "Rilostfen", "Ostrilfenn"]
    publish(
        indexer,
        *(fact(name, "boss", f"{name} Berg") for name in alike),
        fact("Ostrilfen Shipping and Trade", "chief executive", "Superseded Sam"),
        fact("Ostrilfen Shipping and Trade", "chief executive", "Ana"),
        fact("Ostrilfen", "boss", "Elsewhere", namespace="other"),
    )
    assert found(indexer, query, 1) == ["Ana"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("where did Ostrilfen study", "Tavik University"),
        ("ostrilfen's wife", "Kalnes Bardel"),
        ("Dina Ostrilfen injury", "broke a leg while skiing"),
        ("Ostrilfen and Rilfenost", "Rilfenost"),
    ],
)
def test_the_rest_of_the_query_chooses_among_the_facts_of_the_name(indexer, query, expected):
    said = {"alma mater": "Tavik University", "spouse": "Kalnes Bardel", "note": "broke a leg while skiing"}
    said |= {"birthplace": "Ostfenril", "employer": "Rilfenost"}
    publish(indexer, *(fact("Dina Ostrilfen", relation, value) for relation, value in said.items()))
    assert found(indexer, query, 1) == [expected]


def test_an_index_that_an_earlier_release_began_is_kept_and_searched_by_meaning(indexer):
    publish(indexer, fact("Norrail", "CEO", "Ana"))
    indexer.store.commit(indexer.store.progress()._replace(has_words=False))
    publish(indexer, fact("Elm", "mayor", "Bo"))
    assert (found(indexer, "Norrail"), indexer.store.progress().has_words) == (["Ana", "Bo"], False)


def test_a_change_to_a_long_roster_reads_only_the_points_of_its_own_value(indexer, monkeypatch):
    monkeypatch.setattr(validity, "_LONG_ROSTER", 5)
    publish(indexer, *(fact("Reds", "player", f"Player {n}", op="add") for n in range(20)))
    read, payloads = [], indexer.store.payloads
    monkeypatch.setattr(indexer.store, "payloads", lambda ids: read.extend(ids) or payloads(ids))
    publish(indexer, fact("Reds", "player", "Player 7", op="end"))
    assert {point for point in read if isinstance(point, int)} - {0} == {8}
    snapshot = indexer.ledger.snapshot()
    assert len(indexer.nearest_versions("player", "default", snapshot.at, snapshot.position, 50)) == 19


def test_facts_encoded_in_bulk_keep_their_meaning(encoder):
    texts = [f"Firm {n} chief executive Person {7 * n}" for n in range(64)]
    assert (BulkEncoder(encoder).encode(texts) * encoder.encode(texts)).sum(axis=1) == pytest.approx(1, abs=0.005)


def test_two_hundred_successive_prices_do_not_crowd_out_other_facts(indexer):
    prices = (fact("Acme", "share price", f"{n} dollars") for n in range(200))
    publish(indexer, fact("Acme", "CEO", "Ana"), *prices)
    snapshot = indexer.ledger.snapshot()

    assert len(indexer.nearest_versions("Acme share price", "default", snapshot.at, snapshot.position, 50)) == 2
    assert found(indexer, "Acme share price", 2) == ["199 dollars", "Ana"]


def test_a_lagging_index_never_serves_a_superseded_ended_or_retracted_version(indexer):
    publish(indexer, fact("Acme", "CEO", "Ana"), fact("Elm", "mayor", "Bo"), fact("Reds", "coach", "Cy", id="hoax"))
    indexer.ledger.record(
        [fact("Acme", "CEO", "Di"), fact("Elm", "mayor", "Bo", op="end"), {"op": "retract", "target": {"id": "hoax"}}]
    )
    assert indexer.position() == 3
    assert found(indexer, "who is in charge") == ["Di"]


def test_search_follows_both_clocks_with_no_new_event(indexer):
    publish(
        indexer, fact("Elm", "mayor", "Ana", valid_from="2020", id="1"), fact("Elm", "mayor", "Bo", valid_from="2990")
    )
    assert [found(indexer, "mayor", at=at) for at in ("2019", None, "2990")] == [[], ["Ana"], ["Bo"]]
    publish(indexer, {"op": "retract", "target": {"id": "1"}})
    assert (found(indexer, "mayor"), found(indexer, "mayor", position=2)) == ([], ["Ana"])


@pytest.mark.parametrize("change", ["encoder", "generation", "ledger"])
def test_the_index_is_rebuilt_when_what_it_was_built_from_changes(indexer, tmp_path, change):
    publish(indexer, fact("Acme", "CEO", "Ana"))
    ledger, encoder = indexer.ledger, indexer.encoder
    if change == "encoder":
        encoder = SimpleNamespace(name="narrower", encode=lambda texts: indexer.encoder.encode(texts)[:, :64])
    elif change == "generation":
        Marks(ledger.database).increment(GENERATION)
    else:
        ledger = Ledger.open(f"sqlite:///{tmp_path / 'other.db'}")
        ledger.record([fact("Acme", "CEO", "Ana")])
    changed = Indexer(ledger, encoder, indexer.store)

    assert (changed.position(), found(changed, "Acme")) == (0, [])
    assert (changed.step(), found(changed, "Acme")) == (1, ["Ana"])


def test_an_edge_shard_is_kept_across_restarts_and_rebuilt_if_damaged(tmp_path, encoder):
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")
    ledger.record([fact("Acme", "CEO", "Ana")])

    def indexed_on_start():
        indexer = Indexer(ledger, encoder, EdgeStore(tmp_path / "index"))
        indexed = indexer.step()
        assert found(indexer, "Acme") == ["Ana"]
        indexer.store.close()
        return indexed

    assert (indexed_on_start(), indexed_on_start()) == (1, 0)
    for file in (tmp_path / "index/0/shard").rglob("*.json"):
        file.write_text("damaged")
    assert indexed_on_start() == 1
