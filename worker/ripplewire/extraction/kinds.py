"""Kinds of value, so that a city is never offered as a spouse. Pure."""

import re
from collections.abc import Set
from enum import Enum, IntEnum

from ripplewire.language.figures import quantity
from ripplewire.language.units import CURRENCIES

# "BB+", "Baa2", "KSTL", "BRK.B"
CODE = r"(?:[A-Z]{1,6}(?:\.[A-Z])?[+−-]?|[A-Z][a-z]{0,2}[1-9])"


class Kind(Enum):
    PERSON = "person"
    ORGANISATION = "organisation"
    PLACE = "place"
    NAME = "any other name, or one of unknown kind"
    CODE = "code"
    WORDS = "common words"
    PERCENTAGE = "percentage"
    MONEY = "money"
    NUMBER = "number"
    DATE = "date"


class Fit(IntEnum):
    NONE = 0
    # An owner may be a person where all others are companies. It is tried only for a name that nothing else explains.
    UNUSUAL = 1
    NEAR = 2
    SAME = 3


FIGURES = frozenset({Kind.PERCENTAGE, Kind.MONEY, Kind.NUMBER, Kind.DATE})
_OF_LABEL = {"PER": Kind.PERSON, "ORG": Kind.ORGANISATION, "LOC": Kind.PLACE}
_FITS = {
    frozenset({Kind.NAME, Kind.ORGANISATION}): Fit.NEAR,
    frozenset({Kind.NAME, Kind.PLACE}): Fit.NEAR,
    # A tagger takes a club for its town, and a country that acts for an organisation.
    frozenset({Kind.ORGANISATION, Kind.PLACE}): Fit.NEAR,
    frozenset({Kind.NAME, Kind.PERSON}): Fit.UNUSUAL,
    frozenset({Kind.ORGANISATION, Kind.PERSON}): Fit.UNUSUAL,
    frozenset({Kind.NAME, Kind.WORDS}): Fit.UNUSUAL,
    frozenset({Kind.ORGANISATION, Kind.WORDS}): Fit.UNUSUAL,
    frozenset({Kind.NAME, Kind.CODE}): Fit.UNUSUAL,
    frozenset({Kind.ORGANISATION, Kind.CODE}): Fit.UNUSUAL,
    frozenset({Kind.WORDS, Kind.CODE}): Fit.UNUSUAL,
    # A table may keep its unit in a column's heading.
    frozenset({Kind.NUMBER, Kind.PERCENTAGE}): Fit.UNUSUAL,
    frozenset({Kind.NUMBER, Kind.MONEY}): Fit.UNUSUAL,
}


def kinds_of(value: str, label: str | None) -> frozenset[Kind]:
    """`label` is the tagger's, if it took the value for a name. "1947" and "KPMG" are each of two kinds."""
    if not label and (figure := quantity(value)):
        kinds = {Kind.DATE} if figure.days else set()
        if figure.amount is not None:
            kinds.add(_kind_of_unit(figure.unit))
        return frozenset(kinds)
    is_code = bool(re.fullmatch(CODE, value))
    if label:
        return frozenset({_OF_LABEL.get(label, Kind.NAME), *([Kind.CODE] if is_code else [])})
    return frozenset({Kind.CODE if is_code else Kind.WORDS if value.islower() else Kind.NAME})


def fit(kinds: Set[Kind], usual: Set[Kind]) -> Fit:
    if kinds & usual:
        return Fit.SAME
    if not usual:
        return Fit.NEAR
    return max(_FITS.get(frozenset({kind, other}), Fit.NONE) for kind in kinds for other in usual)


def _kind_of_unit(unit: str) -> Kind:
    if unit == "%":
        return Kind.PERCENTAGE
    return Kind.MONEY if unit.partition(" ")[0] in CURRENCIES.values() else Kind.NUMBER
