"""An item's date, as feeds really write it. Pure.

feedparser reads English only, and takes a zone that it does not know, such as CEST, for UTC.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache
from typing import NamedTuple

from babel import Locale, UnknownLocaleError

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import time_zone
from ripplewire_producers.sources.dates import iso_date

_COMMON_LANGUAGES = (
    "ar bg ca cs da de el es et fi fr he hi hr hu id it lt lv ms nb nl pl pt ro ru sk sl sr sr_Latn sv sw tr uk"
)
_ZONES_BY_OFFSET = {
    -10: "HST",
    -9: "AKST",
    -8: "PST AKDT",
    -7: "MST PDT",
    -6: "CST MDT",
    -5: "EST CDT COT PET",
    -4: "EDT VET CLT",
    -3.5: "NST",
    -3: "ADT BRT ART UYT CLST",
    -2.5: "NDT",
    -2: "BRST",
    0: "Z UT UTC GMT WET",
    1: "CET MET MEZ BST WEST WAT",
    2: "CEST MEST MESZ EET SAST CAT",
    3: "EEST MSK МСК TRT EAT IDT",
    3.5: "IRST",
    4: "GST",
    5: "PKT",
    5.75: "NPT",
    7: "WIB ICT",
    8: "HKT SGT MYT PHT AWST WITA",
    9: "JST KST WIT",
    9.5: "ACST",
    10: "AEST",
    10.5: "ACDT",
    11: "AEDT",
    12: "NZST",
    13: "NZDT",
}
_OFFSETS = {name: hours for hours, names in _ZONES_BY_OFFSET.items() for name in names.split()}
# Where one name means several zones, a part of the feed's language tag tells them apart.
_LOCAL_OFFSETS: dict[str, dict[str, float]] = {
    "CST": {"zh": 8, "cn": 8, "tw": 8},
    "PST": {"ph": 8, "fil": 8, "tl": 8},
    "BST": {"bn": 6, "bd": 6},
    "IST": {"in": 5.5, "hi": 5.5, "ie": 1, "ga": 1, "il": 2, "he": 2},
    "AST": {"ca": -4, "pr": -4, "us": -4, "ar": 3},
}
_REGIONS = {"ET": "America/New_York", "CT": "America/Chicago", "MT": "America/Denver", "PT": "America/Los_Angeles"}

_CLOCK = re.compile(
    r"(?:(?P<morning>上午|午前|오전)|(?P<afternoon>下午|午後|오후))?\s*T?(?<![\d+:])"
    r"(?P<hour>\d\d?)[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"(?:\s*(?P<half>[ap])\.? ?m\b\.?|\s*(?:Uhr|uur|hs?)\b)?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:^|\s)(?:GMT|UTC?)?\s?([+-])(\d\d?)(?::?(\d\d))?(?![\d-])")
_ZONE_NAME = re.compile(r"\s*\(?([^\W\d]+(?:/[\w/+-]+)?)")
# It may say which half of the day is meant.
_WORD_BEFORE_OFFSET = re.compile(r"\s*([^\s\d+-]+) [+-]\d")
_NUMBERED_WEEKDAY = re.compile(r"^(?:Thứ|Th|T) ?\d\b", re.IGNORECASE)
_PARTLY_READ = "has a part that is not understood, and is read without it"
_MONTH = r"(?P<month>[^\d\s,./-]{3,})"
_DAY = r"(?<!\d)(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_GAP = r"(?:[\s,./-]|\bde\b|\bof\b)+"
_CALENDAR_FORMS = tuple(
    re.compile(form + r"(?!\d)", re.IGNORECASE)
    for form in (
        r"(?P<year>\d{4})[./年년-] ?(?P<month>\d\d?)[./月월-] ?(?P<day>\d\d?)",
        rf"{_DAY} (?:tháng |thg )?(?P<month>\d\d?)[月월,]? (?:năm )?(?P<year>\d{{4}})",
        rf"{_DAY}{_GAP}{_MONTH}{_GAP}(?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH}{_GAP}{_DAY}{_GAP}(?P<year>\d{{4}})",
        rf"(?P<year>\d{{4}}){_GAP}{_MONTH}{_GAP}{_DAY}",
    )
)
# Other ways to write a clock, each with the way that `_CLOCK` reads.
_RESPELLINGS = (
    (r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:"),
    (r"(\d{4}(?:-\d\d-\d\d)?,?[ T](?:\w+\.? )?\d\d?)\.(\d\d)(?!\d)", r"\1:\2"),
    (r"(\d:\d\d)(?<!:\d\d:\d\d)\.(\d\d)(?!\d)", r"\1:\2"),
    (r"(\d)[時时点시] ?(\d\d)[分분](?: ?\d\d[秒초])?", r"\1:\2"),
    (r"(?i)(?<![\d:h])(\d\d?) ?(?=[ap]\.?m\b)", r"\1:00 "),
    (r"(?<=\d) ?(?:م|μ\.μ\.|ÖS|CH)(?!\w)", " pm"),
    (r"(?<=\d) ?(?:ص|π\.μ\.|ÖÖ|SA)(?!\w)", " am"),
    ("\N{MINUS SIGN}", "-"),
)
_ALL_FIGURES = re.compile(r"\d\d?[./-]\d\d?[./-]\d{4}|^\d{8,13}$")


class FeedDate(NamedTuple):
    instant: datetime | None
    doubt: str | None = None


def read_date(written: str, language: str) -> FeedDate:
    """`language` is the feed's own tag, such as pt-BR, or empty."""
    text, tags = " ".join(written[:200].split()), re.split("[-_]", language.lower())
    for pattern, respelt in _RESPELLINGS:
        text = re.sub(pattern, respelt, text)
    try:
        if not (clock := _CLOCK.search(text)):
            day, unread = _calendar_date(text, tags)
            instant = datetime.fromisoformat(day)
            return FeedDate(instant.replace(tzinfo=instant.tzinfo or UTC), _doubt_about(unread))
        zone, rest = _zone_at_start_of(text[clock.end() :], tags)
        day, unread = _calendar_date(f"{text[: clock.start()]} {rest}", tags)
        instant = datetime.combine(date.fromisoformat(day), _time_of_day(clock), zone or UTC)
    except ValueError:
        return FeedDate(None, "is not understood")
    if not zone:
        return FeedDate(instant, "has no zone that is known, and is read as UTC")
    word = _WORD_BEFORE_OFFSET.match(text, clock.end())
    is_a_zone = not word or word[1].upper() in _OFFSETS.keys() | _LOCAL_OFFSETS.keys()
    return FeedDate(instant, _doubt_about(unread) if is_a_zone else _PARTLY_READ)


def _doubt_about(unread: str) -> str | None:
    """Words may name the day of the week, but a figure belongs to a time or a zone."""
    return _PARTLY_READ if re.search(r"\d", _NUMBERED_WEEKDAY.sub("", unread)) else None


def _time_of_day(clock: re.Match[str]) -> time:
    hour, half = int(clock["hour"]), (clock["half"] or "").lower()
    if half == "p" or clock["afternoon"]:
        hour = hour % 12 + 12
    elif hour == 12 and (half == "a" or clock["morning"]):
        hour = 0
    return time(hour, int(clock["minute"]), min(int(clock["second"] or 0), 59))


def _zone_at_start_of(text: str, tags: list[str]) -> tuple[tzinfo | None, str]:
    """The zone, and the text without it. An offset counts for more than a name."""
    if offset := _OFFSET.search(text):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size), text.replace(offset[0], " ")
    if not (named := _ZONE_NAME.match(text)):
        return None, text
    name, rest = named[1].upper(), text[named.end() :]
    local = _LOCAL_OFFSETS.get(name, {})
    hours = next((local[tag] for tag in reversed(tags) if tag in local), _OFFSETS.get(name))
    if hours is not None:
        return timezone(timedelta(hours=hours)), rest
    if name in _REGIONS or "/" in name:
        with suppress(InvalidInput):
            return time_zone(_REGIONS.get(name, named[1])), rest
    return None, rest


def _calendar_date(text: str, tags: list[str]) -> tuple[str, str]:
    """In ISO 8601, and the text without it. The day of the week is passed over, in any language."""
    for form in _CALENDAR_FORMS:
        if (parts := form.search(text)) and (month := _month_number(parts["month"], tags[0])):
            year = int(parts["year"])
            if len(parts["year"]) == 2:
                year += 1900 if year >= 90 else 2000
            return date(year, month, int(parts["day"])).isoformat(), text.replace(parts[0], " ")
    if figures := _ALL_FIGURES.search(text):
        return iso_date(figures[0], "date"), text.replace(figures[0], " ")
    raise ValueError(text)


def _month_number(word: str, language: str) -> int | None:
    """English comes first, since the formats ask for it. "Listopad" is one month in Polish and another in Croatian."""
    if word.isdecimal():
        return int(word)
    word = word.casefold().replace("mrz", "mär")
    for languages in ("en", language, _COMMON_LANGUAGES):
        fits = {number for code in languages.split() for name, number in _months(code) if name.startswith(word)}
        if fits:
            return fits.pop() if len(fits) == 1 else None
    return None


@cache
def _months(language: str) -> list[tuple[str, int]]:
    try:
        return list(_month_names(Locale.parse(language)))
    except (UnknownLocaleError, ValueError):
        return []


def _month_names(locale: Locale) -> Iterator[tuple[str, int]]:
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated"):
            yield from ((name.casefold(), number) for number, name in locale.months[context][width].items())
