"""The SQL database, SQLite or PostgreSQL. Differences between the two stay in this file."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import BigInteger, Connection, Executable, Integer, Row, Table, Text, create_engine, event, exc, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.engine import URL, make_url
from sqlalchemy.pool import ConnectionPoolEntry
from sqlmodel import Session

from ripplewire.storage.prepared import PreparedReads
from ripplewire_producers.errors import InvalidInput, RipplewireError, Unavailable

# Compares by code point on both back ends, as Python does, whatever the server's locale.
PlainText = Text().with_variant(Text(collation="C"), "postgresql")
# 64 bits on both. On SQLite, only a key declared INTEGER is the row id.
SerialKey = BigInteger().with_variant(Integer(), "sqlite")

_MIGRATIONS = Path(__file__).parent / "migrations"
_BUSY_SECONDS = 30
_SQLITE_PRAGMAS = (
    "synchronous=FULL",
    "foreign_keys=ON",
    "cache_size=-48000",
    # A checkpoint copies each page once, however often it changed, so rare ones cost far less. This is 250 MB.
    "wal_autocheckpoint=60000",
    "journal_size_limit=400000000",
)
# Reads walk an index in order and stop early. A plan made for the average key sorts all of a busy key's versions.
_PLANNER_SETTINGS = ("plan_cache_mode = force_custom_plan", "enable_sort = off", "jit = off")
_BEGIN_THROUGH_POOLER = "; ".join(["BEGIN", *(f"SET LOCAL {setting}" for setting in _PLANNER_SETTINGS)])
_TAKE_LOCK = text(
    "SELECT set_config('idle_in_transaction_session_timeout', :patience, true), "
    "set_config('tcp_keepalives_idle', '5', true), set_config('tcp_keepalives_interval', '3', true), "
    "set_config('tcp_keepalives_count', '3', true), pg_advisory_xact_lock(hashtext(:lock))"
)


class DatabaseUnavailable(Unavailable):
    """The database is down, locked or full. That says nothing about the data being written."""


class Database:
    def __init__(self, url: str) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        # A thread holds a connection for one statement or one short transaction, so a small pool serves many.
        pool = {"pool_size": 8, "max_overflow": 8 if not self.is_sqlite else 64, "pool_timeout": _BUSY_SECONDS}
        if self.is_sqlite:
            try:
                Path(self.url.database or "").parent.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise RipplewireError(f"cannot create the folder of {self}: {error.strerror}") from None
            options: dict[str, Any] = {"timeout": _BUSY_SECONDS, "check_same_thread": False}
        else:
            options = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
        # Transactions are begun by hand: readers need none, and SQLite's writers need BEGIN IMMEDIATE.
        # The connection that was used last has the warmest cache.
        self.engine = create_engine(
            self.url,
            connect_args=options,
            isolation_level="AUTOCOMMIT",
            pool_use_lifo=self.is_sqlite,
            hide_parameters=True,  # Errors are logged, and must not quote users' text.
            **pool,
        )
        event.listen(self.engine, "connect", _configure_sqlite if self.is_sqlite else _configure_postgresql)
        self._prepared = PreparedReads(self.engine) if self.is_sqlite else None

    @classmethod
    def open(cls, url: str) -> "Database":
        """Connect, and bring the schema up to date."""
        database = cls(url)
        if database.schema_version() != latest_schema_version():
            database._migrate()
        return database

    def __str__(self) -> str:
        return str(self.url.database) if self.is_sqlite else self.url.render_as_string(hide_password=True)

    def close(self) -> None:
        if self._prepared:
            self._prepared.close()
        self.engine.dispose()

    def read(self) -> AbstractContextManager[Connection]:
        """A connection on which each statement sees all that was committed before it."""
        return self._connection() if self.is_sqlite else self._postgresql_reading()

    @contextmanager
    def _postgresql_reading(self) -> Iterator[Connection]:
        with self._connection() as connection:
            pooled = connection.info.get("is_pooled")
            with _transaction(connection, _BEGIN_THROUGH_POOLER) if pooled else nullcontext():
                yield connection

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if isinstance(error, exc.IntegrityError | exc.DataError | exc.ProgrammingError):
                raise
            raise self._unavailable(error) from error

    def _unavailable(self, error: Exception) -> DatabaseUnavailable:
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        return DatabaseUnavailable(f"the database {self} is not usable: {cause}")

    def rows(self, statement: Executable, parameters: dict[str, Any] | None = None) -> Sequence[Row[*tuple[Any, ...]]]:
        try:
            if self._prepared and (found := self._prepared.rows(statement, parameters or {})) is not None:
                return found
        except (sqlite3.DataError, sqlite3.ProgrammingError):
            raise
        except (sqlite3.Error, exc.TimeoutError) as error:
            raise self._unavailable(error) from error
        with self.read() as connection:
            return connection.execute(statement, parameters).all()

    def value(self, statement: Executable, parameters: dict[str, Any] | None = None) -> Any:
        """The first column of the first row, or None."""
        rows = self.rows(statement, parameters)
        return rows[0][0] if rows else None

    @contextmanager
    def write(self, lock: str | None = None, *, may_idle: bool = False) -> Iterator[Connection]:
        """A durable transaction. Writers that name the same `lock` take turns; on SQLite, all writers do.

        PostgreSQL takes a lock back from a holder that has frozen or vanished, unless it `may_idle`.
        """
        with self._connection() as connection:
            begin = _BEGIN_THROUGH_POOLER if connection.info.get("is_pooled") else "BEGIN"
            with _transaction(connection, "BEGIN IMMEDIATE" if self.is_sqlite else begin):
                if lock and not self.is_sqlite:
                    connection.execute(_TAKE_LOCK, {"lock": lock, "patience": "0" if may_idle else "15s"})
                yield connection

    @contextmanager
    def session(self, lock: str | None = None) -> Iterator[Session]:
        """`write`, for SQLModel objects. Do not call `commit`: leaving the block does."""
        with self.write(lock) as connection, Session(connection, expire_on_commit=False) as session:
            yield session
            session.flush()
            session.expunge_all()

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An INSERT that has `on_conflict_do_nothing` and `on_conflict_do_update`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def bulk_insert(self, connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
        """Insert whole rows, in the table's column order, by the driver's fastest way."""
        # Binding a null costs more than binding a value, so columns that hold nothing else are left out.
        by_column = zip(table.columns.keys(), zip(*rows, strict=True), strict=True)
        filled = {name: cells for name, cells in by_column if cells[0] is not None or cells.count(None) < len(rows)}
        columns, rows = ", ".join(f'"{name}"' for name in filled), list(zip(*filled.values(), strict=True))
        if self.is_sqlite:
            marks = ",".join("?" * len(filled))
            connection.exec_driver_sql(f"INSERT INTO {table.name} ({columns}) VALUES ({marks})", rows)
            return
        import psycopg

        statement = f"COPY {table.name} ({columns}) FROM STDIN"
        try:
            with connection.connection.cursor() as cursor, cursor.copy(statement) as copy:  # type: ignore[attr-defined]
                for row in rows:
                    copy.write_row(row)
        except psycopg.Error as error:
            raise exc.DBAPIError.instance(statement, None, error, psycopg.Error) from error

    def schema_version(self) -> str | None:
        with self.read() as connection:
            if not connection.dialect.has_table(connection, "alembic_version"):
                return None
            version: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
            return version

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config

        if (self.schema_version() or "") > latest_schema_version():
            raise RipplewireError(f"the database {self} was written by a newer Ripplewire; upgrade this one")
        with self.write("ripplewire.schema", may_idle=True) as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
            command.upgrade(config, "head")


def latest_schema_version() -> str:
    """Read from the file names, since importing Alembic would slow every start."""
    return max(path.name[:4] for path in (_MIGRATIONS / "versions").glob("[0-9]*.py"))


def _parse(url: str) -> URL:
    try:
        parsed = make_url(url)
    except (exc.ArgumentError, ValueError):
        raise InvalidInput("database_url", "is not a URL like sqlite:///path or postgresql://user@host/name") from None
    backend = parsed.get_backend_name()
    if backend in ("postgres", "postgresql"):
        return parsed.set(drivername="postgresql+psycopg")
    if backend != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InvalidInput("database_url", "must name a SQLite file or a PostgreSQL database")
    return parsed


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # Switching a new file to WAL ignores the busy timeout, and several processes start at once.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def _configure_postgresql(connection: Any, record: ConnectionPoolEntry) -> None:
    """A pooler lends a session for one transaction, so nothing may be left in it: no setting, no prepared statement.

    It shows itself by greeting its clients with a process id of its own making.
    """
    (process_id,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    if process_id == connection.info.backend_pid:
        connection.execute("; ".join(f"SET {setting}" for setting in _PLANNER_SETTINGS))
    else:
        record.info["is_pooled"] = True
        connection.prepare_threshold = None
    connection.commit()


@contextmanager
def _transaction(connection: Connection, begin: str) -> Iterator[None]:
    connection.exec_driver_sql(begin)
    try:
        yield
        connection.exec_driver_sql("COMMIT")
    except BaseException:
        _roll_back(connection)
        raise


def _roll_back(connection: Connection) -> None:
    try:
        if not connection.invalidated:
            connection.exec_driver_sql("ROLLBACK")
    except exc.DBAPIError:
        connection.invalidate()  # Closing it ends the transaction, and the first error is the one to report.
