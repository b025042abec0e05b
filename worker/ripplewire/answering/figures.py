"""Values that are numbers, amounts or dates, as opposed to names."""

import re

_NUMBER = re.compile(
    r"(?P<sign>[^\w\s-]?) ?(?P<digits>-?(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?)(?P<unit> ?[a-z%][a-z/ ]*)?"
)
_ISO_DATE = re.compile(r"[12]\d{3}(?:-\d\d){0,2}")
_OTHER_FIGURE = re.compile(r"\W{0,2}\d[\d\W]*(?:T[\d:.+-]+Z?)?|(?:\d\d? )?[A-Z][a-z]{2,8}(?: \d\d?,)? \d{4}")


def is_figure(value: str) -> bool:
    return bool(_NUMBER.fullmatch(value) or _OTHER_FIGURE.fullmatch(value))


def order_of(left: str, right: str) -> str | None:
    """A sentence that says which is the lesser, if the two are dates, or numbers in one unit."""
    if _ISO_DATE.fullmatch(left) and _ISO_DATE.fullmatch(right):
        return f"{min(left, right)} is earlier than {max(left, right)}." if left != right else None
    first, second = _NUMBER.fullmatch(left), _NUMBER.fullmatch(right)
    if not first or not second or first.group("sign", "unit") != second.group("sign", "unit"):
        return None
    (low, lesser), (high, greater) = sorted((float(one["digits"].replace(",", "")), one[0]) for one in (first, second))
    return f"{lesser} is less than {greater}." if low < high else None
