"""The tests of `where`."""

import operator
from collections.abc import Callable
from typing import NamedTuple

from ripplewire.answering.querying.tenures import Thing
from ripplewire.language.figures import Quantity, on_one_scale, quantity
from ripplewire_producers.queries import Test

_OF_SIGN = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Doubt(NamedTuple):
    """Why a test has no result."""

    reason: str
    is_of_units: bool = False


def passes(value: Thing, test: Test, target: Thing, is_bound: bool, named: Callable[[str], Thing]) -> bool | Doubt:
    """`is_bound` says that the query itself gave the target. `named` finds what part of a place's name stands for."""
    if test == "in":
        return value == target or target in map(named, places_around(value.name))
    if test in _OF_SIGN:
        sign = _sign(value, target, is_bound)
        return sign if isinstance(sign, Doubt) else _OF_SIGN[test](sign, 0)
    is_same = same(value, target, is_bound)
    return is_same if isinstance(is_same, Doubt) else is_same != (test == "!=")


def same(value: Thing, target: Thing, is_bound: bool) -> bool | Doubt:
    """One entity, or equal figures. A date is the same as a bound that it falls in."""
    if value == target or not (figure_of(value) and figure_of(target)):
        return value == target
    sign = _sign(value, target, is_bound)
    return sign if isinstance(sign, Doubt) else sign == 0


def figure_of(thing: Thing) -> Quantity | None:
    """What has an id is an entity, even if it is called 3M."""
    return None if thing.id else quantity(thing.name)


def _sign(value: Thing, target: Thing, is_bound: bool) -> int | Doubt:
    left, right = quantity(value.name), quantity(target.name)
    if not left or not right:
        return Doubt(f"{(target if left else value).name!r} is not a figure or a date")
    if is_bound:
        right = right.in_unit_of(left)
    ranges = on_one_scale([left, right])
    if ranges is None:
        return Doubt(f"{value.name!r} and {target.name!r} are in units that cannot be converted", is_of_units=True)
    mine, theirs = ranges
    if mine.high < theirs.low:
        return -1
    if mine.low > theirs.high:
        return 1
    if mine == theirs or (is_bound and theirs.low <= mine.low and mine.high <= theirs.high):
        return 0
    return Doubt(f"{value.name!r} and {target.name!r} overlap, so neither is known to be earlier")


def places_around(name: str) -> list[str]:
    """Each run of its parts: "Austin", "Austin, Texas" and "Texas"."""
    parts = [part.strip() for part in name.split(",")[:8] if part.strip()]
    return [", ".join(parts[first:last]) for first in range(len(parts)) for last in range(first + 1, len(parts) + 1)]
