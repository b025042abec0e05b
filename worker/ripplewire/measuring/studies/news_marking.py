"""Marking one report by what its approved proposals did to the ledger. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass

# By subject and relation, the values that a key holds.
State = Mapping[tuple[str, str], frozenset[str]]


@dataclass(frozen=True)
class Mark:
    is_right: bool
    is_harmful: bool
    new_keys: int  # keys that the ledger lacked and that the report's label does not list


def mark(before: State, after: State, expected: State) -> Mark:
    """Right: the expected changes hold, and no other stored fact moved.

    Harmful: a stored key gained a value that it should not have, or lost one that it should have kept.
    """
    is_harmful, new_keys = False, 0
    for key, values in after.items():
        old = before.get(key, frozenset())
        if not old and key not in expected:
            new_keys += bool(values)
            continue
        wanted = expected.get(key, old)
        is_harmful |= bool(values - old - wanted or (old & wanted) - values)
    is_complete = all(after.get(key, frozenset()) == values for key, values in expected.items())
    return Mark(is_complete and not is_harmful, is_harmful, new_keys)
