"""What erasure makes of the ledger's rows. Every position stays.

An event about the entity becomes one of two things. If it gave another subject's key a value, it stays on that key
without the value, so that what it replaced does not come back. Otherwise nothing is left but its identity.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, text, update

from ripplewire.desk.erasure.mentions import Mentions
from ripplewire.desk.erasure.target import Side, Target, sides_of
from ripplewire.ledger import refs
from ripplewire.ledger.history import spans_of
from ripplewire.ledger.recorded import ERASED_META, ERASED_OBJECT, ERASED_OP, Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, pairings, relations
from ripplewire.ledger.timeline import Span
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import Moment

_IDENTITY = ("position", "recorded_at", "namespace", "source", "event_id", "sent_by")
_FACT = ("op", "subject", "subject_id", "relation", "subject_ref", "relation_key")
_DATES = ("time", "time_precision", "valid_from", "valid_from_precision", "valid_to", "valid_to_precision")
_REWRITE = update(events).where(events.c.position == bindparam("at"))
_SQLITE_GUARDS = text("SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'events'")


class Rewriting:
    """Making one reads the whole namespace, and changes nothing."""

    def __init__(self, connection: Connection, snapshot: Snapshot, target: Target) -> None:
        self._connection = connection
        self._snapshot = snapshot
        self._target = target
        self._turned = _as_their_objects_have_them(snapshot, target)
        spans = spans_of(snapshot, snapshot.log.at_positions(target.events))
        self._rows = {at: self._without_entity(event, spans.get(at)) for at, event in target.events.items()}
        # What the entity's events brought into the ledger, and the first event that is left to say the same.
        self._first_pairs: dict[tuple[str, str], Recorded | None] = {
            _pair_refs(*pair): None for event in target.events.values() for pair in event.pairs()
        }
        self._first_uses: dict[str, Recorded | None] = {
            event.relation_key: None for event in (*target.events.values(), *self._rows.values()) if event.relation_key
        }
        self._other_sides = {
            side: self._refs_of(side)
            for event in target.events.values()
            for side in sides_of(event)
            if not target.is_(*side)
        }
        self._unseen_refs = {ref for same in self._other_sides.values() for ref in same}
        self._retractions: dict[tuple[str | None, str | None], list[Recorded]] = defaultdict(list)
        self.other_names: set[str] = set()  # of other entities and relations, in which one of its names occurs
        suspects = list(self._survey(Mentions([*target.names, *target.ids])))
        # Another spelling of its own name must not hide the mentions of that.
        self.longer_names = [name for name in self.other_names if not any(map(Mentions([name]).found_in, target.names))]
        self._mentions = Mentions([*target.names, *target.ids], spared=self.longer_names + target.shared_names)
        self.reasons: set[str] = set()  # the texts of retractions of its events
        self._strip(suspects)
        self._keep_bystanders_paired()

    @property
    def stripped(self) -> int:
        """How many other events lose their text, address, meta or id."""
        return len(self._rows) - len(self._target.events)

    def lost_values(self) -> set[str]:
        """The names and ids that only the entity's events used."""
        return {part for side in self._other_sides if self._is_lost(side) for part in side if part}

    def apply(self) -> None:
        """The caller holds the ledger's lock."""
        if not self._rows:
            return
        with _guards_lifted(self._connection):
            self._connection.execute(_REWRITE, [row._asdict() | {"at": at} for at, row in self._rows.items()])
        ours = {"namespace": self._snapshot.namespace}
        for (name_ref, id_ref), first in self._first_pairs.items():
            key = ours | {"name_ref": name_ref, "id_ref": id_ref}
            self._connection.execute(delete(pairings).filter_by(**key))
            if first:
                name, entity_id = next(pair for pair in first.pairs() if _pair_refs(*pair) == (name_ref, id_ref))
                row = key | {"name": name, "entity_id": entity_id, "position": first.position}
                self._connection.execute(insert(pairings), row)
        for relation_key, first in self._first_uses.items():
            key = ours | {"relation_key": relation_key}
            self._connection.execute(delete(relations).filter_by(**key))
            if first:
                self._connection.execute(
                    insert(relations), key | {"relation": first.relation, "position": first.position}
                )

    def _without_entity(self, event: Recorded, span: Span | None) -> Recorded:
        for side in filter(None, (event, self._turned.get(event.position))):
            if side.states_a_value and not self._target.is_(side.subject, side.subject_id):
                kept = _keeping(side, *_FACT, *_DATES)._replace(object=ERASED_OBJECT)
                if span and span.until:  # What ended it may go too, and it must not outrank others for longer.
                    until = max(span.until, Moment(kept.valid_from + 1))
                    return kept._replace(valid_to=until.micros, valid_to_precision=until.precision)
                return kept
        return _keeping(event)._replace(op=ERASED_OP, time=event.recorded_at, valid_from=event.recorded_at)

    def _survey(self, mentions: Mentions) -> Iterator[Recorded]:
        """Notes what the remaining events still use, and yields those that may mention the entity."""
        # Joining an empty string keeps the planner on the primary key.
        query = select(events).where(events.c.namespace + "" == self._snapshot.namespace).order_by(events.c.position)
        for row in self._connection.execute(query, execution_options={"yield_per": 5_000}):
            event = self._rows.get(row[0]) or Recorded._make(row)
            self._note_uses(event)
            if event.target_id:
                self._retractions[event.target_source, event.target_id].append(event)
            names = (event.subject, event.relation, event.object)
            if mentions.found_in("\n".join(filter(None, (*names, *_incidentals(event))))):
                self.other_names.update(name for name in names if name and mentions.found_in(name))
                yield event

    def _note_uses(self, event: Recorded) -> None:
        self._unseen_refs.difference_update((event.subject_ref, event.object_ref))
        if event.relation_key and self._first_uses.get(event.relation_key, event) is None:
            self._first_uses[event.relation_key] = event
        for pair in event.pairs() if self._first_pairs and (event.subject_id or event.object_id) else ():
            if self._first_pairs.get(_pair_refs(*pair), event) is None:
                self._first_pairs[_pair_refs(*pair)] = event

    def _strip(self, suspects: list[Recorded]) -> None:
        """Other events keep their facts. A retraction's reason is about its target, and goes with it."""
        targets = list(self._target.events.values())
        while targets:
            target = targets.pop()
            for retraction in self._retractions.get((target.source, target.event_id), ()):
                if retraction.position not in self._rows:
                    self.reasons.update(filter(None, (retraction.text, retraction.url)))
                    self._change(retraction, text=None, url=None)
                    targets.append(retraction)
        for suspect in suspects:
            event = self._rows.get(suspect.position, suspect)
            if found := [name for name in ("text", "url", "meta") if self._is_mentioned_in(getattr(event, name))]:
                self._change(event, **dict.fromkeys(found))
        for suspect in suspects:
            if self._is_mentioned_in(suspect.event_id):
                new_id = f"erased-{suspect.position}"
                self._change(suspect, event_id=new_id)
                for retraction in self._retractions.get((suspect.source, suspect.event_id), ()):
                    self._change(retraction, target_id=new_id)
        for suspect in suspects:
            if self._is_mentioned_in(self._rows.get(suspect.position, suspect).target_id):
                self._change(suspect, target_id="erased")

    def _keep_bystanders_paired(self) -> None:
        """If only an erased event gave another entity's name together with its id, it goes on doing so."""
        for position, event in sorted(self._target.events.items()):
            for pair in event.pairs():
                stays = pair in self._other_sides and not self._is_lost(pair)
                if stays and not self._first_pairs[_pair_refs(*pair)]:
                    self._change(event, subject=pair[0], subject_id=pair[1])
                    self._first_pairs[_pair_refs(*pair)] = self._rows[position]

    def _is_mentioned_in(self, cell: str | None) -> bool:
        return cell is not None and cell != ERASED_META and self._mentions.found_in(cell)

    def _change(self, event: Recorded, **values: Any) -> None:
        self._rows[event.position] = self._rows.get(event.position, event)._replace(**values)._replace(meta=ERASED_META)

    def _is_lost(self, side: Side) -> bool:
        return self._other_sides[side] <= self._unseen_refs

    def _refs_of(self, side: Side) -> frozenset[str]:
        with suppress(AmbiguousName):
            return self._snapshot.identities.entity(*side).refs
        return frozenset({refs.name_ref(side[0] or "")})


def _as_their_objects_have_them(snapshot: Snapshot, target: Target) -> dict[int, Recorded]:
    """By position. Under an inverse rule, the entity's events may replace or outrank values on other entities' keys."""
    turned = filter(None, map(snapshot.rules.turned, target.events.values()))
    return {
        event.position: event
        for key in set(filter(None, map(snapshot.identities.key_edited_by, turned)))
        for event in snapshot.timelines.statements.of_both_sides(key)
        if event.is_turned and event.position in target.events and (event.clears_key or snapshot.rules.has_ranks)
    }


def _keeping(event: Recorded, *names: str) -> Recorded:
    kept = [getattr(event, name) if name in (*_IDENTITY, *names) else None for name in Recorded._fields]
    return Recorded._make(kept)._replace(meta=ERASED_META, rank=1)


def _incidentals(event: Recorded) -> tuple[str | None, ...]:
    return event.text, event.url, event.meta, event.event_id, event.target_id


def _pair_refs(name: str, entity_id: str) -> tuple[str, str]:
    return refs.name_ref(name), refs.id_ref(entity_id)


@contextmanager
def _guards_lifted(connection: Connection) -> Iterator[None]:
    """Within one transaction, so no other connection ever finds the ledger open to change."""
    if connection.dialect.name == "sqlite":
        guards = connection.execute(_SQLITE_GUARDS).all()
        lift, restore = [f"DROP TRIGGER {guard.name}" for guard in guards], [guard.sql for guard in guards]
    else:
        lift, restore = ([f"ALTER TABLE events {verb} TRIGGER events_append_only"] for verb in ("DISABLE", "ENABLE"))
    for statement in lift:
        connection.exec_driver_sql(statement)
    yield
    for statement in restore:
        connection.exec_driver_sql(statement)
