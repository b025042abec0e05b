"""One file, whatever its format, as a stream of events."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import dump_event
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.sources.dates import AmbiguousOrder, DateOrder, is_open_end, iso_date, order_shown_by
from ripplewire_producers.sources.files import benchmarks, delimited, json_rows
from ripplewire_producers.sources.files.columns import CELLS, EXTRA, ColumnMap, wide_table_hint
from ripplewire_producers.sources.files.content import Content
from ripplewire_producers.sources.files.encoding import detect_encoding, open_text, undecodable
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.sources.files.tables import read_table
from ripplewire_producers.sources.files.wide import Unpivoter, WideColumns
from ripplewire_producers.sources.files.workbooks import read_workbook
from ripplewire_producers.text import storable

_DATE_FIELDS = ("time", "valid_from", "valid_to", "embargo_until")
_DATED_OPS = ("", "set", "add", "end")
_NOT_ASCII = re.compile(r"[A-Za-z]{0,20}[^\x00-\x7f][^\s,;|\"]{0,20}")
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel file",
    b"%PDF": "a PDF",
    b"PAR1": "a Parquet file",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard",
    b"BZh9": "compressed with bzip2",
}


@dataclass(frozen=True)
class FileOptions:
    """`namespace`, `source`, `op`, `valid_from` and `embargo_until` are for the rows that name none."""

    namespace: str = "default"
    source: str | None = None
    columns: ColumnMap = field(default_factory=ColumnMap)
    date_order: DateOrder | None = None
    years_from: int | None = None
    encoding: str | None = None
    sheet: str | None = None
    op: str | None = None
    valid_from: str | None = None
    embargo_until: str | None = None


class RepeatedId(InvalidInput):
    """The row is well formed, but an earlier one has its id and other content."""


class EventFile:
    def __init__(self, content: Content, options: FileOptions) -> None:
        self._content = content
        self._options = options
        # What was understood, known once rows have been read. Remarks are choices that the user may want to change.
        self.format = ""
        self.remarks: dict[str, None] = {}
        self.relations: set[str] = set()  # of a wide table's columns
        self._own_ids: dict[int, tuple[int, int]] = {}

    def rows(self) -> Iterator[Row]:
        """The value of a row with a problem is an event that is sure to be refused, and so kept for inspection."""
        id_prefix = self._id_prefix()
        for number, row in enumerate(self._one_event_each(), 1):
            event_id = f"{id_prefix}-{number:09d}"
            if not isinstance(row.value, dict):
                problem = row.problem or InvalidInput(None, "an event must be a JSON object")
                text = storable(str(row.value)[: FIELD_BYTES["text"] // 4])
                stand_in = {"unreadable": f"{row.place}: {problem}", "text": text}
                yield row._replace(value=self._with_defaults(stand_in, event_id), problem=problem)
            elif "specversion" in row.value:
                if isinstance(data := row.value.get("data"), dict):
                    self._place_in_namespace(data)
                    self._fill_in(data)
                yield row._replace(problem=self._find_repeated_id(row.value, row.line))
            else:
                has_own_id = not _is_blank(row.value.get("id"))
                event = self._with_defaults(row.value, event_id)
                trouble = row.problem or self._find_undecodable(event) or self._settle_dates(event)
                if not trouble:
                    self._fill_in(event)
                    trouble = self._find_repeated_id(event, row.line) if has_own_id else None
                yield Row(row.line, event, trouble, row.sheet)

    def _id_prefix(self) -> str:
        """Options that make other events of the same file also give them other ids."""
        options = self._options
        choices = (options.columns.signature(), options.op == "add", options.valid_from)
        if not any(choices):
            return self._content.digest[:16]
        return hashlib.sha256(f"{self._content.digest}{choices!a}".encode()).hexdigest()[:16]

    def _one_event_each(self) -> Iterator[Row]:
        if not isinstance(columns := self._options.columns, WideColumns):
            yield from self._as_written()
            return
        unpivoter = Unpivoter(columns, self._remark)
        for row in self._as_written():
            yield from unpivoter.events(row)
        self.relations = unpivoter.relations

    def _as_written(self) -> Iterator[Row]:
        start, options = self._content.head()[:8], self._options
        for mark, kind in _OTHER_FORMATS.items():
            if start.startswith(mark):
                raise UnreadableFile(f"it is {kind}; save it as xlsx, CSV or JSON Lines, gzipped or not")
        if start.startswith(b"PK\x03\x04"):
            self.format = "xlsx"
            with self._content.open() as file:
                yield from read_workbook(file, options.sheet, options.columns, self._remark)
            return
        with open_text(self._content, self._encoding) as text:
            head = text.read(200_000)
        with open_text(self._content, self._encoding) as text:
            if json_rows.looks_like_json(head):
                by_line = json_rows.has_one_value_a_line(head)
                self.format = f"{'JSON Lines' if by_line else 'JSON'}, {self._encoding}"
                values = json_rows.read_lines(text) if by_line else json_rows.read_document(text)
                items = (item for value in values for item in json_rows.unwrapped(value))
                yield from map(self._renamed, benchmarks.distinct_edits(items))
            else:
                separator = delimited.find_separator(head, options.columns)
                self.format = f"a table with {delimited.SEPARATORS[separator]}, {self._encoding}"
                yield from read_table(delimited.read_cells(text, separator), options.columns, self._remark)

    @cached_property
    def _encoding(self) -> str:
        encoding = self._options.encoding or detect_encoding(self._content)
        if encoding == "cp1252" and not self._options.encoding:
            with open_text(self._content, encoding) as text:
                words = ((n, word) for n, line in enumerate(text, 1) for word in _NOT_ASCII.findall(line))
                line, word = next(words, (1, ""))
            self._remark(
                f"not all of it is UTF-8, so it is read as Windows-1252, and line {line} has {word!r}; if that is "
                "garbled, name the encoding, as in --encoding windows-1251 or --encoding utf-8"
            )
        return encoding

    def _remark(self, text: str) -> None:
        self.remarks[text] = None

    def _renamed(self, row: Row) -> Row:
        columns, written = self._options.columns, row.value
        if row.problem or not isinstance(written, dict) or "specversion" in written or not columns.renames(written):
            return row
        event: dict[str, Any] = {}
        extras = {}
        for key, value in written.items():
            name = columns.field_of_key(key)
            if name == EXTRA:
                extras[key] = value
            elif name == CELLS:
                event.setdefault(CELLS, []).append((key, value))
            elif name in event:
                return row._replace(value=dump_event(written), problem=InvalidInput(name, "is given twice"))
            else:
                event[name] = value
        if extras:
            event["meta"] = extras | ({"meta": event["meta"]} if "meta" in event else {})
        if len(written) > 1 and event.keys().isdisjoint(("relation", "object", "op", CELLS)) and not self.remarks:
            self._remark(wide_table_hint(list(written)))
        return row._replace(value=event)

    def _with_defaults(self, event: dict[str, Any], event_id: str) -> dict[str, Any]:
        for name in ("subject", "relation", "object"):
            if type(event.get(name)) is str:
                event[name] = event[name].strip()
        if _is_blank(event.get("id")):
            event["id"] = event_id
        if self._options.source and _is_blank(event.get("source")):
            event["source"] = self._options.source
        self._place_in_namespace(event)
        return event

    def _fill_in(self, event: dict[str, Any]) -> None:
        options = self._options
        if options.op and _is_blank(event.get("op")):
            event["op"] = options.op
        if options.embargo_until and _is_blank(event.get("embargo_until")):
            event["embargo_until"] = options.embargo_until
        if (
            options.valid_from
            and _is_blank(event.get("valid_from"))
            and str(event.get("op") or "").strip().lower() in _DATED_OPS
        ):
            event["valid_from"] = options.valid_from

    def _find_repeated_id(self, event: dict[str, Any], line: int) -> RepeatedId | None:
        data = event["data"] if isinstance(event.get("data"), dict) else event
        identity = hash((str(data.get("namespace")), str(event.get("source")), str(event.get("id"))))
        content = hash(str(sorted(event.items())))
        first_line, first_content = self._own_ids.setdefault(identity, (line, content))
        if content == first_content:
            return None
        return RepeatedId(
            "id",
            f"{str(event.get('id'))[:60]!r} is also the id of line {first_line}, and each event needs its own; if the "
            "column identifies the subject, use --map subject_id=id, or --map meta=id to keep it as an extra",
        )

    def _place_in_namespace(self, event: dict[str, Any]) -> None:
        wanted = self._options.namespace
        if wanted != "default":
            if _is_blank(event.get("namespace")):
                event["namespace"] = wanted
            elif event["namespace"] != wanted:
                self._remark(f"rows that name a namespace of their own go there, not to {wanted}")

    def _find_undecodable(self, event: dict[str, Any]) -> InvalidInput | None:
        for name, value in event.items():
            if type(value) is str and undecodable(value):
                return InvalidInput(name, f"holds bytes that are not {self._encoding}; correct them, or use --encoding")
        return None

    def _settle_dates(self, event: dict[str, Any]) -> InvalidInput | None:
        for name in _DATE_FIELDS:
            if name in event and isinstance(value := event[name], str | int | float) and value != "":
                try:
                    is_open = name == "valid_to" and is_open_end(str(value))
                    event[name] = self._date(str(value), name) if str(value).strip() and not is_open else None
                except InvalidInput as error:
                    return error
        return None

    def _date(self, written: str, name: str) -> str:
        order, years_from = self._options.date_order, self._options.years_from
        if order or order_shown_by(written) or written.count(".") < 2:
            try:
                return iso_date(written, name, order, years_from)
            except AmbiguousOrder:
                pass
        # Its own column tells, or else the file's other dates do. Dates that contradict each other tell nothing.
        shown = self._orders_shown[name] or set().union(*self._orders_shown.values())
        return iso_date(written, name, next(iter(shown)) if len(shown) == 1 else None, years_from)

    @cached_property
    def _orders_shown(self) -> dict[str, set[DateOrder]]:
        """Takes a second pass over the file, which one with no doubtful date never pays for."""
        shown: dict[str, set[DateOrder]] = defaultdict(set)
        for row in self._as_written():
            for name in _DATE_FIELDS if isinstance(row.value, dict) else ():
                if isinstance(value := row.value.get(name), str) and (order := order_shown_by(value)):
                    shown[name].add(order)
        return shown


def _is_blank(value: object) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())
