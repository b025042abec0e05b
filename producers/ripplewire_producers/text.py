"""How text is checked, matched and read from JSON."""

import json
import unicodedata
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES


def match_key(text: str) -> str:
    """The form in which names and relations are compared: case, spacing and Unicode form make no difference."""
    if text.isascii():
        return " ".join(text.lower().split())
    folded = unicodedata.normalize("NFD", text).casefold()
    return " ".join(unicodedata.normalize("NFC", folded).split())


def check_storable(field: str, text: str, limit: int | None = None) -> str:
    """Refuse what one of the databases cannot store, and what is past the field's limit."""
    limit = limit or FIELD_BYTES[field]
    try:
        size = len(text) if text.isascii() else len(text.encode())
    except UnicodeEncodeError:
        raise InvalidInput(field, "holds half of a surrogate pair, which is not valid Unicode") from None
    if size > limit:
        raise InvalidInput(field, f"is {size:,} bytes long; the limit is {limit:,}")
    if "\0" in text:
        raise InvalidInput(field, "holds a NUL character")
    return text


def storable(text: str) -> str:
    """`text` with what a database would refuse replaced, for messages that quote bad input."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


class WrittenNumber(float):
    """A JSON number that remembers its spelling, so that a price of 12.50 does not become 12.5."""

    __slots__ = ("_written",)
    _written: str

    def __new__(cls, written: str) -> "WrittenNumber":
        number = super().__new__(cls, written)
        number._written = written
        return number

    def __str__(self) -> str:
        return self._written


_DECODER = json.JSONDecoder(parse_float=WrittenNumber)


def load_json(document: str | bytes) -> Any:
    try:
        if isinstance(document, bytes):
            document = document.decode("utf-8" if document[:2] == b'{"' else json.detect_encoding(document))
        return _DECODER.decode(document)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}" if error.lineno > 1 else f"column {error.colno}"
        raise InvalidInput(None, f"not valid JSON at {place}: {error.msg}") from None
    except RecursionError:
        raise InvalidInput(None, "the JSON is nested too deeply") from None
    except ValueError as error:
        raise InvalidInput(None, f"not valid JSON: {error}") from None
