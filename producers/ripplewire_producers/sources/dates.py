"""Dates as people and spreadsheets write them, turned into the ISO 8601 text that events carry.

dateparser guesses where this must refuse: it reads "2019-13-01" as a day in January, and "30 2019" in this month.
"""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from typing import Literal

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import parse_end, parse_moment

DateOrder = Literal["dmy", "mdy"]

ENGLISH_MONTHS = "january february march april may june july august september october november december"
_MONTH_NAMES = (
    ENGLISH_MONTHS,
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+")
_CLOCK = re.compile(
    r"(?:,?\s+(?:at\s+)?|t)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt)?\s*(?:([+-]\d\d):?(\d\d)?)?$"
)
_YEAR_LAST = re.compile(r"(\d\d?) ?([./-]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)\.?")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[./年-] ?(\d\d?)(?: ?[./月-] ?(\d\d?))?[.月日]?")
_UNSEPARATED = re.compile(r"([12]\d{3}|9999)(\d\d)(\d\d)")
_YEAR_AS_FLOAT = re.compile(r"(\d{4})\.0")
_MONTH_AND_YEAR = re.compile(r"(\d\d?)[./-](\d{4})")
_SERIAL = re.compile(r"(\d{5}|2958465)([.,]\d+)?")  # The long one is the last day of 9999.
_STILL_OPEN = frozenset({"present", "current", "ongoing", "open", "incumbent", "infinity", "+infinity", "inf", "∞"})
_EXCEL_EPOCH = date(1899, 12, 30)


class AmbiguousOrder(InvalidInput):
    """Both the day and the month could come first."""


def month_number(word: str) -> int | None:
    """From its name, or the first three or more letters of it."""
    word = word.lower()
    fits = {n for names in _MONTH_NAMES for n, name in enumerate(names.split(), 1) if name.startswith(word)}
    return fits.pop() if len(word) >= 3 and len(fits) == 1 else None


def is_open_end(written: str) -> bool:
    return written.strip().lower() in _STILL_OPEN


def order_shown_by(written: str) -> DateOrder | None:
    """The order of day and month, where only one is possible."""
    if parts := _YEAR_LAST.match(_tidy(written)):
        first, second = int(parts[1]), int(parts[3])
        if second <= 12 < first <= 31:
            return "dmy"
        if first <= 12 < second <= 31:
            return "mdy"
    return None


@lru_cache(maxsize=4096)
def iso_date(written: str, field: str, order: DateOrder | None = None, years_from: int | None = None) -> str:
    """Keeps the precision. A year of two digits is read in the hundred years that begin with `years_from`."""
    try:
        parse_moment(written)
        return written.strip()
    except InvalidInput:
        text = _tidy(written[:100])
    if text == "-infinity" and field == "valid_from":
        return "0001-01-01T00:00:00Z"
    try:
        if _SERIAL.fullmatch(text):
            return _from_serial(float(text.replace(",", ".")))
        if re.fullmatch(r"\d{10}|\d{13}", text):
            return datetime.fromtimestamp(int(text.ljust(13, "0")) / 1000, UTC).isoformat().replace("+00:00", "Z")
        clock = _CLOCK.search(text)
        year, *rest = _calendar_parts(text[: clock.start()] if clock else text, field, order)
        numbers = [f"{_full_year(year, written, field, years_from):04d}", *(f"{int(n):02d}" for n in rest if n)]
        result = "-".join(numbers) + (_time_of_day(clock) if clock else "")
    except InvalidInput:
        raise
    except (ValueError, OverflowError):
        result = ""
    try:
        if field == "valid_to":
            parse_end(result, UTC, None)  # West of Greenwich, the last second of 9999 is past the calendar.
        else:
            parse_moment(result)
    except InvalidInput:
        raise InvalidInput(field, f"{written[:60]!r} is not a date; write it like 2024-05-01 or 1 May 2024") from None
    return result


def _tidy(written: str) -> str:
    return _WEEKDAY.sub("", " ".join(re.sub("[\u2010-\u2015\u2212]", "-", written).lower().split()).lstrip("'"))


def _calendar_parts(text: str, field: str, order: DateOrder | None) -> tuple[str, ...]:
    """The year, then the month and the day as far as they are given."""
    if parts := _YEAR_AS_FLOAT.fullmatch(text) or _YEAR_FIRST.fullmatch(text) or _UNSEPARATED.fullmatch(text):
        return parts.groups()
    if parts := _MONTH_AND_YEAR.fullmatch(text):
        return parts[2], parts[1]
    if parts := _YEAR_LAST.fullmatch(text):
        first, separator, second, year = parts.groups()
        order = order or order_shown_by(text)
        if not order and int(first) != int(second) and max(int(first), int(second)) <= 12 and separator != ".":
            raise AmbiguousOrder(
                field, f"{text!r} could have the day or the month first; settle it with --date-order dmy or mdy"
            )
        return (year, first, second) if order == "mdy" else (year, second, first)
    return _with_month_name(text)


def _with_month_name(text: str) -> tuple[str, ...]:
    words = re.findall(r"\d+|[^\W\d]+|[^\w\s.,/'-]", re.sub(r"(?<=\d)(st|nd|rd|th|er)\b|\b(of|de|the)\b", "", text))
    (name,) = (word for word in words if not word.isdecimal())
    numbers = [word for word in words if word.isdecimal()]
    if not (month := month_number(name)) or len(numbers) not in (1, 2):
        raise ValueError(text)
    if len(numbers) == 1:
        if len(numbers[0]) != 4:  # "Mar-19" is a month to some and a day to others.
            raise ValueError(text)
        return numbers[0], str(month)
    year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
    return year, str(month), day


def _full_year(year: str, written: str, field: str, years_from: int | None) -> int:
    if len(year) == 4:
        return int(year)
    if len(year) != 2:
        raise ValueError(year)
    if years_from is None:
        raise InvalidInput(field, f"{written!r} has no century; settle it with --years-from, as in --years-from 1950")
    return years_from + (int(year) - years_from) % 100


def _time_of_day(clock: re.Match[str]) -> str:
    hour, minute, second, fraction, half, utc, offset_hours, offset_minutes = clock.groups()
    hours = int(hour)
    if half:
        if hours > 12:
            raise ValueError(hour)
        hours = hours % 12 + (12 if half == "p" else 0)
    zone = "Z" if utc else ""
    if offset_hours:
        zone = f"{offset_hours}:{offset_minutes or '00'}"
    return f"T{hours:02d}:{minute}:{second or '00'}{(fraction or '').replace(',', '.')}{zone}"


def _from_serial(days: float) -> str:
    instant = datetime.combine(_EXCEL_EPOCH, datetime.min.time()) + timedelta(seconds=round(days * 86_400))
    return instant.date().isoformat() if days.is_integer() else instant.isoformat()
