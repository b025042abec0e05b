"""Tools' arguments as JSON Schema that any client can read, and mistakes in them as errors that teach."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from ripplewire_producers.errors import InvalidInput

Schema = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)

_MISTAKES_TOLD = 5


@cache
def schema_of(model: type[BaseModel]) -> Schema:
    """With no references or null types, which some clients refuse, and no titles, which only cost tokens."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})
    for definition in (schema, *definitions.values()):
        definition.pop("description", None)  # These docstrings are for programmers, or are sent apart.
    return _plain(schema, definitions)


def parse(model: type[Model], arguments: Mapping[str, Any]) -> Model:
    """Raises `InvalidInput` with each mistake's place, and what belongs there."""
    schema = schema_of(model)
    given = {name: _unquoted(value, _at(schema, [name])) for name, value in arguments.items() if value is not None}
    try:
        return model.model_validate(given)
    except ValidationError as error:
        mistakes = dict.fromkeys(_mistake(one, schema) for one in error.errors())
        raise InvalidInput(None, "\n".join(list(mistakes)[:_MISTAKES_TOLD])) from None


def _plain(schema: Schema, definitions: Mapping[str, Schema]) -> Schema:
    schema = dict(schema)
    if "$ref" in schema:
        schema = definitions[schema.pop("$ref").rpartition("/")[2]] | schema
    if "anyOf" in schema:
        choices = [_plain(one, definitions) for one in schema.pop("anyOf") if one.get("type") != "null"]
        schema |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    if "items" in schema:
        schema["items"] = _plain(schema["items"], definitions)
    if "properties" in schema:
        schema["properties"] = {name: _plain(one, definitions) for name, one in schema["properties"].items()}
    if not schema.get("default") or isinstance(schema["default"], dict):
        schema.pop("default", None)
    schema.pop("title", None)
    return schema


def _unquoted(value: object, schema: Schema) -> object:
    """Models often send a list or an object as the text of its JSON."""
    if isinstance(value, str) and value.startswith(("[", "{")) and schema.get("type") != "string":
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def _mistake(error: Mapping[str, Any], schema: Schema) -> str:
    steps = error["loc"]
    place = ".".join(map(str, steps))
    if error["type"] == "extra_forbidden":
        return f"{place}: is not a field; the fields here are {', '.join(_at(schema, steps[:-1])['properties'])}"
    if error["type"] == "model_type":
        return f"{place}: must be an object, with fields among {', '.join(_at(schema, steps)['properties'])}"
    return f"{place}: {error['msg'].removeprefix('Value error, ')}"


def _at(schema: Schema, steps: Sequence[str | int]) -> Schema:
    """Of several alternatives, the first."""
    for step in steps:
        schema = schema.get("items", {}) if isinstance(step, int) else schema.get("properties", {}).get(step, {})
        schema = schema.get("anyOf", [schema])[0]
    return schema
