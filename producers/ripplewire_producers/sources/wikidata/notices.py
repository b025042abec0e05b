"""EventStreams: server-sent events that say which entity changed, but not how."""

import json
import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from ripplewire_producers.sources.following.fetching import SourceTrouble

STREAM_URL = "https://stream.wikimedia.org/v2/stream/recentchange"
_FRAME_BYTES = 1_000_000
_FRAME_END = re.compile(rb"\r?\n\r?\n")
# An edit of a qualifier is not among these: its summary names the qualifier's property, and not the statement's.
_ONE_STATEMENT = re.compile(r"/\* wb(?:setclaim|createclaim|setclaimvalue)\b[^*]*\*/ \[\[Property:(P\d+)")
_NO_STATEMENT = re.compile(r"/\* (?:wbsetdescription|wbsetsitelink|clientsitelink|wbsetreference|wbremovereferences)")


class Frame(NamedTuple):
    id: str | None
    data: str


class Notice(NamedTuple):
    entity_id: str
    revision: int


def frames_in(chunks: Iterable[bytes]) -> Iterator[list[Frame]]:
    """The frames that each chunk completes. One that a dropped connection cuts off is never delivered.

    httpx-sse would buffer an endless line without limit.
    """
    rest = b""
    for chunk in chunks:
        *whole, rest = _FRAME_END.split(rest + chunk)
        if len(rest) > _FRAME_BYTES:
            raise SourceTrouble(f"the stream sent a frame of more than {_FRAME_BYTES:,} bytes")
        yield [_frame(text.decode(errors="replace")) for text in whole]


def notice_in(data: str, properties: Collection[str]) -> Notice | None:
    """None for other wikis, canaries, and edits whose summary shows that they touch nothing followed."""
    try:
        change = json.loads(data)
        if change["wiki"] != "wikidatawiki" or change["meta"].get("domain") == "canary":
            return None
        comment = change.get("comment") or ""
        if _NO_STATEMENT.match(comment) or ((only := _ONE_STATEMENT.match(comment)) and only[1] not in properties):
            return None
        return Notice(change["title"].removeprefix("Property:"), int((change.get("revision") or {}).get("new") or 0))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _frame(text: str) -> Frame:
    frame_id = None
    data = []
    for line in text.split("\n"):
        name, _, value = line.removesuffix("\r").partition(":")
        value = value.removeprefix(" ")
        if name == "data":
            data.append(value)
        elif name == "id":
            # It goes back in a header.
            frame_id = value if value.isascii() and value.isprintable() else None
    return Frame(frame_id, "\n".join(data))
