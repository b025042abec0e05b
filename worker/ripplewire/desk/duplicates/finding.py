"""Weighing pairs: their names nominate them, and what the ledger says of both raises or lowers the score."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from typing import Literal, get_args

from ripplewire.desk.duplicates.census import Census, Item, take_census
from ripplewire.desk.duplicates.likenesses import SAME, Alike, Hint, alike_entities, alike_relations
from ripplewire.desk.duplicates.roles import Roles
from ripplewire.ledger.cursors import check_page_size
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.desk import Duplicate, Duplicates, DuplicateSide
from ripplewire_producers.errors import AmbiguousName, InvalidInput

Kind = Literal["entity", "relation"]
Pair = tuple[Item, Item, Hint]

_LISTED_FROM = 0.5
# A difference counts for less than an agreement: a duplicate is often the stale copy.
_FOR_AGREEING, _AGAINST_DIFFERING, _MOST_COUNTED = 0.15, 0.1, 4
_SAME_FACTS = Hint(0.3, "nothing else has these values")
_FEWEST_SAME_FACTS = 3


def find_duplicates(snapshot: Snapshot, kind: Kind | None, limit: int) -> Duplicates:
    check_page_size(limit)
    if kind not in (None, *get_args(Kind)):
        raise InvalidInput("kind", "must be entity or relation")
    census = take_census(snapshot)
    found: list[Duplicate] = []
    if kind != "relation":
        found += _weighed(snapshot, census, "entity", _entity_pairs(census))
    if kind != "entity":
        found += _weighed(snapshot, census, "relation", _pairs(census.relations.values(), alike_relations))
    found.sort(key=lambda pair: (-pair.score, -pair.one.events - pair.other.events, pair.one.name, pair.other.name))
    return Duplicates(position=snapshot.position, duplicates=found[:limit], total=len(found))


def _entity_pairs(census: Census) -> Iterator[Pair]:
    """Among many names, some are alike by chance. So only equal names count between different kinds."""
    roles = Roles(census.entities.values())
    for one, other, hint in _pairs(census.entities.values(), alike_entities):
        if hint is SAME or not roles.are_of_different_kinds(one, other):
            yield one, other, hint


def _pairs(items: Iterable[Item], alike: Callable[[Iterable[str]], Iterator[Alike]]) -> list[Pair]:
    """Each once, with its best hint, and with the more used item first."""
    by_use = sorted(items, key=lambda item: -item.events)
    named: dict[str, Item] = {}
    for item in by_use:
        for name in item.names:
            named.setdefault(name, item)
    by_name = ((named[a], named[b], hint) for a, b, hint in alike(named))
    best: dict[tuple[Item, Item], Hint] = {}
    for a, b, hint in (*by_name, *_with_the_same_facts(by_use)):
        one, other = sorted((a, b), key=lambda item: (-item.events, item.key))
        if one is not other:
            best[one, other] = max(hint, best.get((one, other), hint))
    return [(one, other, hint) for (one, other), hint in best.items()]


def _with_the_same_facts(items: Iterable[Item]) -> Iterator[Pair]:
    """Whatever their names, as after a renaming."""
    holders = defaultdict(list)
    for item in items:
        for key, values in item.values.items():
            for value in values:
                holders[key, value].append(item)
    shared = Counter(pair for group in holders.values() if len(group) == 2 for pair in combinations(group, 2))
    for (a, b), count in shared.items():
        agreeing, differing = _compared(a, b)
        if count > 1 and agreeing >= _FEWEST_SAME_FACTS and differing * 4 <= agreeing:
            yield a, b, _SAME_FACTS


def _compared(one: Item, other: Item) -> tuple[int, int]:
    """On how many keys they have had a value in common, and on how many only different ones."""
    common = one.values.keys() & other.values.keys()
    differing = sum(one.values[key].isdisjoint(other.values[key]) for key in common)
    return len(common) - differing, differing


def _weighed(snapshot: Snapshot, census: Census, kind: Kind, pairs: Iterable[Pair]) -> Iterator[Duplicate]:
    for one, other, hint in pairs:
        agreeing, differing = _compared(one, other)
        score = hint.score + _FOR_AGREEING * min(agreeing, _MOST_COUNTED)
        score = round(min(score, 1) - _AGAINST_DIFFERING * min(differing, _MOST_COUNTED), 2)
        if score < _LISTED_FROM or frozenset((one.key, other.key)) in census.apart:
            continue
        if kind == "relation":
            merge = {"relation": other.name, "object": one.name}
        elif _are_two(one, other, hint):
            continue
        elif one.id and other.id:
            merge = {"subject_id": other.id, "object_id": one.id}
        elif all(item.names and _fits_one_entity(snapshot, item.name) for item in (one, other)):
            merge = {"subject": other.name, "object": one.name}
        else:
            continue
        yield Duplicate(
            kind=kind,
            one=DuplicateSide(name=one.name, id=one.id, events=one.events),
            other=DuplicateSide(name=other.name, id=other.id, events=other.events),
            score=score,
            reason=hint.reason + _evidence(kind, agreeing, differing),
            merge={"op": "alias", "namespace": snapshot.namespace, **merge},
        )


def _are_two(one: Item, other: Item, hint: Hint) -> bool:
    """Whether the ledger speaks against the names."""
    if any(b.key in values for a, b in ((one, other), (other, one)) for values in a.values.values()):
        return True  # One is the other's parent, say.
    if one.id and other.id:
        agreeing, differing = _compared(one, other)
        return agreeing < _FEWEST_SAME_FACTS or differing > 0
    has_one_role = one.values.keys() & other.values.keys() or one.value_of & other.value_of
    return hint.needs_one_role and not has_one_role


def _fits_one_entity(snapshot: Snapshot, name: str) -> bool:
    try:
        snapshot.identities.entity(name, None)
    except AmbiguousName:
        return False
    return True


def _evidence(kind: Kind, agreeing: int, differing: int) -> str:
    noun = "relation" if kind == "entity" else "subject"
    counts = {"agree": agreeing, "differ": differing}
    parts = [f"{verb} on {count:,} {noun}{'' if count == 1 else 's'}" for verb, count in counts.items() if count]
    return f"; they {' and '.join(parts)}" if parts else ""
