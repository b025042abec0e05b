"""CloudEvents 1.0 envelopes: the structured JSON form, and HTTP's binary mode."""

import base64
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote_to_bytes

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import load_json

_KEPT_ATTRIBUTES = ("source", "id", "time")


def unwrap(envelope: Mapping[str, Any]) -> dict[str, Any]:
    """The fields in `data`, with the envelope's `source`, `id` and `time`. Other attributes are routing only."""
    if str(envelope["specversion"]) != "1.0":
        raise InvalidInput("specversion", "only CloudEvents 1.0 is supported")
    for name in ("source", "id"):
        if envelope.get(name) in (None, ""):
            raise InvalidInput(name, "is required in a CloudEvents envelope")
    fields = dict(_data(envelope))
    for name in _KEPT_ATTRIBUTES:
        if envelope.get(name) is not None and fields.setdefault(name, envelope[name]) != envelope[name]:
            raise InvalidInput(f"data.{name}", f"differs from the envelope's {name}")
    return fields


def with_envelope_from(headers: Mapping[str, str], body: object) -> object:
    """In binary mode, `ce-` headers are the envelope and the body is its data. Any other body comes back as it is."""
    sent = [name for name in ("specversion", *_KEPT_ATTRIBUTES) if f"ce-{name}" in headers]
    if not sent or _is_structured(body):
        return body
    if "specversion" not in sent:
        raise InvalidInput("ce-specversion", f"is required beside the header ce-{sent[0]}")
    return {name: _attribute(name, headers[f"ce-{name}"]) for name in sent} | {"data": body}


def _is_structured(body: object) -> bool:
    """A structured message may repeat its attributes in headers."""
    first = body[0] if isinstance(body, list) and body else body
    return isinstance(first, Mapping) and "specversion" in first


def _attribute(name: str, header: str) -> str:
    if quoted := re.fullmatch(r'"(.*)"', header):
        header = re.sub(r"\\(.)", r"\1", quoted[1])
    try:
        return unquote_to_bytes(header.encode("latin-1")).decode()
    except UnicodeError:
        raise InvalidInput(f"ce-{name}", "must be UTF-8, percent-encoded") from None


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
