"""An event as the ledger holds it."""

import json
from collections.abc import Iterator
from datetime import tzinfo
from typing import Any, NamedTuple

from ripplewire.ledger import refs
from ripplewire_producers.events import Event
from ripplewire_producers.moments import END_OF_TIME, Moment
from ripplewire_producers.replies import EventRecord
from ripplewire_producers.submissions import Submission

Order = tuple[int, int, int, str, str]


# Erasure leaves this op where nothing of an event remains, and this object where only its value is gone.
ERASED_OP, ERASED_OBJECT = "erased", "(erased)"
ERASED_META = '{"erased":true}'  # on every event that it changed


class Recorded(NamedTuple):
    """A row of `events`, in the order of its columns."""

    position: int
    recorded_at: int
    namespace: str
    source: str
    event_id: str
    op: str
    subject: str | None
    subject_id: str | None
    relation: str | None
    object: str | None
    object_id: str | None
    time: int
    time_precision: str | None
    valid_from: int
    valid_from_precision: str | None
    valid_to: int | None
    valid_to_precision: str | None
    target_source: str | None
    target_id: str | None
    text: str | None
    url: str | None
    meta: str | None
    sent_by: str | None
    subject_ref: str | None
    relation_key: str | None
    object_ref: str | None
    rank: int  # 0 for an `end` with no object, which goes first among events of one instant
    rule: str | None

    @property
    def written(self) -> "Recorded":
        """The event itself, whatever rules have made of it."""
        return self

    @property
    def is_turned(self) -> bool:
        """Whether an inverse rule has brought it to this key from another."""
        return (self.subject_ref, self.relation_key) != (self.written.subject_ref, self.written.relation_key)

    def acting_as(self, **fields: Any) -> "Recorded":
        ruled = _Ruled._make(self._replace(**fields))
        ruled.original = self.written
        return ruled

    @property
    def order(self) -> Order:
        """Its place in its key's timeline."""
        return self.valid_from, self.rank, self.time, self.source, self.event_id

    @property
    def states_a_value(self) -> bool:
        return self.op in ("set", "add") and self.object_ref is not None

    @property
    def clears_key(self) -> bool:
        """Whether nothing that came before it in the timeline can still hold after it."""
        return self.op == "set" or (self.op == "end" and self.object_ref is None)

    @property
    def start(self) -> Moment:
        return Moment(self.valid_from, self.valid_from_precision or self.time_precision or "instant")

    @property
    def expiry(self) -> Moment | None:
        if self.valid_to is None or self.valid_to >= END_OF_TIME:
            return None
        return Moment(self.valid_to, self.valid_to_precision or "instant")

    @property
    def renames(self) -> bool:
        """Whether it is an alias whose object is the entity's new name."""
        return self.op == "alias" and self.valid_from_precision is not None

    def pairs(self) -> Iterator[tuple[str, str]]:
        """Each (name, id) that it gives together."""
        for name, entity_id in ((self.subject, self.subject_id), (self.object, self.object_id)):
            if name is not None and entity_id is not None:
                yield name, entity_id

    def as_written(self) -> Event:
        """What its producer sent, which decides between a duplicate and a conflict."""
        return Event(
            op=self.op,
            namespace=self.namespace,
            source=self.source,
            id=self.event_id,
            subject=self.subject,
            subject_id=self.subject_id,
            relation=self.relation,
            object=self.object,
            object_id=self.object_id,
            time=Moment(self.time, self.time_precision) if self.time_precision else None,
            valid_from=self.start if self.valid_from_precision else None,
            valid_to=None if self.valid_to is None else Moment(self.valid_to, self.valid_to_precision or "instant"),
            target=(self.target_source, self.target_id) if self.target_source and self.target_id else None,
            text=self.text,
            url=self.url,
            meta=self.meta,
            rule=self.rule,
        )

    def as_reply(self, zone: tzinfo) -> EventRecord:
        written = self.as_written()
        return EventRecord(
            position=self.position,
            recorded_at=Moment(self.recorded_at).text(),
            namespace=self.namespace,
            source=self.source,
            id=self.event_id,
            op=self.op,
            time=Moment(self.time, self.time_precision or "instant").text(zone),
            subject=self.subject,
            subject_id=self.subject_id,
            relation=self.relation,
            object=self.object,
            object_id=self.object_id,
            valid_from=None
            if self.op in ("retract", "alias", "rule", ERASED_OP) and not self.renames
            else self.start.text(zone),
            valid_to=written.valid_to and written.valid_to.text(zone),
            target=written.target and dict(zip(("source", "id"), written.target, strict=True)),
            text=self.text,
            url=self.url,
            meta=self.meta and json.loads(self.meta),
            sent_by=self.sent_by,
            **json.loads(self.rule or "{}"),
        )


class _Ruled(Recorded):
    """An event as rules make it act. Replies still show it as it was written."""

    original: Recorded

    @property
    def written(self) -> Recorded:
        return self.original

    def as_reply(self, zone: tzinfo) -> EventRecord:
        return self.original.as_reply(zone)


def to_recorded(submission: Submission, position: int, recorded_at: int) -> Recorded:
    event = submission.event
    time, time_precision = event.time or (submission.stamp, None)
    valid_from, valid_from_precision = event.valid_from or (time, None)
    valid_to, valid_to_precision = event.valid_to or (None, None)
    target_source, target_id = event.target or (None, None)
    subject_ref, relation_key, object_ref = _refs(event)
    # Positional, because keywords double the cost and this runs once for every event.
    return Recorded(
        position, recorded_at, event.namespace, event.source, event.id or "", event.op,
        event.subject, event.subject_id, event.relation, event.object, event.object_id,
        time, time_precision, valid_from, valid_from_precision, valid_to, valid_to_precision,
        target_source, target_id, event.text, event.url, event.meta, submission.sent_by,
        subject_ref, relation_key, object_ref, 0 if event.op == "end" and object_ref is None else 1,
        event.rule,
    )  # fmt: skip


def _refs(event: Event) -> tuple[str | None, str | None, str | None]:
    if event.meta == ERASED_META:
        if event.op == ERASED_OP:
            return None, None, None
        if event.object == ERASED_OBJECT and event.op in ("set", "add"):
            return refs.entity_ref(event.subject, event.subject_id), refs.relation_key(event.relation or ""), None
    if event.op == "rule":
        return refs.RULE, None, None
    if event.op != "alias":
        return (
            refs.entity_ref(event.subject, event.subject_id),
            event.relation and refs.relation_key(event.relation),
            refs.entity_ref(event.object, event.object_id),
        )
    if event.relation and event.object:
        left, right = (refs.relation_ref(refs.relation_key(name)) for name in (event.relation, event.object))
    elif event.subject_id and event.object_id:
        left, right = refs.id_ref(event.subject_id), refs.id_ref(event.object_id)
    else:
        left, right = refs.name_ref(event.subject or ""), refs.name_ref(event.object or "")
    return left, refs.ALIAS, right
