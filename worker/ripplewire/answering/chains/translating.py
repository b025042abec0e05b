"""A plain chain as a query, and back."""

from collections.abc import Sequence

from ripplewire.answering.chains.graph import Step
from ripplewire_producers.queries import Pattern, Query, Time, is_variable, literal

_VARIABLES = [f"?{letter}" for letter in "xyzuvwabcdefghijklmnopqrst"]


def as_query(start: str, start_id: str | None, steps: Sequence[Step]) -> Query:
    patterns = []
    near, near_id = literal(start), start_id
    for step, far in zip(steps, _VARIABLES, strict=False):
        if step.inverse:
            patterns.append(Pattern(subject=far, relation=step.relation, object=near, object_id=near_id))
        else:
            patterns.append(Pattern(subject=near, subject_id=near_id, relation=step.relation, object=far))
        near, near_id = far, None
    return Query(match=tuple(patterns), give=near)


def as_chain(query: Query) -> tuple[str, tuple[Step, ...]] | None:
    """Its start and its steps. None if it has a time, a condition or a branch, or gives anything but values."""
    patterns = list(query.match)
    names = [term for pattern in patterns for term in (pattern.subject, pattern.object) if not is_variable(term)]
    is_plain = all(
        pattern.time == Time() and not pattern.absent and not is_variable(pattern.relation) for pattern in patterns
    )
    if query.where or query.wanted.kind != "values" or len(names) != 1 or not is_plain:
        return None
    near, steps = names[0], []
    while patterns:
        onward = [pattern for pattern in patterns if near in (pattern.subject, pattern.object)]
        if len(onward) != 1:
            return None
        patterns.remove(pattern := onward[0])
        steps.append(Step(pattern.relation, inverse=pattern.object == near))
        near = pattern.subject if pattern.object == near else pattern.object
    return (names[0].removeprefix("?"), tuple(steps)) if near == query.wanted.of else None
