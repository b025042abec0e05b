"""Compares a table with its source's last word, one entity at a time, and keeps count."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import tzinfo
from typing import NamedTuple

from ripplewire.ingest.snapshots import cells
from ripplewire.ingest.snapshots.naming import naming
from ripplewire.ingest.snapshots.table import MOST_LISTED, Table
from ripplewire.ledger import refs
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.rules import Rules
from ripplewire_producers.events import Event
from ripplewire_producers.moments import Moment
from ripplewire_producers.snapshots import CellChange, RowChange, TableDifference
from ripplewire_producers.text import match_key

_MOST_ENDED = 1 / 5
_MOST_NAMESAKES = 10


class _Change(NamedTuple):
    relation_key: str
    cell: cells.Cell
    before: list[Event]
    lost: int  # how many fewer values it now has
    events: list[Event]


class Comparison:
    def __init__(self, table: Table, source: str, start: Moment, zone: tzinfo, rules: Rules) -> None:
        self._table = table
        self._start = start
        self._zone = zone
        self._rules = rules
        self._difference = TableDifference(source=source, valid_from=start.text(zone), entities=len(table.entities))
        # Ends go first. Then a value that moves between two names of one entity holds without a break.
        self._leaving: list[Event] = []
        self._others: list[Event] = []
        self._rows_before = self._rows_ended = self._spared = 0
        self._lost_columns: Counter[str] = Counter()
        self._ids: dict[str, dict[str, tuple[str, str]]] = {"in": {}, "out": {}}
        # The latest start among the source's events, if that is after this table's.
        self.later_word: Moment | None = None

    @property
    def events(self) -> list[Event]:
        return self._leaving + self._others

    def compare(self, subject_ref: str, said: Sequence[Recorded]) -> None:
        rows = self._table.entities.get(subject_ref, [])
        if said and not self._table.has_dates:
            self._note_later_word(said)
        changed, values_before = self._changed_cells(subject_ref, said, rows)
        values_ended = sum(change.lost for change in changed)
        is_out = not rows and values_before == values_ended > 0
        is_in = bool(rows and changed) and not values_before
        self._rows_before += bool(values_before) if self._table.is_wide else values_before
        self._rows_ended += is_out if self._table.is_wide else values_ended
        if rows and self._table.is_wide:
            dropped = (change for change in changed if change.relation_key not in self._table.relation_keys)
            self._lost_columns.update(change.cell.said[-1].relation or "" for change in dropped)

        name, renamed_from, aliases = naming(said, rows, self._start)
        if not changed and not aliases:
            return
        events = self._leaving if is_out else self._others
        events += aliases
        events += (_named(event, name) for change in changed for event in change.events)
        entity_id = (rows or said)[-1].subject_id
        row = RowChange(
            subject=name or entity_id or "",
            subject_id=entity_id,
            change="out" if is_out else "in" if is_in else "changed",
            renamed_from=renamed_from,
        )
        self._count(row, len(changed))
        if len(self._difference.changes) < MOST_LISTED:
            row.cells = [self._shown(change.cell, change.before) for change in changed]
            self._difference.changes.append(row)

    def difference(self) -> TableDifference:
        difference, table = self._difference, self._table
        difference.events = len(self._leaving) + len(self._others)
        difference.bad_rows, difference.problems = table.bad_rows, table.problems
        difference.changes.sort(key=lambda row: ("out", "in", "changed").index(row.change))
        difference.remarks = table.remarks + self._remarks()
        difference.stop = self._stop()
        return difference

    def _changed_cells(
        self, subject_ref: str, said: Sequence[Recorded], rows: Sequence[Event]
    ) -> tuple[list[_Change], int]:
        """And how many values the entity had, in all its cells."""
        changed = []
        values_before = 0
        for relation_key, cell in self._cells(said, rows):
            if cells.is_plainly_unchanged(cell):
                values_before += 1
                continue
            before = list(cells.held(cell, cell.said).values()) if cell.said else []
            values_before += len(before)
            lost = max(0, len(before) - len(cell.rows))
            if self._table.is_in_doubt(subject_ref, relation_key, is_missing=bool(lost)):
                self._spared += lost
            elif events := cells.changes(cell):
                changed.append(_Change(relation_key, cell, before, lost, events))
        return changed, values_before

    def _cells(self, said: Sequence[Recorded], rows: Sequence[Event]) -> Iterable[tuple[str, cells.Cell]]:
        keys: dict[str, tuple[list[Recorded], list[Event]]] = defaultdict(lambda: ([], []))
        for row in rows:
            keys[refs.relation_key(row.relation or "")][1].append(row)
        for event in said:
            if event.relation_key:
                keys[event.relation_key][0].append(event)
        for key, (its_events, its_rows) in keys.items():
            yield key, cells.Cell(its_events, its_rows, self._start, self._rules.values_of(key))

    def _note_later_word(self, said: Sequence[Recorded]) -> None:
        last = next((event for event in reversed(said) if event.op != "alias" or event.renames), None)
        if last and last.valid_from > (self.later_word or self._start).micros:
            self.later_word = last.start

    def _count(self, row: RowChange, cell_count: int) -> None:
        difference = self._difference
        difference.renamed += row.renamed_from is not None
        if row.change == "changed":
            difference.cells_changed += cell_count
            return
        difference.entities_in += row.change == "in"
        difference.entities_out += row.change == "out"
        if row.subject_id:
            self._ids[row.change][match_key(row.subject)] = row.subject, row.subject_id

    def _shown(self, cell: cells.Cell, before: Iterable[Event]) -> CellChange:
        is_dated = any(row.valid_from for row in cell.rows)
        return CellChange(
            relation=(cell.rows or cell.said)[-1].relation or "",
            old=[self._label(value, is_dated) for value in before],
            new=list(dict.fromkeys(self._label(row, is_dated) for row in cell.rows)),
        )

    def _label(self, value: Event, is_dated: bool) -> str:
        dates = {"from": value.valid_from if is_dated else None, "until": value.valid_to}
        term = " ".join(f"{word} {moment.text(self._zone)}" for word, moment in dates.items() if moment)
        return f"{value.object or value.object_id}{f' ({term})' if term else ''}"

    def _remarks(self) -> list[str]:
        came, left = self._ids["in"], self._ids["out"]
        remarks = [
            f"{came[name][0]} leaves with the id {left[name][1]} and comes with {came[name][1]}, so the name fits "
            f"both; if they are one, join them: ripplewire alias --of ids {left[name][1]} {came[name][1]}"
            for name in sorted(came.keys() & left.keys())[:_MOST_NAMESAKES]
        ]
        if self._spared:
            remarks.append(f"values that may be in a bad row were not ended: {self._spared:,}")
        if self.later_word:
            remarks.append(
                f"it is compared as of its own date, and the source has a later one: {self.later_word.text(self._zone)}"
            )
        return remarks

    def _stop(self) -> str | None:
        most = self._rows_before * _MOST_ENDED
        if not self._table.entities:
            return "the table is empty" if not self._table.bad_rows else "none of its rows could be read"
        if self._rows_ended > most:
            return (
                f"it would end {self._rows_ended:,} of the source's {self._rows_before:,} rows, which is over a fifth"
            )
        for relation, count in self._lost_columns.most_common(1):
            if count > most:
                return f"it lacks the column {relation!r}, which {count:,} of {self._rows_before:,} rows had filled"
        return None


def _named(event: Event, name: str | None) -> Event:
    """Rows that share an id may spell its name in several ways, and an `end` repeats an event under an older one."""
    return event if event.subject in (name, None) else event._replace(subject=name)
