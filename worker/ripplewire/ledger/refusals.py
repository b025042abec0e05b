"""Events that were kept out of the ledger, stored so that their publisher can see why."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, delete, func, select

from ripplewire.ledger.tables import refusals
from ripplewire.storage.database import Database
from ripplewire_producers.errors import NotFound
from ripplewire_producers.moments import Moment, now_micros, parse_moment
from ripplewire_producers.replies import Refusal
from ripplewire_producers.submissions import Rejection


def refusal_row(rejection: Rejection, kind: str, entry: str | None) -> dict[str, Any]:
    row = rejection._asdict() | {"kind": kind, "entry": entry}
    row["event_id"] = row.pop("id")
    # Its stamp keeps its place among the events that were sent with it, should it be corrected.
    row["refused_at"] = min(row.pop("stamp") or now_micros(), now_micros())
    return row


def store_refusals(database: Database, connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        connection.execute(database.insert(refusals).on_conflict_do_nothing(), rows)


class Refusals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def newest(self, namespace: str, limit: int = 100, before: int | None = None) -> list[Refusal]:
        query = select(refusals).where(refusals.c.namespace == namespace)
        if before is not None:
            query = query.where(refusals.c.number < before)
        return [_as_reply(row) for row in self._database.rows(query.order_by(refusals.c.number.desc()).limit(limit))]

    def get(self, namespace: str, number: int, refused_at: str | None = None) -> Refusal:
        rows = self._database.rows(select(refusals).where(_is_the_one(namespace, number, refused_at)))
        if not rows:
            raise NotFound(f"there is no refused event number {number} in the namespace {namespace}")
        return _as_reply(rows[0])

    def dismiss(self, namespace: str, number: int, refused_at: str | None = None) -> None:
        with self._database.write() as connection:
            connection.execute(delete(refusals).where(_is_the_one(namespace, number, refused_at)))

    def count(self, namespace: str | None = None) -> int:
        query = select(func.count()).select_from(refusals)
        return int(self._database.value(query.where(refusals.c.namespace == namespace) if namespace else query))


def _is_the_one(namespace: str, number: int, refused_at: str | None) -> ColumnElement[bool]:
    """SQLite gives a dismissed number out again, so a caller who saw the list earlier adds `refused_at`."""
    has_the_number = (refusals.c.namespace == namespace) & (refusals.c.number == number)
    if refused_at is None:
        return has_the_number
    return has_the_number & (refusals.c.refused_at == parse_moment(refused_at, field="refused_at").micros)


def _as_reply(row: Row[*tuple[Any, ...]]) -> Refusal:
    shown = {"refused_at": Moment(row.refused_at).text(), "payload": row.payload.decode(errors="replace")}
    return Refusal.model_validate({**row._mapping, **shown, "id": row.event_id})
