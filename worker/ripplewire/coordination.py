"""Small shared state in SQL: named counters, and leases for work that one process at a time may do."""

from sqlalchemy import BigInteger, Connection, Table, bindparam, delete, or_, select
from sqlmodel import Field, SQLModel

from ripplewire.database import Database, PlainText
from ripplewire_producers.moments import SECOND, now_micros


class MarkRow(SQLModel, table=True):
    __tablename__ = "marks"

    name: str = Field(primary_key=True, sa_type=PlainText)
    value: int = Field(sa_type=BigInteger)


class LeaseRow(SQLModel, table=True):
    __tablename__ = "leases"

    name: str = Field(primary_key=True, sa_type=PlainText)
    holder: str = Field(sa_type=PlainText)
    until: int = Field(sa_type=BigInteger)


marks: Table = SQLModel.metadata.tables["marks"]
leases: Table = SQLModel.metadata.tables["leases"]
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


class Lease:
    """Held for `seconds` at a time. Work under it must stay correct if a stalled holder overlaps the next."""

    def __init__(self, database: Database, name: str, holder: str, seconds: float = 15) -> None:
        self._database = database
        self._name = name
        self._holder = holder
        self._length = int(seconds * SECOND)
        self._until = 0

    def hold(self) -> bool:
        """Take or renew it. Cheap enough to call before every step."""
        now = now_micros()
        if now < self._until - self._length * 2 // 3:
            return True
        mine = {"holder": self._holder, "until": now + self._length}
        is_free = or_(leases.c.holder == self._holder, leases.c.until < now)
        insert = self._database.insert(leases).values(name=self._name, **mine)
        upsert = insert.on_conflict_do_update(index_elements=["name"], set_=mine, where=is_free)
        with self._database.write() as connection:
            taken = connection.execute(upsert.returning(leases.c.name)).first() is not None
        self._until = now + self._length if taken else 0
        return taken
