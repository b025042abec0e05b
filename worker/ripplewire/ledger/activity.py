"""How busy a namespace is: edits over time by source, and the facts that change most."""

from collections import defaultdict
from collections.abc import Iterable
from heapq import nlargest
from itertools import groupby

from pydantic import BaseModel, Field
from sqlalchemy import case, func, select

from ripplewire.ledger.edits import Named
from ripplewire.ledger.recent import FEW, newest_first
from ripplewire.ledger.recording import HOUR
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, tallies
from ripplewire_producers.moments import Moment

_SOURCES_APART = 5
_MOST_BUCKETS = 48
_FACTS_SHOWN = 6
_FLIP_FLOP_RETURNS = 2


class Series(BaseModel):
    source: str | None = Field(description="Null for the smaller sources, taken together.")
    events: list[int] = Field(description="For each of `starts`.")


class BusyFact(BaseModel):
    subject: Named
    relation: str
    edits: int
    returns: int = Field(description="How often a `set` went back to the value before the last.")
    sources: list[str] = Field(description="Up to five of those that edited it.")


class Activity(BaseModel):
    starts: list[str] = Field(description="When each period of recording begins.")
    period_hours: int
    series: list[Series]
    sampled: int = Field(description="How many of the latest edits the two lists are drawn from.")
    most_edited: list[BusyFact]
    flip_flopping: list[BusyFact]


def activity(snapshot: Snapshot, hours: int) -> Activity:
    period_hours = next(size for size in (1, 3, 6, 12, 24, 24 * 7, hours) if hours <= size * _MOST_BUCKETS)
    period, count = period_hours * HOUR, -(-hours // period_hours)
    starts = [(snapshot.at_micros // period - back) * period for back in reversed(range(count))]
    keys = list(_latest_by_key(snapshot).values())
    returns = [(count_returns(value for _, _, value in edits if value), edits) for edits in keys]
    most_edited = nlargest(_FACTS_SHOWN, (pair for pair in returns if len(pair[1]) > 1), key=lambda pair: len(pair[1]))
    flipping = nlargest(_FACTS_SHOWN, (p for p in returns if p[0] >= _FLIP_FLOP_RETURNS), key=lambda pair: pair[0])
    return Activity(
        starts=[Moment(start).text() for start in starts],
        period_hours=period_hours,
        series=_series(snapshot, starts, period),
        sampled=sum(map(len, keys)),
        most_edited=[_busy_fact(snapshot, *pair) for pair in most_edited],
        flip_flopping=[_busy_fact(snapshot, *pair) for pair in flipping],
    )


def count_returns(values: Iterable[str]) -> int:
    """A, B, A is one return. Repeating a value is no change."""
    changes = [value for value, _ in groupby(values)]
    return sum(value == two_later for value, two_later in zip(changes, changes[2:], strict=False))


def busiest_sources(snapshot: Snapshot, limit: int, since: int = 0) -> list[str]:
    query = (
        select(tallies.c.source)
        .where(tallies.c.namespace == snapshot.namespace, tallies.c.hour >= since)
        .group_by(tallies.c.source)
        .order_by(func.sum(tallies.c.events).desc(), tallies.c.source)
    )
    return [row[0] for row in snapshot.log.rows(query.limit(limit))]


def _series(snapshot: Snapshot, starts: list[int], period: int) -> list[Series]:
    apart = busiest_sources(snapshot, _SOURCES_APART, starts[0])
    if not apart:
        return []
    hourly = (
        select(case((tallies.c.source.in_(apart), tallies.c.source)).label("source"), *tallies.c["hour", "events"])
        .where(tallies.c.namespace == snapshot.namespace, tallies.c.hour.between(starts[0], snapshot.at_micros))
        .subquery()
    )
    query = select(hourly.c.source, hourly.c.hour, func.sum(hourly.c.events)).group_by(hourly.c.source, hourly.c.hour)
    counts: dict[str | None, list[int]] = {source: [0] * len(starts) for source in (*apart, None)}
    for source, hour, total in snapshot.log.rows(query):
        counts[source][(hour - starts[0]) // period] += int(total)
    return [Series(source=source, events=totals) for source, totals in counts.items() if any(totals)]


# Position, source, and the value if it is a `set`.
_KeyEdits = list[tuple[int, str, str | None]]


def _latest_by_key(snapshot: Snapshot) -> dict[tuple[str, str], _KeyEdits]:
    columns = events.c["subject_ref", "relation_key", "position", "source", "op", "object_ref"]
    query, _ = newest_first(snapshot.log, select(*columns), None, snapshot.position + 1)
    by_key: dict[tuple[str, str], _KeyEdits] = defaultdict(list)
    for subject_ref, relation_key, position, source, op, value in snapshot.log.rows(query.limit(FEW)):
        if relation_key:
            by_key[subject_ref, relation_key].append((position, source, value if op == "set" else None))
    return by_key


def _busy_fact(snapshot: Snapshot, returns: int, edits: _KeyEdits) -> BusyFact:
    latest = snapshot.log.at_positions([edits[0][0]])[0]
    return BusyFact(
        subject=Named(name=snapshot.identities.name_of(latest.subject, latest.subject_id), id=latest.subject_id),
        relation=latest.relation or "",
        edits=len(edits),
        returns=returns,
        sources=list(dict.fromkeys(source for _, source, _ in edits))[:_SOURCES_APART],
    )
