"""The rules in force, and what they make of one event. Pure."""

import json
from collections.abc import Callable, Iterable
from datetime import tzinfo
from typing import Any, Literal

from ripplewire.ledger import refs
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.timeline import in_order
from ripplewire_producers.replies import Rule


class Rules:
    """Relations are given by their `refs.relation_key`. False if no rule is in force."""

    def __init__(self, unretracted: Iterable[Recorded], same_relations: Callable[[str], frozenset[str]]) -> None:
        self._same_relations = same_relations
        self._values: dict[str, tuple[Literal["one", "many"], Recorded]] = {}
        self._inverses: dict[str, tuple[str, Recorded]] = {}
        self._ranks: dict[str, tuple[int, Recorded]] = {}
        for event in in_order(unretracted):
            rule = json.loads(event.rule or "{}")
            if "values" in rule:
                self._values |= dict.fromkeys(self._keys(event.relation or ""), (rule["values"], event))
            if "inverse" in rule:
                self._pair(event.relation or "", rule["inverse"], event)
            if "rank" in rule:
                self._ranks[rule["for_source"]] = rule["rank"], event
        self.has_inverses = bool(self._inverses)
        self.has_ranks = any(rank for rank, _ in self._ranks.values())
        self.highest_rank = max([0, *(rank for rank, _ in self._ranks.values())])

    def __bool__(self) -> bool:
        return bool(self._values) or self.has_inverses or self.has_ranks

    def values_of(self, relation_key: str | None) -> Literal["one", "many"] | None:
        return self._values[relation_key][0] if relation_key in self._values else None

    def inverse_of(self, relation_key: str | None) -> str | None:
        """As the rule wrote it."""
        return self._inverses[relation_key][0] if relation_key in self._inverses else None

    def inverse_keys(self, relation_keys: Iterable[str] | None = None) -> frozenset[str]:
        """The inverses of these relations, or of all, under every alias."""
        wanted = self._inverses if relation_keys is None else relation_keys
        return frozenset(same for key in wanted if (name := self.inverse_of(key)) for same in self._keys(name))

    def is_symmetric(self, relation_key: str) -> bool:
        return relation_key in self.inverse_keys([relation_key])

    def rank_of(self, source: str) -> int:
        return self._ranks[source][0] if source in self._ranks else 0

    def acting(self, event: Recorded) -> Recorded:
        """A `set` as an `add`, or an `add` as a `set`, if its relation's rule says so."""
        match self.values_of(event.relation_key), event.op:
            case "many", "set":
                return event.acting_as(op="add")
            case "one", "add":
                return event.acting_as(op="set")
        return event

    def turned(self, event: Recorded) -> Recorded | None:
        """The event as its object's key has it. None if it has no object, or its relation has no inverse.

        That a company has one parent does not give the parent one subsidiary, so a `set` turns into an `add`, unless
        the relation is its own inverse.
        """
        inverse = self.inverse_of(event.relation_key)
        if not inverse or not event.object_ref:
            return None
        sides = {
            f"{side}{part}": getattr(event, f"{other}{part}")
            for side, other in (("subject", "object"), ("object", "subject"))
            for part in ("", "_id", "_ref")
        }
        if not self.is_symmetric(event.relation_key or ""):
            op = "end" if event.op == "end" else "add"
            sides |= {"op": op, "relation": inverse, "relation_key": refs.relation_key(inverse)}
        return self.acting(event.acting_as(**sides))

    def listed(self, zone: tzinfo) -> list[Rule]:
        """One for each matter: values, then inverses, each oldest first, then ranks from the highest."""
        values, inverses = (in_order({event for _, event in by.values()}) for by in (self._values, self._inverses))
        ranks = [event for _, event in sorted(self._ranks.values(), key=lambda ranked: -ranked[0])]
        return [
            *(_as_rule(event, {"relation", "values"}, zone) for event in values),
            *(_as_rule(event, {"relation", "inverse"}, zone) for event in inverses),
            *(_as_rule(event, {"for_source", "rank"}, zone) for event in ranks),
        ]

    def _keys(self, relation: str) -> frozenset[str]:
        return self._same_relations(refs.relation_key(relation))

    def _pair(self, one: str, other: str, event: Recorded) -> None:
        """A relation has one inverse, so those that either had before are left with none."""
        for key in self.inverse_keys(self._keys(one) | self._keys(other)):
            del self._inverses[key]
        self._inverses |= dict.fromkeys(self._keys(other), (one, event))
        self._inverses |= dict.fromkeys(self._keys(one), (other, event))


def _as_rule(event: Recorded, fields: set[str], zone: tzinfo) -> Rule:
    said: dict[str, Any] = event.as_reply(zone).model_dump(include=fields | {"source", "time"})
    return Rule(**said, event_id=event.event_id)
