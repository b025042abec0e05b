"""Why a valid query may have missed: a name or relation that is not stored, or a pattern the wrong way round."""

import json
from collections.abc import Iterable, Iterator

from ripplewire_producers.client import AsyncClient
from ripplewire_producers.descriptions import Description, EntityOutline
from ripplewire_producers.queries import Pattern, Query, Time, is_variable
from ripplewire_producers.replies import Answer
from ripplewire_producers.text import match_key

_MOST_LOOKED_UP = 16
_MOST_LISTED = 60


def is_doubtful(query: Query, answer: Answer) -> bool:
    """A wrong name gives nothing, except where it is to be left out or is one of several."""
    has_nothing = answer.status != "answered" or answer.answers in (["0"], ["no"])
    is_silent = any(pattern.absent for pattern in query.match) or any(c.test in ("!=", "one of") for c in query.where)
    return answer.status != "ambiguous" and (has_nothing or is_silent)


async def hints_for(client: AsyncClient, namespace: str, query: Query) -> list[str]:
    if namespace not in (others := await client.namespaces()):
        return [
            f"The namespace {namespace!r} is empty. Those with facts are: {_quoted(others[:_MOST_LISTED]) or 'none'}."
        ]
    relations = [pattern.relation for pattern in query.match if not is_variable(pattern.relation)]
    names = [name for name in _names_in(query) if not is_variable(name) and any(map(str.isalpha, name))]
    terms = list(dict.fromkeys([*relations, *names]))[:_MOST_LOOKED_UP]
    described = {term: await client.describe(term, namespace=namespace) for term in terms}
    hints = []
    for term, description in described.items():
        if term in relations and not any(relation.is_exact for relation in description.relations):
            stored = [relation.name for relation in (await client.describe(namespace=namespace)).relations]
            near = [relation.name for relation in description.relations]
            listed = list(dict.fromkeys(near + stored))[:_MOST_LISTED]
            hints.append(f"{term!r} is not a stored relation. Those stored include: {_quoted(listed)}.")
        if term in names and (hint := about_a_name(term, description)):
            hints.append(hint)
    for index, pattern in enumerate(query.match):
        hints += (f"match.{index}: {hint}" for hint in _about_a_pattern(pattern, described))
    return hints


def about_a_name(name: str, description: Description) -> str | None:
    if _exact(description):
        return None
    near = [entity.name for entity in description.entities]
    if not near:
        return f"{name!r} is not a stored name, and none is like it."
    return f"{name!r} is not a stored name. The nearest are {_quoted(near)}.{_about_places(name, description)}"


def _about_places(name: str, description: Description) -> str:
    if any(match_key(name) in match_key(one.name).split(", ")[1:] for one in description.entities):
        return f' For every place in it, use a variable, and {{"value": "?place", "test": "in", "to": "{name}"}}.'
    return ""


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, dict.fromkeys(names)))


def _names_in(query: Query) -> Iterator[str]:
    for pattern in query.match:
        yield from filter(None, (pattern.subject, pattern.object, pattern.time.before, pattern.time.after))
    for condition in query.where:
        if condition.test in ("=", "!=", "one of"):
            yield from [condition.to] if isinstance(condition.to, str) else condition.to
    if query.wanted.of:
        yield query.wanted.of


def _about_a_pattern(pattern: Pattern, described: dict[str, Description]) -> Iterator[str]:
    subject, value = (_exact(described.get(term)) for term in (pattern.subject, pattern.object))
    relation = pattern.relation
    if subject and _has(subject.object_of, relation) and not _has(subject.subject_of, relation):
        yield f"{subject.name} is stored as the object of {relation!r}, not its subject. Swap the two."
    elif value and _has(value.subject_of, relation) and not _has(value.object_of, relation):
        yield f"{value.name} is stored as the subject of {relation!r}, not its object. Swap the two."
    elif value and (places := _about_places(pattern.object, described[pattern.object])):
        yield f"it matches only the value {pattern.object!r} itself.{places}"
    elif value and _has(value.object_of, relation) and pattern.time == Time():
        yield 'it matches only what holds now. To take in the past, add "time": {"ever": true}.'
    for side, holder in (("before", pattern.time.before), ("after", pattern.time.after)):
        if holder and holder[:4].isdecimal():
            dated = json.dumps({"during": {side: holder}})
            yield f"`time.{side}` takes a holder's name. For a date, `time` is {dated}."


def _exact(description: Description | None) -> EntityOutline | None:
    return next((entity for entity in description.entities if entity.is_exact), None) if description else None


def _has(relations: list[str], relation: str) -> bool:
    return match_key(relation) in map(match_key, relations)
