"""A namespace's entities and relations, after aliases, with what is said of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlalchemy import Row, bindparam, exists, select

from ripplewire.ledger import refs
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events

_PAGE = 50_000
_retraction = events.alias("retraction")
_IS_TARGETED = exists().where(
    _retraction.c.namespace == events.c.namespace,
    _retraction.c.target_source == events.c.source,
    _retraction.c.target_id == events.c.event_id,
)
_COLUMNS = "position op subject subject_id subject_ref relation relation_key object object_id object_ref"
# Joining an empty string keeps the planner on the primary key.
_STATEMENTS = select(*events.c[tuple(_COLUMNS.split())], _IS_TARGETED.label("is_targeted")).where(
    events.c.position.between(bindparam("first"), bindparam("last")),
    events.c.namespace + "" == bindparam("namespace"),
    (events.c.op + "").in_(["set", "add", "alias"]),
    events.c.object_ref.is_not(None),
)


@dataclass(eq=False)
class Item:
    """An entity or a relation."""

    key: str
    id: str | None = None
    names: Counter[str] = field(default_factory=Counter)
    events: int = 0
    # The values that an entity has had, by relation; those that a relation has had, by subject. All are keys.
    values: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    value_of: set[str] = field(default_factory=set)  # the relations whose value an entity has been

    @property
    def name(self) -> str:
        return max(self.names, key=self.names.__getitem__, default=self.id or "")

    def count(self, name: str | None, entity_id: str | None = None) -> None:
        self.events += 1
        self.id = self.id or entity_id
        if name:
            self.names[name] += 1


@dataclass
class Census:
    entities: dict[str, Item] = field(default_factory=dict)
    relations: dict[str, Item] = field(default_factory=dict)
    # Pairs of keys whose alias was retracted: someone has said that they are two.
    apart: set[frozenset[str]] = field(default_factory=set)


def take_census(snapshot: Snapshot) -> Census:
    census, identities = Census(), snapshot.identities
    relation_key = cache(lambda key: refs.relation_ref(min(identities.same_relations(key))))
    entities: dict[str, Item] = {}  # by ref

    def entity(ref: str, name: str | None, entity_id: str | None) -> Item:
        if ref not in entities:
            key = identities.key_of(name, entity_id if refs.is_id(ref) else None)
            entities[ref] = census.entities.setdefault(key, Item(key))
        return entities[ref]

    for row, is_live in _statements(snapshot):
        if row.op == "alias" and not is_live and row.relation:
            census.apart.add(frozenset(relation_key(refs.bare(ref)) for ref in (row.subject_ref, row.object_ref)))
        elif row.op == "alias" and not is_live:
            sides = ((row.subject, row.subject_id), (row.object, row.object_id))
            census.apart.add(frozenset(identities.key_of(*side) for side in sides))
        elif row.op != "alias" and is_live:
            subject = entity(row.subject_ref, row.subject, row.subject_id)
            value = entity(row.object_ref, row.object, row.object_id)
            key = relation_key(row.relation_key)
            relation = census.relations.get(key) or census.relations.setdefault(key, Item(key))
            subject.count(row.subject, row.subject_id)
            value.count(row.object, row.object_id)
            relation.count(row.relation)
            subject.values[key].add(value.key)
            relation.values[subject.key].add(value.key)
            value.value_of.add(key)
    return census


def _statements(snapshot: Snapshot) -> Iterator[tuple[Row[Any], bool]]:
    """Each with whether it is unretracted."""
    log = snapshot.log
    for first in range(1, snapshot.position + 1, _PAGE):
        rows = log.rows(_STATEMENTS, first=first, last=min(first + _PAGE - 1, snapshot.position))
        snapshot.identities.preload({ref for row in rows for ref in (row.subject_ref, row.object_ref)})
        targeted = log.at_positions(row.position for row in rows if row.is_targeted)
        retracted = {event.position for event in targeted if log.is_retracted(event)}
        yield from ((row, row.position not in retracted) for row in rows)
