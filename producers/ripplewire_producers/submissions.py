"""What is settled once, as an event enters: its id, its stamp, and whether it is well formed."""

import secrets
import threading
from datetime import tzinfo
from typing import NamedTuple

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import (
    DEFAULT,
    Event,
    check_period,
    dump_event,
    event_fields,
    field_text,
    fields_of,
    parse_event,
)
from ripplewire_producers.limits import EVENT_BYTES
from ripplewire_producers.moments import now_micros
from ripplewire_producers.replies import Receipt
from ripplewire_producers.text import storable


class Submission(NamedTuple):
    """A well-formed event with an id. `stamp` stands in for its `time` if it has none."""

    event: Event
    stamp: int
    sent_by: str | None = None


class Rejection(NamedTuple):
    """A malformed event, with as much of its identity as could be read."""

    payload: bytes
    field: str | None
    reason: str
    namespace: str = DEFAULT
    source: str | None = None
    id: str | None = None
    sent_by: str | None = None
    stamp: int | None = None


_stamp_lock = threading.Lock()
_last_stamp = 0


def next_stamp() -> int:
    """The time in microseconds, strictly increasing within this process even if the clock steps back."""
    global _last_stamp
    with _stamp_lock:
        _last_stamp = max(_last_stamp + 1, now_micros())
        return _last_stamp


def new_id(stamp: int | None = None) -> str:
    """An id that sorts in the order of making."""
    return f"{stamp or next_stamp():013x}{secrets.token_hex(4)}"


def submit(
    raw: object, zone: tzinfo, sent_by: str | None = None, stamp: int | None = None, fallback_id: str | None = None
) -> Submission | Rejection:
    stamp = stamp or next_stamp()
    try:
        event = parse_event(raw, zone, fallback_id or new_id(stamp))
        if event.valid_to and not (event.valid_from or event.time):
            start = min(stamp, now_micros())  # Stamps stay ahead after the clock is put back.
            check_period(event, max(start, event.embargo_until.micros) if event.embargo_until else start)
    except InvalidInput as error:
        return reject(raw, error, sent_by)._replace(stamp=stamp)
    return Submission(event, stamp, sent_by)


def reject(raw: object, error: InvalidInput, sent_by: str | None = None) -> Rejection:
    try:
        payload = raw if isinstance(raw, bytes) else dump_event(raw).encode()
    except (ValueError, RecursionError):
        payload = b"(cannot be written as JSON)"
    source, event_id = _readable(raw, "source") or DEFAULT, _readable(raw, "id")
    field = error.field and storable(error.field)
    return Rejection(payload[:EVENT_BYTES], field, storable(str(error)), namespace_of(raw), source, event_id, sent_by)


def namespace_of(raw: object) -> str:
    """The namespace in which the event would be recorded, or its refusal kept."""
    return _readable(raw, "namespace") or DEFAULT


def as_rejection(submission: Submission, reason: str) -> Rejection:
    """For a well-formed event that could not be recorded."""
    event = submission.event
    payload = dump_event(event_fields(event)).encode()
    return Rejection(
        payload, None, reason, event.namespace, event.source, event.id, submission.sent_by, submission.stamp
    )


def first_receipt(item: Submission | Rejection, *, is_last: bool = False) -> Receipt:
    """What can be said of an event before the ledger has seen it. `is_last` if its sender waits for no other."""
    if isinstance(item, Rejection):
        return Receipt(source=item.source, id=item.id, status="rejected", reason=item.reason, field=item.field)
    until = item.event.embargo_until
    is_embargoed = is_last and until is not None and until.micros > item.stamp
    return Receipt(source=item.event.source, id=item.event.id, status="embargoed" if is_embargoed else "accepted")


def _readable(raw: object, name: str) -> str | None:
    try:
        value = fields_of(raw).get(name)
        return None if value is None else field_text(name, value)
    except InvalidInput:
        return None
