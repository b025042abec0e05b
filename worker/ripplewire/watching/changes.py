"""The log of changes to watches' answers."""

import json
from collections.abc import Sequence

from sqlalchemy import ColumnElement, Connection, func, insert, select

from ripplewire.storage.database import Database
from ripplewire.watching.tables import changes
from ripplewire.work.marks import Marks, marks
from ripplewire_producers.text import storable
from ripplewire_producers.watches import WatchChange

# A counter of its own, so that a number is not used again once its watch is deleted.
_LAST_NUMBER = "watching.changes"


class ChangeLog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._marks = Marks(database)

    def append(self, connection: Connection, change: WatchChange) -> None:
        """Gives it its number. The caller holds a lock that every appender takes."""
        change.number = (connection.scalar(select(marks.c.value).where(marks.c.name == _LAST_NUMBER)) or 0) + 1
        self._marks.set(connection, _LAST_NUMBER, change.number)
        row = {"number": change.number, "watch_id": change.watch_id, "namespace": change.namespace}
        cause = change.cause and change.cause.position
        connection.execute(insert(changes), row | {"cause": cause, "change": json.dumps(change.model_dump())})

    def last_number(self) -> int:
        return self._marks.get(_LAST_NUMBER)

    def last_number_at(self, position: int) -> int:
        """The number before that of the first change which a later event caused."""
        first = self._database.value(select(func.min(changes.c.number)).where(changes.c.cause > position))
        return first - 1 if first else self.last_number()

    def newest(self, namespace: str, watch_id: str | None, limit: int, before: int | None = None) -> list[WatchChange]:
        conditions = [changes.c.namespace == namespace]
        if watch_id is not None:
            # Joining an empty string keeps the planner on the watch's own index.
            conditions = [changes.c.namespace + "" == namespace, changes.c.watch_id == storable(watch_id)]
        if before is not None:
            conditions.append(changes.c.number < before)
        return self._read(conditions, limit, newest_first=True)

    def after(self, namespace: str, number: int, limit: int) -> list[WatchChange]:
        return self._read([changes.c.namespace == namespace, changes.c.number > number], limit)

    def oldest(self, limit: int) -> list[WatchChange]:
        """Of all namespaces."""
        return self._read([], limit)

    def caused_by(self, position: int, limit: int) -> list[WatchChange]:
        return self._read([changes.c.cause == position], limit)

    def latest_of_each(self, watch_ids: Sequence[str]) -> list[WatchChange]:
        latest = select(func.max(changes.c.number)).where(changes.c.watch_id.in_(watch_ids))
        return self._read([changes.c.number.in_(latest.group_by(changes.c.watch_id))], len(watch_ids))

    def _read(
        self, conditions: Sequence[ColumnElement[bool]], limit: int, *, newest_first: bool = False
    ) -> list[WatchChange]:
        order = changes.c.number.desc() if newest_first else changes.c.number
        rows = self._database.rows(select(changes.c.change).where(*conditions).order_by(order).limit(limit))
        return [WatchChange.model_validate(json.loads(row[0])) for row in rows]
