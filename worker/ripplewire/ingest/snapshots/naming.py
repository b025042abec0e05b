"""The names of an entity that has an id: which one its facts carry, and whether that is new. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from ripplewire.ledger.recorded import Recorded
from ripplewire_producers.events import Event
from ripplewire_producers.moments import Moment
from ripplewire_producers.text import plain_text


class Naming(NamedTuple):
    name: str | None
    renamed_from: str | None = None
    aliases: Sequence[Event] = ()


def naming(said: Sequence[Recorded], rows: Sequence[Event], start: Moment) -> Naming:
    """Rows that share an id may give it several names. The one in use stays for as long as a row has it."""
    last = _last_name([event for event in said if event.valid_from <= start.micros] or said)
    names = {plain_text(name): name for name in dict.fromkeys(row.subject for row in rows) if name}
    if not names or not rows[0].subject_id:
        return Naming(next(iter(names.values()), last))
    is_renamed = last is not None and plain_text(last) not in names
    name = last if last and not is_renamed else next(iter(names.values()))
    row = rows[0]
    alias = Event("alias", row.namespace, row.source, subject_id=row.subject_id, object_id=row.subject_id)
    aliases = [alias._replace(subject=last, object=name, valid_from=start)] if is_renamed else []
    if len(names) > 1:
        given = {name, *(event.subject for event in said), *(event.object for event in said if event.op == "alias")}
        known = {plain_text(one) for one in given if one}
        aliases += [alias._replace(subject=name, object=other) for plain, other in names.items() if plain not in known]
    return Naming(name, last if is_renamed else None, aliases)


def _last_name(said: Sequence[Recorded]) -> str | None:
    renames = [event for event in said if event.renames]
    if renames:
        return renames[-1].object
    named = (event for event in said if event.subject and event.op != "alias")
    latest = max(named, key=lambda event: event.position, default=None)
    return latest.subject if latest else None
