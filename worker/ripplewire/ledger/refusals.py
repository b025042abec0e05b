"""Events that were kept out of the ledger, stored so that their publisher can see why."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, func, select

from ripplewire.ledger.tables import refusals
from ripplewire.storage.database import Database
from ripplewire_producers.errors import NotFound
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.replies import Refusal
from ripplewire_producers.submissions import Rejection


def refusal_row(rejection: Rejection, kind: str, entry: str | None) -> dict[str, Any]:
    row = rejection._asdict() | {"refused_at": now_micros(), "kind": kind, "entry": entry}
    row["event_id"] = row.pop("id")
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

    def get(self, namespace: str, number: int) -> Refusal:
        rows = self._database.rows(
            select(refusals).where(refusals.c.namespace == namespace, refusals.c.number == number)
        )
        if not rows:
            raise NotFound(f"there is no refused event number {number} in the namespace {namespace}")
        return _as_reply(rows[0])

    def dismiss(self, namespace: str, number: int) -> None:
        with self._database.write() as connection:
            connection.execute(delete(refusals).where(refusals.c.namespace == namespace, refusals.c.number == number))

    def count(self, namespace: str | None = None) -> int:
        query = select(func.count()).select_from(refusals)
        return int(self._database.value(query.where(refusals.c.namespace == namespace) if namespace else query))


def _as_reply(row: Row[*tuple[Any, ...]]) -> Refusal:
    shown = {"refused_at": Moment(row.refused_at).text(), "payload": row.payload.decode(errors="replace")}
    return Refusal.model_validate({**row._mapping, **shown, "id": row.event_id})
