"""Leases in SQL, for work that one process at a time may do."""

from sqlalchemy import BigInteger, Table, delete, or_, update
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import Database, PlainText
from ripplewire_producers.moments import SECOND, now_micros


class LeaseRow(SQLModel, table=True):
    __tablename__ = "leases"

    name: str = Field(primary_key=True, sa_type=PlainText)
    holder: str = Field(sa_type=PlainText)
    until: int = Field(sa_type=BigInteger)


leases: Table = SQLModel.metadata.tables["leases"]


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
        if self._length * 2 // 3 < self._until - now <= self._length:
            return True
        mine = {"holder": self._holder, "until": now + self._length}
        is_free = or_(leases.c.holder == self._holder, leases.c.until < now)
        insert = self._database.insert(leases).values(name=self._name, **mine)
        upsert = insert.on_conflict_do_update(index_elements=["name"], set_=mine, where=is_free)
        with self._database.write() as connection:
            taken = connection.execute(upsert.returning(leases.c.name)).first() is not None
            if not taken:
                # It may have been taken by a clock that was ahead, and must still lapse if its holder is dead.
                is_too_long = (leases.c.name == self._name) & (leases.c.until > now + 2 * self._length)
                connection.execute(update(leases).where(is_too_long).values(until=now + self._length))
        self._until = now + self._length if taken else 0
        return taken

    def release(self) -> None:
        with self._database.write() as connection:
            connection.execute(delete(leases).filter_by(name=self._name, holder=self._holder))
        self._until = 0
