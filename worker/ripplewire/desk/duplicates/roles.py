"""Telling kinds of entity apart by their roles: a ticker is no town, though it may be the town's initials. Pure."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import product

from ripplewire.desk.duplicates.census import Item

Role = tuple[str, str]  # a relation's key, and "subject" or "value"

# A role with fewer holders says nothing of their kind.
_FEWEST_HOLDERS = 10
# Of the smaller role's holders. A few tickers are also their companies' names.
_LEAST_SHARE_IN_COMMON = 0.1


class Roles:
    def __init__(self, entities: Iterable[Item]) -> None:
        self._holders: dict[Role, set[str]] = defaultdict(set)
        for entity in entities:
            for role in _roles_of(entity):
                self._holders[role].add(entity.key)
        self._are_akin = cache(self._may_hold_one_kind)

    def are_of_different_kinds(self, one: Item, other: Item) -> bool:
        return not any(self._are_akin(*roles) for roles in product(_roles_of(one), _roles_of(other)))

    def _may_hold_one_kind(self, one: Role, other: Role) -> bool:
        holders, others = self._holders[one], self._holders[other]
        fewest = min(len(holders), len(others))
        return fewest < _FEWEST_HOLDERS or len(holders & others) >= fewest * _LEAST_SHARE_IN_COMMON


def _roles_of(entity: Item) -> list[Role]:
    return [(key, "subject") for key in entity.values] + [(key, "value") for key in entity.value_of]
