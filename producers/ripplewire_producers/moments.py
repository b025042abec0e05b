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
_LONGEST_IN_DAYS = {"year": 366, "month": 31, "day": 1}
_NEVER = re.compile(r"\+?(infinity|inf|∞)|9999-12-31[T ].*", re.IGNORECASE)
# Databases write "no end" as a date in the year 9999. By this instant, that year has begun in no zone.
END_OF_TIME = (datetime(9998, 12, 31, tzinfo=UTC) - _EPOCH) // _MICROSECOND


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


def parse_end(value: object, zone: tzinfo, start: Moment | None) -> Moment | None:
    """A `valid_to`. None for `infinity`, and for a date that is past the end of the calendar in UTC.

    A term that ends in the year, month or day in which it starts, as 1907 to 1907 does, holds through that period.
    """
    try:
        end = parse_moment(value, zone, "valid_to")
    except InvalidInput:
        if _NEVER.fullmatch(str(value).strip()):
            return None
        raise
    if start and end.precision != "instant" and end.micros <= start.micros < END_OF_TIME:
        following = _following(end, zone)
        start_is_coarser = _LONGEST_IN_DAYS.get(start.precision, 0) > _LONGEST_IN_DAYS[end.precision]
        if start.micros < following.micros and not start_is_coarser:
            return following
    return end


def _following(period: Moment, zone: tzinfo) -> Moment:
    first_day = to_datetime(period.micros).astimezone(zone).date()
    inside_next = first_day + timedelta(days=_LONGEST_IN_DAYS[period.precision])
    return _parse_text(inside_next.isoformat()[: _DATE_LENGTH[period.precision]], zone)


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
