"""Whole keys in memory: the events that name a key's entity as their subject or, under an inverse, as their object."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from sqlalchemy import bindparam

from ripplewire.ledger.identity import Identities, Key
from ripplewire.ledger.log import EVENTS, LATEST, Log
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.rules import Rules
from ripplewire.ledger.tables import events
from ripplewire.ledger.timeline import in_order
from ripplewire_producers.batching import batched

_BATCH = 250
# Keys are read whole, many at once, while they have no more events than this on average.
_SHORT_HISTORY = 20
_BY_SIDE = {
    side: EVENTS.where(
        events.c[side].in_(bindparam("refs", expanding=True)),
        events.c.relation_key.in_(bindparam("relation_keys", expanding=True)),
    ).limit(bindparam("limit"))
    for side in ("subject_ref", "object_ref")
}


class Statements:
    """Events are in timeline order and act as the rules say, and retracted ones are among them. For one thread."""

    def __init__(self, log: Log, identities: Identities, rules: Rules) -> None:
        self._log, self._identities, self._rules = log, identities, rules
        self._own: dict[Key, list[Recorded]] = {}
        self._both_sides: dict[Key, list[Recorded]] = {}
        self._long: set[Key] = set()

    def loaded(self, key: Key) -> list[Recorded] | None:
        return self._own.get(key)

    def own(self, key: Key) -> list[Recorded]:
        """Those that were written for this key."""
        self.load_own([key])
        return self._own[key]

    def of_both_sides(self, key: Key) -> list[Recorded]:
        self.load_both_sides([key])
        return self._both_sides[key]

    def clearing(self, key: Key) -> list[Recorded]:
        """The unretracted events that clear the key. It does not read the many `add`s of, say, a country's towns."""
        stated = self.of_both_sides(key) if self.is_replaced_from_afar(key) else self.own(key)
        return [event for event in self._log.live(stated) if event.clears_key]

    def is_replaced_from_afar(self, key: Key) -> bool:
        """Whether an event that was written the other way round can act here as a `set`."""
        relation_key = min(key.relation_keys)
        if values := self._rules.values_of(relation_key):
            return values == "one"
        return self._rules.is_symmetric(relation_key) or any(event.op == "set" for event in self.own(key))

    def load_own(self, keys: Iterable[Key], *, only_short: bool = False) -> None:
        unread = {key for key in keys if key not in self._own and not (only_short and key in self._long)}
        for group in _groups(unread):
            most = len(group) * _SHORT_HISTORY if only_short else LATEST
            if (found := self._read(group, "subject_ref", group[0].relation_keys, most)) is not None:
                self._own |= {key: in_order(map(self._rules.acting, own)) for key, own in found.items()}
            elif len(group) == 1:
                self._long.add(group[0])

    def load_both_sides(self, keys: Iterable[Key]) -> None:
        unread = {key for key in keys if key not in self._both_sides}
        self.load_own(unread)
        for group in _groups(unread):
            naming = self._read(group, "object_ref", self._rules.inverse_keys(group[0].relation_keys), LATEST) or {}
            for key, written in naming.items():
                # An event whose subject fits several ids applies to no one, on either side.
                from_others = (event for event in written if self._identities.key_edited_by(event) not in (None, key))
                turned = filter(None, map(self._rules.turned, from_others))
                self._both_sides[key] = self._following_own_sets(key, in_order([*self._own[key], *turned]))

    def _following_own_sets(self, key: Key, timeline: list[Recorded]) -> list[Recorded]:
        """A `set` from the other side is one here too, if the key's own last statement was, at its rank or above."""
        rules = self._rules
        if rules.values_of(min(key.relation_keys)) or rules.is_symmetric(min(key.relation_keys)):
            return timeline
        last_own: dict[int, Recorded] = {}
        for index, event in enumerate(timeline):
            if event.op == "end" or self._log.is_retracted(event):
                continue
            rank = rules.rank_of(event.source)
            if not event.is_turned:
                last_own[rank] = event
            elif last_own and rules.acting(event.written).op == "set":
                followed = in_order(own for own_rank, own in last_own.items() if own_rank >= rank)
                if followed and followed[-1].op == "set":
                    timeline[index] = event.acting_as(op="set")
        return timeline

    def _read(
        self, keys: Sequence[Key], side: str, relation_keys: frozenset[str], most: int
    ) -> dict[Key, list[Recorded]] | None:
        """None if there are more than `most` in all."""
        owner = {ref: key for key in keys for ref in key.entity.refs}
        wanted = {"refs": sorted(owner), "relation_keys": sorted(relation_keys)}
        fetched = self._log.fetch(_BY_SIDE[side], limit=most + 1, **wanted)
        if len(fetched) > most:
            return None
        self._identities.preload(ref for event in fetched for ref in (event.subject_ref, event.object_ref) if ref)
        found: dict[Key, list[Recorded]] = {key: [] for key in keys}
        for event in fetched:
            found[owner[getattr(event, side)]].append(event)
        return found


def _groups(keys: Iterable[Key]) -> list[Sequence[Key]]:
    """Each of one relation, and small enough for one statement."""
    by_relation = defaultdict(list)
    for key in keys:
        by_relation[key.relation_keys].append(key)
    return [group for same in by_relation.values() for group in batched(same, _BATCH)]
