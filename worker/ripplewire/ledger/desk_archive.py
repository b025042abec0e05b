"""The lines of an export that are no events: what is under embargo, and the record of erasures."""

import json
from collections.abc import Iterable
from datetime import UTC
from typing import Any

from sqlalchemy import Connection, insert, select

from ripplewire.ledger.desk_tables import embargoes, erasures
from ripplewire.ledger.embargo import held_event
from ripplewire.storage.database import Database
from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.moments import Moment, parse_moment
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.text import load_json

_TABLES = {"embargo": embargoes, "erasure": erasures}
_TIMES = ("until", "sent_at", "erased_at")


def desk_lines(database: Database) -> list[str]:
    return [
        json.dumps({kind: _exported(row._asdict())}, ensure_ascii=False)
        for kind, table in _TABLES.items()
        for row in database.rows(select(table).order_by(*table.primary_key))
    ]


def import_desk_lines(connection: Connection, numbered: Iterable[tuple[int, bytes]], expected: int) -> None:
    imported = 0
    for number, line in numbered:
        try:
            ((kind, fields),) = load_json(line).items()
            table = _TABLES[kind]
            row = _imported({column.name: fields[column.name] for column in table.c})
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise RipplewireError(f"line {number}: not an exported embargo or erasure ({error!r})") from None
        connection.execute(insert(table), row)
        imported += 1
    if imported != expected:
        raise RipplewireError("the export was cut short")


def _exported(row: dict[str, Any]) -> dict[str, Any]:
    row |= {name: Moment(row[name]).text() for name in _TIMES if name in row}
    if "body" in row:
        row["body"] = json.loads(row["body"])
    return row


def _imported(row: dict[str, Any]) -> dict[str, Any]:
    row |= {name: parse_moment(row[name], UTC, name).micros for name in _TIMES if name in row}
    if "body" in row:
        row["body"] = json.dumps(row["body"])
        check = {"event": held_event, "report": ReportRequest.model_validate_json}[row["kind"]]
        check(row["body"])  # type: ignore[operator]
    return row
