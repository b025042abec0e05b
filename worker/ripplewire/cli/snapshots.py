"""`ripplewire publish --snapshot`: sending a table, asking where it stops, and showing the difference."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import typer

from ripplewire.cli.output import Styled, complain, counted, note, print_json, print_table, say
from ripplewire.cli.publishing import describe_idle
from ripplewire_producers.errors import InvalidInput, RipplewireError
from ripplewire_producers.snapshots import RowChange, SnapshotRequest, TableDifference, table_bytes

if TYPE_CHECKING:
    from ripplewire_producers.client import Client

_LINES_SHOWN = 100
_FEW_SHOWN = 10
_STYLES = {"in": "green", "out": "red", "changed": "yellow"}
_FLAGS = {"valid_from": "--from"}


def run_snapshot(client: "Client", path: str, request: SnapshotRequest, as_json: bool) -> bool:
    """Whether all went well."""
    name = "standard input" if path == "-" else path
    body = sys.stdin.buffer.read() if path == "-" else table_bytes(path)

    def send(**changes: Any) -> TableDifference:
        try:
            return client.publish_snapshot(body, **request.model_dump() | changes)
        except InvalidInput as error:
            if error.field == "force":
                return send(dry_run=True)
            if error.field == "table":
                raise RipplewireError(f"{name}: {error.reason}") from None
            raise InvalidInput(_FLAGS.get(error.field or "", error.field), error.reason) from None

    difference = send()
    if not as_json:
        _show(name, difference, _LINES_SHOWN if request.dry_run else _FEW_SHOWN if not difference.published else 0)
    is_stopped = not difference.published and not request.dry_run
    may_ask = is_stopped and sys.stdin.isatty() and not as_json
    if may_ask and typer.confirm(f"Stopped, since {difference.stop}. Publish it all the same?", err=True):
        difference, is_stopped = send(force=True), False
    if as_json:
        print_json(difference)
    else:
        _conclude(difference, request)
    if is_stopped:
        complain(f"{name}: nothing was published, since {difference.stop}; add --yes if that is right")
    return not is_stopped and not difference.bad_rows


def _show(name: str, difference: TableDifference, most_lines: int) -> None:
    for problem in difference.problems[:_LINES_SHOWN]:
        place = f"sheet {problem.sheet}, row {problem.line}" if problem.sheet else f"line {problem.line}"
        complain(f"{name}, {place}: {problem.reason}")
    for remark in difference.remarks:
        note(f"{name}: {remark}")
    lines = [line for row in difference.changes for line in _lines(row)]
    if lines and most_lines:
        print_table(["", "entity", "relation", "old", "new"], lines[:most_lines])
        if len(lines) > most_lines:
            say("... and more; --dry-run --json lists the first 1,000 entities.")
    counts = (
        f"{difference.entities_in:,} in, {difference.entities_out:,} out, {difference.renamed:,} renamed, "
        f"{counted(difference.cells_changed, 'cell')} changed"
    )
    bad = f", {counted(difference.bad_rows, 'bad row')}" if difference.bad_rows else ""
    say(f"{difference.entities:,} {'entity' if difference.entities == 1 else 'entities'}: {counts}{bad}.")


def _lines(row: RowChange) -> Iterator[list[Styled]]:
    entity = f"{row.subject} ({row.subject_id})" if row.subject_id not in (None, row.subject) else row.subject
    mark: Styled = (row.change, _STYLES[row.change])
    if row.renamed_from:
        yield [("renamed", "cyan"), entity, "", row.renamed_from, row.subject]
    if row.change == "changed":
        yield from ([mark, entity, cell.relation, "; ".join(cell.old), "; ".join(cell.new)] for cell in row.cells)
    else:
        values = counted(sum(len(cell.old + cell.new) for cell in row.cells), "value")
        yield [mark, entity, "", *((values, "") if row.change == "out" else ("", values))]


def _conclude(difference: TableDifference, request: SnapshotRequest) -> None:
    events = counted(difference.events, "event")
    if request.dry_run:
        if difference.stop:
            say((f"Publishing it will stop and ask, since {difference.stop}.", "yellow"))
        say(f"It would take {events}. Nothing was published.")
    elif difference.published and difference.events:
        say(f"Recorded {events} of {difference.source}, from {difference.valid_from}.")
    elif difference.published:
        say(f"It is what {difference.source} last said, so there was nothing to publish.")
    for overridden in difference.overridden[:_FEW_SHOWN]:
        what = f"{overridden.subject} > {overridden.relation} > {overridden.object}"
        say((f"{what} {describe_idle(overridden.receipt)}", "yellow"))
    if (more := len(difference.overridden) - _FEW_SHOWN) > 0:
        say((f"{more:,} more do not hold either; --json lists them.", "yellow"))
