"""A lease cannot stop an index worker that stalls past it, so its late writes must do no harm."""

from contextlib import closing

import pytest

from ripplewire.index.indexer import Indexer
from ripplewire.index.server import ServerStore
from ripplewire.index.validity import FOREVER
from ripplewire.ledger.ledger import Ledger
from support.encoders import FlatEncoder
from support.qdrant_server import QdrantServer


@pytest.mark.parametrize("late_edit", ["supersedes a version", "adds a version"])
def test_a_late_write_does_not_bring_back_a_superseded_version(tmp_path, late_edit):
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")

    def set_author(name, since):
        ledger.record([{"subject": "Misery", "relation": "author", "object": name, "valid_from": since}])

    with closing(QdrantServer()) as qdrant:
        stalled, prompt = (Indexer(ledger, FlatEncoder(), ServerStore.connect(qdrant.url, None, "c")) for _ in "ab")
        set_author("A", "2001")
        prompt.step()
        set_author("B", "2005")
        late_writes = []
        write, stalled.store.write = stalled.store.write, lambda *points: late_writes.append(points)
        stalled.store.commit = lambda progress: None
        stalled.step()

        set_author("C", "2003" if late_edit == "supersedes a version" else "2007")
        prompt.step()
        right = qdrant.payloads("c")
        assert [point.get("until") for point in right.values()].count(FOREVER) == 1
        for points in late_writes:
            write(*points)
        assert qdrant.payloads("c") == right
