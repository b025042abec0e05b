"""Whether a query means anything, whatever the ledger holds."""

from datetime import UTC

from ripplewire.answering.querying import limits, shape
from ripplewire.answering.querying.calendar import whole_of
from ripplewire.language.figures import quantity
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.queries import Condition, Give, Kind, Pattern, Period, Query, is_variable
from ripplewire_producers.text import check_storable

_NEEDS: dict[Kind, tuple[str, ...]] = {
    "values": ("of",),
    "count": ("of",),
    "verdict": (),
    "began": ("pattern",),
    "ended": ("pattern",),
    "duration": ("pattern",),
    "sources": ("pattern",),
    "highest": ("of", "by"),
    "lowest": ("of", "by"),
    "commonest": ("of",),
    "rarest": ("of",),
    "longest": ("of", "pattern"),
    "shortest": ("of", "pattern"),
}


def check(query: Query) -> None:
    """Raises `InvalidInput` with the place, such as `match.0.time.at`, and the cause."""
    give = query.wanted
    if give.kind in ("about", "changes"):
        _check_overview(query, give)
        return
    if not 1 <= len(query.match) <= limits.MOST_PATTERNS:
        raise InvalidInput("match", f"must have from 1 to {limits.MOST_PATTERNS} patterns")
    if len(query.where) > limits.MOST_CONDITIONS:
        raise InvalidInput("where", f"may have at most {limits.MOST_CONDITIONS} conditions")
    for index, pattern in enumerate(query.match):
        _check_terms(query, pattern, f"match.{index}")
        _check_time(query, pattern, f"match.{index}.time")
    for index, condition in enumerate(query.where):
        _check_condition(query, condition, f"where.{index}")
    _check_give(query, give)
    shape.join_order(query)


def _check_overview(query: Query, give: Give) -> None:
    if query.match or query.where:
        raise InvalidInput("match" if query.match else "where", f"must be empty when giving {give.kind!r}")
    needed = ("of",) if give.kind == "about" or give.of_id else ()
    _check_fields(give, needed, ("of", "of_id") if give.kind == "about" else ("of", "of_id", "during"))
    if give.of_id is not None:
        _check_text(give.of_id, "give.of_id", FIELD_BYTES["subject_id"])
    if give.of is not None:
        _check_text(give.of, "give.of")
        if is_variable(give.of):
            raise InvalidInput("give.of", f"must be a name when giving {give.kind!r}, not a variable")
    _check_period(give.during, "give.during")


def _check_terms(query: Query, pattern: Pattern, place: str) -> None:
    for side, term, entity_id in (
        ("subject", pattern.subject, pattern.subject_id),
        ("object", pattern.object, pattern.object_id),
    ):
        _check_text(term, f"{place}.{side}")
        if entity_id is not None:
            _check_text(entity_id, f"{place}.{side}_id", FIELD_BYTES["subject_id"])
            if is_variable(term):
                raise InvalidInput(f"{place}.{side}_id", f"goes with a name, and {term} is a variable")
    _check_text(pattern.relation, f"{place}.relation", FIELD_BYTES["relation"])
    if is_variable(pattern.relation) and any(pattern.relation in (one.subject, one.object) for one in query.match):
        raise InvalidInput(f"{place}.relation", f"{pattern.relation} is also used as a subject or an object")
    if pattern.absent:
        for variable in sorted(shape.variables_of(pattern) - shape.bound_by(query.match)):
            if sum(variable in shape.variables_of(other) for other in query.match) > 1:
                raise InvalidInput(place, f"{variable} joins absent patterns, and must be in one that is not absent")


def _check_time(query: Query, pattern: Pattern, place: str) -> None:
    time = pattern.time
    if time.at is not None:
        parse_moment(time.at, UTC, f"{place}.at")
    for name in ("during", "began", "ended"):
        _check_period(getattr(time, name), f"{place}.{name}")
    for name in ("before", "after"):
        if (holder := getattr(time, name)) is not None:
            _check_text(holder, f"{place}.{name}")
            if is_variable(holder):
                _check_variable(query, holder, f"{place}.{name}")
    for name in ("meanwhile", "when_began", "when_ended"):
        if (index := getattr(time, name)) is not None:
            _check_index(query, index, f"{place}.{name}")


def _check_period(period: Period | None, place: str) -> None:
    if period is None:
        return
    dates = period.model_dump(exclude_none=True)
    if not dates:
        raise InvalidInput(place, "needs `since`, `until`, `after` or `before`")
    for name, date in dates.items():
        parse_moment(date, UTC, f"{place}.{name}")
    window = whole_of(period, UTC)
    if window.start >= window.end:
        raise InvalidInput(place, "ends before it starts")


def _check_condition(query: Query, condition: Condition, place: str) -> None:
    targets = shape.targets_of(condition)
    if condition.test != "one of" and not isinstance(condition.to, str):
        raise InvalidInput(f"{place}.to", "may be a list only when the test is `one of`")
    if not 1 <= len(targets) <= limits.MOST_NAMES:
        raise InvalidInput(f"{place}.to", f"must list from 1 to {limits.MOST_NAMES:,} names")
    _check_text(condition.value, f"{place}.value")
    if not is_variable(condition.value):
        raise InvalidInput(f"{place}.value", f"must be a variable, such as ?x, not {condition.value[:60]!r}")
    for target in targets:
        _check_text(target, f"{place}.to")
        if condition.test in shape.COMPARISONS and not is_variable(target) and not quantity(target):
            raise InvalidInput(f"{place}.to", f"{target[:60]!r} is not a figure, a date or a variable")
    # It may test the variables of one absent pattern, and is then part of what must be absent.
    unbound = shape.variables_tested(condition) - shape.bound_by(query.match)
    if not any(unbound <= shape.variables_of(pattern) for pattern in query.match):
        raise InvalidInput(place, f"no pattern has {' and '.join(sorted(unbound))}")


def _check_give(query: Query, give: Give) -> None:
    _check_fields(give, _NEEDS[give.kind], _NEEDS[give.kind])
    for name, variable in (("of", give.of), ("by", give.by)):
        if variable is not None:
            _check_variable(query, variable, "give" if isinstance(query.give, str) else f"give.{name}")
    if give.pattern is not None:
        _check_index(query, give.pattern, "give.pattern")


def _check_fields(give: Give, needed: tuple[str, ...], allowed: tuple[str, ...]) -> None:
    for name in ("of", "of_id", "by", "pattern", "during"):
        if name in needed and getattr(give, name) is None:
            raise InvalidInput(f"give.{name}", f"is needed to give {give.kind!r}")
        if name not in allowed and getattr(give, name) is not None:
            raise InvalidInput(f"give.{name}", f"has no meaning when giving {give.kind!r}")


def _check_variable(query: Query, variable: str, place: str) -> None:
    if not is_variable(variable):
        raise InvalidInput(place, f"must be a variable, such as ?x, not {variable[:60]!r}")
    if variable not in shape.bound_by(query.match):
        raise InvalidInput(place, f"no pattern has {variable[:60]!r}, apart from absent ones")


def _check_index(query: Query, index: int, place: str) -> None:
    if not 0 <= index < len(query.match):
        raise InvalidInput(place, f"must be a pattern's number, from 0 to {len(query.match) - 1}")
    if query.match[index].absent:
        raise InvalidInput(place, f"pattern {index} is absent, so it has no tenure")


def _check_text(text: str, place: str, limit: int = FIELD_BYTES["object"]) -> None:
    if not text.strip():
        raise InvalidInput(place, "is empty")
    check_storable(place, text, limit)
