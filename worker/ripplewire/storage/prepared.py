"""Reads that go straight to SQLite's driver. SQLAlchemy costs several times as much as a lookup by index."""

import sqlite3
from collections.abc import Mapping
from typing import Any, cast
from weakref import WeakKeyDictionary

from sqlalchemy import BindParameter, Boolean, Engine, Executable, Integer, Row, Select, String
from sqlalchemy.dialects import sqlite
from sqlalchemy.engine import result_tuple
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.types import NullType

Rows = list[Row[*tuple[Any, ...]]]

_DIALECT = sqlite.dialect()
# A statement that is built for one call may still run a few times, and is not worth compiling.
USES_BEFORE_PREPARING = 5
_MOST_IDLE = 8


class _Prepared:
    def __init__(self, statement: Select[*tuple[Any, ...]], compiled: SQLCompiler) -> None:
        binds = {name: bind for bind, name in compiled.bind_names.items()}
        self._sql, self._names = compiled.string, compiled.positiontup or []
        self._defaults = {name: bind.value for name, bind in binds.items() if not bind.required}
        self._lists = {name for name, bind in binds.items() if bind.expanding}
        self._as_row = result_tuple(statement.selected_columns.keys())
        types = (column.type.dialect_impl(_DIALECT) for column in statement.selected_columns)
        conversions = (kind.result_processor(_DIALECT, None) for kind in types)
        self._conversions = [(index, convert) for index, convert in enumerate(conversions) if convert]

    def rows(self, connection: sqlite3.Connection, parameters: Mapping[str, Any]) -> Rows:
        sql, given, values = self._sql, {**self._defaults, **parameters}, []
        for name in self._lists:
            sql = sql.replace(f"__[POSTCOMPILE_{name}]", ",".join("?" * len(given[name])))
        for name in self._names:
            if name in self._lists:
                values += given[name]
            else:
                values.append(given[name])
        found = connection.execute(sql, values).fetchall()
        for index, convert in self._conversions:
            found = [(*row[:index], convert(row[index]), *row[index + 1 :]) for row in found]
        return list(map(self._as_row, found))


class PreparedReads:
    """Compiles the statements that keep coming. Safe to share between threads."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._uses: WeakKeyDictionary[Executable, int] = WeakKeyDictionary()
        self._prepared: WeakKeyDictionary[Executable, _Prepared] = WeakKeyDictionary()
        # Borrowing from the engine's pool would take as long as the read.
        self._idle: list[sqlite3.Connection] = []

    def rows(self, statement: Executable, parameters: Mapping[str, Any]) -> Rows | None:
        """What SQLAlchemy would give, or None if the statement is left to it."""
        if not (prepared := self._prepared.get(statement) or self._count_use(statement)):
            return None
        connection = self._connection()
        try:
            return prepared.rows(connection, parameters)
        finally:
            if len(self._idle) < _MOST_IDLE:
                self._idle.append(connection)
            else:
                connection.close()

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for connection in idle:
            connection.close()

    def _connection(self) -> sqlite3.Connection:
        try:
            return self._idle.pop()
        except IndexError:
            pooled = self._engine.raw_connection()
            pooled.detach()
            return cast(sqlite3.Connection, pooled.dbapi_connection)

    def _count_use(self, statement: Executable) -> _Prepared | None:
        self._uses[statement] = uses = self._uses.get(statement, 0) + 1
        if uses == USES_BEFORE_PREPARING and (prepared := _prepare(statement)):
            self._prepared[statement] = prepared
        return self._prepared.get(statement)


def _prepare(statement: Executable) -> _Prepared | None:
    if not isinstance(statement, Select):
        return None
    compiled = statement.compile(dialect=_DIALECT)
    return _Prepared(statement, compiled) if all(map(_is_passed_as_given, compiled.bind_names)) else None


def _is_passed_as_given(bind: BindParameter[Any]) -> bool:
    is_plain = isinstance(bind.type.dialect_impl(_DIALECT), Boolean | Integer | String | NullType)
    return is_plain and not bind.callable and not bind.literal_execute
