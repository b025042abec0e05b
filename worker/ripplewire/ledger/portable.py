"""An event as JSON that reads back the same in any time zone: dates go as UTC instants, beside their precision."""

from typing import Any

from ripplewire.ledger.recorded import ERASED_OP
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import Event, event_fields, parse_event
from ripplewire_producers.moments import Moment

_DATES = ("time", "valid_from", "valid_to")


def to_portable(event: Event) -> dict[str, Any]:
    moments = {name: moment for name in _DATES if (moment := getattr(event, name))}
    return {
        "event": event_fields(event) | {name: Moment(moment.micros).text() for name, moment in moments.items()},
        "precision": {name: moment.precision for name, moment in moments.items() if moment.precision != "instant"},
    }


def from_portable(portable: dict[str, Any]) -> Event:
    fields = portable["event"]
    event = _erased_event(fields) if fields.get("op") == ERASED_OP else parse_event(fields)
    for name, precision in portable.get("precision", {}).items():
        if name not in _DATES or precision not in ("year", "month", "day"):
            raise InvalidInput("precision", "must map a date's field to year, month or day")
        event = event._replace(**{name: getattr(event, name)._replace(precision=precision)})
    if event.id is None:
        raise InvalidInput("id", "is required")
    return event


def _erased_event(fields: dict[str, Any]) -> Event:
    """No producer may send this op, so its fields are checked as those of an `end`."""
    checked = parse_event({"subject": "none", **fields, "op": "end", "relation": "none"})
    return checked._replace(op=ERASED_OP, subject=fields.get("subject"), relation=None)
