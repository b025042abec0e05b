"""What holds in one namespace, at one instant, as known at one ledger position."""

from collections.abc import Collection, Iterable, Iterator
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from itertools import chain, islice, takewhile
from typing import Any, Literal

from sqlalchemy import Select, bindparam, or_, select, tuple_

from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity, Identities, Key
from ripplewire.ledger.log import EVENTS, LATEST, Log, just_after, none_of
from ripplewire.ledger.names import known_names
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.rules import Rules
from ripplewire.ledger.tables import events, relations
from ripplewire.ledger.timeline import Timeline, rival_claims
from ripplewire.ledger.timelines import Timelines
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import Moment, When, parse_moment, to_datetime
from ripplewire_producers.replies import Claim, Fact, Reading
from ripplewire_producers.text import check_storable

__all__ = ["Key", "KeyState", "Snapshot", "until_cleared"]

MOST_UNRESOLVED = 100
_PAGE = 200
_FEW = 2

_RELATIONS = (
    select(*relations.c["relation_key", "relation"])
    .where(relations.c.namespace == bindparam("namespace"), relations.c.position <= bindparam("position"))
    .order_by(relations.c.position)
)
_OBJECT_ORDER = (events.c.relation_key, events.c.position)
_NAMING = (
    EVENTS.where(
        events.c.object_ref == bindparam("ref"),
        tuple_(*_OBJECT_ORDER) > tuple_(bindparam("first_key"), bindparam("after")),
        events.c.relation_key <= bindparam("last_key"),
    )
    .order_by(*_OBJECT_ORDER)
    .limit(_PAGE)
)
_later, _retraction = events.alias("later"), events.alias("retraction")
_TIME_ORDER = ("valid_from", "rank", "time")
_later_is_untargeted = none_of(
    select(_retraction.c.position)
    .where(
        _retraction.c.namespace == _later.c.namespace,
        _retraction.c.target_source == _later.c.source,
        _retraction.c.target_id == _later.c.event_id,
    )
    .correlate(_later)
)
# Later events that, by the instant `at`, have surely cleared the event's key, or restated or ended its value.
_CLOSING = select(_later.c.position).where(
    *(_later.c[name] == events.c[name] for name in ("namespace", "subject_ref", "relation_key")),
    tuple_(*_later.c[_TIME_ORDER]) > tuple_(*events.c[_TIME_ORDER]),
    _later.c.valid_from <= bindparam("at"),
    _later.c.position + 0 <= bindparam("position"),
    or_(_later.c.op == "set", _later.c.object_ref + "" == events.c.object_ref),
    _later_is_untargeted,
)
_STILL_NAMING = _NAMING.where(events.c.op + "" != "end", none_of(_CLOSING))
_OF_RELATION = EVENTS.where(
    events.c.relation_key == bindparam("relation_key"),
    events.c.position.between(bindparam("first"), bindparam("first") + 50_000),
).limit(bindparam("limit"))
_NAMED_UNDER = (
    select(events.c.object_ref)
    .where(
        events.c.namespace == bindparam("namespace"),
        events.c.object_ref.in_(bindparam("refs", expanding=True)),
        events.c.relation_key == bindparam("key"),
    )
    .limit(1)
)
_FIRST_USE = select(relations.c.position).where(
    relations.c.namespace == bindparam("namespace"), relations.c.relation_key == bindparam("relation_key")
)


@dataclass
class KeyState:
    state: Literal["held", "vacant", "unknown"]
    facts: list[Fact] = field(default_factory=list)
    relation: str | None = None  # as its latest event wrote it


class Snapshot:
    """Reads never change, whatever is recorded meanwhile. Cheap to make; for one thread."""

    def __init__(self, log: Log, at_micros: int, zone: tzinfo, identities: Identities | None = None) -> None:
        self.log = log
        self.identities = identities or Identities(log)
        self.timelines = Timelines(log, self.identities)
        self.namespace = log.namespace
        self.position = log.position
        self.at_micros = at_micros
        self.zone = zone

    @property
    def at(self) -> datetime:
        return to_datetime(self.at_micros)

    @property
    def rules(self) -> Rules:
        return self.timelines.rules

    def moved_to(self, at: When | Moment) -> "Snapshot":
        """The same knowledge, about another instant."""
        moment = at if isinstance(at, Moment) else parse_moment(at, self.zone, "at")
        moved = copy(self)
        moved.at_micros = moment.micros
        return moved

    def entity(self, name: str | None = None, id: str | None = None) -> Entity:
        """Raises `AmbiguousName` for a bare name that fits several ids. A name never seen is an entity too."""
        if not id and not (name and name.strip()):
            raise InvalidInput("subject", "give a subject or a subject_id")
        # Any object can be the subject of the next hop, so a name may be as long as one.
        name = name and check_storable("subject", name, 8_000)
        return self.identities.entity(name or None, check_storable("subject_id", id) if id else None)

    def read(self, entity: Entity, relation: str | None = None) -> Reading:
        """The entity's values for one relation, or for all."""
        states = [self.state_of(key) for key in self.keys(entity, relation)]
        facts = [fact for state in states for fact in state.facts]
        vacant = [state.relation or "" for state in states if state.state == "vacant"]
        return Reading(
            state="held" if facts else "vacant" if vacant else "unknown",
            position=self.position,
            facts=facts,
            vacant=vacant,
            unresolved=[event.as_reply(self.zone) for event in self.unresolved(entity, relation)],
        )

    def facts_naming(self, entity: Entity, relation: str | None = None, limit: int = 100) -> list[Fact]:
        """Facts that hold and have the entity as their object: an inverse hop."""
        relation_keys = self._same_relations(relation) if relation else None
        if self.rules or not self.log.is_as_stored:
            mentions = self.events_naming(entity.refs, relation_keys)
        else:
            mentions = self._naming(_STILL_NAMING, entity.refs, relation_keys)
        facts = (fact for key in self.keys_of(self.log.live(mentions)) for fact in self.state_of(key).facts)
        return list(islice((f for f in facts if refs.entity_ref(f.object, f.object_id) in entity.refs), limit))

    def relations(self) -> list[str]:
        """The namespace's relations, oldest first. Aliased ones appear once, under the name used first.

        Those that only an inverse rule names come last.
        """
        names: dict[frozenset[str], str] = {}
        for key, relation in self.log.rows(_RELATIONS):
            names.setdefault(self.identities.same_relations(key), relation)
        for keys in list(names):
            if inverse := self.rules.inverse_of(min(keys)):
                names.setdefault(self.rules.inverse_keys(keys), inverse)
        return list(names.values())

    def relations_of(self, entity: Entity) -> list[str]:
        """The relations that are held or vacant for the entity."""
        latest = (next(self.events_before(key, self.at_micros), None) for key in self.keys(entity))
        return [event.relation or "" for event in latest if event]

    def sample(self, relation: str, limit: int = 5) -> list[Fact]:
        """A few facts of the relation that hold, from among its earliest. Not a random sample."""
        early = self.early_events(self._same_relations(relation), limit * 10)
        return list(islice((fact for key in self.keys_of(early) for fact in self.state_of(key).facts), limit))

    def early_events(self, relation_keys: frozenset[str], limit: int) -> Iterator[Recorded]:
        """Up to `limit` unretracted events for each of the relation's names, and then for each of its inverse's."""
        for keys, view in (
            (relation_keys, self.rules.acting),
            (self.rules.inverse_keys(relation_keys), self.rules.turned),
        ):
            for key in sorted(keys):
                for (first,) in self.log.rows(_FIRST_USE, relation_key=key):
                    early = self.log.fetch_live(_OF_RELATION, relation_key=key, first=first, limit=limit)
                    yield from filter(None, map(view, early))

    def known_names(self, candidates: Iterable[str]) -> dict[str, str]:
        """Those candidates that an unretracted event uses as a subject or object, each with the ledger's spelling."""
        return known_names(self.log, self.identities, candidates)

    def keys(self, entity: Entity, relation: str | None = None) -> list[Key]:
        if relation is not None:
            return [Key(entity, self._same_relations(relation))]
        groups = {self.identities.same_relations(key) for key in self.relation_keys(entity.refs)}
        return [Key(entity, group) for group in sorted(groups, key=min)]

    def relation_keys(self, subject_refs: Collection[str]) -> set[str]:
        """The relations that events give these subjects, from either side. May include later and retracted ones."""
        keys = self.log.relation_keys(subject_refs)
        if self.rules.has_inverses:
            wanted = {"refs": sorted(subject_refs)}
            named = (key for key in self.rules.inverse_keys() if self.log.rows(_NAMED_UNDER, key=key, **wanted))
            keys |= self.rules.inverse_keys(named)
        return keys

    def key_of(self, event: Recorded) -> Key | None:
        return self.identities.key_edited_by(event)

    def keys_of(self, fetched: Iterable[Recorded]) -> Iterator[Key]:
        """Each key once, lazily."""
        seen: set[Key] = set()
        for event in fetched:
            if (key := self.key_of(event)) and key not in seen:
                seen.add(key)
                yield key

    def events_before(self, key: Key, instant: int) -> Iterator[Recorded]:
        """The events that apply, as the rules make them act, up to and including `instant`, latest first."""
        return self.timelines.applied(key, just_after(instant), backwards=True)

    def events_after(self, key: Key, instant: int) -> Iterator[Recorded]:
        return self.timelines.applied(key, just_after(instant))

    def events_naming(self, object_refs: Collection[str], relation_keys: Collection[str] | None) -> Iterator[Recorded]:
        """Events with one of these objects, as written or as an inverse rule turns them, retracted ones too."""
        yield from self.written_naming(object_refs, relation_keys)
        if inverses := self.rules.inverse_keys(relation_keys or None):
            of_subjects = self.log.timeline(object_refs, inverses, just_after(LATEST), backwards=True)
            yield from filter(None, map(self.rules.turned, of_subjects))

    def written_naming(self, object_refs: Iterable[str], relation_keys: Iterable[str] | None) -> Iterator[Recorded]:
        return self._naming(_NAMING, object_refs, relation_keys)

    def _naming(
        self, statement: Select[*tuple[Any, ...]], object_refs: Iterable[str], relation_keys: Iterable[str] | None
    ) -> Iterator[Recorded]:
        ranges = [(key, key) for key in sorted(relation_keys)] if relation_keys else [("\x01", "\U0010ffff")]
        for ref in sorted(object_refs):
            for first_key, last_key in ranges:
                after, wanted = 0, {"ref": ref, "last_key": last_key, "at": self.at_micros}
                while page := self.log.fetch(statement, first_key=first_key, after=after, **wanted):
                    yield from page
                    if len(page) < _PAGE:
                        break
                    first_key, after = page[-1].relation_key or "", page[-1].position

    def state_of(self, key: Key) -> KeyState:
        earlier, later = self._around_the_instant(key)
        deciding = list(until_cleared(earlier))
        if not deciding:
            return KeyState("unknown")
        timeline = Timeline(self.identities.value_of)
        for event in reversed(deciding):
            timeline.apply(event)
        held = timeline.held_at(self.at_micros)
        if not held:
            return KeyState("vacant", relation=deciding[0].relation)
        ends = timeline.ends_of(held, later)
        facts = [
            self.fact(span.event, ends[value], self.claims(key, span.event, earlier)) for value, span in held.items()
        ]
        return KeyState("held", facts, deciding[0].relation)

    def _around_the_instant(self, key: Key) -> tuple[Iterator[Recorded], Iterable[Recorded]]:
        """`events_before` and `events_after`. Usually the key's last event is past, and one statement gives both."""
        if not self.rules:
            latest_first = self.events_before(key, LATEST)
            last = list(islice(latest_first, 1))
            if not last or last[0].valid_from <= self.at_micros:
                return chain(last, latest_first), ()
        return self.events_before(key, self.at_micros), self.events_after(key, self.at_micros)

    def claims(self, key: Key, event: Recorded, earlier: Iterable[Recorded]) -> list[Claim]:
        """What disputes the event. `earlier` is what precedes it in its key's timeline, latest first."""
        value_of = self.identities.value_of
        rivals = rival_claims(event, self._simultaneous(key, event, earlier), value_of) if event.op == "set" else []
        last_words = {other.source: other for other in self.timelines.stopped_by(key, event, self.at_micros)}
        rivals += (other for other in last_words.values() if other.op == "end" or value_of(other) != value_of(event))
        return [self._claim(rival, rival if rival.states_a_value else event) for rival in rivals]

    def _simultaneous(self, key: Key, event: Recorded, earlier: Iterable[Recorded]) -> list[Recorded]:
        same_start = takewhile(lambda other: other.valid_from == event.valid_from, earlier)
        few = list(islice(same_start, _FEW))
        if len(few) < _FEW:
            return few
        if self.rules:
            return [*few, *same_start]
        # Much corrected: leave it to SQL to pass over the source's own events.
        return self.log.simultaneous_from_others(key.entity.refs, key.relation_keys, event)

    def _claim(self, rival: Recorded, named: Recorded) -> Claim:
        return Claim(
            source=rival.source,
            event_id=rival.event_id,
            object=self.identities.name_of(named.object, named.object_id),
            object_id=named.object_id,
            ends=named is not rival,
        )

    def fact(self, event: Recorded, until: Moment | None, disputed_by: list[Claim]) -> Fact:
        return Fact(
            subject=self.identities.name_of(event.subject, event.subject_id),
            subject_id=event.subject_id or self.identities.sole_id(event.subject_ref),
            relation=event.relation or "",
            object=self.identities.name_of(event.object, event.object_id) if event.object_ref else "",
            object_id=event.object_id or self.identities.sole_id(event.object_ref),
            valid_from=event.start.text(self.zone),
            valid_to=until.text(self.zone) if until else None,
            source=event.source,
            event_id=event.event_id,
            position=event.position,
            disputed_by=disputed_by,
            text=event.text,
            url=event.url,
            inverse_of=event.written.relation if event.is_turned else None,
        )

    def unresolved(self, entity: Entity, relation: str | None) -> list[Recorded]:
        """The latest events under names that the entity shares with others, whenever they take effect."""
        if not entity.shared_refs:
            return []
        keys = self._same_relations(relation) if relation else self.log.relation_keys(entity.shared_refs)
        latest_first = self.log.timeline(entity.shared_refs, keys, just_after(LATEST), backwards=True)
        return list(islice(self.log.live(latest_first), MOST_UNRESOLVED))

    def _same_relations(self, relation: str) -> frozenset[str]:
        if not relation.strip():
            raise InvalidInput("relation", "is empty")
        return self.identities.same_relations(refs.relation_key(check_storable("relation", relation)))


def until_cleared(latest_first: Iterable[Recorded]) -> Iterator[Recorded]:
    """Stops after the first event that clears the key, since nothing before it matters."""
    for event in latest_first:
        yield event
        if event.clears_key:
            return
