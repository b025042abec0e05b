"""Dates in running text: "in 2019", "from Dec 2001 to May 2006", "since the 1990s", "six years ago"."""

import calendar
import re
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from ripplewire.language.numerals import NUMERAL, whole_number
from ripplewire_producers.queries import Period

_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t(?:ember)?)?|oct(?:ober)?"
    "|nov(?:ember)?|dec(?:ember)?"
)
_MONTHS = [name[:3] for name in _MONTH.split("|")]
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_YEAR = r"(?:1\d|2[01])\d\d"
_UNIT = "day|week|month|year|decade"
_POINT = re.compile(
    rf"""(?<![\w$€£.,/])(?:
        (?P<iso>{_YEAR}-(?:0\d|1[0-2])(?:-\d\d)?)
      | (?:(?:the\ )?(?P<day>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?(?P<month>{_MONTH})\.?
        (?:\ (?P<day_after>\d\d?)(?:st|nd|rd|th)?(?!\d))?(?:(?:\ ?,|\ of)?\ (?P<month_year>{_YEAR}))?
      | (?:the\ )?(?P<decade>(?:1\d|20)\d0)['’]?s
      | (?:the\ )?(?P<century>\d\d)(?:st|nd|rd|th)\ century
      | q(?P<quarter>[1-4])\ (?:of\ )?(?P<quarter_year>{_YEAR})
      | (?:the\ years?\ )?(?P<year>{_YEAR})
      | (?P<near>yesterday|tomorrow|today)
      | (?:last\ )?(?P<weekday>{"|".join(_WEEKDAYS)})
      | the\ (?:last|past)\ (?:(?P<span>{NUMERAL})\ )?(?P<span_unit>{_UNIT})s?(?!\ of)
      | (?<!the\ )(?P<step>last|this|next)\ (?P<step_unit>week|month|year)
      | (?P<count>{NUMERAL}|an?)\ (?P<unit>{_UNIT})s?\ ago
    )(?![\w%]|[.,/]\d)""",
    re.IGNORECASE | re.VERBOSE,
)
_LEAD = re.compile(
    r"(?:\b(?:back )?(?P<lead>in|on|during|throughout|as of|as at|at|by|since|after|before|prior to|until|till|up to"
    r"|from|between|over|within|for) )?(?:the (?:years|period) )?"
    r"(?P<part>(?:the )?(?:early|mid|late)[- ]|the (?:start|beginning|end) of )?$",
    re.IGNORECASE,
)
_RANGE_LINK = re.compile(r" ?(?:-|–|—| (?:to|until|till|through|and) ) ?", re.IGNORECASE)


class DateWords(NamedTuple):
    start: int
    end: int
    lead: str  # the preposition that introduces it, if any
    period: Period
    is_relative: bool = False  # whether the same words mean another period on another day


class _Point(NamedTuple):
    start: int
    end: int
    first: str  # ISO 8601, as coarse as it was written
    last: str
    is_relative: bool
    needs_a_lead: bool  # "May" and "Friday" are also names


def find_dates(text: str, today: date) -> list[DateWords]:
    found = []
    points = list(_points(text, today))
    while points:
        point = points.pop(0)
        opening = _LEAD.search(text, max(0, point.start - 60), point.start)
        start = opening.start() if opening else point.start
        lead, part = ((opening and opening[name]) or "" for name in ("lead", "part"))
        lead = lead.lower()
        link = text[point.end : points[0].start] if points else ""
        if _RANGE_LINK.fullmatch(link) and (lead == "between" or "and" not in link.lower()):
            other = points.pop(0)
            if point.needs_a_lead and not other.is_relative:
                point = _in_the_year_of(point, other)
            period = Period(since=min(point.first, other.first), until=max(point.last, other.last))
            found.append(DateWords(start, other.end, "between", period, point.is_relative or other.is_relative))
        elif lead or not point.needs_a_lead:
            period = _period(lead, *_narrowed(point.first, point.last, part.lower()))
            found.append(DateWords(start, point.end, lead, period, point.is_relative))
    return found


def first_day(iso: str) -> date:
    year, month, day = [*map(int, iso[:10].split("-")), 1, 1][:3]
    return date(year, month, day)


def last_day(iso: str) -> date:
    year, month = [*map(int, iso[:7].split("-")), 12][:2]
    return first_day(iso) if len(iso) >= 10 else date(year, month, calendar.monthrange(year, month)[1])


def _period(lead: str, first: str, last: str) -> Period:
    if lead in ("since", "from"):
        return Period(since=first)
    if lead == "after":
        return Period(after=last)
    if lead in ("before", "prior to"):
        return Period(before=first)
    if lead in ("until", "till", "up to", "by"):
        return Period(until=last)
    return Period(since=first, until=last)


def _narrowed(first: str, last: str, part: str) -> tuple[str, str]:
    """ "The end of" is the last day, and "late" is the last third."""
    if not part:
        return first, last
    start, end = first_day(first), last_day(last)
    third = (end - start) / 3
    if part.endswith("of "):
        start = end = end if "end" in part else start
    elif "early" in part:
        end = start + third
    elif "late" in part:
        start = end - third
    else:
        start, end = start + third, end - third
    return start.isoformat(), end.isoformat()


def _in_the_year_of(point: _Point, other: _Point) -> _Point:
    """ "From March to May 2020"."""
    moved = other.first[:4] + point.first[4:]
    return point._replace(first=moved, last=moved, is_relative=False)


def _points(text: str, today: date) -> Iterator[_Point]:
    for match in _POINT.finditer(text):
        try:
            first, last = _absolute(match) or _relative(match, today)
            first_day(first)
        except (ValueError, OverflowError):
            continue  # There is no 31 February.
        is_bare = bool(match["weekday"] or (match["month"] and not match["month_year"]))
        yield _Point(*match.span(), first, last, _absolute(match) is None, is_bare and "last" not in match[0].lower())


def _absolute(match: re.Match[str]) -> tuple[str, str] | None:
    if written := match["iso"] or match["year"]:
        return written, written
    if match["month_year"]:
        return (written := _in_month(match, int(match["month_year"]))), written
    if match["decade"]:
        return match["decade"], str(int(match["decade"]) + 9)
    if match["century"]:
        return f"{int(match['century']) - 1:02}00", f"{int(match['century']) - 1:02}99"
    if match["quarter"]:
        last_month = 3 * int(match["quarter"])
        return f"{match['quarter_year']}-{last_month - 2:02}", f"{match['quarter_year']}-{last_month:02}"
    return None


def _in_month(match: re.Match[str], year: int) -> str:
    month = f"{year}-{_MONTHS.index(match['month'][:3].lower()) + 1:02}"
    day = match["day"] or match["day_after"]
    return f"{month}-{int(day):02}" if day else month


def _relative(match: re.Match[str], today: date) -> tuple[str, str]:
    if match["month"]:
        latest = _in_month(match, today.year)
        latest = latest if first_day(latest) <= today else _in_month(match, today.year - 1)
        return latest, latest
    if match["span_unit"]:
        return _shifted(today, -whole_number(match["span"] or "1"), match["span_unit"]).isoformat(), today.isoformat()
    if match["step"]:
        unit = match["step_unit"].lower()
        day = _shifted(today, {"last": -1, "this": 0, "next": 1}[match["step"].lower()], unit)
        if unit == "week":
            monday = day - timedelta(days=day.weekday())
            return monday.isoformat(), (monday + timedelta(days=6)).isoformat()
        return (whole := day.isoformat()[: 4 if unit == "year" else 7]), whole
    if match["near"]:
        day = today + timedelta(days={"yesterday": -1, "today": 0, "tomorrow": 1}[match["near"].lower()])
    elif match["weekday"]:
        day = today - timedelta(days=(today.weekday() - _WEEKDAYS.index(match["weekday"].lower())) % 7 or 7)
    else:
        count = 1 if match["count"].lower() in ("a", "an") else whole_number(match["count"])
        day = _shifted(today, -count, match["unit"])
    return day.isoformat(), day.isoformat()


def _shifted(day: date, count: int, unit: str) -> date:
    steps = {
        "day": relativedelta(days=1),
        "week": relativedelta(weeks=1),
        "month": relativedelta(months=1),
        "year": relativedelta(years=1),
        "decade": relativedelta(years=10),
    }
    return day + steps[unit.lower()] * count
