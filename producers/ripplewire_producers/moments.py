"""Dates as events carry them: a year, a month, a day or an instant, each meaning its first instant."""

import re
import time
from datetime import UTC, date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from ripplewire_producers.errors import InvalidInput

When = str | int | date | datetime

SECOND = 1_000_000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_CALENDAR_DATE = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", re.ASCII)
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d", re.ASCII)
_DATE_LENGTH = {"year": 4, "month": 7, "day": 10}


class Moment(NamedTuple):
    micros: int  # since 1970, in UTC
    precision: str = "instant"  # or "year", "month", "day"

    def text(self, zone: tzinfo = UTC) -> str:
        """The shortest ISO 8601 text that means this moment when read in `zone`."""
        instant = to_datetime(self.micros)
        if self.precision != "instant":
            try:
                short = instant.astimezone(zone).isoformat()[: _DATE_LENGTH[self.precision]]
                if _parse_text(short, zone) == self:
                    return short
            except (OverflowError, ValueError):
                pass  # The first or last day of the calendar has no date in some zones.
        return instant.isoformat().replace("+00:00", "Z")


def now_micros() -> int:
    return time.time_ns() // 1000


def to_micros(instant: datetime) -> int:
    return (instant - _EPOCH) // _MICROSECOND


def to_datetime(micros: int) -> datetime:
    return _EPOCH + timedelta(microseconds=micros)


@lru_cache(maxsize=64)
def time_zone(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise InvalidInput("timezone", f"{name[:60]!r} is not a time zone; use a name like Europe/Berlin") from None


def parse_moment(value: object, zone: tzinfo = UTC, field: str = "date") -> Moment:
    """Read ISO 8601 text, a year, a date or a datetime. One without an offset is read in `zone`."""
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    try:
        return _parse_text(text, zone)
    except (ValueError, OverflowError):
        raise InvalidInput(
            field, f"{text[:60]!r} is not a date; write 2024, 2024-05, 2024-05-01 or 2024-05-01T09:30:00Z"
        ) from None


def _parse_text(text: str, zone: tzinfo) -> Moment:
    if parts := _CALENDAR_DATE.fullmatch(text):
        year, month, day = parts.groups()
        instant = datetime(int(year), int(month or 1), int(day or 1), tzinfo=zone)
        precision = "day" if day else "month" if month else "year"
    elif _INSTANT.match(text := text.upper()):
        instant = datetime.fromisoformat(text)
        instant = instant if instant.tzinfo else instant.replace(tzinfo=zone)
        precision = "instant"
    else:
        raise ValueError(text)
    return Moment(to_micros(instant.astimezone(UTC)), precision)
