"""Wikidata's times, whose precision says how much of them is meant. Pure.

"+2000-00-00" is the year 2000, the 2000s or the 20th century (1901 to 2000), by its precision.
"""

import re
from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

_TIME = re.compile(r"([+-])(\d+)-(\d\d)-(\d\d)T")
_MILLENNIUM, _CENTURY, _DECADE, _YEAR, _MONTH = 6, 7, 8, 9, 10
_YEARS_IN = {_MILLENNIUM: 1000, _CENTURY: 100, _DECADE: 10}
_LAST_YEAR = 9999


class Period(NamedTuple):
    """The day, month or years that a time stands for, as dates of events."""

    first: str
    after: str | None  # the first date past it; None at the end of the calendar

    @property
    def is_one_day(self) -> bool:
        return len(self.first) == len("2024-05-01")

    @property
    def is_several_years(self) -> bool:
        return self.after is not None and int(self.after[:4]) - int(self.first[:4]) > 1


def first_day(written: str) -> date:
    return date.fromisoformat(f"{written}-01-01"[:10])


def period_of(value: Mapping[str, Any]) -> Period | None:
    """Within the years 1 to 9999. None if it is too vague to date anything."""
    year, month, day = _parts(value)
    precision = value["precision"]
    if year <= 0:
        return Period("0001", "0002")
    if year >= _LAST_YEAR:
        return Period(str(_LAST_YEAR), None)
    if precision < _MILLENNIUM:
        return None
    if length := _YEARS_IN.get(precision):
        first = year - year % 10 if precision == _DECADE else year - (year - 1) % length
        return Period(f"{max(first, 1):04d}", f"{first + length:04d}" if first + length <= _LAST_YEAR else None)
    if precision == _YEAR or not month:
        return Period(f"{year:04d}", f"{year + 1:04d}")
    start = date(year, month, 1)
    next_month = start + relativedelta(months=1)
    # Wikidata accepts 31 April, and the Julian calendar has leap days that ours lacks.
    if precision == _MONTH or not 1 <= day <= (next_month - start).days:
        return Period(start.isoformat()[:7], next_month.isoformat()[:7])
    return Period(start.replace(day=day).isoformat(), (start + timedelta(day)).isoformat())


def time_as_text(value: Mapping[str, Any]) -> str:
    """As a fact's value: "1952-03-05", "1950s", "20th century" or "44 BCE"."""
    year, month, day = _parts(value)
    precision, years, era = value["precision"], abs(year), " BCE" if year < 0 else ""
    if precision < _MILLENNIUM:
        return f"about {years}{era}"
    if precision == _DECADE:
        return f"{years - years % 10}s{era}"
    if length := _YEARS_IN.get(precision):
        number = max(years - 1, 0) // length + 1
        return f"{_ordinal(number)} {'century' if precision == _CENTURY else 'millennium'}{era}"
    if not 0 < year <= _LAST_YEAR:
        return f"{years}{era}"
    if precision == _YEAR or not month:
        return f"{year:04d}"
    return f"{year:04d}-{month:02d}" + (f"-{day:02d}" if precision > _MONTH and day else "")


def _parts(value: Mapping[str, Any]) -> tuple[int, int, int]:
    if not (parts := _TIME.match(value["time"])):
        raise ValueError(f"{value['time']!r} is not a time")
    return int(parts[1] + parts[2]), int(parts[3]), int(parts[4])


def _ordinal(number: int) -> str:
    ending = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{ending}"
