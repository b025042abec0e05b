"""The dates in a sentence, resolved against the date of its report."""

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
_COUNT = rf"\d\d?|{'|'.join(_COUNTS)}"
_ORDINALS = ("first", "second", "third", "fourth")
_BEFORE_A_PERIOD = "|".join(
    f"(?<={word} )" for word in ("[Ii]n", "[Ff]rom", "[Ss]ince", "until", "of", "by", "early", "late", "effective")
)
_PHRASE = re.compile(
    rf"\b(?:(?P<full>\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{{4}}|(?:{_DAY} (?:of )?)?{_MONTH}(?: {_DAY})?,? \d{{4}})"
    rf"|(?P<yearless>{_DAY} (?:of )?{_MONTH}|{_MONTH} {_DAY}\b)(?: (?P<which>last|next|this) year)?"
    rf"|(?i:(?P<count>{_COUNT}) (?P<units>day|week|month|year)s? ago)"
    rf"|(?<=[Ii]n )(?P<ahead>{_COUNT}) (?P<later>day|week|month|year)s?"
    rf"|the (?P<quarter>{'|'.join(_ORDINALS)}) (?P<part>quarter|half)"
    rf"(?: of (?:(?P<quarter_year>\d{{4}})|(?P<quarter_side>last|next|this|the) year))?"
    rf"|(?:(?<=end of )|(?<=start of )|(?<=beginning of ))the (?P<current>week|month|year)|(?P<year_end>year[- ]end)"
    rf"|(?i:(?P<near>today|tonight|yesterday|tomorrow))"
    rf"|{_SIDE}?(?:(?P<weekday>{'|'.join(day.title() for day in _WEEKDAYS)})(?!,? (?:{_DAY} |{_MONTH}))"
    rf"|(?(side)|(?:{_BEFORE_A_PERIOD}|(?<=mid-)))"
    rf"(?:(?P<month>{_MONTH})(?!,? \d)(?: (?P<month_side>last|next|this) year)?"
    rf"|(?(side)(?P<unit>week|month|year)|(?P<year>[12]\d{{3}}(?![-.,/]\d))))))(?!\w)"
)
_LEAD = re.compile(
    r"(?i)(?:\b(?:on|in|from|since|until|through|by|at|before|after|effective|starting|as of|early|late|later) )*"
    r"(?:\b(?:the )?(?P<edge>end|start|beginning) of |mid-)?$"
)
_WILL = r"will|would|shall|(?:is|are|due|set) to"
_FUTURE = re.compile(rf"\b(?:{_WILL}|to (?:become|take|succeed|replace|step|leave|join|retire|move))\b")
_TAKING_EFFECT = re.compile(
    r"\b(?:effect\w*|force|start\w*|begin\w*|tak\w+ (?:up|over|office)|assum\w+|join\w*|leav\w+|steps? down"
    r"|last day|until|appl(?:y|ies)|complet\w+)\b"
)
# "It will close, the firm said on Monday."
_ATTRIBUTION = re.compile(r", (?:(?!will|would)[^,])*\b(?:said|told \w+|[a-z]{3,}ed) $")
_STARTING = re.compile(r"(?i)\b(?:effective|effect|starting|starts|from)\b")
# "We are pleased to say" is in the present.
_PARTICIPLE = r"(?<!\bam )(?<!\bis )(?<!\bare )(?<!['’]re )(?<!['’]m )[a-z]{3,}ed"
_PAST = re.compile(rf"\b(?:{_PARTICIPLE}|was|were|took|became|left|won|quit|bought|sold|began|said|since|has|have)\b")


class Dated(NamedTuple):
    phrase: str
    # None where the phrase does not settle it, as in 03/04/2025.
    iso: str | None
    lead: str  # the words that lead up to it, such as "at the end of "
    start: int
    end: int


def speaks_of_the_future(sentence: str) -> bool:
    """A headline's "Lind to replace Berg" does, and "named Lind to replace Berg" does not."""
    future = _FUTURE.search(sentence)
    return bool(re.search(rf"\b(?:{_WILL})\b", sentence) or (future and not _PAST.search(sentence, 0, future.start())))


def speaks_of_taking_effect(sentence: str) -> bool:
    return bool(_TAKING_EFFECT.search(sentence))


def dates_in(sentence: str, reported: date) -> Iterator[Dated]:
    for match in _PHRASE.finditer(sentence):
        lead = _LEAD.search(sentence, max(0, match.start() - 60), match.start())
        assert lead
        try:
            iso = _resolve(match, reported, _tense(sentence, lead))
            if (lead["edge"] or "").lower() == "end" or match["year_end"]:
                iso = _last_day(iso, match)
        except (InvalidInput, ValueError, OverflowError):
            iso = None
        yield Dated(match[0].rstrip("."), iso, lead[0], match.start(), match.end())


def _tense(sentence: str, lead: re.Match[str]) -> int:
    """1 for the future and -1 for the past. In "said on Monday that she would go on Friday", each day has its own."""
    before = sentence[: lead.start()]
    if _FUTURE.search(before) and not _ATTRIBUTION.search(before):
        return 1
    if _STARTING.search(sentence, max(0, lead.start() - len("effect ")), lead.end()):
        return 1 if _FUTURE.search(sentence) else 0
    if _PAST.search(before):
        return -1
    after = sentence[lead.end() :]
    future, past = _FUTURE.search(after), _PAST.search(after)
    if future and not (past and past.start() < future.start()):
        return 1
    return -1 if past else 0


def _last_day(iso: str, match: re.Match[str]) -> str:
    if len(iso) == len("2025"):
        return f"{iso}-12-31"
    if len(iso) == len("2025-06"):
        months = {"quarter": 3, "half": 6}.get(match["part"], 1)
        return (date.fromisoformat(f"{iso}-01") + relativedelta(months=months, days=-1)).isoformat()
    return iso


def _resolve(match: re.Match[str], reported: date, tense: int) -> str:
    step = {"last": -1, "this": 0, "the": 0, "next": 1}.get(
        (match["side"] or match["which"] or match["month_side"] or match["quarter_side"] or "").lower()
    )
    if written := match["full"] or match["year"]:
        return iso_date(written, "valid_from")
    if match["near"]:
        return (reported + timedelta({"yesterday": -1, "tomorrow": 1}.get(match["near"].lower(), 0))).isoformat()
    if match["count"]:
        return _shifted(reported, match["units"].lower(), -(_COUNTS.get(match["count"].lower()) or int(match["count"])))
    if match["ahead"]:
        if tense < 0:  # "its first new route in two years"
            raise ValueError("a length of time")
        return _shifted(reported, match["later"], _COUNTS.get(match["ahead"]) or int(match["ahead"]))
    if match["unit"] or match["current"] or match["year_end"]:
        return _shifted(reported, match["unit"] or match["current"] or "year", step or 0)
    if match["weekday"]:
        ahead = (_WEEKDAYS.index(match["weekday"].lower()) - reported.weekday()) % 7
        return _choose([reported + timedelta(ahead + days) for days in (-7, 0, 7)], reported, step, tense).isoformat()
    years = range(reported.year - 1, reported.year + 2)
    if match["quarter"]:
        months = 3 if match["part"] == "quarter" else 6
        month = _ORDINALS.index(match["quarter"]) * months + 1
        if match["quarter_year"] or step is not None:
            return date(int(match["quarter_year"] or reported.year + (step or 0)), month, 1).isoformat()[:7]
        present = date(reported.year, (reported.month - 1) // months * months + 1, 1)
        return _choose([date(year, month, 1) for year in years], present, None, tense).isoformat()[:7]
    if match["month_side"]:
        return f"{reported.year + (step or 0)}-{month_number(match['month'].rstrip('.')):02}"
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
    # "Effective 1 September" is far more often ahead than backdated.
    return min(days, key=lambda day: abs(day - reported) * (3 if day < reported else 1))


def _shifted(reported: date, unit: str, count: int) -> str:
    if unit in ("day", "week"):
        return (reported + timedelta(count * (7 if unit == "week" else 1))).isoformat()
    return (reported + relativedelta(months=count * (12 if unit == "year" else 1))).isoformat()[
        : 4 if unit == "year" else 7
    ]
