"""A file, read as what it says about each entity."""

from dataclasses import dataclass, field
from datetime import tzinfo

from ripplewire.ledger import refs
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import Event, parse_event
from ripplewire_producers.limits import SNAPSHOT_BYTES, SNAPSHOT_VALUES
from ripplewire_producers.snapshots import RowProblem, SnapshotRequest
from ripplewire_producers.sources.files.content import open_content
from ripplewire_producers.sources.files.encoding import check_encoding
from ripplewire_producers.sources.files.reading import EventFile, FileOptions, RepeatedId
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.sources.files.wide import EmptyKey, column_map
from ripplewire_producers.text import storable

MOST_LISTED = 1_000


@dataclass
class Table:
    is_wide: bool
    # By the subject's ref, in the order of the file.
    entities: dict[str, list[Event]] = field(default_factory=dict)
    relation_keys: set[str] = field(default_factory=set)  # of a wide table's columns, filled or not
    has_dates: bool = False
    remarks: list[str] = field(default_factory=list)
    problems: list[RowProblem] = field(default_factory=list)
    bad_rows: int = 0
    # What a bad row is about is left as it was. That is a subject's ref with a relation's key, or with None for all.
    doubtful: set[tuple[str, str | None]] = field(default_factory=set)
    has_illegible_rows: bool = False

    def is_in_doubt(self, subject_ref: str, relation_key: str, is_missing: bool) -> bool:
        """An illegible row may be any one that seems to be missing."""
        if self.has_illegible_rows and (subject_ref not in self.entities if self.is_wide else is_missing):
            return True
        return (subject_ref, relation_key) in self.doubtful or (subject_ref, None) in self.doubtful


def read_snapshot(body: bytes, request: SnapshotRequest, zone: tzinfo) -> Table:
    table = Table(is_wide=bool(request.key))
    try:
        with open_content(body) as content:
            if content.size > SNAPSHOT_BYTES:
                raise UnreadableFile(f"it has {content.size:,} bytes; the limit of a snapshot is {SNAPSHOT_BYTES:,}")
            file = EventFile(content, _file_options(request))
            for number, row in enumerate(file.rows(), 1):
                if number > SNAPSHOT_VALUES:
                    raise UnreadableFile(f"it has more than {SNAPSHOT_VALUES:,} values, the limit of a snapshot")
                try:
                    event = _event(row, request, zone)
                except InvalidInput as problem:
                    _note_bad_row(table, row, problem)
                    continue
                table.entities.setdefault(refs.entity_ref(event.subject, event.subject_id) or "", []).append(event)
                table.has_dates |= event.valid_from is not None
    except UnreadableFile as error:
        raise InvalidInput("table", storable(str(error))) from None
    table.remarks = list(map(storable, file.remarks))
    table.relation_keys = {refs.relation_key(storable(relation)) for relation in file.relations}
    return table


def _file_options(request: SnapshotRequest) -> FileOptions:
    if request.encoding:
        check_encoding(request.encoding)
    layout = (request.key, request.key_id, request.columns, request.skip, request.rename, request.split)
    return FileOptions(
        namespace=request.namespace,
        source=request.source,
        columns=column_map(request.map, *layout),
        date_order=request.date_order,
        years_from=request.years_from,
        encoding=request.encoding,
        sheet=request.sheet,
        op=request.op,
    )


def _event(row: Row, request: SnapshotRequest, zone: tzinfo) -> Event:
    """A row's own `id` and `time` are not used, so an export may number and stamp its rows anew each day."""
    if row.problem and not isinstance(row.problem, RepeatedId):
        raise row.problem
    event = parse_event(row.value, zone)
    if event.op not in ("set", "add"):
        raise InvalidInput("op", f"a snapshot states values, and has no {event.op}; leave the row out to end its value")
    if event.embargo_until:
        raise InvalidInput("embargo_until", "a snapshot cannot be held back; publish it when the embargo ends")
    if event.source != request.source:
        raise InvalidInput("source", f"is not {request.source}; to keep the column as an extra, use --map meta=source")
    if event.namespace != request.namespace:
        raise InvalidInput("namespace", f"is not {request.namespace}, and a snapshot is of one namespace")
    return event


def _note_bad_row(table: Table, row: Row, problem: InvalidInput) -> None:
    table.bad_rows += 1
    if table.bad_rows <= MOST_LISTED:
        field = problem.field and storable(problem.field)
        table.problems.append(RowProblem(line=row.line, sheet=row.sheet, field=field, reason=storable(str(problem))))
    name, entity_id, relation = (row.value.get(part) for part in ("subject", "subject_id", "relation"))
    if problem.field == ("subject_id" if entity_id else "subject") or not (name or entity_id):
        # A wide row whose key is empty is about nobody. Otherwise a line of totals would keep every row from ending.
        table.has_illegible_rows |= not isinstance(problem, EmptyKey)
        return
    subject_ref = refs.id_ref(storable(str(entity_id))) if entity_id else refs.name_ref(storable(str(name)))
    is_legible = relation and problem.field != "relation"
    table.doubtful.add((subject_ref, refs.relation_key(storable(str(relation))) if is_legible else None))
