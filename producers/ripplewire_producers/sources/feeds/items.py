"""From a feed's bytes to its items, as plain text."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from html.parser import HTMLParser
from typing import Any, NamedTuple
from xml.sax import SAXException

import feedparser

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.moments import SECOND, Moment, now_micros, to_micros
from ripplewire_producers.reports import is_web_link
from ripplewire_producers.sources.feeds.dates import read_date
from ripplewire_producers.sources.following.checkpoints import digest
from ripplewire_producers.text import storable

# News says what changed in its first paragraphs, and each sentence costs a call to the model.
ITEM_CHARACTERS = 4_000
_BLOCKS = frozenset({"p", "div", "br", "li", "tr", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"})
_NOT_THE_STORY = frozenset({"script", "style", "figcaption", "del", "s", "strike"})
_CDATA_OR_BARE_AMPERSAND = re.compile(rb"(<!\[CDATA\[.*?(?:\]\]>|\Z))|&(?!#?\w{1,32};)", re.DOTALL)
_CLOCK_SKEW = 300 * SECOND

Entry = Mapping[str, Any]


class Item(NamedTuple):
    id: str
    text: str
    time: str | None
    url: str | None
    warning: str | None = None


def items_in(body: bytes, feed_url: str, content_type: str = "application/xml") -> list[Item]:
    """Oldest first. Raises `InvalidInput` if it is no feed."""
    feed = _parse(body, feed_url, content_type)
    if isinstance(feed.get("bozo_exception"), SAXException) and b"\0" not in body:
        # feedparser's lenient mode would turn "K&R" into "K&R;".
        feed = _parse(_CDATA_OR_BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", body), feed_url, content_type)
    if not feed.get("version") and not feed.entries:
        raise InvalidInput(None, "is not an RSS or Atom feed")
    if feed.bozo and not re.search(rb"</(?:\w+:)?(?:rss|feed|RDF)\s*>", body.replace(b"\0", b"")):
        raise InvalidInput(None, "is cut short")
    language = feed.feed.get("language") or ""
    entries = _latest_revisions(feed.entries, language) if "atom" in (feed.get("version") or "") else feed.entries
    items = [item for entry in entries if (item := _item(entry, feed_url, language))]
    # Feeds list the newest first, which is all that orders undated items.
    oldest_first = reversed(list(_told_apart(items)))
    return sorted(oldest_first, key=lambda item: (item.time is None, item.time or ""))


def _parse(body: bytes, feed_url: str, content_type: str) -> Any:
    headers = {"content-location": feed_url, "content-type": content_type}
    try:
        # Given bare bytes, feedparser would try them as the name of a file.
        return feedparser.parse(io.BytesIO(body), response_headers=headers, resolve_relative_uris=False)
    except (ValueError, OverflowError, RecursionError, AssertionError) as error:
        raise InvalidInput(None, f"is not a readable feed ({error})") from None


def _latest_revisions(entries: Sequence[Entry], language: str) -> list[Entry]:
    """Atom may list an entry once for each time that it was updated."""

    def updated(entry: Entry) -> float:
        instant = read_date(dict(entry).get("updated") or "", language).instant
        return instant.timestamp() if instant else 0

    def story(entry: Entry) -> tuple[object, ...]:
        return entry.get("id") or entry.get("title"), entry.get("link"), dict(entry).get("published")

    latest = {story(entry): updated(entry) for entry in sorted(entries, key=updated)}
    return [entry for entry in entries if updated(entry) == latest[story(entry)]]


def _told_apart(items: Sequence[Item]) -> Iterator[Item]:
    """Some feeds give many items one id. Their links then tell them apart, or else their text."""
    distinct = {(item.id, item.url, item.text): item for item in items}.values()
    ids = Counter(item.id for item in distinct)
    links = Counter((item.id, item.url) for item in distinct)
    for item in distinct:
        if ids[item.id] == 1:
            yield item
        elif item.url and links[item.id, item.url] == 1:
            yield item._replace(id=digest(item.id, item.url))
        else:
            yield item._replace(id=digest(item.id, item.url, item.text))


def _item(entry: Entry, feed_url: str, language: str) -> Item | None:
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
    # "Yesterday" in a corrected story still counts from when it was first published.
    written = dict(entry).get("published") or dict(entry).get("updated") or ""
    reported, doubt = _time_of(written, language) if written else (None, None)
    return Item(item_id, text, reported, url, doubt and f"the date {written[:60]!r} of {text[:40]!r} {doubt}")


def _time_of(written: str, language: str) -> tuple[str | None, str | None]:
    """The time to report, and any doubt about it."""
    instant, doubt = read_date(written, language)
    if instant:
        micros, now = to_micros(instant), now_micros()
        if 0 < micros <= now:
            return Moment(micros).text(), doubt
        if now < micros < now + _CLOCK_SKEW:
            return None, doubt
        doubt = "is in the future" if micros > now else "is too early to be true"
    return None, f"{doubt}, so the time of this poll is used"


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
