"""One namespace's events up to one position, and which of them are retracted."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import product
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, and_, bindparam, exists, func, literal_column, select, tuple_

from ripplewire.ledger.clock import Steps
from ripplewire.ledger.recorded import Order, Recorded
from ripplewire.ledger.refs import RULE
from ripplewire.ledger.tables import events, pairings, tallies
from ripplewire.ledger.timeline import in_order, past, retractions_in_force
from ripplewire.storage.database import Database
from ripplewire_producers.batching import batched

EARLIEST, LATEST = -(2**62), 2**62
_FIRST_PAGE, _LARGEST_PAGE = 3, 2_000


def none_of(query: Select[Any]) -> ColumnElement[bool]:
    """NOT EXISTS, as a probe for each row. PostgreSQL would make that a join, and misplan it after a bulk load."""
    return query.limit(literal_column("1")).scalar_subquery().is_(None)


_retraction = events.alias("retraction")
_targets_event = and_(
    _retraction.c.namespace == events.c.namespace,
    _retraction.c.target_source == events.c.source,
    _retraction.c.target_id == events.c.event_id,
    _retraction.c.position <= bindparam("position"),
)
# Adding zero keeps the planner on the index that the rest of the query was written for.
KNOWN = and_(events.c.namespace == bindparam("namespace"), events.c.position + 0 <= bindparam("position"))
# Each event, and whether anything targets it, so that the usual event needs no second query.
EVENTS = select(events, exists().where(_targets_event)).where(KNOWN)
# The same for a range of positions. Joining an empty string keeps the planner on the primary key.
EVENTS_IN_RANGE = select(events, exists().where(_targets_event)).where(
    events.c.namespace + "" == bindparam("namespace"), events.c.position + 0 <= bindparam("position")
)
_restoration = events.alias("restoration")
_is_uncontested = none_of(
    select(_restoration.c.position)
    .where(
        _restoration.c.namespace == _retraction.c.namespace,
        _restoration.c.target_source == _retraction.c.source,
        _restoration.c.target_id == _retraction.c.event_id,
        _restoration.c.position + 0 <= bindparam("position"),
    )
    .correlate(_retraction)
)
# A retraction that nothing targets is in force. Other cases are left to `retractions_in_force`.
_MAY_STAND = none_of(select(_retraction.c.position).where(_targets_event, _is_uncontested).correlate(events))
_AT_POSITIONS = events.c.position.in_(bindparam("positions", expanding=True))
_RETRACTIONS = select(_retraction, events.c.position).where(_targets_event, _AT_POSITIONS)
_BY_POSITION = select(events).where(_AT_POSITIONS)
_BY_IDENTITY = EVENTS.where(events.c.source == bindparam("source"), events.c.event_id == bindparam("event_id"))
_OTHER_SOURCE = select(tallies.c.source).where(tallies.c.namespace == bindparam("namespace")).limit(1)
# Two ranges, each one index probe; "not equal" would scan.
_OTHER_SOURCES = select(
    _OTHER_SOURCE.where(tallies.c.source < bindparam("source")).scalar_subquery(),
    _OTHER_SOURCE.where(tallies.c.source > bindparam("source")).scalar_subquery(),
)
_SIMULTANEOUS = EVENTS.where(
    events.c.subject_ref == bindparam("subject_ref"),
    events.c.relation_key == bindparam("relation_key"),
    events.c.valid_from == bindparam("valid_from"),
    events.c.source != bindparam("source"),
)
_STAMPED_BETWEEN = EVENTS.where(
    events.c.subject_ref == bindparam("subject_ref"),
    events.c.relation_key == bindparam("relation_key"),
    events.c.position + 0 >= bindparam("first"),
    events.c.position + 0 < bindparam("stop"),
    events.c.time_precision.is_(None),
)
_FEATURES = select(
    exists().where(events.c.namespace == bindparam("namespace"), events.c.op == literal_column("'alias'")),
    exists().where(pairings.c.namespace == bindparam("namespace")),
    exists().where(events.c.namespace == bindparam("namespace"), events.c.subject_ref == literal_column(f"'{RULE}'")),
)
_ORDER = (events.c.valid_from, events.c.rank, events.c.time, events.c.source, events.c.event_id)
_BOUNDS = [f"order_{index}" for index in range(len(_ORDER))]


class Features(NamedTuple):
    """What the namespace has ever had, so that reads can skip looking for what it has not."""

    aliases: bool
    pairings: bool
    rules: bool


def just_after(instant: int) -> Order:
    """A place in a timeline that follows every event of `instant`, and precedes every later one."""
    return instant, 2, 0, "", ""


@cache
def _timeline_page(backwards: bool, of_one_source: bool, may_skip_retracted: bool) -> Select[*tuple[Any, ...]]:
    bounds = [bindparam(name, type_=column.type) for name, column in zip(_BOUNDS, _ORDER, strict=True)]
    # The short comparison is the one that the index can seek to; the full one settles ties.
    short, short_bound, full, full_bound = tuple_(*_ORDER[:3]), tuple_(*bounds[:3]), tuple_(*_ORDER), tuple_(*bounds)
    conditions: list[ColumnElement[bool]] = [
        events.c.subject_ref == bindparam("subject_ref"),
        events.c.relation_key == bindparam("relation_key"),
        *((short <= short_bound, full < full_bound) if backwards else (short >= short_bound, full > full_bound)),
    ]
    if of_one_source:
        conditions.append(events.c.source + "" == bindparam("source"))
    if may_skip_retracted:
        conditions.append(_MAY_STAND)
    order = (column.desc() if backwards else column for column in _ORDER)
    return EVENTS.where(*conditions).order_by(*order).limit(bindparam("limit"))


def _relation_keys_query() -> Select[*tuple[Any, ...]]:
    """Hops from each relation to the next in the index, so the number of versions does not matter."""
    of_subject = and_(events.c.namespace == bindparam("namespace"), events.c.subject_ref == bindparam("subject_ref"))
    first = select(func.min(events.c.relation_key).label("key")).where(of_subject, events.c.relation_key > "")
    keys = first.cte("keys", recursive=True)
    following = select(func.min(events.c.relation_key)).where(of_subject, events.c.relation_key > keys.c.key)
    keys = keys.union_all(select(following.scalar_subquery()).where(keys.c.key.is_not(None)))
    return select(keys.c.key).where(keys.c.key.is_not(None))


_RELATION_KEYS = _relation_keys_query()


class Log:
    """The ledger is append-only, so reads at one position agree without a transaction. For one thread."""

    def __init__(
        self, database: Database, namespace: str, position: int, steps: Steps, withdrawn: frozenset[int] = frozenset()
    ) -> None:
        """`withdrawn` positions count as retracted, to show what retracting them would do."""
        self.database = database
        self.namespace = namespace
        self.position = position
        self.steps = steps
        self._withdrawn = withdrawn
        self._retraction_of: dict[int, Recorded] = {}

    @cached_property
    def features(self) -> Features:
        return Features._make(self.rows(_FEATURES)[0])

    def count(self, source: str | None = None) -> int:
        """Events of the namespace, later ones too."""
        query = select(func.sum(tallies.c.events)).where(tallies.c.namespace == self.namespace)
        return int(self.rows(query if source is None else query.where(tallies.c.source == source))[0][0] or 0)

    def earlier(self, position: int) -> "Log":
        log = Log(self.database, self.namespace, position, self.steps)
        log.features = self.features
        return log

    def rows(self, statement: Select[*tuple[Any, ...]], **parameters: Any) -> Sequence[Any]:
        return self.database.rows(statement, {"namespace": self.namespace, "position": self.position, **parameters})

    def fetch(self, statement: Select[*tuple[Any, ...]], **parameters: Any) -> list[Recorded]:
        """Run a narrowing of `EVENTS`. Afterwards `is_retracted` and `retraction_of` know each event returned."""
        stored = self._fetch_stored(statement, **parameters)
        return list(map(self.steps.corrected, stored)) if self.steps.ahead else stored

    def _fetch_stored(self, statement: Select[*tuple[Any, ...]], **parameters: Any) -> list[Recorded]:
        rows = self.rows(statement, **parameters)
        if targeted := [row[0] for row in rows if row[-1] and row[0] not in self._retraction_of]:
            self._settle_retractions(targeted)
        return [Recorded._make(row[:-1]) for row in rows]

    def fetch_live(self, statement: Select[*tuple[Any, ...]], **parameters: Any) -> list[Recorded]:
        return list(self.live(self.fetch(statement, **parameters)))

    @property
    def is_as_stored(self) -> bool:
        """Whether SQL sees what this sees: no stamp is corrected, and no event withdrawn."""
        return not self.steps.ahead and not self._withdrawn

    def is_retracted(self, event: Recorded) -> bool:
        return event.position in self._retraction_of or event.position in self._withdrawn

    def retraction_of(self, event: Recorded) -> Recorded | None:
        return self._retraction_of.get(event.position)

    def retractions_of(self, positions: Iterable[int]) -> list[Recorded]:
        """Every retraction that targets one of the events, in force or not, oldest first."""
        found = (
            row[0] for batch in batched(positions, _LARGEST_PAGE) for row in self.rows(_RETRACTIONS, positions=batch)
        )
        return sorted(self.at_positions(found))

    def live(self, fetched: Iterable[Recorded]) -> Iterator[Recorded]:
        return (event for event in fetched if not self.is_retracted(event))

    def at_positions(self, positions: Iterable[int]) -> list[Recorded]:
        """Those that belong to this namespace and are known by now, in no particular order."""
        found = [
            self.steps.corrected(Recorded._make(row))
            for batch in batched(positions, _LARGEST_PAGE)
            for row in self.rows(_BY_POSITION, positions=batch)
            if row.namespace == self.namespace and row.position <= self.position
        ]
        self._settle_retractions([event.position for event in found])
        return found

    def by_identity(self, source: str, event_id: str) -> Recorded | None:
        return next(iter(self.fetch(_BY_IDENTITY, source=source, event_id=event_id)), None)

    def relation_keys(self, subject_refs: Iterable[str]) -> set[str]:
        """May include relations first used after this position."""
        return {row[0] for ref in subject_refs for row in self.rows(_RELATION_KEYS, subject_ref=ref)}

    def timeline(
        self,
        subject_refs: Iterable[str],
        relation_keys: Iterable[str],
        start: Order,
        *,
        backwards: bool = False,
        source: str | None = None,
        may_skip_retracted: bool = False,
    ) -> Iterator[Recorded]:
        """Events past `start` in timeline order, retracted ones too. Reads only as far as it is consumed."""
        keys = list(product(subject_refs, relation_keys))
        strands = [self._strand(ref, key, start, backwards, source, may_skip_retracted) for ref, key in keys]
        if self.steps.ahead:
            # The index has an event whose stamp is corrected in the wrong place.
            strands = [(event for event in strand if self.steps.corrected(event) is event) for strand in strands]
            strands += (past(self._restamped(ref, key, source), start, backwards) for ref, key in keys)
        if len(strands) == 1:
            return strands[0]
        return heapq.merge(*strands, key=lambda event: event.order, reverse=backwards)

    def simultaneous_from_others(
        self, subject_refs: Iterable[str], relation_keys: Iterable[str], event: Recorded
    ) -> list[Recorded]:
        """Other sources' unretracted events with the same `valid_from`."""
        if not any(self.rows(_OTHER_SOURCES, source=event.source)[0]):
            return []
        same = {"valid_from": event.valid_from, "source": event.source}
        return [
            other
            for ref, key in product(subject_refs, relation_keys)
            for other in self.fetch_live(_SIMULTANEOUS, subject_ref=ref, relation_key=key, **same)
        ]

    def _strand(
        self,
        subject_ref: str,
        relation_key: str,
        start: Order,
        backwards: bool,
        source: str | None,
        may_skip_retracted: bool,
    ) -> Iterator[Recorded]:
        statement = _timeline_page(backwards, source is not None, False)
        key = {"subject_ref": subject_ref, "relation_key": relation_key, "source": source}
        limit = _FIRST_PAGE
        while True:
            bounds = dict(zip(_BOUNDS, start, strict=True))
            page = self._fetch_stored(statement, limit=limit, **key, **bounds)
            yield from page
            if len(page) < limit:
                return
            # SQL passes over a long run of them far sooner. It cannot know that a retraction is withdrawn.
            if may_skip_retracted and not self._withdrawn and self.is_retracted(page[-1]):
                statement = _timeline_page(backwards, source is not None, True)
            start, limit = page[-1].order, min(limit * 8, _LARGEST_PAGE)

    def _restamped(self, subject_ref: str, relation_key: str, source: str | None) -> list[Recorded]:
        key = {"subject_ref": subject_ref, "relation_key": relation_key}
        stored = self._fetch_stored(_STAMPED_BETWEEN, first=self.steps.ahead.start, stop=self.steps.ahead.stop, **key)
        moved = (corrected for event in stored if (corrected := self.steps.corrected(event)) is not event)
        return in_order(event for event in moved if source in (None, event.source))

    def _settle_retractions(self, positions: list[int]) -> None:
        retractions: dict[int, Recorded] = {}
        target_of: dict[int, int] = {}
        while positions:
            found = [
                row
                for batch in batched(positions, _LARGEST_PAGE)
                for row in self.rows(_RETRACTIONS, positions=batch)
                if row[0] not in target_of
            ]
            for row in found:
                retractions[row[0]], target_of[row[0]] = Recorded._make(row[:-1]), row[-1]
            positions = [row[0] for row in found]
        for position in sorted(retractions_in_force(target_of, self._withdrawn)):
            self._retraction_of.setdefault(target_of[position], retractions[position])
