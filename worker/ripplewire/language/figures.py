"""Values that are numbers, amounts or dates, as opposed to names."""

import re

_NUMBER = re.compile(
    r"(?P<sign>[^\w\s-]?) ?(?P<digits>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?P<unit> ?[a-z%][a-z/ ]*)?"
)
_ISO_DATE = re.compile(r"[12]\d{3}(?:-\d\d){0,2}")
_OTHER_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*(?:T[\d:.+-]+Z?)?|(?:\d\d? )?[A-Z][a-z]{2,8}(?: \d\d?,)? \d{4}")


def _degrees(*stems: str) -> frozenset[str]:
    return frozenset(stem + ending for stem in stems for ending in ("er", "est"))


_GREATER = _degrees("larg", "bigg", "great", "high", "tall", "long", "lat", "rich", "heavi") | {"more", "most"}
_LESSER = _degrees("few", "small", "low", "short", "cheap", "earli", "light") | {"less", "least", "first"}
_OLDER, _YOUNGER = _degrees("old"), _degrees("young", "new")


def is_figure(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value) or _OTHER_FIGURE.fullmatch(value))


def magnitudes(left: str, right: str) -> tuple[float, float] | None:
    """Two numbers to compare, if the values are both dates or are numbers in one unit."""
    if is_date(left) and is_date(right):
        early, late = (float(value.replace("-", "").ljust(8, "0")) for value in (left, right))
        return early, late
    first, second = _NUMBER.fullmatch(left), _NUMBER.fullmatch(right)
    if not first or not second or first.group("sign", "unit") != second.group("sign", "unit"):
        return None
    return float(first["digits"].replace(",", "")), float(second["digits"].replace(",", ""))


def is_date(value: str) -> bool:
    return bool(_ISO_DATE.fullmatch(value))


def wants_greater(word: str, of_dates: bool) -> bool | None:
    """Whether a word of degree asks for the greater figure. None for any other word."""
    if word in _OLDER or word in _YOUNGER:
        return (word in _OLDER) != of_dates
    return True if word in _GREATER else False if word in _LESSER else None
