"""The events that take one key from what its source has said to what the table says. Pure."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ripplewire.ledger import refs
from ripplewire.ledger.log import LATEST
from ripplewire.ledger.recorded import Recorded, to_recorded
from ripplewire.ledger.timeline import Timeline, in_order
from ripplewire_producers.events import Event
from ripplewire_producers.moments import END_OF_TIME, Moment
from ripplewire_producers.submissions import Submission
from ripplewire_producers.text import plain_text


class Cell(NamedTuple):
    """One key. `start` is when the table's changes take effect, and `values` is its relation's rule, if any."""

    said: Sequence[Recorded]
    rows: Sequence[Event]
    start: Moment
    values: str | None

    @property
    def has_many_values(self) -> bool:
        """Then a `set` replaces nothing."""
        return self.values == "many"


def held(cell: Cell, events: Iterable[Recorded]) -> dict[str, Event]:
    """The values that would hold at the start if these were the only events, by their refs."""
    timeline = Timeline(lambda event: event.object_ref or "")
    for event in in_order(events):
        if event.valid_from <= cell.start.micros:
            timeline.apply(event._replace(op="add") if cell.has_many_values and event.op == "set" else event)
    return {ref: span.event.as_written() for ref, span in timeline.held_at(cell.start.micros).items()}


def is_plainly_unchanged(cell: Cell) -> bool:
    """Spares most cells of a table the work of `changes`."""
    if len(cell.said) != 1 or len(cell.rows) != 1:
        return False
    said, row = cell.said[0], cell.rows[0]
    is_open = said.states_a_value and said.valid_from <= cell.start.micros and said.valid_to is None
    return (
        is_open
        and not (row.valid_from or row.valid_to)
        and (said.object, said.object_id) == (row.object, row.object_id)
    )


def changes(cell: Cell) -> list[Event]:
    """Rows with a `valid_from` of their own go first. Whatever then differs at the start changes from the start."""
    dated = _joined_by_start(row for row in cell.rows if row.valid_from)
    events, said = _dated_changes(cell, dated)
    wanted = held(cell, _as_recorded(dated)) if dated else {}
    for row in cell.rows:
        if not row.valid_from and _end(row) > cell.start.micros:
            wanted.setdefault(_ref(row), row)
    holding = held(cell, said) if said else {}
    kept = {ref for ref, row in wanted.items() if ref in holding and (row.valid_from or _is_same(row, holding[ref]))}
    if cell.values == "one" and holding.keys() - wanted.keys():
        kept = set()  # Only the last of them has held, and that may be the one which goes.
    new = [row for ref, row in wanted.items() if ref not in kept]
    replaces = bool(new) and new[0].op == "set" and not kept and not cell.has_many_values
    if not replaces:
        # Each value is ended by name, which leaves those of other sources alone.
        events += [_ending(value, cell.start) for ref, value in holding.items() if ref not in wanted]
    for index, row in enumerate(new):
        events.append(row._replace(op="set" if replaces and not index else "add", valid_from=cell.start))
    return events


def _dated_changes(cell: Cell, dated: list[Event]) -> tuple[list[Event], list[Recorded]]:
    """The events for new and corrected rows, and all that the source will have said after them."""
    if not dated:
        return [], list(cell.said)
    stated = {(event.object_ref, event.valid_from): event.as_written() for event in cell.said if event.states_a_value}
    in_table = {(_ref(row), _start(row)): row for row in dated}
    unchanged = {term for term, row in in_table.items() if term in stated and _is_same(row, stated[term])}
    shared_starts = {start for _, start in unchanged}
    fresh = [
        row._replace(op="add") if _start(row) in shared_starts else row
        for term, row in in_table.items()
        if term not in unchanged
    ]
    dropped = (event for event in cell.said if event.states_a_value and event.object_ref)
    wrong = [
        event
        for event in dropped
        if (event.object_ref, event.valid_from) not in in_table and _is_contradicted(cell, event, fresh)
    ]
    retractions = [
        Event("retract", event.namespace, event.source, target=(event.source, event.event_id)) for event in wrong
    ]
    return retractions + fresh, [event for event in cell.said if event not in wrong] + _as_recorded(fresh)


def _is_contradicted(cell: Cell, dropped: Recorded, fresh: list[Event]) -> bool:
    """A row that left the table stays as history, unless it had yet to begin, or a new row covers its start."""
    return dropped.valid_from > cell.start.micros or any(
        _start(row) <= dropped.valid_from < _end(row)
        and (_ref(row) == dropped.object_ref or (row.op == "set" and not cell.has_many_values))
        for row in fresh
    )


def _joined_by_start(rows: Iterable[Event]) -> list[Event]:
    """Rows that begin together all hold."""
    starts: set[int] = set()
    joined = []
    for row in rows:
        joined.append(row._replace(op="add") if _start(row) in starts else row)
        starts.add(_start(row))
    return joined


def _as_recorded(rows: Sequence[Event]) -> list[Recorded]:
    """As if published in this order, after every recorded event."""
    return [to_recorded(Submission(row._replace(time=None), LATEST + n), 0, 0) for n, row in enumerate(rows)]


def _ending(value: Event, start: Moment) -> Event:
    return value._replace(op="end", valid_from=start, valid_to=None, text=None, url=None, meta=None)


def _is_same(row: Event, said: Event) -> bool:
    """For two mentions of one value. Another case is a change, and another kind of apostrophe is not."""
    return _end(row) == _end(said) and plain_text(row.object or "") == plain_text(said.object or "")


def _ref(row: Event) -> str:
    return refs.entity_ref(row.object, row.object_id) or ""


def _start(row: Event) -> int:
    assert row.valid_from
    return row.valid_from.micros


def _end(row: Event) -> int:
    return min(row.valid_to.micros, END_OF_TIME) if row.valid_to else END_OF_TIME
