"""Finding facts by meaning. The index proposes; the ledger decides."""

from ripplewire.index.base import VectorSearch
from ripplewire.ledger.cursors import check_page_size
from ripplewire.ledger.snapshot import Key, Snapshot
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.replies import Fact, Hit
from ripplewire_producers.text import check_storable

_MOST_CANDIDATES = 4_000


def search_facts(
    snapshot: Snapshot, vectors: VectorSearch, query: str, limit: int, *, by_words: bool = True
) -> list[Hit]:
    """Facts that hold in the snapshot, nearest first. However far the index lags, no other fact is returned."""
    if not query.strip():
        raise InvalidInput("query", "is empty")
    check_storable("query", query, FIELD_BYTES["text"])
    check_page_size(limit)
    candidates = limit * 2
    while True:
        nearest = vectors.nearest_versions(
            query, snapshot.namespace, snapshot.at, snapshot.position, candidates, by_words
        )
        hits = _checked(snapshot, nearest, limit)
        if len(hits) == limit or len(nearest) < candidates or candidates >= _MOST_CANDIDATES:
            return hits
        candidates *= 8


def _checked(snapshot: Snapshot, nearest: list[tuple[int, float]], limit: int) -> list[Hit]:
    events = {event.position: event for event in snapshot.log.at_positions(position for position, _ in nearest)}
    held: dict[Key, list[Fact]] = {}
    hits: dict[int, Hit] = {}
    for position, score in nearest:
        key = snapshot.key_of(events[position]) if position in events else None
        if key is None:
            continue
        if key not in held:
            held[key] = snapshot.state_of(key).facts
        # A stale hit stands for its successor, which may not be indexed yet, if the key has just the one.
        for fact in held[key]:
            if fact.position == position or len(held[key]) == 1:
                hits.setdefault(fact.position, Hit(fact=fact, score=score))
        if len(hits) == limit:
            break
    return list(hits.values())
