"""The dates in a sentence, resolved against the date of its report. The model only points at one."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.dates import ENGLISH_MONTHS, iso_date, month_number

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = {"a": 1} | {word: n for n, word in enumerate("one two three four five six seven eight nine ten".split(), 1)}  # noqa: SIM905
_MONTH = "(?:" + "|".join(f"{name[:3].title()}(?:{name[3:]})?" for name in ENGLISH_MONTHS.split()) + r"|Sept)\b\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_SIDE = r"(?i:(?P<side>last|next|this) )"
_PHRASE = re.compile(
    rf"\b(?:(?P<full>\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{{4}}|(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? \d{{4}})"
    rf"|(?P<yearless>{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}\b)(?: (?P<which>last|next|this) year)?"
    rf"|(?i:(?P<count>\d\d?|{'|'.join(_COUNTS)}) (?P<units>day|week|month|year)s? ago)"
    rf"|(?i:(?P<near>today|tonight|yesterday|tomorrow))"
    rf"|{_SIDE}?(?:(?P<weekday>{'|'.join(day.title() for day in _WEEKDAYS)})(?!,? (?:{_DAY} |{_MONTH}))"
    rf"|(?(side)|(?:(?<=[Ii]n )|(?<=[Ff]rom )|(?<=[Ss]ince )|(?<=until )))(?:(?P<month>{_MONTH})(?!,? \d)"
    rf"|(?(side)(?P<unit>week|month|year)|(?P<year>[12]\d{{3}}(?![-.,/]\d))))))(?!\w)"
)
_FUTURE = re.compile(r"\b(?:will|shall|to (?:become|take|succeed|replace|step|leave|join)|effective|starting)\b")
_PAST = re.compile(r"\b(?:[a-z]{3,}ed|was|were|took|became|left|won|quit|bought|sold|began|since|has|have)\b")


class Dated(NamedTuple):
    phrase: str
    # None where the phrase does not settle it, as in 03/04/2025.
    iso: str | None
    follows: str  # the word before it


def dates_in(sentence: str, reported: date) -> Iterator[Dated]:
    tense = 1 if _FUTURE.search(sentence) else -1 if _PAST.search(sentence) else 0
    for match in _PHRASE.finditer(sentence):
        try:
            iso = _resolve(match, reported, tense)
        except (InvalidInput, ValueError, OverflowError):
            iso = None
        yield Dated(match[0].rstrip("."), iso, "".join(sentence[: match.start()].lower().split()[-1:]))


def _resolve(match: re.Match[str], reported: date, tense: int) -> str:
    step = {"last": -1, "this": 0, "next": 1}.get((match["side"] or match["which"] or "").lower())
    if written := match["full"] or match["year"]:
        return iso_date(written, "valid_from")
    if match["near"]:
        return (reported + timedelta({"yesterday": -1, "tomorrow": 1}.get(match["near"].lower(), 0))).isoformat()
    if match["count"]:
        return _shifted(reported, match["units"].lower(), -(_COUNTS.get(match["count"].lower()) or int(match["count"])))
    if match["unit"]:
        return _shifted(reported, match["unit"], step or 0)
    if match["weekday"]:
        ahead = (_WEEKDAYS.index(match["weekday"].lower()) - reported.weekday()) % 7
        return _choose([reported + timedelta(ahead + days) for days in (-7, 0, 7)], reported, step, tense).isoformat()
    years = range(reported.year - 1, reported.year + 2)
    if match["month"]:
        firsts = [date(year, month_number(match["month"].rstrip(".")) or 0, 1) for year in years]
        return _choose(firsts, reported.replace(day=1), step, tense).isoformat()[:7]
    days = []
    for year in years if step is None else [reported.year + step]:
        with suppress(InvalidInput):  # 29 February
            days.append(date.fromisoformat(iso_date(f"{match['yearless']} {year}", "valid_from")))
    return _choose(days, reported, None, tense).isoformat()


def _choose(days: list[date], reported: date, step: int | None, tense: int) -> date:
    """The nearest on the side that "last", "next" or the tense points to."""
    if step:
        days = [day for day in days if (day - reported).days * step > 0]
    elif tense:
        days = [day for day in days if (day - reported).days * tense >= 0] or days
    return min(days, key=lambda day: abs(day - reported))


def _shifted(reported: date, unit: str, count: int) -> str:
    if unit in ("day", "week"):
        return (reported + timedelta(count * (7 if unit == "week" else 1))).isoformat()
    return (reported + relativedelta(months=count * (12 if unit == "year" else 1))).isoformat()[
        : 4 if unit == "year" else 7
    ]
