"""The event format: from what a producer wrote to a checked `Event`."""

import json
from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import UTC, date, tzinfo
from decimal import Decimal
from difflib import get_close_matches
from math import isfinite
from typing import Any, NamedTuple

from ripplewire_producers import cloudevents
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import META_BYTES, META_DEPTH
from ripplewire_producers.moments import Moment, parse_end, parse_moment
from ripplewire_producers.text import check_storable

DEFAULT = "default"
OPS = ("set", "add", "end", "retract", "alias", "rule")

_NAME_FIELDS = frozenset({"subject", "relation", "object"})
_TEXT_FIELDS = _NAME_FIELDS | {"subject_id", "object_id", "source", "id", "namespace", "text", "url"}
_DATE_FIELDS = frozenset({"time", "valid_from", "valid_to", "embargo_until"})
FIELDS = _TEXT_FIELDS | _DATE_FIELDS | {"op", "target", "meta"}
# Apart from `FIELDS`, so that a table's column named "rank" or "values" stays an extra.
RULE_FIELDS = frozenset({"values", "inverse", "for_source", "rank"})
_HIGHEST_RANK = 1_000_000
_FORBIDDEN = {
    "set": ("target",),
    "add": ("target",),
    "end": ("target", "valid_to"),
    "alias": ("target", "valid_to"),
    "rule": ("subject", "subject_id", "object", "object_id", "valid_from", "valid_to", "target"),
    "retract": ("subject", "subject_id", "relation", "object", "object_id", "valid_from", "valid_to"),
}


class Event(NamedTuple):
    """An event as its producer wrote it. `id` and `time` are None until a publisher fills them in."""

    op: str = "set"
    namespace: str = DEFAULT
    source: str = DEFAULT
    id: str | None = None
    subject: str | None = None
    subject_id: str | None = None
    relation: str | None = None
    object: str | None = None
    object_id: str | None = None
    time: Moment | None = None
    valid_from: Moment | None = None
    valid_to: Moment | None = None
    target: tuple[str, str] | None = None  # source, id
    text: str | None = None
    url: str | None = None
    meta: str | None = None  # canonical JSON
    embargo_until: Moment | None = None  # never recorded: it says when to record the rest
    rule: str | None = None  # those of `RULE_FIELDS` that were given, as canonical JSON


def parse_event(raw: object, zone: tzinfo = UTC, default_id: str | None = None) -> Event:
    """Check one event, bare or in a CloudEvents envelope. Raises `InvalidInput`, which names the field."""
    fields: dict[str, Any] = {"id": default_id}
    for name, value in fields_of(raw).items():
        if value is None and name in FIELDS:
            continue
        if name in _TEXT_FIELDS:
            if text := field_text(name, value):
                fields[name] = text
            elif name in _NAME_FIELDS:
                raise InvalidInput(name, "is empty")
        elif name in _DATE_FIELDS:
            if value != "":
                fields[name] = value if name == "valid_to" else parse_moment(value, zone, name)
        elif name == "op":
            fields[name] = _op(value)
        elif name == "meta":
            fields[name] = _canonical_meta(value)
        elif name == "target":
            fields[name] = value
        elif name in RULE_FIELDS:
            if value is not None and value != "":
                fields.setdefault("rule", {})[name] = value
        else:
            raise _unknown_field(name)
    _check_shape(fields.get("op", "set"), fields)
    if "valid_to" in fields:
        fields["valid_to"] = parse_end(fields["valid_to"], zone, fields.get("valid_from"))
    if "rule" in fields:
        fields["rule"] = _canonical_rule(fields["rule"])
    if "target" in fields:
        fields["target"] = _target(fields["target"], fields.get("source", DEFAULT))
    event = Event(**fields)
    if event.valid_to and (start := event.valid_from or event.time):
        check_period(event, start.micros)
    return event


def fields_of(raw: object) -> Mapping[str, Any]:
    """The event's own fields, out of their envelope if they have one."""
    if type(raw) is not dict and not isinstance(raw, Mapping):
        raise InvalidInput(None, f"an event must be a JSON object, not {_kind(raw)}")
    return cloudevents.unwrap(raw) if "specversion" in raw else raw


def event_fields(event: Event) -> dict[str, Any]:
    """Fields from which `parse_event` gives the event back."""
    fields = {name: value for name, value in event._asdict().items() if value is not None}
    fields |= {name: fields[name].text() for name in _DATE_FIELDS & fields.keys()}
    if event.target:
        fields["target"] = {"source": event.target[0], "id": event.target[1]}
    if event.meta:
        fields["meta"] = json.loads(event.meta)
    if event.rule:
        fields |= json.loads(fields.pop("rule"))
    return fields


def check_period(event: Event, start_micros: int) -> None:
    if event.valid_to and event.valid_to.micros <= start_micros:
        hint = "" if event.valid_from else ", which defaults to the time of the report; give a valid_from"
        raise InvalidInput("valid_to", f"must be later than valid_from{hint}")


def dump_event(raw: object) -> str:
    """JSON that parses as `raw` does. Numbers keep their spelling, and dates become ISO 8601 text."""
    if not is_all_text(raw) and isinstance(raw, Mapping):
        raw = {name: _portable(name, value) for name, value in raw.items()}
    return _dump(raw)


def is_all_text(raw: object) -> bool:
    """Most events are, and need no conversion."""
    return type(raw) is dict and set(map(type, raw.values())) == {str}


def _portable(name: object, value: object) -> object:
    if name in _TEXT_FIELDS and isinstance(value, float) and isfinite(value):
        return str(value)
    if name == "data" and isinstance(value, Mapping):
        return {inner: _portable(inner, item) for inner, item in value.items()}
    return value


def _as_json(value: object) -> object:
    if isinstance(value, Mapping):
        return dict(value)
    return value.isoformat() if isinstance(value, date) else str(value)


_dump = json.JSONEncoder(separators=(",", ":"), default=_as_json, skipkeys=True).encode


def field_text(field: str, value: object) -> str:
    """Empty if it is only white space."""
    if isinstance(value, str):
        return "" if value.isspace() else check_storable(field, value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal):
        raise InvalidInput(field, f"must be text or a number, not {_kind(value)}")
    if not isinstance(value, int) and not isfinite(value):
        raise InvalidInput(field, "must be text or a finite number")
    return check_storable(field, str(value))


def _op(value: object) -> str:
    op = str(value).strip().lower() or "set"
    if op not in OPS:
        raise InvalidInput("op", f"{op[:40]!r} is not one of {', '.join(OPS)}")
    return op


def _target(value: object, own_source: str) -> tuple[str, str]:
    if isinstance(value, Mapping) and value.keys() <= {"source", "id"}:
        try:
            given = {name: field_text(name, part) for name, part in value.items() if part is not None}
        except InvalidInput as error:
            raise InvalidInput(f"target.{error.field}", error.reason) from None
        if given.get("id"):
            return given.get("source") or own_source, given["id"]
    raise InvalidInput("target", 'must be {"source": ..., "id": ...}; only source may be left out')


def _canonical_meta(value: object) -> str:
    level = [value]
    for _ in range(META_DEPTH + 1):
        nested = (item.values() if isinstance(item, Mapping) else item for item in level if _is_container(item))
        level = [child for children in nested for child in children]  # type: ignore[attr-defined]
        if not level:
            break
        if len(level) > META_BYTES:
            raise InvalidInput("meta", f"is past the limit of {META_BYTES:,} bytes")
    else:
        raise InvalidInput("meta", f"is nested more than {META_DEPTH} levels deep")
    try:
        plain = json.loads(_dump(value))
        text = json.dumps(plain, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False)
    except ValueError:
        raise InvalidInput("meta", "holds a number that JSON cannot express") from None
    return check_storable("meta", text, META_BYTES)


def _is_container(value: object) -> bool:
    return isinstance(value, Mapping | list | tuple)


def _check_shape(op: str, fields: dict[str, Any]) -> None:
    for name in _FORBIDDEN[op]:
        if name in fields:
            hint = "; valid_from says when the value ends" if (op, name) == ("end", "valid_to") else ""
            raise InvalidInput(name, f"does not belong in an event whose op is {op}{hint}")
    if op == "rule":
        if not is_a_rule(fields.get("rule", {}).keys() | (fields.keys() & {"relation"})):
            raise InvalidInput("op", "a rule takes a relation with values or inverse, or for_source with rank")
    elif "rule" in fields:
        raise InvalidInput(min(fields["rule"]), "belongs only in an event whose op is rule; put extras under meta")
    elif op == "retract":
        if "target" not in fields:
            raise InvalidInput("target", "is required: the source and id of the event to retract")
    elif op == "alias":
        _check_alias(fields)
    elif "subject" not in fields and "subject_id" not in fields:
        raise InvalidInput("subject", "is required")
    elif "relation" not in fields:
        raise InvalidInput("relation", "is required")
    elif op != "end" and "object" not in fields and "object_id" not in fields:
        raise InvalidInput("object", "is required")


def _check_alias(fields: dict[str, Any]) -> None:
    given = fields.keys() & {"subject", "subject_id", "relation", "object", "object_id"}
    of_entities = "relation" not in given and (given >= {"subject", "object"} or given >= {"subject_id", "object_id"})
    if not of_entities and given != {"relation", "object"}:
        raise InvalidInput("op", "an alias takes subject and object, subject_id and object_id, or relation and object")
    is_rename = given >= {"subject", "object", "subject_id"} and fields["subject_id"] == fields.get("object_id")
    if "valid_from" in fields and not is_rename:
        raise InvalidInput("valid_from", "belongs in an alias only if that renames: two names, with one id for both")


def is_a_rule(given: Set[str]) -> bool:
    """Whether these fields, of `relation` and `RULE_FIELDS`, make one."""
    return {"relation"} < given <= {"relation", "values", "inverse"} or given == {"for_source", "rank"}


def _canonical_rule(given: dict[str, object]) -> str:
    rule: dict[str, str | int] = {}
    if "values" in given:
        rule["values"] = str(given["values"]).strip().lower()
        if rule["values"] not in ("one", "many"):
            raise InvalidInput("values", "must be one or many")
    for name, checked_as in (("inverse", "relation"), ("for_source", "source")):
        if name in given:
            try:
                rule[name] = field_text(checked_as, given[name])
            except InvalidInput as error:
                raise InvalidInput(name, error.reason) from None
            if not rule[name]:
                raise InvalidInput(name, "is empty")
    if "rank" in given:
        rule["rank"] = _rank(given["rank"])
    return json.dumps(rule, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def _rank(value: object) -> int:
    with suppress(ValueError):
        if abs(rank := int(str(value))) <= _HIGHEST_RANK:
            return rank
    raise InvalidInput("rank", f"must be a whole number between -{_HIGHEST_RANK:,} and {_HIGHEST_RANK:,}")


def _unknown_field(name: object) -> InvalidInput:
    shown = repr(str(name)[:60])[1:-1]
    close = get_close_matches(shown.lower(), FIELDS, n=1) or get_close_matches(shown.lower(), RULE_FIELDS, n=1)
    hint = f"did you mean {close[0]}?" if close else "put anything extra under meta"
    return InvalidInput(shown, f"is not a field of an event; {hint}")


def _kind(value: object) -> str:
    kinds = {bool: "true or false", list: "a list", dict: "an object", str: "text", type(None): "null"}
    return kinds.get(type(value), "a number" if isinstance(value, int | float) else type(value).__name__)
