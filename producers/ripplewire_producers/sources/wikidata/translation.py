"""From an entity's statements to the edits that the ledger should hold for them. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ripplewire_producers.sources.wikidata.entities import Json, entity_in, label_of, literal_in, part, statements_of
from ripplewire_producers.sources.wikidata.times import Period, first_day, period_of

_START, _END, _POINT_IN_TIME = "P580", "P582", "P585"
_ONLY_A_PART = frozenset({"P518", "P21"})  # applies to part; sex or gender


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
    last: Period | None  # in which it ended
    has_ended: bool  # perhaps at an unknown date
    is_reading: bool  # true at a point in time, as a population is
    end: str | None = None  # exclusive; worked out from `last` and the other terms

    @property
    def is_preferred(self) -> bool:
        return self.statement.get("rank") == "preferred"

    @property
    def is_amount(self) -> bool:
        return bool(self.statement["mainsnak"].get("datavalue", {}).get("type") == "quantity")


def edits_of(entity: Json, followed: Property, named: Mapping[str, Json], language: str) -> Iterator[Edit]:
    """`named` holds the entities that the values refer to."""
    terms = [_term(statement, entity.get("modified", "")) for statement in statements_of(entity, followed.id)]
    terms = [term for term in terms if not _measures_a_part(term)]
    terms = list(_by_rank([_closed(term, terms, followed) for term in terms], followed))
    key = {"subject": label_of(entity, language), "subject_id": entity["id"], "relation": followed.relation}
    for term in terms:
        snak = term.statement["mainsnak"]
        value = _value(snak, named, language) if snak["snaktype"] == "value" else {}
        if fields := _timing(term, terms, followed, has_value=any(value.values())):
            given = {name: text for name, text in (key | value | fields).items() if text is not None}
            yield Edit(followed.id, term.statement["id"], given)


def _timing(term: _Term, terms: Sequence[_Term], followed: Property, has_value: bool) -> dict[str, str | None] | None:
    snak = term.statement["mainsnak"]
    if not has_value:
        # "No value" is a vacancy. "Some value" says nothing that an answer could use.
        is_vacancy = snak["snaktype"] == "novalue" and (term.start or term.is_preferred or len(terms) == 1)
        return {"op": "end", "valid_from": term.start} if is_vacancy else None
    if term.has_ended and not (term.start and term.end):
        # All that is known is that it no longer holds, unless another statement says that it does again.
        again = any(not t.has_ended and t.statement["mainsnak"].get("datavalue") == snak["datavalue"] for t in terms)
        return None if again else {"op": "end", "valid_from": term.end}
    if not term.start and any(_replaces(other, followed) for other in terms):
        if term.is_preferred:
            return {"op": "set"}
        if term.is_amount:
            return None
    return {"op": "set" if _replaces(term, followed) else "add", "valid_from": term.start, "valid_to": term.end}


def _replaces(term: _Term, followed: Property) -> bool:
    """Readings of an amount replace one another, but awards add up."""
    return term.is_reading and (followed.has_one_value or term.is_amount)


def _term(statement: Json, modified: str) -> _Term:
    starts, ends, points = (part(statement, "qualifiers").get(name, ()) for name in (_START, _END, _POINT_IN_TIME))
    start, last, point = map(_first_period, (starts, ends, points))
    has_ended = any(snak["snaktype"] != "novalue" for snak in ends)
    if last and not last.after:
        last, has_ended = None, False
    elif last and last.after and last.is_several_years and last.first <= modified < last.after:
        last = None  # "Ended in the 21st century" says only that it has ended.
    since = start or point
    return _Term(statement, since.first if since else None, last, has_ended, is_reading=bool(point and not start))


def _first_period(snaks: Sequence[Json]) -> Period | None:
    return next(filter(None, (period_of(s["datavalue"]["value"]) for s in snaks if s["snaktype"] == "value")), None)


def _measures_a_part(term: _Term) -> bool:
    """The number of a town's women is not its population."""
    is_qualified = not _ONLY_A_PART.isdisjoint(part(term.statement, "qualifiers"))
    return term.is_amount and is_qualified and not term.is_preferred


def _closed(term: _Term, terms: Sequence[_Term], followed: Property) -> _Term:
    """The term with an exclusive end, where one can be told."""
    starts = sorted(other.start for other in terms if other.start)
    later = [start for start in starts if not term.start or first_day(start) > first_day(term.start)]
    last = term.last
    if not (last and last.after):
        # Editors often add the successor first and end the predecessor later, or never.
        is_replaced = followed.has_one_value and not term.is_reading and not term.is_preferred
        if term.start and later and (term.has_ended or is_replaced):
            return replace(term, end=later[0], has_ended=True)
        return term
    if term.start and first_day(last.after) <= first_day(term.start):
        return replace(term, start=None, end=last.first)  # Its dates contradict each other.
    if last.is_one_day:
        is_its_only_day = term.start and first_day(term.start) == first_day(last.first)
        return replace(term, end=last.after if is_its_only_day or last.after in later else last.first)
    # It holds through its last month or year, or until a successor starts within that.
    handovers = (start for start in later if first_day(last.first) <= first_day(start) < first_day(last.after))
    return replace(term, end=next(handovers, last.after))


def _by_rank(terms: Sequence[_Term], followed: Property) -> Iterator[_Term]:
    """While a preferred statement is current, the others are history: none of them holds beside it or after it."""
    current = [term for term in terms if term.is_preferred and not term.has_ended]
    since = min((term.start for term in current if term.start), default=None)
    for term in terms:
        if not current or term.is_preferred or term.has_ended:
            yield term
        elif term.start and (not since or first_day(term.start) < first_day(since)):
            is_replaced_anyway = _replaces(term, followed) and all(_is_a_set(one, followed) for one in current)
            yield term if is_replaced_anyway else replace(term, end=since, has_ended=True)


def _is_a_set(preferred: _Term, followed: Property) -> bool:
    """Among readings, that is."""
    has_value = preferred.statement["mainsnak"]["snaktype"] == "value"
    return has_value and (_replaces(preferred, followed) or not preferred.start)


def _value(snak: Json, named: Mapping[str, Json], language: str) -> dict[str, str | None]:
    if entity_id := entity_in(snak):
        entity = named.get(entity_id, {})
        return {"object": label_of(entity, language), "object_id": entity.get("id", entity_id)}
    return {"object": literal_in(snak, named, language)}
