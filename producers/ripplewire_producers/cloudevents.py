"""CloudEvents 1.0 envelopes in the structured JSON form."""

import base64
from collections.abc import Mapping
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import load_json


def unwrap(envelope: Mapping[str, Any]) -> dict[str, Any]:
    """The fields in `data`, with the envelope's `source`, `id` and `time`. Other attributes are routing only."""
    if str(envelope["specversion"]) != "1.0":
        raise InvalidInput("specversion", "only CloudEvents 1.0 is supported")
    for name in ("source", "id"):
        if envelope.get(name) in (None, ""):
            raise InvalidInput(name, "is required in a CloudEvents envelope")
    fields = dict(_data(envelope))
    for name in ("source", "id", "time"):
        if envelope.get(name) is not None and fields.setdefault(name, envelope[name]) != envelope[name]:
            raise InvalidInput(f"data.{name}", f"differs from the envelope's {name}")
    return fields


def _data(envelope: Mapping[str, Any]) -> Mapping[str, Any]:
    data = envelope.get("data")
    if data is None and "data_base64" in envelope:
        try:
            data = load_json(base64.b64decode(envelope["data_base64"], validate=True))
        except (ValueError, TypeError):
            raise InvalidInput("data_base64", "must be base64 of a JSON object") from None
    if not isinstance(data, Mapping):
        raise InvalidInput("data", "must be a JSON object with the event's fields")
    return data
