"""Plans and model replies that are kept between questions, in SQL.

Nothing here is an answer. The ledger is read afresh for every hop, before any remembered reply is used.
"""

import json
from hashlib import sha256

import structlog
from sqlalchemy import bindparam, delete, select
from sqlalchemy.exc import SQLAlchemyError

from ripplewire.answering.tables import memos
from ripplewire.ledger.desk_tables import LAST_ERASURE
from ripplewire.storage.database import Database, DatabaseUnavailable
from ripplewire_producers.moments import SECOND, now_micros

log = structlog.get_logger()

_KEPT_DAYS = 90
_LOOK_UP = select(memos.c.body).where(
    memos.c.namespace == bindparam("namespace"), memos.c.digest == bindparam("digest")
)


def digest(*parts: object) -> str:
    return sha256(json.dumps(parts, default=str).encode()).hexdigest()


class Memo:
    """For one question. What it learns is written in one transaction, by `save`."""

    def __init__(self, database: Database, namespace: str) -> None:
        self._database = database
        self._namespace = namespace
        self._new: dict[str, str] = {}
        self._last_erasure = database.value(LAST_ERASURE)

    def get(self, key: str) -> str | None:
        return self._new.get(key) or self._database.value(_LOOK_UP, {"namespace": self._namespace, "digest": key})

    def put(self, key: str, body: str) -> None:
        self._new[key] = body

    def save(self) -> None:
        """Never raises for a failed write: an answer is worth more than its cache."""
        if not self._new:
            return
        now = now_micros()
        rows = [
            {"namespace": self._namespace, "digest": key, "body": body, "stored_at": now}
            for key, body in sorted(self._new.items())
        ]
        insert = self._database.insert(memos)
        replace = insert.on_conflict_do_update(
            index_elements=["namespace", "digest"], set_={"body": insert.excluded.body, "stored_at": now}
        )
        try:
            with self._database.write(lock="ripplewire.memos") as connection:
                connection.execute(delete(memos).where(memos.c.stored_at < now - _KEPT_DAYS * 86_400 * SECOND))
                if connection.scalar(LAST_ERASURE) == self._last_erasure:
                    connection.execute(replace, rows)
        except (DatabaseUnavailable, SQLAlchemyError) as error:
            log.warning("cannot keep a question's plan; it will be made again", reason=str(error))
        self._new = {}
