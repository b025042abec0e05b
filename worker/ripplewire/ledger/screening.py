"""Tells, in SQL, the few recorded events that may need a remark on their receipts from the many that simply hold."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from sqlalchemy import and_, bindparam, select

from ripplewire.ledger.log import none_of
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire.storage.database import Database

# Positions this close are read in one statement, with other publishers' events between them.
_WIDEST_GAP = 20

_other = events.alias("other")
_OF_NAMESPACE = select(_other.c.position).where(_other.c.namespace == events.c.namespace).correlate(events)
_IS_UNTOUCHED = and_(
    (events.c.op == "set") | (events.c.op == "add"),
    none_of(_OF_NAMESPACE.where(_other.c.target_source == events.c.source, _other.c.target_id == events.c.event_id)),
    none_of(
        _OF_NAMESPACE.where(
            _other.c.subject_ref == events.c.subject_ref,
            _other.c.relation_key == events.c.relation_key,
            _other.c.valid_from >= events.c.valid_from,
            _other.c.position != events.c.position,
        )
    ),
)
_BETWEEN = select(events.c.position, events.c.namespace, _IS_UNTOUCHED.label("is_untouched")).where(
    events.c.position.between(bindparam("first"), bindparam("last"))
)


@dataclass
class Screened:
    """Positions of one namespace. An untouched event states a value, is its key's last, and is not retracted."""

    untouched: set[int] = field(default_factory=set)
    others: set[int] = field(default_factory=set)

    def worth_a_look(self, snapshot: Snapshot) -> set[int]:
        """Aliases, ids, rules and a step of the clock let events affect each other in ways that SQL does not see."""
        if snapshot.identities.is_plain and not snapshot.rules and snapshot.log.is_as_stored:
            return self.others
        return self.others | self.untouched


def screen(database: Database, positions: set[int]) -> dict[str, Screened]:
    """By namespace."""
    screened: dict[str, Screened] = defaultdict(Screened)
    for first, last in _stretches(sorted(positions)):
        for position, namespace, is_untouched in database.rows(_BETWEEN, {"first": first, "last": last}):
            if position in positions:
                own = screened[namespace]
                (own.untouched if is_untouched else own.others).add(position)
    return screened


def _stretches(ascending: Sequence[int]) -> Iterator[tuple[int, int]]:
    first = 0
    for index, position in enumerate(ascending, 1):
        if index == len(ascending) or ascending[index] - position > _WIDEST_GAP:
            yield ascending[first], position
            first = index
