"""From rows of cells to events: finding the header, and passing over what is not data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat, zip_longest
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.columns import CELLS, EXTRA, RULE_COLUMNS, ColumnMap, squeezed
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.text import load_json

HEADER_WITHIN = 50
# What spreadsheets and database exports write for a missing value. In a name, it is taken as written.
_MISSING = frozenset({"null", "none", "nan", "nat", "n/a", "na", "#n/a", "\\n", "-", "--", "\u2013", "\u2014"})
_FREE_TEXT = frozenset({"subject", "relation", "object", "text", "id", "source", "namespace", EXTRA})
_PADDING = " \t\n\r\xa0\u200b\u2009\u202f\u3000\ufeff\x1a"


class NoHeader(UnreadableFile):
    """None of the first rows has the columns to read."""


def read_table(cell_rows: Iterable[Row], columns: ColumnMap, remark: Callable[[str], None]) -> Iterator[Row]:
    """Each of `cell_rows` holds a list of texts."""
    rows = (Row(row.line, [cell.strip(_PADDING) for cell in row.value], row.problem, row.sheet) for row in cell_rows)
    rows = (row for row in rows if any(row.value))
    header = _find_header(rows, columns)
    if not header:
        return
    fields = columns.fields_of(header)
    _describe(header, fields, remark)
    first_name = next(index for index, name in enumerate(header) if name)
    names = [squeezed(cell) for cell in header if cell]
    has_unnamed = len(names) < len(header)
    for row in rows:
        cells = row.value
        filled = [cell for cell in cells if cell]
        if len(filled) == 1 and filled[0].startswith(("#", "```")) and not row.problem:
            continue
        if len(filled) == len(names) and squeezed(filled[0]) == names[0] and list(map(squeezed, filled)) == names:
            continue  # The header again, where files were joined.
        may_spill = has_unnamed or len(cells) > len(header)
        if may_spill and not row.problem and any(cell and not name for name, cell in _past(first_name, header, cells)):
            reason = "the row has more cells than the header; put quotes around a value that holds the separator"
            row = row._replace(problem=InvalidInput(None, reason))
        yield Row(row.line, " | ".join(cells) if row.problem else _event(header, fields, cells), row.problem, row.sheet)


def _past(first: int, header: Sequence[str], cells: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Unnamed columns before the first named one are an index, as pandas and R write."""
    return zip_longest(header[first:], cells[first:], fillvalue="")


def _find_header(rows: Iterator[Row], columns: ColumnMap) -> list[str]:
    """Empty if there are no rows at all."""
    widest: list[str] = []
    for row in islice(rows, HEADER_WITHIN):
        cells: list[str] = row.value
        if columns.is_header(cells):
            columns.check(cells)
            return cells
        widest = max(widest, [cell for cell in cells if cell], key=len)
    if widest:
        raise NoHeader(columns.no_header(widest))
    return []


def _describe(header: Sequence[str], fields: Sequence[str], remark: Callable[[str], None]) -> None:
    for name, field in zip(header, fields, strict=True):
        if "op" in fields and squeezed(name) in RULE_COLUMNS:
            continue
        if field == EXTRA and name:
            remark(f"the column {name!r} is kept under meta; if it holds a field, name it with --map")
        elif CELLS not in fields and squeezed(name) != squeezed(field):
            remark(f"the column {name!r} is read as {field}")


def _event(header: Sequence[str], fields: Sequence[str], cells: Sequence[str]) -> dict[str, Any]:
    event: dict[str, Any] = {}
    extras = {}
    for name, field, cell in zip(header, fields, chain(map(_unescaped, cells), repeat("")), strict=False):
        if name and field == CELLS:
            event.setdefault(CELLS, []).append((name, cell))
        elif name and field == "subject_id" and CELLS in fields:
            event[field] = cell  # In a table of countries, NA is an id.
        elif not cell or not name or _says_nothing(field, cell):
            continue
        elif field == EXTRA:
            extras[name] = cell
        else:
            event[field] = _json_or_text(cell) if field in ("meta", "target") else cell
    if "target_source" in event or "target_id" in event:
        event["target"] = {part: event.pop(f"target_{part}") for part in ("source", "id") if f"target_{part}" in event}
    elif isinstance(event.get("target"), str):
        event["target"] = {"id": event["target"]}
    if event.get("op", "").lower() == "rule":
        event |= {
            RULE_COLUMNS[squeezed(name)]: extras.pop(name) for name in list(extras) if squeezed(name) in RULE_COLUMNS
        }
    if extras:
        own = event.get("meta", {})
        event["meta"] = extras | (own if isinstance(own, dict) else {"meta": own})
    return event


def _unescaped(cell: str) -> str:
    if cell.startswith(("'=", "'+", "'-", "'@")):  # How exports keep a spreadsheet from running a formula.
        return cell[1:]
    if cell.startswith('="') and cell.endswith('"') and cell.count('"') == 2:  # How they keep leading zeros.
        return cell[2:-1]
    return cell


def _says_nothing(field: str, cell: str) -> bool:
    return field not in _FREE_TEXT and cell.lower() in _MISSING


def _json_or_text(cell: str) -> object:
    if cell.startswith(("{", "[", '"')):
        with suppress(InvalidInput):
            return load_json(cell)
    return cell
