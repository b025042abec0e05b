"""Opaque paging cursors. Each pins the ledger position and instant, so that later pages agree with the first."""

import base64
import json
from typing import Any, NamedTuple

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import storable

LARGEST_PAGE = 1_000


class Cursor(NamedTuple):
    position: int
    at: int
    after: tuple[Any, ...]

    def encode(self) -> str:
        return base64.urlsafe_b64encode(json.dumps([self.position, self.at, *self.after]).encode()).decode()


def decode_cursor(text: str, *after_types: type) -> Cursor:
    try:
        parts = json.loads(base64.urlsafe_b64decode(text))
        if [type(part) for part in parts] == [int, int, *after_types] and all(map(_is_sane, parts)):
            return Cursor(parts[0], parts[1], tuple(parts[2:]))
    except (ValueError, TypeError, RecursionError):
        pass
    raise InvalidInput("cursor", "is not the `next` of an earlier page")


def check_page_size(limit: int) -> None:
    if not 1 <= limit <= LARGEST_PAGE:
        raise InvalidInput("limit", f"must be between 1 and {LARGEST_PAGE:,}")


def _is_sane(part: int | str) -> bool:
    return abs(part) < 2**58 if isinstance(part, int) else storable(part) == part
