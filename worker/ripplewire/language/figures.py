"""Values that are numbers, amounts or dates, as opposed to names."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from ripplewire.language.units import CURRENCIES, SCALES, base_of

_NUMBER = re.compile(
    r"(?P<sign>[^\w\s-]?) ?(?P<digits>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?P<unit> ?[a-z%][a-z/ ]*)?"
)
_ISO_DATE = re.compile(r"[12]\d{3}(?:-\d\d){0,2}")
_OTHER_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*(?:T[\d:.+-]+Z?)?|(?:\d\d? )?[A-Z][a-z]{2,8}(?: \d\d?,)? \d{4}")


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DATES = [
    re.compile(r"(?P<year>\d{4})(?:-(?P<month>\d\d)(?:-(?P<day>\d\d)(?:[T ]\d\d:[\d:.+Z-]+)?)?)?"),
    re.compile(r"(?P<year>\d{4})/(?P<month>\d\d?)/(?P<day>\d\d?)"),
    re.compile(r"(?:(?P<day>\d\d?)(?:st|nd|rd|th)? )?(?P<month>[A-Za-z]{3,9})\.?,? (?P<year>\d{4})"),
    re.compile(r"(?P<month>[A-Za-z]{3,9})\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"),
]
_AMOUNT = re.compile(
    r"(?P<minus>-)?(?P<currency>[A-Z]{0,2}[$€£¥₹₩₽]|[A-Z]{3}(?= ))? ?"
    r"(?P<digits>[-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+))"
    r" ?(?P<rest>(?:[^\W\d]|[%°$€£¥])(?:[^\W\d]|[/ .]|(?<=m)[23])*)?"
)
# "1902 (1888)", "2013/1850", "$4 billion (2023)"
_FIRST_OF_SEVERAL = re.compile(r"(\d{4})(?: ?[/,;–-] ?\d{4}| ?/ ?\d\d)+(?: ?\(.*\))?|([^(]+?) ?\(.*\)")
_LONGEST_FIGURE = 80


class Range(NamedTuple):
    low: Decimal
    high: Decimal


class Quantity(NamedTuple):
    """A number, a date, or both: 1947 may be either."""

    amount: Decimal | None = None
    unit: str = ""  # the base unit, if `factor` converts to one
    factor: Decimal = Decimal(1)
    days: Range | None = None  # the first and the last, as YYYYMMDD
    read_as: str | None = None  # the part that was read, where the text has several figures

    def in_unit_of(self, other: "Quantity") -> "Quantity":
        """A bare number taken in the other's unit, as the 5 of "taller than 5"."""
        is_bare = self.amount is not None and not self.unit
        return self._replace(unit=other.unit, factor=other.factor) if is_bare else self


@lru_cache(maxsize=65_536)
def quantity(text: str) -> Quantity | None:
    """Reads "$4.2 billion", "1,200", "12%", "3 km", "1947-05" or "May 2, 1947". None for anything else."""
    text = " ".join(text.replace("−", "-").split())
    if len(text) > _LONGEST_FIGURE:
        return None
    days, amount = _days(text), _amount(text)
    if days or amount:
        return (amount or Quantity())._replace(days=days)
    several = _FIRST_OF_SEVERAL.fullmatch(text)
    first = quantity(several[1] or several[2]) if several else None
    return first._replace(read_as=several[1] or several[2]) if several and first else None


def on_one_scale(figures: Sequence[Quantity]) -> list[Range] | None:
    """Each as a range that compares with the others. None unless all are dates, or all amounts of one kind."""
    if len(days := [figure.days for figure in figures if figure.days]) == len(figures):
        return days
    amounts = [figure.amount * figure.factor for figure in figures if figure.amount is not None]
    if len(amounts) < len(figures) or len({figure.unit for figure in figures}) > 1:
        return None
    return [Range(amount, amount) for amount in amounts]


def _days(text: str) -> Range | None:
    parts = next((found for form in _DATES if (found := form.fullmatch(text))), None)
    if not parts:
        return None
    month, day = parts["month"], parts["day"]
    if month and not month.isdigit():
        month = next((str(n) for n, name in enumerate(_MONTHS, 1) if name.startswith(month.lower())), "0")
    if not (1 <= int(month or 1) <= 12 and 1 <= int(day or 1) <= 31):
        return None
    year = int(parts["year"]) * 10_000
    return Range(
        Decimal(year + int(month or 1) * 100 + int(day or 1)), Decimal(year + int(month or 12) * 100 + int(day or 31))
    )


def _amount(text: str) -> Quantity | None:
    parts = _AMOUNT.fullmatch(text)
    if not parts:
        return None
    amount = Decimal(parts["digits"].replace(",", "")) * (-1 if parts["minus"] else 1)
    currency, words = parts["currency"], (parts["rest"] or "").rstrip(".").split()
    if currency and currency.isalpha() and currency.lower() not in CURRENCIES:
        return None
    # "5m" is five metres, and "$5m" five million.
    is_metres = words[:1] == ["m"] and not currency and " ".join(words[1:]).lower() not in CURRENCIES
    if words and words[0].lower() in SCALES and not is_metres:
        amount *= SCALES[words.pop(0).lower()]
    written = " ".join(words)
    if written.lower() in CURRENCIES:
        return Quantity(amount, CURRENCIES[written.lower()])
    if currency:
        return Quantity(amount, f"{CURRENCIES.get(currency.lower(), currency)} {written.lower()}".strip())
    if base := base_of(written):
        return Quantity(amount, *base)
    if any(word.istitle() and len(word) > 3 for word in words[-1:]) or written in ("st", "nd", "rd", "th"):
        return None  # "21 Jump Street" is a name, and "21 Swiss francs" an amount.
    return Quantity(amount, written.removesuffix("s") if len(written) > 3 else written)


def is_figure(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value) or _OTHER_FIGURE.fullmatch(value))


def is_a_measure(value: str) -> bool:
    """Of a stored value. Wider than `is_figure`, which must leave a question's "3M" a name."""
    return is_figure(value) or quantity(value) is not None


def is_date(value: str) -> bool:
    return bool(_ISO_DATE.fullmatch(value))
