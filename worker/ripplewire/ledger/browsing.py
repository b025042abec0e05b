"""Finding one's way among entities: names that begin alike, and the facts that point at an entity."""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel, Field
from sqlalchemy import bindparam, select

from ripplewire.ledger import refs
from ripplewire.ledger.edits import Named
from ripplewire.ledger.history import versions_of
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import Log
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, pairings
from ripplewire_producers.replies import Fact, Version

_LAST = "\U0010ffff"
_MOST_MENTIONS = 500
_MOST_KEYS = 50
_MOST_VERSIONS = 100
_FIRST_BARE_NAME = [
    select(*events.c[f"{side}_ref", side])
    .where(
        events.c.namespace == bindparam("namespace"),
        events.c[f"{side}_ref"] >= bindparam("first"),
        events.c[f"{side}_ref"] <= bindparam("last"),
    )
    .order_by(events.c[f"{side}_ref"])
    .limit(1)
    for side in ("subject", "object")
]
_PAIRED_NAMES = (
    select(*pairings.c["name_ref", "name", "entity_id"])
    .where(
        pairings.c.namespace == bindparam("namespace"),
        pairings.c.name_ref >= bindparam("first"),
        pairings.c.name_ref <= bindparam("last"),
    )
    .order_by(pairings.c.name_ref, pairings.c.id_ref)
    .limit(bindparam("limit"))
)


class Mentions(BaseModel):
    facts: list[Fact]
    versions: list[Version] = Field(description="What it has been or will be, retracted versions too.")
    partial: bool = Field(description="Only the earliest of many mentions were looked at.")


def names_beginning(log: Log, prefix: str, limit: int) -> list[Named]:
    """Subjects and objects in alphabetical order, retracted ones too. Each namesake is listed with its id."""
    first = refs.name_ref(prefix)
    paired = log.rows(_PAIRED_NAMES, first=first, last=first + _LAST, limit=limit)
    found = {(ref, entity_id): Named(name=name, id=entity_id) for ref, name, entity_id in paired}
    with_ids = {ref for ref, _ in found}
    for ref, name in _bare_names(log, first, limit):
        if ref not in with_ids:
            found.setdefault((ref, ""), Named(name=name))
    return [found[place] for place in sorted(found)[:limit]]


def mentions(snapshot: Snapshot, entity: Entity) -> Mentions:
    """Facts that have the entity as their object, less those that an inverse rule makes of its own."""
    naming = list(islice(snapshot.written_naming(entity.refs, None), _MOST_MENTIONS))
    keys = list(islice(snapshot.keys_of(snapshot.log.live(naming)), _MOST_KEYS + 1))
    facts = (fact for key in keys[:_MOST_KEYS] for fact in snapshot.state_of(key).facts)
    return Mentions(
        facts=[fact for fact in facts if refs.entity_ref(fact.object, fact.object_id) in entity.refs],
        versions=versions_of(snapshot, naming[:_MOST_VERSIONS]),
        partial=len(naming) > _MOST_VERSIONS or len(keys) > _MOST_KEYS,
    )


def _bare_names(log: Log, prefix: str, limit: int) -> Iterator[tuple[str, str]]:
    """Hops from each name to the next in the index, so the number of its events does not matter."""
    for query in _FIRST_BARE_NAME:
        first = prefix
        for _ in range(limit):
            if not (rows := log.rows(query, first=first, last=prefix + _LAST)):
                break
            yield rows[0][0], rows[0][1]
            first = rows[0][0] + "\x01"
