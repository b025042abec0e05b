"""One query's use of a `Reader`. It notes what was read, and when time alone could next change the answer."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from ripplewire.answering.outcome import EVERYONE, KeyRead
from ripplewire.answering.querying import limits
from ripplewire.answering.querying.calendar import Window
from ripplewire.answering.querying.conditions import same
from ripplewire.answering.querying.reader import Reader
from ripplewire.answering.querying.shape import name_in
from ripplewire.answering.querying.tenures import History, Thing
from ripplewire_producers.errors import AmbiguousName

# A subject, a relation and a value, each None if it is open.
Sides = tuple[Thing | None, Thing | None, Thing | None]

# Past this many keys of one relation, an answer is taken to depend on the whole relation.
_MOST_READS = 200


class Lookups:
    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self.now, self.zone = reader.snapshot.at_micros, reader.snapshot.zone
        self.stale_at: int | None = None
        self._steps = 0
        self._reads: dict[KeyRead, None] = {}
        self._named: dict[tuple[str, str | None], Thing] = {}
        self._places: dict[str, Thing] = {}

    @property
    def reads(self) -> list[KeyRead]:
        return list(self._reads)

    def note(self, read: KeyRead) -> None:
        self._reads[read] = None

    def spend(self, steps: int) -> None:
        self._steps += steps
        if self._steps > limits.MOST_STEPS:
            raise limits.TooMuchWork(limits.MOST_STEPS, "steps")

    def may_change_at(self, instant: int | None) -> None:
        if instant is not None and instant > self.now:
            self.stale_at = min(instant, self.stale_at or instant)

    def named(self, term: str, entity_id: str | None = None) -> Thing:
        """Raises `AmbiguousName`."""
        if (term, entity_id) not in self._named:
            self.note(KeyRead(name_in(term), entity_id, None, identity_only=True))
            self._named[term, entity_id] = self.reader.named(name_in(term), entity_id)
        return self._named[term, entity_id]

    def place(self, name: str) -> Thing:
        if name not in self._places:
            self._places[name] = self.reader.value(name)
        return self._places[name]

    def relation(self, term: str) -> Thing:
        return self.reader.relation(name_in(term))

    def has_relation(self, relation: Thing | None) -> bool:
        if relation is None or self.reader.has_relation(relation):
            return True
        self.note(KeyRead(EVERYONE, None, relation.name))
        return False

    def has_name(self, thing: Thing) -> bool:
        self.note(KeyRead(thing.name, thing.id, None))
        self.note(KeyRead(thing.name, thing.id, None, inverse=True))
        return self.reader.has_name(thing)

    def histories(
        self, wanted: Iterable[Sides], instant: int | None, is_figure: bool = False
    ) -> dict[Sides, list[History]]:
        """The keys that could hold each. With `is_figure`, a value is also found in other spellings."""
        by_relation: dict[Thing | None, list[Sides]] = defaultdict(list)
        for sides in wanted:
            by_relation[sides[1]].append(sides)
        found: dict[Sides, list[History]] = {}
        for relation, group in by_relation.items():
            of_subject = self._of_subjects({subject for subject, _, _ in group if subject}, relation, instant)
            values = {value for subject, _, value in group if value and not subject}
            naming = self._naming(values, relation, instant, is_figure)
            for sides in group:
                subject, _, value = sides
                found[sides] = (
                    of_subject[subject] if subject else naming[value] if value else self._scan(sides, instant)
                )
        return found

    def dated_in(self, window: Window) -> list[History]:
        """The keys in which something starts or ends then."""
        self.note(KeyRead(EVERYONE, None, None))
        self.may_change_at(self.reader.next_date())
        return self.reader.dated_in(window)

    def _of_subjects(
        self, subjects: set[Thing], relation: Thing | None, instant: int | None
    ) -> dict[Thing, list[History]]:
        in_order = sorted(subjects, key=lambda subject: subject.key)
        self._note_each(in_order, relation, inverse=False, past=instant != self.now)
        try:
            found = self.reader.of_subjects(in_order, relation, instant)
        except AmbiguousName as ambiguity:
            self.note(KeyRead(ambiguity.name, None, None, identity_only=True))
            raise
        self._note_dates(history for histories in found.values() for history in histories)
        return found

    def _naming(
        self, values: set[Thing], relation: Thing | None, instant: int | None, is_figure: bool
    ) -> dict[Thing, list[History]]:
        if values and is_figure:
            return {value: self._naming_figure(value, relation, instant) for value in values}
        self._note_each(sorted(values, key=lambda value: value.key), relation, inverse=True, past=instant != self.now)
        found = self.reader.naming(values, relation, instant)
        self._note_dates(history for histories in found.values() for history in histories)
        return found

    def _naming_figure(self, figure: Thing, relation: Thing | None, instant: int | None) -> list[History]:
        self.note(KeyRead(EVERYONE, None, relation.name if relation else None))
        names = (name for name in self.reader.values_of(relation) if same(Thing(name, name), figure, True) is True)
        found = self.reader.naming([figure, *map(self.reader.value, names)], relation, instant)
        histories = list(dict.fromkeys(history for histories in found.values() for history in histories))
        self._note_dates(histories)
        return sorted(histories, key=lambda history: history.subject.name.casefold())

    def _scan(self, sides: Sides, instant: int | None) -> list[History]:
        _, relation, _ = sides
        self.note(KeyRead(EVERYONE, None, relation.name if relation else None))
        histories = self.reader.scan(relation, instant)
        self._note_dates(histories)
        return histories

    def _note_each(self, things: Sequence[Thing], relation: Thing | None, inverse: bool, past: bool) -> None:
        name = relation.name if relation else None
        if len(things) > _MOST_READS:
            self.note(KeyRead(EVERYONE, None, name))
            return
        for thing in things:
            self.note(KeyRead(thing.name, thing.id, name, inverse, past))

    def _note_dates(self, histories: Iterable[History]) -> None:
        for history in histories:
            self.may_change_at(history.next_date(self.now))
