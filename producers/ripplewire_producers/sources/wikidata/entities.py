"""Reading Wikidata's JSON for entities and values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ripplewire_producers.sources.wikidata.times import time_as_text

Json = Mapping[str, Any]

_CONSTRAINT = "P2302"
_ONE_VALUE_CONSTRAINTS = frozenset({"Q19474404", "Q52060874"})  # single value; single best value


def part(entity: Json, name: str) -> Json:
    """An empty map may come as an empty list."""
    return entity.get(name) or {}


def label_of(entity: Json, language: str) -> str | None:
    labels = part(entity, "labels")
    return next((labels[code]["value"] for code in (language, "mul", "en") if code in labels), None)


def aliases_of(entity: Json, language: str) -> list[str]:
    return [alias["value"] for code in (language, "mul") for alias in part(entity, "aliases").get(code, ())]


def statements_of(entity: Json, property_id: str) -> list[Json]:
    return [one for one in part(entity, "claims").get(property_id, ()) if one.get("rank") != "deprecated"]


def has_one_value_at_a_time(property_entity: Json) -> bool:
    constraints = statements_of(property_entity, _CONSTRAINT)
    return any(entity_in(constraint["mainsnak"]) in _ONE_VALUE_CONSTRAINTS for constraint in constraints)


def entity_in(snak: Json) -> str | None:
    if snak.get("datavalue", {}).get("type") != "wikibase-entityid":
        return None
    value = snak["datavalue"]["value"]
    return str(value.get("id") or f"{'P' if value['entity-type'] == 'property' else 'Q'}{value['numeric-id']}")


def entities_named_by(snak: Json) -> Iterator[str]:
    """Those whose labels are needed to write its value. Lexemes and their forms have none."""
    if (named := entity_in(snak) or _unit_of(snak)) and re.fullmatch(r"[QP]\d+", named):
        yield named


def literal_in(snak: Json, named: Mapping[str, Json], language: str) -> str | None:
    kind, value = snak["datavalue"]["type"], snak["datavalue"]["value"]
    if kind == "quantity":
        unit = _unit_of(snak)
        amount: str = value["amount"].removeprefix("+")
        return f"{amount} {label_of(named.get(unit, {}), language) or unit}" if unit else amount
    if kind == "time":
        return time_as_text(value)
    if kind == "globecoordinate":
        return f"{value['latitude']}, {value['longitude']}"
    return str(value["text"]) if kind == "monolingualtext" else value if isinstance(value, str) else None


def _unit_of(snak: Json) -> str | None:
    datavalue = snak.get("datavalue", {})
    unit = datavalue["value"].get("unit", "1") if datavalue.get("type") == "quantity" else "1"
    return None if unit == "1" else str(unit.rpartition("/")[2])
