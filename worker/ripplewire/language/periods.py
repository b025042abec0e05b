"""Dates in a question's own words: "in 2019", "as of 3 March 2021", "last year"."""

import calendar
import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTHS = [name[:3] for name in _MONTH_NAMES]
_DATED = re.compile(
    rf"""\b(?:back\ )?(?P<lead>in|on|during|as\ of|as\ at|before|at\ the\ (?:start|beginning|end)\ of)
    \ (?:the\ year\ |the\ )?(?P<part>early\ |mid[- ]|late\ )?
    (?:
        (?:(?P<day>\d\d?)(?:st|nd|rd|th)?\ (?:of\ )?)?
        (?P<month>{"|".join((*_MONTH_NAMES, *_MONTHS, "sept"))})\.?
        (?:\ (?P<day_after>\d\d?)(?:st|nd|rd|th)?)?,?[ ]
    )?
    (?P<year>[12]\d\d\d)(?:-(?P<iso_month>\d\d)(?:-(?P<iso_day>\d\d))?)?(?![\w-])""",
    re.IGNORECASE | re.VERBOSE,
)
_RELATIVE = re.compile(
    r"\b(?:yesterday|last (?P<last>week|month|year)"
    r"|(?P<count>\d{1,3}|an?|one|two|three|four|five|ten) (?P<unit>day|week|month|year)s? ago)\b",
    re.IGNORECASE,
)
_COUNTS = {"a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "ten": 10}


class Period(NamedTuple):
    first_day: date
    last_day: date
    words: str
    start: int
    end: int


def find_period(question: str, names: Sequence[tuple[int, int]], now: datetime) -> Period | None:
    """`names` are the places of names in the question. A date that is part of one does not count."""
    for match in (*_DATED.finditer(question), *_RELATIVE.finditer(question)):
        dated = match.re is _DATED
        begins = match.start("year") if dated else match.start()
        if any(
            start < match.end() and begins < end and (start < match.start() or end > match.end())
            for start, end in names
        ):
            continue
        if dated and re.match(r" [A-Z]\w", question[match.end() :]):
            continue  # "in the 2018 World Cup"
        if not dated and question[: match.start()].lower().endswith("the "):
            continue  # "in the last year of his life"
        try:
            return Period(*(_days_named(match) if dated else _days_ago(match, now.date())), match[0], *match.span())
        except ValueError:
            continue
    return None


def _days_named(match: re.Match[str]) -> tuple[date, date]:
    year = int(match["year"])
    month = _MONTHS.index(match["month"][:3].lower()) + 1 if match["month"] else int(match["iso_month"] or 0)
    day = int(match["day"] or match["day_after"] or match["iso_day"] or 0)
    first = date(year, month or 1, day or 1)
    last = date(year, month or 12, day or calendar.monthrange(year, month or 12)[1])
    lead, part = match["lead"].lower(), (match["part"] or "").lower()
    if lead == "before":
        return first - timedelta(days=1), first - timedelta(days=1)
    if "end" in lead or part.startswith("late"):
        return last, last
    if part.startswith("mid"):
        return first + (last - first) / 2, last
    return first, first if lead.startswith("at the") else last


def _days_ago(match: re.Match[str], today: date) -> tuple[date, date]:
    unit = (match["last"] or match["unit"] or "day").lower()
    count = (match["count"] or "1").lower()
    then = today - relativedelta(**{unit + "s": _COUNTS.get(count) or int(count)})  # type: ignore[arg-type]
    if match["last"] and unit == "year":
        return date(then.year, 1, 1), date(then.year, 12, 31)
    if match["last"] and unit == "month":
        return then.replace(day=1), today.replace(day=1) - timedelta(days=1)
    return then, then
