"""A spreadsheet's number with the unit that its format shows. Digits are never rounded away."""

import operator
import re
from decimal import Decimal
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|general|e[+-]|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d+(?:\.\d+)?)]")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = frozenset({"0", "#", "?", "@", "general"})
_WITHIN_A_NUMBER = _DIGITS | {".", ",", " ", "\\ ", "/", "e+", "e-"}


class _Section(NamedTuple):
    """One of a format's parts between semicolons. `"$"0.0,,"m"` has a prefix, a pattern, two thousands and a suffix."""

    condition: tuple[str, float] | None
    prefix: str = ""
    pattern: str = ""
    thousands: int = 0
    suffix: str = ""
    is_percent: bool = False


def number_text(value: int | float, number_format: str) -> str:
    section = _section_for(value, _sections(number_format))
    number = Decimal(value if isinstance(value, int) else f"{abs(value):.15g}").copy_abs()
    if section.is_percent:
        digits = f"{abs(value) * 100:.13g}"
    elif section.thousands and re.search(r"[^\W\d]", section.suffix):  # With no word for it, a scale would mislead.
        digits = f"{number.scaleb(-3 * section.thousands).normalize():f}"
    elif re.fullmatch(r"0+(\.0+)?", section.pattern) and round(value, _places(section.pattern)) == value:
        digits = f"{abs(value):0{len(section.pattern)}.{_places(section.pattern)}f}"
    else:
        digits = str(abs(value)) if isinstance(value, int) else f"{abs(value):.15g}"
    return f"{'-' if value < 0 else ''}{section.prefix}{digits}{section.suffix}"


def _places(pattern: str) -> int:
    return len(pattern.partition(".")[2])


def _section_for(value: float, sections: tuple[_Section, ...]) -> _Section:
    """Without conditions the first serves all numbers: the others restyle a minus sign, or hide a zero."""
    for section in sections:
        if section.condition is None or _COMPARISONS[section.condition[0]](value, section.condition[1]):
            return section
    return _Section(None)


@lru_cache(maxsize=1024)
def _sections(number_format: str) -> tuple[_Section, ...]:
    parts: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            parts.append([])
        else:
            parts[-1].append(token)
    return tuple(map(_section, parts))


def _section(tokens: list[str]) -> _Section:
    found = next(filter(None, map(_CONDITION.fullmatch, tokens)), None)
    condition = (found[1], float(found[2])) if found else None
    digits = [index for index, token in enumerate(tokens) if token.lower() in _DIGITS]
    if not digits:
        return _Section(condition)
    first, last = digits[0], digits[-1]
    if not _WITHIN_A_NUMBER.issuperset(token.lower() for token in tokens[first:last]):
        return _Section(condition)  # A mask, as for a telephone number, and no unit.
    before, pattern, after = tokens[:first], "".join(tokens[first : last + 1]), tokens[last + 1 :]
    thousands = len(after) - len(list(dropwhile(",".__eq__, after)))
    prefix = "".join(map(_shown, before)).removesuffix(".").lstrip("+-( ")
    suffix = "".join(map(_shown, after[thousands:])).removeprefix(".").rstrip()
    if "(" not in prefix + suffix:
        suffix = suffix.rstrip(") ")
    if prefix[-1:].isalpha() and any(token.startswith("[$") for token in before):
        prefix += " "  # A currency's code, as in USD 5
    return _Section(condition, re.sub(" +", " ", prefix), pattern, thousands, suffix, "%" in tokens)


def _shown(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, as in [$€-407]
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # A colour, a condition or padding
        return ""
    return token.strip('"').removeprefix("\\").replace("\xa0", " ")
