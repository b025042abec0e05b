"""From a feed's bytes to its items, as plain text."""

import calendar
import io
import re
import time
from collections.abc import Mapping
from html.parser import HTMLParser
from typing import Any, NamedTuple

import feedparser

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.moments import SECOND, Moment
from ripplewire_producers.reports import is_web_link
from ripplewire_producers.sources.following.checkpoints import digest
from ripplewire_producers.text import storable

# News says what changed in its first paragraphs, and each sentence costs a call to the model.
ITEM_CHARACTERS = 4_000
_BLOCKS = frozenset({"p", "div", "br", "li", "tr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"})
_NOT_THE_STORY = frozenset({"script", "style", "figcaption", "del", "s", "strike"})


class Item(NamedTuple):
    id: str
    text: str
    time: str | None
    url: str | None


def items_in(body: bytes, feed_url: str, content_type: str = "application/xml") -> list[Item]:
    """Oldest first. Raises `InvalidInput` if it is no feed."""
    headers = {"content-location": feed_url, "content-type": content_type}
    try:
        # Given bare bytes, feedparser would try them as the name of a file.
        feed = feedparser.parse(io.BytesIO(body), response_headers=headers, resolve_relative_uris=False)
    except (ValueError, OverflowError, RecursionError, AssertionError) as error:
        raise InvalidInput(None, f"is not a readable feed ({error})") from None
    if not feed.get("version") and not feed.entries:
        raise InvalidInput(None, "is not an RSS or Atom feed")
    if feed.bozo and not re.search(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>", body.replace(b"\0", b"")):
        raise InvalidInput(None, "is cut short")
    items: dict[str, Item] = {}
    for entry in feed.entries:
        if item := _item(entry, feed_url):
            items.setdefault(item.id, item)
    # Feeds list the newest first, which is all that orders undated items.
    oldest_first = reversed(items.values())
    return sorted(oldest_first, key=lambda item: (item.time is None, item.time or ""))


def _item(entry: Mapping[str, Any], feed_url: str) -> Item | None:
    bodies = [_plain(detail) for detail in (*entry.get("content", ()), entry.get("summary_detail"))]
    title = _plain(entry.get("title_detail"))
    text = _beginning(storable("\n\n".join(filter(None, (title, max(bodies, key=len))))))
    if not text:
        return None
    link = storable(entry.get("link") or "").strip()
    url = link if is_web_link(link) and len(link.encode()) <= FIELD_BYTES["url"] else None
    # An id such as "17" is unique only within its feed.
    own_id = entry.get("id") or link or title or text
    item_id = digest(own_id) if is_web_link(own_id) and own_id == link else digest(feed_url.partition("?")[0], own_id)
    stamps = (dict(entry).get(name) for name in ("published_parsed", "updated_parsed"))
    dates = [calendar.timegm(stamp) for stamp in stamps if stamp]
    # "Yesterday" in a corrected story still counts from when it was first published.
    reported = Moment(dates[0] * SECOND).text() if dates and 0 < dates[0] <= time.time() else None
    return Item(item_id, text, reported, url)


def _beginning(text: str) -> str:
    """Cut between sentences, since half of one can say the opposite of the whole."""
    if len(text) <= ITEM_CHARACTERS:
        return text
    return text[: max(text.rfind(end, 0, ITEM_CHARACTERS) for end in ("\n", ". ")) + 1].strip()


def _plain(detail: Mapping[str, Any] | None) -> str:
    if not detail:
        return ""
    text: str = detail.get("value") or ""
    if "html" in detail.get("type", ""):
        parser = _TextOfHtml()
        parser.feed(text)
        parser.close()
        text = "".join(parser.parts)
    return "\n\n".join(paragraph for part in re.split(r"\n\s*\n", text) if (paragraph := " ".join(part.split())))


class _TextOfHtml(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in _NOT_THE_STORY:
            self._hidden += 1
        if tag in _BLOCKS:
            self.parts.append("\n\n")

    def handle_endtag(self, tag: str) -> None:
        if tag in _NOT_THE_STORY and self._hidden:
            self._hidden -= 1
        if tag in _BLOCKS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self.parts.append(data.replace("\n", " "))
