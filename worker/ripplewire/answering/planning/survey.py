"""What the ledger has around the things that a question names: enough to tell which queries it could answer.

It samples, and it ignores time. Only the executor's reading of the ledger is ever given as an answer.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sqlalchemy import bindparam, func, select

from ripplewire.answering.chains.graph import Step
from ripplewire.language.figures import is_a_measure, is_date
from ripplewire.ledger import refs
from ripplewire.ledger.log import EVENTS
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire_producers.errors import AmbiguousName

Things = frozenset[str]  # the refs of some of the entities that a variable can stand for

_SAMPLE = 40
_LOOKED_UP = 4  # of a sample, how many are also sought under their other names
_BY_SIDE = {
    inverse: EVENTS.where(
        side.in_(bindparam("refs", expanding=True)), events.c.relation_key.in_(bindparam("keys", expanding=True))
    ).limit(_SAMPLE)
    for inverse, side in ((False, events.c.subject_ref), (True, events.c.object_ref))
}
_NEXT_RELATION_NAMING = select(func.min(events.c.relation_key)).where(
    events.c.namespace == bindparam("namespace"),
    events.c.object_ref == bindparam("ref"),
    events.c.relation_key > bindparam("key"),
)
_MOST_RELATIONS_NAMING = 30


class Profile(NamedTuple):
    """What a relation's facts are like."""

    holds_figures: bool
    holds_dates: bool
    has_terms: bool  # values are seen to follow one another, or to end
    holds_several: bool  # a subject may have several values at once
    links_peers: bool  # its subjects and its values may be the same kind of thing, as with "father" and "owns"


class Reached(NamedTuple):
    things: Things
    example: str  # the name of one of them
    terms: frozenset[tuple[str, str]]  # from when to when these facts held, as written
    is_dated: bool = False  # its producer said from when, so an old value is history and not a corrected mistake
    latest: int = 0  # when the last of these facts began
    has_ends: bool = False
    replaces: bool = False  # one value follows another


class Survey:
    def __init__(self, snapshot: Snapshot, stored_relations: Sequence[str]) -> None:
        self._snapshot = snapshot
        self._keys = {name: snapshot.identities.same_relations(refs.relation_key(name)) for name in stored_relations}
        self._names = {key: name for name, keys in self._keys.items() for key in keys}
        self.cross = cache(self._cross)
        self.steps_from = cache(self._steps_from)
        self.profile = cache(self._profile)
        self._sample = cache(self._early_events)

    def named(self, name: str) -> Things:
        """Under every id that it could mean."""
        try:
            return self._snapshot.entity(name).refs
        except AmbiguousName as ambiguity:
            namesakes = (self._snapshot.entity(name, one["subject_id"]) for one in ambiguity.candidates)
            return frozenset(ref for entity in namesakes for ref in entity.refs)

    def _cross(self, things: Things | None, step: Step) -> Reached | None:
        """None if no fact leads that way. With no `things`, it starts from anything."""
        if step.relation not in self._keys:
            return None
        found = self._sample(step.relation) if things is None else self._events_of(things, step)
        if not found:
            return None
        zone = self._snapshot.zone
        return Reached(
            self._ends(found, step.inverse),
            example=(found[0].subject if step.inverse else found[0].object) or "something",
            terms=frozenset((event.start.text(zone), event.expiry.text(zone)) for event in found if event.expiry),
            is_dated=any(event.valid_from_precision for event in found),
            latest=max(event.valid_from for event in found),
            has_ends=_has_ends(found),
            replaces=len(found) > 1 and all(event.op != "add" for event in found),
        )

    def _events_of(self, things: Things, step: Step) -> list[Recorded]:
        """As the rules make them act, and with those that were written under the relation's inverse."""
        log, rules, keys = self._snapshot.log, self._snapshot.rules, self._keys[step.relation]
        found = list(map(rules.acting, log.fetch_live(_BY_SIDE[step.inverse], refs=sorted(things), keys=sorted(keys))))
        if inverses := rules.inverse_keys(keys):
            written = log.fetch_live(_BY_SIDE[not step.inverse], refs=sorted(things), keys=sorted(inverses))
            found += filter(None, map(rules.turned, written))
        return found

    def _steps_from(self, things: Things) -> list[Step]:
        """The relations that a few of them have, either way round."""
        few = sorted(things)[:_LOOKED_UP]
        steps = {Step(self._names[key]) for key in self._snapshot.relation_keys(few) if key in self._names}
        for ref in few:
            key = ""
            for _ in range(_MOST_RELATIONS_NAMING):
                if (key := self._snapshot.log.rows(_NEXT_RELATION_NAMING, ref=ref, key=key)[0][0]) is None:
                    break
                if key in self._names and not self._snapshot.rules.is_symmetric(key):
                    steps.add(Step(self._names[key], inverse=True))
        return sorted(steps)

    def _profile(self, relation: str) -> Profile:
        found = self._sample(relation)
        values = [event.object for event in found if event.object]
        half = len(values) / 2
        # In a large sample, peers would be seen on both sides.
        links_peers = len(found) < _SAMPLE / 2 or bool(found and self.cross(self._ends(found, False), Step(relation)))
        return Profile(
            holds_figures=sum(map(is_a_measure, values)) > half,
            holds_dates=sum(map(is_date, values)) > half,
            has_terms=_has_ends(found),
            holds_several=any(self._snapshot.rules.acting(event).op == "add" for event in found),
            links_peers=links_peers,
        )

    def _early_events(self, relation: str) -> list[Recorded]:
        return list(self._snapshot.early_events(self._keys.get(relation, frozenset()), _SAMPLE))

    def _ends(self, found: Iterable[Recorded], inverse: bool) -> Things:
        ends = dict.fromkeys((e.subject, e.subject_id) if inverse else (e.object, e.object_id) for e in found)
        things = {refs.name_ref(name) for name, _ in ends if name} | {refs.id_ref(id) for _, id in ends if id}
        if not self._snapshot.identities.is_plain:
            things.update(ref for name, _ in list(ends)[:_LOOKED_UP] if name for ref in self.named(name))
        return frozenset(things)


def _has_ends(found: Sequence[Recorded]) -> bool:
    replacing = [event.subject_ref for event in found if event.op == "set"]
    return len(set(replacing)) < len(replacing) or any(event.valid_to or event.op == "end" for event in found)
