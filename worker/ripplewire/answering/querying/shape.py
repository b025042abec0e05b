"""What follows from a query's form alone: its variables, its lines, and the order in which to join its patterns."""

from collections.abc import Iterable

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.queries import Condition, Pattern, Query, is_variable

COMPARISONS = ("<", "<=", ">", ">=")


def name_in(term: str) -> str:
    """The name that a term stands for. Undoes `literal`."""
    return term[1:] if term.startswith("??") else term


def variables_of(pattern: Pattern) -> set[str]:
    return _variables((pattern.subject, pattern.relation, pattern.object))


def targets_of(condition: Condition) -> tuple[str, ...]:
    return (condition.to,) if isinstance(condition.to, str) else condition.to


def variables_tested(condition: Condition) -> set[str]:
    return _variables((condition.value, *targets_of(condition)))


def bound_by(patterns: Iterable[Pattern]) -> set[str]:
    return {variable for pattern in patterns if not pattern.absent for variable in variables_of(pattern)}


def patterns_timed_by(pattern: Pattern) -> set[int]:
    time = pattern.time
    return {index for index in (time.meanwhile, time.when_began, time.when_ended) if index is not None}


def names_listed(query: Query) -> dict[str, tuple[str, ...]]:
    """The variables that a condition holds to a few names."""
    return {
        condition.value: targets_of(condition)
        for condition in query.where
        if condition.test in ("=", "one of") and not _variables(targets_of(condition))
    }


def starting_names(query: Query) -> dict[str, tuple[str, ...]]:
    """Those of `names_listed` that are subjects, so that matching can start from them."""
    subjects = {pattern.subject for pattern in query.match if not pattern.absent}
    return {variable: names for variable, names in names_listed(query).items() if variable in subjects}


def runs_along_object(query: Query, index: int) -> bool:
    """Whether the pattern's `order`, `before` and `after` go through one object's subjects, not one key's values.

    They do if only its object is known. A variable is known if a pattern that is written earlier has it, so the
    order of joining never changes what a query means.
    """
    pattern = query.match[index]
    if not (pattern.time.order or pattern.time.before or pattern.time.after):
        return False
    known = bound_by(query.match if pattern.absent else query.match[:index])
    return _is_known(pattern.object, known) and not _is_known(pattern.subject, known)


def join_order(query: Query) -> list[int]:
    """Known sides first, each pattern after those that its time needs, and absences last."""
    order: list[int] = []
    known = set(starting_names(query))

    def is_ready(index: int) -> bool:
        pattern = query.match[index]
        needed = _variables((pattern.time.before, pattern.time.after))
        if runs_along_object(query, index):
            needed |= _variables([pattern.object])
        return index not in order and needed <= known and patterns_timed_by(pattern) <= set(order)

    def promise(index: int) -> tuple[bool, ...]:
        pattern = query.match[index]
        sides = (pattern.subject, pattern.object, pattern.relation)
        return not pattern.absent, *(_is_known(term, known) for term in sides)

    while len(order) < len(query.match):
        ready = list(filter(is_ready, range(len(query.match))))
        waiting = [index for index, pattern in enumerate(query.match) if index not in order and not pattern.absent]
        if not ready or (waiting and set(ready).isdisjoint(waiting)):
            stuck = waiting[0] if waiting else min(set(range(len(query.match))) - set(order))
            raise InvalidInput(f"match.{stuck}.time", "depends on itself, directly or through other patterns")
        order.append(max(ready, key=promise))
        known |= bound_by([query.match[order[-1]]])
    return order


def _is_known(term: str, known: set[str]) -> bool:
    return not is_variable(term) or term in known


def _variables(terms: Iterable[str | None]) -> set[str]:
    return {term for term in terms if term and is_variable(term)}
