"""The one place where a query reads the ledger."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import chain, islice
from typing import Any

from sqlalchemy import Select, bindparam, func, or_, select

from ripplewire.answering.querying import limits
from ripplewire.answering.querying.calendar import Window
from ripplewire.answering.querying.tenures import History, Tenure, Thing, all_tenures, tenures_at
from ripplewire.ledger import refs
from ripplewire.ledger.diff import RESTAMPED
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import EARLIEST, KNOWN
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Key, Snapshot, until_cleared
from ripplewire.ledger.tables import events
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import Moment
from ripplewire_producers.replies import Claim

_BATCH = 250

_OF_RELATIONS = events.c.relation_key.in_(bindparam("relation_keys", expanding=True))
_IS_AN_EDIT = events.c.op.in_(["set", "add", "end"])
_STRAND = events.c["subject_ref", "relation_key"]
_KEYS = (
    select(func.min(events.c.subject), func.min(events.c.subject_id), *_STRAND)
    .where(KNOWN, _IS_AN_EDIT)
    .limit(bindparam("limit"))
)
_ALL_KEYS = _KEYS.group_by(*_STRAND)
_KEYS_NAMING = (
    _KEYS.add_columns(events.c.object_ref)
    .where(events.c.object_ref.in_(bindparam("refs", expanding=True)))
    .group_by(events.c.object_ref, events.c.relation_key, events.c.subject_ref)
)
# The same two for an inverse relation, whose events give each key as their object.
_TURNED_KEYS = (
    select(func.min(events.c.object), func.min(events.c.object_id), events.c.object_ref, events.c.relation_key)
    .where(KNOWN, _IS_AN_EDIT, events.c.object_ref + "" != "", _OF_RELATIONS)
    .limit(bindparam("limit"))
)
_ALL_TURNED_KEYS = _TURNED_KEYS.group_by(events.c.object_ref, events.c.relation_key)
_TURNED_KEYS_NAMING = (
    _TURNED_KEYS.add_columns(events.c.subject_ref)
    .where(events.c.subject_ref.in_(bindparam("refs", expanding=True)))
    .group_by(*_STRAND, events.c.object_ref)
)
_KEYS_DATED = _ALL_KEYS.where(
    or_(
        *(column.between(bindparam("first"), bindparam("last")) for column in events.c["valid_from", "valid_to"]),
        RESTAMPED,
    )
)
_NEXT_DATES = select(
    *(func.min(column).filter(column > bindparam("now")) for column in events.c["valid_from", "valid_to"])
).where(KNOWN, _IS_AN_EDIT)
_VALUES = (
    select(func.min(events.c.object), events.c.object_ref)
    .where(KNOWN, events.c.op.in_(["set", "add"]), events.c.object_id.is_(None))
    .group_by(events.c.object_ref)
    .limit(bindparam("limit"))
)


class Reader:
    """Remembers what it has read, so give one to all the queries on a snapshot. For one thread.

    A `relation` of None is any. With an `instant`, a history is sure to be right only about that instant, and its
    length costs nothing; with None, it is whole.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot = snapshot
        self._log, self._identities = snapshot.log, snapshot.identities
        self._entities: dict[str, Entity] = {}
        self._relation_keys: dict[Thing, frozenset[str]] = {}
        self._whole: dict[Key, History | None] = {}
        self._partial: dict[tuple[Key, int], History | None] = {}
        self._keys_naming: dict[tuple[str, Thing | None], list[Key]] = {}
        self._keys_of_relation: dict[Thing | None, list[Key]] = {}
        self._stored_names: dict[Thing, bool] = {}
        self._values: dict[Thing | None, list[str]] = {}

    def named(self, name: str, entity_id: str | None = None) -> Thing:
        """Raises `AmbiguousName`."""
        entity = self.snapshot.entity(name, entity_id)
        self._entities.setdefault(entity.key, entity)
        return Thing(entity.key, entity.name, entity.id)

    def value(self, name: str | None, entity_id: str | None = None) -> Thing:
        """As the ledger takes an event's object: a name that fits several ids stands for itself."""
        identities = self._identities
        known_id = entity_id or identities.sole_id(refs.entity_ref(name, None))
        return Thing(identities.key_of(name, entity_id), identities.name_of(name, entity_id), known_id)

    def preload(self, names: Iterable[str]) -> None:
        """Makes `value` quick for these."""
        self._identities.preload(map(refs.name_ref, names))

    def relation(self, name: str) -> Thing:
        keys = self._identities.same_relations(refs.relation_key(name))
        relation = Thing(refs.relation_ref(min(keys)), name)
        self._relation_keys[relation] = keys
        return relation

    def has_relation(self, relation: Thing) -> bool:
        return relation in self._stored_relations

    def has_name(self, thing: Thing) -> bool:
        if thing not in self._stored_names:
            self._stored_names[thing] = bool(self.snapshot.known_names([thing.name]))
        return self._stored_names[thing]

    def relations_of(self, subject: Thing) -> list[str]:
        return self.snapshot.relations_of(self._entity(subject))

    def of_subjects(
        self, subjects: Iterable[Thing], relation: Thing | None, instant: int | None
    ) -> dict[Thing, list[History]]:
        """Raises `AmbiguousName` for a subject that was a bare name of several ids."""
        keys = {
            subject: [Key(self._entity(subject), self._relation_keys[relation])]
            if relation
            else self.snapshot.keys(self._entity(subject))
            for subject in subjects
        }
        return self._grouped(keys, instant)

    def naming(
        self, values: Iterable[Thing], relation: Thing | None, instant: int | None
    ) -> dict[Thing, list[History]]:
        """For each value, the keys in which any event has it."""
        refs_of = {value: sorted(self._refs(value)) for value in values}
        unread = {ref for ref in chain(*refs_of.values()) if (ref, relation) not in self._keys_naming}
        for batch in batched(unread, _BATCH):
            found = defaultdict(list)
            for key, row in self._keys(_KEYS_NAMING, relation, refs=batch):
                found[row.object_ref].append(key)
            for key, row in self._turned_keys(_TURNED_KEYS_NAMING, relation, refs=batch):
                found[row.subject_ref].append(key)
            self._keys_naming |= {(ref, relation): found[ref] for ref in batch}
        keys = {
            value: _in_order(key for ref in own for key in self._keys_naming[ref, relation])
            for value, own in refs_of.items()
        }
        return self._grouped(keys, instant)

    def scan(self, relation: Thing | None, instant: int | None) -> list[History]:
        if relation not in self._keys_of_relation:
            keys = self._keys(_ALL_KEYS, relation) + self._turned_keys(_ALL_TURNED_KEYS, relation)
            self._keys_of_relation[relation] = _in_order(key for key, _ in keys)
        return list(self._histories(self._keys_of_relation[relation], instant).values())

    def dated_in(self, window: Window) -> list[History]:
        """The keys in which an event starts or expires then."""
        ahead = self._log.steps.ahead
        bounds = {"first": window.start, "last": window.end - 1, "first_ahead": ahead.start, "past_ahead": ahead.stop}
        dated = {key for key, _ in self._keys(_KEYS_DATED, None, **bounds)}
        # Under an inverse, an edit also changes its value's key, and the keys of what it replaces there.
        timelines = self.snapshot.timelines
        for _ in range(2):
            paired = list(filter(timelines.has_inverse, dated))
            timelines.statements.load_both_sides(paired)
            dated.update(partner for key in paired for partner in timelines.partners(key))
        return list(self._histories(_in_order(dated), None).values())

    def next_date(self) -> int | None:
        """When any event of the namespace next starts or expires."""
        [dates] = self._log.rows(_NEXT_DATES, now=self.snapshot.at_micros)
        return min((date for date in dates if date is not None), default=None)

    def values_of(self, relation: Thing | None) -> list[str]:
        """Every bare value that an event of the relation has given."""
        if relation not in self._values:
            rows = self._rows(_VALUES, relation, limits.MOST_EVENTS, "values")
            self._values[relation] = sorted(name for name, _ in rows)
        return self._values[relation]

    def disputes(self, tenure: Tenure, term: Recorded) -> list[Claim]:
        key = Key(self._entity(tenure.subject), self._relation_keys[tenure.relation])
        return self.snapshot.claims(key, term, self.snapshot.timelines.applied(key, term.order, backwards=True))

    @cached_property
    def _stored_relations(self) -> set[Thing]:
        return {self.relation(name) for name in self.snapshot.relations()}

    def _entity(self, thing: Thing) -> Entity:
        if thing.key not in self._entities:
            self._entities[thing.key] = self._identities.entity(thing.name, thing.id)
        return self._entities[thing.key]

    def _refs(self, thing: Thing) -> frozenset[str]:
        try:
            return self._entity(thing).refs
        except AmbiguousName:
            return self._identities.same_as(refs.name_ref(thing.name))

    def _rows(
        self, statement: Select[*tuple[Any, ...]], relation: Thing | None, most: int, of_what: str, **parameters: Any
    ) -> Sequence[Any]:
        if relation:
            statement = statement.where(_OF_RELATIONS)
            parameters["relation_keys"] = sorted(self._relation_keys[relation])
        rows = self._log.rows(statement, limit=most + 1, **parameters)
        if len(rows) > most:
            raise limits.TooMuchWork(most, of_what)
        return rows

    def _keys(
        self, statement: Select[*tuple[Any, ...]], relation: Thing | None, **parameters: Any
    ) -> list[tuple[Key, Any]]:
        """Each with the row that gave it."""
        rows = self._rows(statement, relation, limits.MOST_KEYS, "keys", **parameters)
        return self._keys_in(rows, self._identities.same_relations)

    def _turned_keys(
        self, statement: Select[*tuple[Any, ...]], relation: Thing | None, **parameters: Any
    ) -> list[tuple[Key, Any]]:
        """The relation's keys that the events of its inverse give."""
        rules = self.snapshot.rules
        if not (inverses := sorted(rules.inverse_keys(self._relation_keys[relation] if relation else None))):
            return []
        rows = self._rows(statement, None, limits.MOST_KEYS, "keys", relation_keys=inverses, **parameters)
        return self._keys_in(rows, lambda relation_key: rules.inverse_keys([relation_key]))

    def _keys_in(self, rows: Sequence[Any], relations_of: Callable[[str], frozenset[str]]) -> list[tuple[Key, Any]]:
        """A row starts with the name, id and ref of its key's entity."""
        keys = []
        self._identities.preload(row[2] for row in rows)
        for row in rows:
            try:
                entity = self._identities.entity(row[0], row[1])
            except AmbiguousName:
                continue  # Its events apply to no one.
            keys.append((Key(entity, relations_of(row.relation_key)), row))
        return keys

    def _grouped(self, keys: dict[Thing, list[Key]], instant: int | None) -> dict[Thing, list[History]]:
        found = self._histories(list(dict.fromkeys(chain(*keys.values()))), instant)
        return {thing: [found[key] for key in own if key in found] for thing, own in keys.items()}

    def _histories(self, keys: Sequence[Key], instant: int | None) -> dict[Key, History]:
        """In the order of `keys`, without those that have no events."""
        if len(keys) > limits.MOST_KEYS:
            raise limits.TooMuchWork(limits.MOST_KEYS, "keys")
        found: dict[Key, History] = {}
        events_read = 0
        for batch in batched(keys, _BATCH):
            self._read_short([key for key in batch if key not in self._whole and (key, instant) not in self._partial])
            for key in batch:
                history = self._whole[key] if key in self._whole else self._read_long(key, instant)
                if history:
                    found[key] = history
                    events_read += len(history.events)
                if events_read > limits.MOST_EVENTS:
                    raise limits.TooMuchWork(limits.MOST_EVENTS, "events")
        return found

    def _read_short(self, keys: Sequence[Key]) -> None:
        """Reads them all in a few statements, unless their histories are long."""
        for key in self.snapshot.timelines.preload(keys):
            self._whole[key] = self._folded(list(self.snapshot.events_after(key, EARLIEST)))

    def _read_long(self, key: Key, instant: int | None) -> History | None:
        if instant is None:
            self._whole[key] = self._folded(_all_of(self.snapshot.events_after(key, EARLIEST)))
            return self._whole[key]
        if (key, instant) not in self._partial:
            deciding = _all_of(until_cleared(self.snapshot.events_before(key, instant)))[::-1]
            later = self.snapshot.events_after(key, instant)
            following = list(islice(later, 1))
            tenures = tenures_at(instant, deciding, chain(following, later), self._identities.value_of, self._tenure)
            self._partial[key, instant] = self._history(deciding + following, tenures)
        return self._partial[key, instant]

    def _folded(self, timeline: list[Recorded]) -> History | None:
        return self._history(timeline, all_tenures(timeline, self._identities.value_of, self._tenure))

    def _history(self, timeline: list[Recorded], tenures: list[Tenure]) -> History | None:
        if not timeline:
            return None
        last = timeline[-1]
        return History(self.value(last.subject, last.subject_id), self.relation(last.relation or ""), timeline, tenures)

    def _tenure(self, terms: Sequence[Recorded], end: Moment | None) -> Tenure:
        latest = next((term for term in reversed(terms) if term.valid_from <= self.snapshot.at_micros), terms[0])
        subject, value = self.value(latest.subject, latest.subject_id), self.value(latest.object, latest.object_id)
        return Tenure(subject, self.relation(latest.relation or ""), value, terms[0].start, end, terms)


def _all_of(timeline: Iterable[Recorded]) -> list[Recorded]:
    found = list(islice(timeline, limits.MOST_EVENTS + 1))
    if len(found) > limits.MOST_EVENTS:
        raise limits.TooMuchWork(limits.MOST_EVENTS, "events")
    return found


def _in_order(keys: Iterable[Key]) -> list[Key]:
    return sorted(set(keys), key=lambda key: (key.entity.name.casefold(), key.entity.key, min(key.relation_keys)))
