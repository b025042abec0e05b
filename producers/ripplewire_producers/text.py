"""How text is checked, matched and read from JSON."""

import json
import re
import unicodedata
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES

_LOOKALIKES = {
    "'": "`\u00b4\u02b9\u02bb\u02bc\u02bd\u055a\u05f3\u2018\u2019\u201a\u201b\u2032\ua78c\uff40",
    '"': "\u05f4\u201c\u201d\u201e\u201f\u2033",
    "-": "\u058a\u05be\u2010\u2011\u2012\u2013\u2014\u2015\u2043\u2212\u2e3a\u2e3b\ufe58\ufe63",
}
# Unicode's default ignorable code points: soft hyphens, joiners, marks of direction, fillers, selectors and tags.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f\u3164"
    "\ufe00-\ufe0f\ufeff\uffa0\U0001bca0-\U0001bca3\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Full and half widths. NFKC over all characters would also make 10² the same as 102.
_PLAIN_CHARACTERS = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFF01, 0xFFEF)} | {
    ord(lookalike): plain for plain, lookalikes in _LOOKALIKES.items() for lookalike in lookalikes
}


def match_key(text: str) -> str:
    """The form in which names and relations are compared: `plain_text`, without case or the dot of an i.

    The ledger stores it, so changing it needs a migration.
    """
    if text.isascii():
        return " ".join(text.lower().replace("`", "'").split())
    folded = unicodedata.normalize("NFD", plain_text(text)).casefold()
    return unicodedata.normalize("NFC", folded.replace("\u0131", "i").replace("i\u0307", "i"))


def plain_text(text: str) -> str:
    """With one kind of space, apostrophe, quote, dash and width, in one Unicode form, and with nothing invisible."""
    visible = _INVISIBLE.sub("", text)
    # A name of nothing but invisible characters must not become the empty one.
    plain = (visible if visible.strip() else text).translate(_PLAIN_CHARACTERS)
    return " ".join(unicodedata.normalize("NFC", plain).split())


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
