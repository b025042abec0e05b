"""The fault suite kills real workers. Here an exception stands for the crash."""

from contextlib import closing, suppress

import pytest

from ripplewire.index.base import IndexUnavailable
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import GENERATION, Indexer
from ripplewire.index.parking import parked_positions
from ripplewire.index.search import search_facts
from ripplewire.ledger.ledger import Ledger
from ripplewire.work.marks import Marks
from support.encoders import FlatEncoder


class TouchyEncoder(FlatEncoder):
    error = None

    def encode(self, texts):
        if self.error and any("Nightshade" in text for text in texts):
            raise self.error
        return super().encode(texts)


@pytest.fixture
def indexer(tmp_path):
    with closing(EdgeStore(tmp_path / "index")) as store:
        yield Indexer(Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}"), TouchyEncoder(), store)


def grow(indexer, *beds_and_plants):
    indexer.ledger.record({"subject": bed, "relation": "plant", "object": plant} for bed, plant in beds_and_plants)
    for _ in range(20):
        with suppress(ValueError, IndexUnavailable):
            indexer.step()
    return {hit.fact.object for hit in search_facts(indexer.ledger.snapshot(), indexer, "plant", 10)}


def parked(indexer):
    marks = Marks(indexer.ledger.database)
    return parked_positions(marks, marks.get(GENERATION))


def test_only_the_event_that_fails_every_time_is_left_out_and_a_rebuild_retries_it(indexer):
    grow(indexer, ("north", "Thyme"))
    indexer.encoder.error = ValueError("cannot encode")
    assert grow(indexer, ("east", "Sage"), ("south", "Nightshade"), ("west", "Mint")) == {"Thyme", "Sage", "Mint"}
    assert (parked(indexer), indexer.position()) == ([3], 4)

    indexer.encoder.error = None
    Marks(indexer.ledger.database).increment(GENERATION)
    assert "Nightshade" in grow(indexer)
    assert parked(indexer) == []


def test_a_parked_event_still_supersedes_and_can_be_superseded(indexer):
    indexer.encoder.error = ValueError("cannot encode")
    assert grow(indexer, ("south", "Basil"), ("south", "Nightshade")) == {"Nightshade"}
    assert grow(indexer, ("south", "Dill")) == {"Dill"}
    assert parked(indexer) == [2]


def test_an_outage_parks_nothing(indexer):
    indexer.encoder.error = IndexUnavailable("away")
    assert grow(indexer, ("south", "Nightshade")) == set()
    indexer.encoder.error = None
    assert grow(indexer) == {"Nightshade"}
    assert parked(indexer) == []
