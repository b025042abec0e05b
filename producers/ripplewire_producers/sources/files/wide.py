"""Wide tables: one row for each entity, and one relation for each column."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.columns import CELLS, ColumnMap, listed, squeezed
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.text import match_key

# Matched with their case, and without "NA" and "None", which are also a country's code and an answer.
_PLACEHOLDERS = frozenset({"NULL", "null", "NaN", "nan", "NaT", "N/A", "n/a", "#N/A", "\\N", "-", "--", "–", "—"})
_FORMULA_ERROR = re.compile(r"#(DIV/0!|REF!|VALUE!|NAME\?|NUM!|NULL!|SPILL!|CALC!|ERROR!)")
_SUM = re.compile(r"(grand |sub-?)?(totals?|sum):?", re.IGNORECASE)
_OF_EACH_CELL = ("relation", "object", "object_id", "id", "op", "target", "target_source", "target_id")


class EmptyKey(InvalidInput):
    """The row could be read, and names no entity."""


class WideColumns(ColumnMap):
    """Only the key and the mapped columns hold fields. A column named "Date" or "Source" is a relation like any other.

    `rename` is written COLUMN=RELATION, and `split` COLUMN=SEPARATOR or COLUMN.
    """

    def __init__(
        self,
        key: str,
        key_id: str | None = None,
        *,
        pairs: Iterable[str] = (),
        only: Sequence[str] = (),
        skip: Sequence[str] = (),
        rename: Sequence[str] = (),
        split: Sequence[str] = (),
    ) -> None:
        super().__init__(pairs)
        for field in self._mapped.values():
            if field in _OF_EACH_CELL or field.startswith("subject"):
                raise InvalidInput("--map", f"with --key, no column can hold {field}")
        if key_id and squeezed(key_id) == squeezed(key):
            raise InvalidInput("--key-id", "must be another column than --key, which holds the names")
        self.key = key
        self._mapped |= {squeezed(key): "subject"} | ({squeezed(key_id): "subject_id"} if key_id else {})
        self._only, self._skip = {*map(squeezed, only)}, {*map(squeezed, skip)}
        renames = dict(_pair("--rename", text) for text in rename)
        separators = dict(_pair("--split", text if "=" in text else f"{text}=;") for text in split)
        self._relations = {squeezed(column): relation.strip() for column, relation in renames.items()}
        self._separators = {squeezed(column): mark.replace("\\n", "\n") for column, mark in separators.items()}
        named = {"--key-id": [key_id or key], "--column": only, "--skip": skip}
        self._named = named | {"--rename": list(renames), "--split": list(separators)}

    def signature(self) -> str:
        parts = (self._mapped, self._relations, self._separators)
        return repr([*(sorted(part.items()) for part in parts), sorted(self._only), sorted(self._skip)])

    def field_of_key(self, key: str) -> str:
        return self._mapped.get(squeezed(key), CELLS)

    def renames(self, keys: Iterable[str]) -> bool:
        return True

    def fields_of(self, header: Sequence[str]) -> list[str]:
        return [self.field_of_key(cell) for cell in header]

    def is_header(self, cells: Sequence[str]) -> bool:
        return squeezed(self.key) in map(squeezed, cells) and sum(map(bool, cells)) > 1

    def check(self, header: Sequence[str]) -> None:
        names = [squeezed(cell) for cell in header]
        for flag, columns in (self._named | {"--map": list(self._written.values())}).items():
            for column in columns:
                if squeezed(column) not in names:
                    raise UnreadableFile(f"{flag} names the column {column!r}, but the columns are: {listed(header)}")
        for name, field in self._mapped.items():
            if names.count(name) > 1:
                raise UnreadableFile(f"two columns hold {field or 'meta'}; rename one")

    def no_header(self, widest: Sequence[str]) -> str:
        return f"no header has the column {self.key!r} beside others (found: {listed(widest)})"

    def relation_of(self, column: str) -> str | None:
        """None for a column that is left out. One that is renamed or split counts as picked."""
        name = squeezed(column)
        is_picked = not self._only or name in self._only or name in self._relations or name in self._separators
        if name in self._skip or not is_picked:
            return None
        return self._relations.get(name, " ".join(column.split()))

    def separator_of(self, column: str) -> str | None:
        return self._separators.get(squeezed(column))


class Unpivoter:
    """Makes an event of each value. A cell's first value replaces the earlier ones, and the others join it."""

    def __init__(self, columns: WideColumns, remark: Callable[[str], None]) -> None:
        self._columns = columns
        self._remark = remark
        self._seen: set[tuple[str, ...]] = set()
        self._remarked: set[str] = set()
        self._layout: dict[str, tuple[str | None, str | None]] = {}

    @property
    def relations(self) -> set[str]:
        """Those of the columns read so far, filled or not."""
        return {relation for relation, _ in self._layout.values() if relation}

    def events(self, row: Row) -> Iterator[Row]:
        if row.problem or not isinstance(row.value, dict):
            yield row
            return
        shared = {name: value for name, value in row.value.items() if name != CELLS and value not in ("", None)}
        if str(shared.get("subject_id")) in _PLACEHOLDERS:
            del shared["subject_id"]
        values = list(self._values(row.value.get(CELLS, ()), row))
        if not values:
            self._remark_once("a row that has no values says nothing", row)
        elif "subject" not in shared and "subject_id" not in shared:
            problem = EmptyKey(self._columns.key, "is empty, so the row is about nobody")
            yield row._replace(value=" | ".join(str(value) for _, value in values), problem=problem)
        else:
            yield from self._events(row, shared, values)

    def _events(self, row: Row, shared: dict[str, Any], values: list[tuple[str, Any]]) -> Iterator[Row]:
        entity = f"id {shared['subject_id']}" if "subject_id" in shared else match_key(str(shared["subject"]))
        identity = (entity, *(str(shared.get(name)) for name in ("valid_from", "time", "source", "namespace")))
        is_repeated = identity in self._seen
        self._seen.add(identity)
        if is_repeated:
            self._remark_once("rows with the same key are one entity, which has the values of them all", row)
        if _SUM.fullmatch(entity):  # It may also be a company.
            self._remark_once(f"{shared['subject']!r} is read as an entity; if it is a sum, delete its row", row)
        begun = set()
        for relation, value in values:
            event = shared | {"relation": relation}
            if type(value) is str and _FORMULA_ERROR.fullmatch(value):
                yield Row(row.line, event, InvalidInput(relation, f"holds the error {value}"), row.sheet)
                continue
            event["object"] = value
            if is_repeated or relation in begun:
                event["op"] = "add"
            begun.add(relation)
            yield Row(row.line, event, None, row.sheet)

    def _values(self, cells: Iterable[tuple[str, Any]], row: Row) -> Iterator[tuple[str, Any]]:
        for column, cell in cells:
            if column not in self._layout:
                self._layout[column] = self._columns.relation_of(column), self._columns.separator_of(column)
            relation, separator = self._layout[column]
            if relation is None:
                continue
            for value in _parts(cell, separator):
                if type(value) is str and value in _PLACEHOLDERS:
                    self._remark_once(f"a cell that says {value} counts as empty", row)
                elif value not in ("", None):
                    yield relation, str(value).lower() if isinstance(value, bool) else value

    def _remark_once(self, text: str, row: Row) -> None:
        if text not in self._remarked:
            self._remarked.add(text)
            self._remark(f"{text} (first at {row.place})")


def _parts(cell: Any, separator: str | None) -> list[Any]:
    if isinstance(cell, list):
        return cell
    if not isinstance(cell, str):
        return [cell]
    if separator is None or cell in _PLACEHOLDERS:
        return [cell.strip()]
    return list(dict.fromkeys(part.strip() for part in cell.split(separator)))


def _pair(flag: str, text: str) -> tuple[str, str]:
    column, _, rest = text.rpartition("=")
    if not column.strip() or not (rest if flag == "--split" else rest.strip()):
        raise InvalidInput(flag, f"{text!r} must be COLUMN={'SEPARATOR' if flag == '--split' else 'RELATION'}")
    return column, rest


def column_map(
    pairs: Sequence[str],
    key: str | None,
    key_id: str | None,
    only: Sequence[str],
    skip: Sequence[str],
    rename: Sequence[str],
    split: Sequence[str],
) -> ColumnMap:
    """From the flags that say how a table is laid out."""
    if key:
        return WideColumns(key, key_id, pairs=pairs, only=only, skip=skip, rename=rename, split=split)
    for flag, given in {
        "--key-id": key_id,
        "--column": only,
        "--skip": skip,
        "--rename": rename,
        "--split": split,
    }.items():
        if given:
            raise InvalidInput(flag, "is for a wide table; name its column of names with --key")
    return ColumnMap(pairs)
