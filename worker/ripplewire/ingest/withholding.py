"""A refused event keeps its embargo: neither the list of refusals nor the log shows what it says."""

import re
from contextlib import suppress
from datetime import tzinfo

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import dump_event, fields_of
from ripplewire_producers.moments import now_micros, parse_moment
from ripplewire_producers.replies import Refusal
from ripplewire_producers.text import load_json

# The payload may be broken JSON, and the field's name may be what its sender got wrong.
_EMBARGO = re.compile(r'"embargo[^"]{0,20}"\s*:\s*(?:"([^"]*)|([^,}\s]*))', re.IGNORECASE)
_WITHHELD = "(withheld: the event is under embargo)"


def embargo_in(payload: str) -> str | None:
    """As it was written."""
    if "data_base64" in payload:
        with suppress(InvalidInput):
            payload = dump_event(fields_of(load_json(payload)))
    found = _EMBARGO.search(payload)
    return (found[1] or found[2]) if found and found[2] not in ("null", "false") else None


def as_shown(refusal: Refusal, zone: tzinfo) -> Refusal:
    """An embargo that cannot be read never ends."""
    if not (embargo := embargo_in(refusal.payload)):
        return refusal
    with suppress(InvalidInput):
        if parse_moment(embargo, zone).micros <= now_micros():
            return refusal
    # Other reasons quote the event.
    is_harmless = refusal.kind == "parked" or (refusal.field or "").lower().startswith("embargo")
    fault = f"its {refusal.field} is at fault" if refusal.field else "its receipt says why"
    reason = refusal.reason if is_harmless else f"an embargoed event was refused; {fault}"
    return refusal.model_copy(update={"payload": _WITHHELD, "id": None, "reason": reason})
