"""A table as all that its source now says: how it is sent, and the difference that comes back."""

import gzip
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import dump_event
from ripplewire_producers.limits import REQUEST_BYTES
from ripplewire_producers.plain import plain_events
from ripplewire_producers.replies import Receipt, Reply
from ripplewire_producers.text import check_storable

# A path, a file's bytes, rows as dicts, or a DataFrame.
TableFile = str | Path | bytes | Iterable[object]


class SnapshotRequest(BaseModel):
    """The flags of `ripplewire publish --snapshot`."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    source: str
    namespace: str = "default"
    valid_from: str | None = Field(default=None, description="When the changes take effect. Default: now.")
    key: str | None = Field(default=None, description="The column of names, in a wide table.")
    key_id: str | None = Field(default=None, description="Its column of stable ids.")
    columns: list[str] = Field(default=[], description="Read only these columns.")
    skip: list[str] = Field(default=[], description="Leave these columns out.")
    rename: list[str] = Field(default=[], description="Each as COLUMN=RELATION.")
    split: list[str] = Field(default=[], description="Each as COLUMN=SEPARATOR, or as COLUMN for semicolons.")
    map: list[str] = Field(default=[], description="Each as FIELD=COLUMN.")
    op: Literal["set", "add"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    years_from: int | None = Field(default=None, ge=1, le=9900)
    encoding: str | None = None
    sheet: str | None = None
    dry_run: bool = False
    force: bool = Field(default=False, description="Publish a table that is empty, or that ends many rows.")

    @field_validator("source", "namespace")
    @classmethod
    def _is_a_name(cls, text: str, info: ValidationInfo) -> str:
        if not text.strip():
            raise ValueError("is empty")
        return check_storable(info.field_name or "", text)

    @field_validator("valid_from", mode="before")
    @classmethod
    def _as_text(cls, when: object) -> object:
        return None if when in (None, "") else str(when)


class CellChange(Reply):
    relation: str
    old: list[str]
    new: list[str]


class RowChange(Reply):
    subject: str
    subject_id: str | None = None
    change: Literal["in", "out", "changed"]
    renamed_from: str | None = None
    cells: list[CellChange] = []


class RowProblem(Reply):
    line: int
    sheet: str | None = None
    field: str | None = None
    reason: str


class Overridden(Reply):
    """A new value that is recorded, but does not hold. Its receipt says why."""

    subject: str
    relation: str
    object: str
    receipt: Receipt


class TableDifference(Reply):
    """Between a table and what its source last said. The lists hold the first 1,000; the counts are of all."""

    source: str
    valid_from: str
    entities: int = Field(default=0, description="How many the table has.")
    entities_in: int = 0
    entities_out: int = 0
    renamed: int = 0
    cells_changed: int = Field(default=0, description="In the entities that neither came nor left.")
    events: int = Field(default=0, description="How many it takes to record the difference.")
    changes: list[RowChange] = []
    bad_rows: int = 0
    problems: list[RowProblem] = []
    remarks: list[str] = []
    stop: str | None = Field(default=None, description="Why it is published only with `force`.")
    published: bool = False
    overridden: list[Overridden] = Field(default=[], description="Among the first 1,000 new values.")


def snapshot_request(**fields: object) -> SnapshotRequest:
    try:
        return SnapshotRequest.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        cause = problem.get("ctx", {}).get("error")
        if isinstance(cause, InvalidInput):
            raise cause from None
        raise InvalidInput(str(problem["loc"][0]), str(cause or problem["msg"])) from None


def table_bytes(table: TableFile) -> bytes:
    if isinstance(table, bytes):
        return table
    if not isinstance(table, str | Path):
        return "".join(f"{dump_event(row)}\n" for row in plain_events(table)).encode()
    try:
        return Path(table).read_bytes()
    except OSError as error:
        raise InvalidInput(None, f"{table}: {error.strerror}") from None


def packed(table: TableFile) -> bytes:
    """As the body of one request."""
    body = table_bytes(table)
    if not body.startswith(b"\x1f\x8b"):
        body = gzip.compress(body, compresslevel=6)
    if len(body) > REQUEST_BYTES:
        limit = f"the limit is {REQUEST_BYTES:,}; split it into tables with a source each"
        raise InvalidInput(None, f"the table has {len(body):,} bytes when gzipped, and {limit}")
    return body
