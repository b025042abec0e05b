"""Names that differ only in an apostrophe, a dash, the dot of an i, width or invisible characters get one key."""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

from ripplewire_producers.moments import now_micros
from ripplewire_producers.text import match_key

revision = "0009"
down_revision = "0008"

_PAGE = 20_000
_LONGEST_KEY = 160
_EVENTS = sa.text(
    "SELECT position, namespace, subject, relation, object, subject_ref, relation_key, object_ref FROM events "
    "WHERE position > :after ORDER BY position LIMIT :limit"
)
_REKEY_EVENT = sa.text(
    "UPDATE events SET subject_ref = :subject_ref, relation_key = :relation_key, object_ref = :object_ref "
    "WHERE position = :position"
)


def upgrade() -> None:
    connection = op.get_bind()
    with _updates_allowed(connection):
        has_changed = _rekey_events(connection)
    has_changed |= _rekey_firsts(connection, "pairings", "name_ref", "n:", "name", ["namespace", "id_ref"])
    has_changed |= _rekey_firsts(connection, "relations", "relation_key", "", "relation", ["namespace"])
    if has_changed:
        # The index holds when each version ends, which is different where two keys have become one.
        op.execute(
            "INSERT INTO marks (name, value) VALUES ('index.generation', 1) "
            "ON CONFLICT (name) DO UPDATE SET value = marks.value + 1"
        )
    # Answering a watch again also renews the keys that it waits on, among them names that no event has yet.
    awaited = connection.execute(sa.text("SELECT DISTINCT ref, relation_key FROM watch_dependencies")).all()
    if has_changed or any(match_key(key) != key for keys in awaited for key in keys if not key.startswith("i:")):
        connection.execute(sa.text("UPDATE watches SET due_at = :now, claim = NULL"), {"now": now_micros()})


def _key(text: str) -> str:
    key = match_key(text)
    return key if len(key) <= _LONGEST_KEY else key[:_LONGEST_KEY] + sha256(key.encode()).hexdigest()[:32]


def _ref(old: str | None, text: str | None) -> str | None:
    """A ref starts with `n:` for a name, `r:` for a relation in an alias, and `i:` for an id, which stays exact."""
    return old[:2] + _key(text) if old and text and not old.startswith("i:") else old


def _rekey_events(connection: sa.Connection) -> bool:
    has_changed = False
    after = 0
    while page := connection.execute(_EVENTS, {"after": after, "limit": _PAGE}).all():
        changed = []
        for event in page:
            keys = {
                "subject_ref": _ref(event.subject_ref, event.subject or event.relation),
                "relation_key": event.relation_key and _key(event.relation),
                "object_ref": _ref(event.object_ref, event.object),
            }
            if tuple(keys.values()) != (event.subject_ref, event.relation_key, event.object_ref):
                changed.append(keys | {"position": event.position})
        if changed:
            connection.execute(_REKEY_EVENT, changed)
            has_changed = True
        after = page[-1].position
    return has_changed


def _rekey_firsts(connection: sa.Connection, name: str, key: str, prefix: str, text: str, scope: list[str]) -> bool:
    """For a table that keeps the first use of each key. Of rows that now share one, the earliest stays."""
    table = sa.Table(name, sa.MetaData(), autoload_with=connection)
    stale = [row for row in connection.execute(table.select()).mappings() if row[key] != prefix + _key(row[text])]
    for row in stale:
        renewed: dict[str, Any] = {**row, key: prefix + _key(row[text])}
        in_scope = [table.c[column] == row[column] for column in scope]
        both = sa.and_(*in_scope, table.c[key].in_([row[key], renewed[key]]))
        first = connection.execute(table.select().where(both).order_by(table.c.position)).mappings().all()[0]
        connection.execute(table.delete().where(both))
        connection.execute(table.insert().values({**first, key: renewed[key]}))
    return bool(stale)


@contextmanager
def _updates_allowed(connection: sa.Connection) -> Iterator[None]:
    """Only derived columns are updated. The triggers are back before the transaction commits."""
    if connection.dialect.name == "sqlite":
        query = "SELECT name, sql FROM sqlite_master WHERE type = 'trigger' AND tbl_name = 'events'"
        triggers = connection.exec_driver_sql(query).all()
        for trigger in triggers:
            op.execute(f"DROP TRIGGER {trigger.name}")
        yield
        for trigger in triggers:
            connection.exec_driver_sql(trigger.sql)
    else:
        op.execute("ALTER TABLE events DISABLE TRIGGER USER")
        yield
        op.execute("ALTER TABLE events ENABLE TRIGGER USER")
