"""Retracting everything that a source published in a time range."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal

from sqlalchemy import bindparam

from ripplewire.ledger.diff import changes
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.log import EARLIEST, EVENTS, LATEST
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import When, parse_moment
from ripplewire_producers.replies import Undo
from ripplewire_producers.text import check_storable

CHANGES_SHOWN = 100
_PAGE = 2_000
_OF_SOURCE = (
    EVENTS.where(events.c.source == bindparam("source"), events.c.event_id > bindparam("after"))
    .order_by(events.c.event_id)
    .limit(_PAGE)
)


@dataclass(frozen=True)
class Selection:
    """A source's events from `since` up to, and not including, `until`."""

    source: str
    namespace: str
    since: When | None = None
    until: When | None = None
    clock: Literal["reported", "recorded"] = "reported"
    position: int | None = None


def preview(ledger: Ledger, selection: Selection) -> Undo:
    """What retracting the selection would change. Writes nothing."""
    before = ledger.snapshot(selection.namespace, position=selection.position)
    key = ledger.recall.key("undo", replace(selection, position=before.position))
    positions = [event.position for event in _selected(before, selection)]
    after = ledger.snapshot(selection.namespace, before.at, position=before.position, withdrawn=frozenset(positions))
    causes = (event for batch in batched(positions, _PAGE) for event in before.log.at_positions(batch))
    changed = (change for _, change in changes(before, after, causes))
    shown = list(islice(changed, CHANGES_SHOWN))
    total = len(shown) + sum(1 for _ in changed)
    outcome = Undo(position=before.position, events=len(positions), keys_changed=total, changes=shown)
    ledger.recall.keep(key, outcome.model_copy())
    return outcome


def confirmed(ledger: Ledger, selection: Selection) -> Undo:
    """The preview that the caller has just seen, if the selection gives its position. Otherwise a new one."""
    seen: Undo | None = ledger.recall.get(ledger.recall.key("undo", selection))
    return seen.model_copy() if seen else preview(ledger, selection)


def retractions(ledger: Ledger, selection: Selection, own_source: str) -> Iterator[dict[str, Any]]:
    """The events that carry out the undo. They share a source of their own, so undoing that takes them back."""
    snapshot = ledger.snapshot(selection.namespace, position=selection.position)
    for event in _selected(snapshot, selection):
        target = {"source": event.source, "id": event.event_id}
        identity = {"namespace": event.namespace, "source": own_source, "id": str(event.position)}
        yield {"op": "retract", "target": target, **identity}


def _selected(snapshot: Snapshot, selection: Selection) -> Iterator[Recorded]:
    since = EARLIEST if selection.since is None else parse_moment(selection.since, snapshot.zone, "since").micros
    until = LATEST if selection.until is None else parse_moment(selection.until, snapshot.zone, "until").micros
    if until <= since:
        raise InvalidInput("until", "must be later than since")
    after = ""
    while page := snapshot.log.fetch(_OF_SOURCE, source=check_storable("source", selection.source), after=after):
        for event in snapshot.log.live(page):
            if since <= (event.time if selection.clock == "reported" else event.recorded_at) < until:
                yield event
        after = page[-1].event_id
