"""Events that a person sends by hand: one from a form, or a refused one again."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import tzinfo

from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recording import compare
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import Moment, now_micros, parse_moment
from ripplewire_producers.replies import Refusal
from ripplewire_producers.submissions import Rejection, submit


def check_acceptable(ledger: Ledger, raw: object) -> None:
    """Raises `InvalidInput` for an event that is malformed or reuses an id, so that it need not be kept as refused."""
    item = submit(raw, ledger.zone)
    if isinstance(item, Rejection):
        raise InvalidInput(item.field, item.reason.removeprefix(f"{item.field}: "))
    event = item.event
    first = ledger.snapshot(event.namespace).log.by_identity(event.source, event.id or "")
    if first and (conflict := compare(event, first).reason):
        raise InvalidInput(None, conflict)


def in_place_of(refusal: Refusal, raw: object, zone: tzinfo) -> object:
    """Unless it has its own, it gets the time at which the refused event was sent, and the same id at every try.

    So it replaces nothing newer, and is recorded once however often it is sent.
    """
    if not isinstance(raw, Mapping):
        return raw
    sent = parse_moment(refusal.refused_at).micros
    event = {**raw, "id": _or(raw.get("id"), f"{sent:013x}{refusal.number:08x}")}
    with suppress(InvalidInput):
        sent = max(sent, parse_moment(raw.get("embargo_until"), zone).micros)
    if sent > now_micros():
        return event  # It is stamped when its embargo ends.
    return event | {"time": _or(raw.get("time"), Moment(sent).text())}


def _or(given: object, default: str) -> object:
    return default if given in (None, "") else given
