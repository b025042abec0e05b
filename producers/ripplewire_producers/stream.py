"""The layout of the Redis stream, shared by its publishers and its consumers."""

import json
from collections.abc import Mapping
from typing import NamedTuple

import redis
from redis.backoff import ExponentialBackoff
from redis.retry import Retry

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import dump_event, fields_of
from ripplewire_producers.limits import EVENT_BYTES
from ripplewire_producers.moments import Moment, time_zone
from ripplewire_producers.submissions import Rejection, Submission, reject, submit
from ripplewire_producers.text import load_json, storable

STREAM = "ripplewire:events"
RECEIPTS_PREFIX = "ripplewire:receipts:"
# Blocking reads must stay below this.
SOCKET_TIMEOUT_SECONDS = 10


class Entry(NamedTuple):
    id: bytes
    fields: Mapping[bytes, bytes]


def connect(url: str) -> redis.Redis:
    """A client that resends after a dropped connection; event ids make that harmless.

    It also connects anew when its node has become a replica, and so follows its address to the new primary.
    """
    try:
        return redis.Redis.from_url(
            url,
            protocol=2,
            socket_timeout=SOCKET_TIMEOUT_SECONDS,
            socket_connect_timeout=3,
            retry=Retry(ExponentialBackoff(cap=1.0, base=0.05), 3),
            retry_on_error=[redis.ConnectionError, redis.ReadOnlyError],
        )
    except ValueError as error:
        raise InvalidInput("redis_url", str(error)) from None


def encode_entry(raw: object, item: Submission | Rejection, zone: str) -> dict[bytes, bytes]:
    """As bytes, since redis-py takes far longer to convert text."""
    if isinstance(item, Rejection):
        fields = {b"event": item.payload, b"refused": json.dumps(item[1:6]).encode()}
    else:
        fields = {b"event": dump_event(raw).encode(), b"id": (item.event.id or "").encode()}
        if zone != "UTC":
            fields[b"zone"] = zone.encode()
    if item.stamp:
        fields[b"stamp"] = b"%d" % item.stamp
    if item.sent_by:
        fields[b"by"] = item.sent_by.encode()
    return fields


def decode_entry(entry: Entry) -> Submission | Rejection:
    """Read any entry without raising. Only `event` is required, so a plain XADD from any language works."""
    fields = entry.fields
    payload = fields.get(b"event")
    sent_by = storable(fields[b"by"][:200].decode(errors="replace")) if b"by" in fields else None
    try:
        if payload is None:
            payload = repr(dict(fields)).encode()
            raise InvalidInput(None, "the stream entry has no field named event")
        if b"refused" in fields:
            return _decode_rejection(payload, fields[b"refused"], sent_by)._replace(stamp=_stamp(entry))
        if len(payload) > EVENT_BYTES * 6:  # an escaped byte takes up to six
            raise InvalidInput(None, f"the event is past the limit of {EVENT_BYTES:,} bytes")
        zone = time_zone(fields[b"zone"].decode() if b"zone" in fields else "UTC")
        fallback_id = fields.get(b"id", entry.id)[:200].decode().replace("\0", "")
        return submit(load_json(payload), zone, sent_by, _stamp(entry), fallback_id)
    except InvalidInput as error:
        return reject(payload, error, sent_by)
    except (ValueError, TypeError) as error:
        return reject(payload, InvalidInput(None, f"the stream entry is malformed: {error}"), sent_by)


def park_entry(entry: Entry, reason: str) -> Rejection:
    """The entry as an event that can be published again, with its id and stamp, and without checking its fields."""
    payload = entry.fields.get(b"event", b"")
    try:
        raw = dict(fields_of(load_json(payload)))
        raw["id"] = raw.get("id") or entry.fields.get(b"id", entry.id).decode()
        raw["time"] = raw.get("time") or Moment(_stamp(entry)).text()
    except ValueError:
        return reject(payload, InvalidInput(None, reason))
    return reject(raw, InvalidInput(None, reason))


def _decode_rejection(payload: bytes, refused: bytes, sent_by: str | None) -> Rejection:
    field, reason, namespace, source, event_id = (text and storable(str(text)) for text in json.loads(refused))
    return Rejection(payload[:EVENT_BYTES], field, str(reason), str(namespace)[:200], source, event_id, sent_by)


def _stamp(entry: Entry) -> int:
    if b"stamp" in entry.fields:
        stamp = int(entry.fields[b"stamp"])
    else:
        milliseconds, sequence = entry.id.split(b"-")
        stamp = int(milliseconds) * 1000 + min(int(sequence), 999)
    if not 0 < stamp < 2**57:
        raise ValueError("its stamp is not a time")
    return stamp
