"""From an entity's statements to the edits that the ledger should hold for them. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.sources.wikidata.entities import (
    Json,
    date_in,
    entity_in,
    label_of,
    literal_in,
    statements_of,
)

_START, _END, _POINT_IN_TIME = "P580", "P582", "P585"


class Property(NamedTuple):
    id: str
    relation: str
    has_one_value: bool = False


class Edit(NamedTuple):
    """`fields` are an event's, less its identity and time."""

    property_id: str
    statement_id: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class _Term:
    statement: Json
    start: str | None
    end: str | None
    has_ended: bool  # perhaps at an unknown date
    is_reading: bool  # true at a point in time, as a population is


def edits_of(entity: Json, followed: Property, named: Mapping[str, Json], language: str) -> Iterator[Edit]:
    """`named` holds the entities that the values refer to."""
    terms = [_term(statement) for statement in statements_of(entity, followed.id)]
    key = {"subject": label_of(entity, language), "subject_id": entity["id"], "relation": followed.relation}
    for term in terms:
        snak = term.statement["mainsnak"]
        value = _value(snak, named, language) if snak["snaktype"] == "value" else {}
        if fields := _timing(_closed(term, terms, followed), terms, followed, has_value=any(value.values())):
            given = {name: text for name, text in (key | value | fields).items() if text is not None}
            yield Edit(followed.id, term.statement["id"], given)


def _timing(term: _Term, terms: Sequence[_Term], followed: Property, has_value: bool) -> dict[str, str | None] | None:
    snak = term.statement["mainsnak"]
    if not has_value:
        # "No value" is a vacancy. "Some value" says nothing that an answer could use.
        is_vacancy = snak["snaktype"] == "novalue" and (term.start or len(terms) == 1)
        return {"op": "end", "valid_from": term.start} if is_vacancy else None
    if term.has_ended and not (term.start and term.end):
        # All that is known is that it no longer holds, unless another statement says that it does again.
        again = any(not t.has_ended and t.statement["mainsnak"].get("datavalue") == snak["datavalue"] for t in terms)
        return None if again else {"op": "end", "valid_from": term.end}
    # Readings of an amount replace one another, but awards add up.
    replaces = term.is_reading and (followed.has_one_value or snak["datavalue"]["type"] == "quantity")
    if not term.start and snak["datavalue"]["type"] == "quantity" and any(other.is_reading for other in terms):
        return None
    return {"op": "set" if replaces else "add", "valid_from": term.start, "valid_to": term.end}


def _term(statement: Json) -> _Term:
    starts, ends, points = (
        (statement.get("qualifiers") or {}).get(name, ()) for name in (_START, _END, _POINT_IN_TIME)
    )
    start, end, point = (next(filter(None, map(_real_date, snaks)), None) for snaks in (starts, ends, points))
    has_ended = any(snak["snaktype"] != "novalue" for snak in ends)
    return _Term(statement, start or point, end, has_ended, is_reading=bool(point and not start))


def _real_date(snak: Json) -> str | None:
    """Wikidata accepts 31 April, and the Julian calendar has leap days that ours lacks."""
    if written := date_in(snak):
        try:
            parse_moment(written)
        except InvalidInput:
            return written[:7]
    return written


def _closed(term: _Term, terms: Sequence[_Term], followed: Property) -> _Term:
    """The term with an exclusive end, where one can be told."""
    if not term.start:
        return term
    later = [other.start for other in terms if other.start and _first_day(other.start) > _first_day(term.start)]
    if not term.end:
        # Editors often add the successor first and end the predecessor later, or never.
        is_replaced = followed.has_one_value and not term.is_reading and term.statement.get("rank") != "preferred"
        return replace(term, end=min(later), has_ended=True) if later and (term.has_ended or is_replaced) else term
    if term.end.startswith("9999"):
        return replace(term, end=None, has_ended=False)
    after = _day_after(term.end)
    if _first_day(term.end) <= _first_day(term.start):
        # It began and ended within one day, month or year; or its dates contradict each other.
        fits = after > _first_day(term.start)
        return replace(term, end=after.isoformat()[: len(term.end)]) if fits else replace(term, start=None)
    return replace(term, end=after.isoformat()) if len(term.end) == 10 and after.isoformat() in later else term


def _first_day(written: str) -> date:
    return date.fromisoformat(f"{written}-01-01"[:10])


def _day_after(written: str) -> date:
    return _first_day(written) + {4: relativedelta(years=1), 7: relativedelta(months=1)}.get(len(written), timedelta(1))


def _value(snak: Json, named: Mapping[str, Json], language: str) -> dict[str, str | None]:
    if entity_id := entity_in(snak):
        entity = named.get(entity_id, {})
        return {"object": label_of(entity, language), "object_id": entity.get("id", entity_id)}
    return {"object": literal_in(snak, named, language)}
