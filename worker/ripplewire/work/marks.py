"""Named counters in SQL."""

from sqlalchemy import BigInteger, Connection, Table, bindparam, delete, select
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import Database, PlainText


class MarkRow(SQLModel, table=True):
    __tablename__ = "marks"

    name: str = Field(primary_key=True, sa_type=PlainText)
    value: int = Field(sa_type=BigInteger)


marks: Table = SQLModel.metadata.tables["marks"]
_MARK = select(marks.c.value).where(marks.c.name == bindparam("name"))


class Marks:
    """Named numbers that start at 0, such as how far a follower has read."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, name: str) -> int:
        return int(self._database.value(_MARK, {"name": name}) or 0)

    def set(self, connection: Connection, name: str, value: int) -> None:
        """In the caller's transaction, so that a follower's position is committed with its effects."""
        insert = self._database.insert(marks).values(name=name, value=value)
        connection.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"value": value}))

    def put(self, name: str, value: int) -> None:
        with self._database.write() as connection:
            self.set(connection, name, value)

    def remove(self, name: str) -> None:
        with self._database.write() as connection:
            connection.execute(delete(marks).where(marks.c.name == name))

    def starting_with(self, prefix: str) -> dict[str, int]:
        query = select(marks).where(marks.c.name.startswith(prefix, autoescape=True))
        return {row.name: row.value for row in self._database.rows(query)}

    def increment(self, name: str) -> int:
        insert = self._database.insert(marks).values(name=name, value=1)
        upsert = insert.on_conflict_do_update(index_elements=["name"], set_={"value": marks.c.value + 1})
        with self._database.write() as connection:
            return int(connection.execute(upsert.returning(marks.c.value)).scalar_one())
