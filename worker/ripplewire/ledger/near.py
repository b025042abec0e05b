"""What a read that found nothing may have meant."""

from collections.abc import Collection
from itertools import islice

from rapidfuzz import fuzz, process
from sqlalchemy import bindparam, select

from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, pairings
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.replies import Reading
from ripplewire_producers.text import match_key

_MOST = 5
# In a larger namespace, only this many names on either side in the alphabet are compared.
_REACH = 20_000
# One wrong letter in four scores 75. Words that are all among the other's score 100, as "Niccol" and "Brian Niccol" do.
_SCORERS = ((fuzz.ratio, 75), (fuzz.token_set_ratio, 90))
_FIRST_NAME, _LAST_NAME = refs.name_ref(""), refs.name_ref("") + "\U0010ffff"
_NEIGHBOURS = [
    select(column).where(column.table.c.namespace == bindparam("namespace"), *bounds).order_by(order).distinct()
    for column in (events.c.subject_ref, events.c.object_ref, pairings.c.name_ref)
    for bounds, order in (
        ((column > _FIRST_NAME, column < bindparam("ref")), column.desc()),
        ((column > bindparam("ref"), column < _LAST_NAME), column.asc()),
    )
]


def suggest(reading: Reading, snapshot: Snapshot, entity: Entity, relation: str | None) -> None:
    """Fills in `near_names` if the entity has no key at all, and otherwise `near_relations`."""
    if reading.state != "unknown":
        return
    if not snapshot.keys(entity):
        reading.near_names = _near_names(snapshot, entity.name)
    elif relation:
        own = {match_key(name): name for name in snapshot.relations_of(entity)}
        reading.near_relations = [own[key] for key in _alike(match_key(relation), own)][:_MOST]


def _near_names(snapshot: Snapshot, name: str) -> list[str]:
    ref = refs.name_ref(name)
    stored = {refs.bare(row[0]) for query in _NEIGHBOURS for row in snapshot.log.rows(query.limit(_REACH), ref=ref)}
    spellings = snapshot.known_names(_alike(refs.bare(ref), sorted(stored))).values()
    return list(islice((spelling for spelling in spellings if _has_keys(snapshot, spelling)), _MOST))


def _alike(text: str, choices: Collection[str]) -> list[str]:
    """Closest first."""
    found = [
        choice
        for scorer, least in _SCORERS
        for choice, _, _ in process.extract(text, list(choices), scorer=scorer, score_cutoff=least, limit=4 * _MOST)
    ]
    found += islice((choice for choice in choices if len(text) > 2 and choice.startswith(text)), _MOST)
    return list(dict.fromkeys(found))


def _has_keys(snapshot: Snapshot, name: str) -> bool:
    try:
        return bool(snapshot.keys(snapshot.entity(name)))
    except AmbiguousName:
        return True
