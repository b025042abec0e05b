"""The further keys that a run of events can have changed through inverse rules."""

from collections.abc import Iterator
from itertools import chain

from sqlalchemy import bindparam

from ripplewire.ledger.effects import Effects
from ripplewire.ledger.log import EARLIEST, EVENTS_IN_RANGE, Log, just_after
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Key, Snapshot
from ripplewire.ledger.tables import events

_POSITIONS_AT_ONCE = 20_000
_OF_RELATIONS = EVENTS_IN_RANGE.where(
    events.c.position > bindparam("after"),
    events.c.position <= bindparam("after") + _POSITIONS_AT_ONCE,
    (events.c.relation_key + "").in_(bindparam("keys", expanding=True)),
)


def across_inverses(effects: Effects, before: Snapshot, after: Snapshot) -> Iterator[Recorded]:
    """At least one event for each such key, turned round where need be, so that `key_of` gives that key."""
    paired = before.rules.inverse_keys() | after.rules.inverse_keys()
    if not paired:
        return
    log = max(before.log, after.log, key=lambda log: log.position)
    if regrouped := sorted(paired & effects.regrouped_relations):
        for event in _of_relations(log, regrouped):
            yield from filter(None, (before.rules.turned(event), after.rules.turned(event)))
    causes = chain(
        (edit for edit in effects.edits if edit.relation_key in paired),
        log.timeline(effects.regrouped_refs, paired, just_after(EARLIEST)),
        after.written_naming(effects.regrouped_refs, paired),
    )
    yield from _Ripple(before, after).spread(list(causes))


def _of_relations(log: Log, relation_keys: list[str]) -> Iterator[Recorded]:
    for position in range(0, log.position, _POSITIONS_AT_ONCE):
        yield from log.fetch(_OF_RELATIONS, after=position, keys=relation_keys)


class _Ripple:
    """An edit reaches both its keys, and the partners of those that it clears.

    On each of them it may outrank an event, or cease to, and that event is then followed in the same way.
    """

    def __init__(self, before: Snapshot, after: Snapshot) -> None:
        self._snapshots = before, after
        self._followed: set[int] = set()
        self._cleared: set[tuple[Snapshot, Key]] = set()
        self._judged: set[tuple[Snapshot, Key]] = set()

    def spread(self, waiting: list[Recorded]) -> Iterator[Recorded]:
        while waiting:
            event = waiting.pop().written
            if event.position in self._followed:
                continue
            self._followed.add(event.position)
            for snapshot in self._snapshots:
                for reached in self._reached_by(event, snapshot):
                    yield reached
                    waiting += self._judged_otherwise(reached, snapshot)

    def _reached_by(self, event: Recorded, snapshot: Snapshot) -> Iterator[Recorded]:
        rules, timelines = snapshot.rules, snapshot.timelines
        for side in filter(None, (rules.acting(event), rules.turned(event))):
            yield side
            key = snapshot.key_of(side)
            if not key or not timelines.has_inverse(key) or (snapshot, key) in self._cleared:
                continue
            if side.clears_key or timelines.statements.is_replaced_from_afar(key):
                self._cleared.add((snapshot, key))
                yield from filter(None, map(rules.turned, timelines.partners(key).values()))

    def _judged_otherwise(self, reached: Recorded, snapshot: Snapshot) -> list[Recorded]:
        """Of the events that clear its key. The others touch only their own fact, whose keys were both reached."""
        key = snapshot.key_of(reached) if any(one.rules.has_ranks for one in self._snapshots) else None
        if not key or not snapshot.timelines.has_inverse(key) or (snapshot, key) in self._judged:
            return []
        self._judged.add((snapshot, key))
        before, after = (one.timelines for one in self._snapshots)
        clearing = snapshot.timelines.statements.clearing(key)
        return [event for event in clearing if bool(before.outranker(event)) != bool(after.outranker(event))]
