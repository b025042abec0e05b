"""A namespace's latest events, newest first, at a bounded cost however large the ledger is."""

import re
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, FromClause, Select, and_, case, func, or_, select, true

from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.log import Log
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events
from ripplewire_producers.text import match_key

# No index orders a namespace by position, as each index slows ingest. So one read walks this many positions...
REACH = 100_000
# ...unless the namespace or source has no more events than this, which are then found by identity and sorted.
FEW = 20_000
_MOST_CANDIDATES = 2_000
_MOST_WORDS = 8
_SHORT_REF = 160  # A ref up to this long is never cut short.
_NOT_PLAIN = re.compile(r"[^a-z0-9]+")


@dataclass(frozen=True)
class Filter:
    """A retraction passes `search`, `relation_keys` and `entity_refs` if the event that it retracts does."""

    search: str = ""
    source: str | None = None
    op: str | None = None
    relation_keys: frozenset[str] | None = None
    entity_refs: frozenset[str] | None = None  # on either side

    @property
    def tests_content(self) -> bool:
        return bool(self.words) or self.relation_keys is not None or self.entity_refs is not None

    @property
    def words(self) -> list[str]:
        return match_key(self.search).split()[:_MOST_WORDS]


def newest_first(
    log: Log, query: Select[*tuple[Any, ...]], source: str | None, before: int, after: int = 0
) -> tuple[Select[*tuple[Any, ...]], int]:
    """`query` narrowed to positions between the two, and the position down to which it looks, exclusive."""
    is_few = before - after > FEW and log.count(source) <= FEW
    floor = after if is_few else max(after, before - 1 - REACH)
    # Adding nothing to a column keeps the planner off its index.
    position = events.c.position + 0 if is_few else events.c.position
    for column, wanted in ((events.c.namespace, log.namespace), (events.c.source, source)):
        if wanted is not None:
            query = query.where((column if is_few else column + "") == wanted)
    return query.where(position > floor, position < before).order_by(position.desc()), floor


def matching(log: Log, wanted: Filter, limit: int, before: int | None, after: int) -> tuple[list[Recorded], int | None]:
    """Up to `limit` events, and the `before` that carries on from there. A short page need not be the last."""
    before = min(before or log.position + 1, log.position + 1)
    query, floor = newest_first(log, select(events.c.position).where(_may_pass(wanted)), wanted.source, before, after)
    found: list[Recorded] = []
    for size in (limit + 1, _MOST_CANDIDATES):
        positions = [row[0] for row in log.rows(query.where(events.c.position + 0 < before).limit(size))]
        for event in sorted(log.at_positions(positions), reverse=True):
            if _passes(log, wanted, event):
                if len(found) == limit:
                    return found, event.position + 1
                found.append(event)
        if len(positions) < size:
            return found, floor + 1 if floor > after else None
        before = positions[-1]
    return found, before


def _may_pass(wanted: Filter) -> ColumnElement[bool]:
    """Rules out nearly all that `_passes` would, in SQL."""
    of_op = events.c.op + "" == wanted.op if wanted.op else true()
    if not wanted.tests_content:
        return of_op
    target = events.alias("target")
    target_may_pass = select(or_(target.c.op == "retract", _content_may_pass(target, wanted))).where(
        target.c.namespace == events.c.namespace,
        target.c.source == events.c.target_source,
        target.c.event_id == events.c.target_id,
    )
    is_retraction = events.c.op == "retract"
    return and_(
        of_op, case((is_retraction, target_may_pass.scalar_subquery()), else_=_content_may_pass(events, wanted))
    )


def _content_may_pass(table: FromClause, wanted: Filter) -> ColumnElement[bool]:
    conditions = [_may_hold_word(table, word) for word in wanted.words]
    if wanted.relation_keys is not None:
        conditions.append(table.c.relation_key.in_(wanted.relation_keys))
    if wanted.entity_refs is not None:
        sides = (table.c.subject_ref, table.c.object_ref)
        conditions.append(or_(*((side + "").in_(wanted.entity_refs) for side in sides)))
    return and_(*conditions)


def _may_hold_word(table: FromClause, word: str) -> ColumnElement[bool]:
    """Refs hold names already folded, unless an id or a digest stands there. SQL itself folds only ASCII."""
    loosely = f"%{_NOT_PLAIN.sub('%', word)}%"
    places = [table.c.relation_key.contains(word, autoescape=True)]
    for side in ("subject", "object"):
        name, entity_id, ref = table.c[side], table.c[f"{side}_id"], table.c[f"{side}_ref"]
        places.append(ref.contains(word, autoescape=True))
        is_hidden = or_(entity_id.is_not(None), func.length(ref) > _SHORT_REF)
        places.append(and_(is_hidden, or_(name.ilike(loosely), entity_id.ilike(loosely))))
    return or_(*places)


def _passes(log: Log, wanted: Filter, event: Recorded) -> bool:
    if not wanted.tests_content:
        return True
    about = ultimate_target(log, event)
    if not about or (wanted.relation_keys is not None and about.relation_key not in wanted.relation_keys):
        return False
    if wanted.entity_refs is not None and wanted.entity_refs.isdisjoint((about.subject_ref, about.object_ref)):
        return False
    fields = (about.subject, about.subject_id, about.relation, about.object, about.object_id)
    text = match_key(" ".join(filter(None, fields)))
    return all(word in text for word in wanted.words)
