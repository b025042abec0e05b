"""What is kept beside the ledger: items under embargo, and the record of erasures. Times are as in `tables.py`."""

from sqlalchemy import BigInteger, Index, Table, func, select
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText


class EmbargoRow(SQLModel, table=True):
    """An event or a report that waits for its time. No read of facts looks here."""

    __tablename__ = "embargoes"
    __table_args__ = (
        # An identity is held once.
        Index("embargoes_identity", "namespace", "kind", "source", "item_id", unique=True),
        # The next to release.
        Index("embargoes_by_until", "until", "id"),
    )

    id: str = Field(primary_key=True, sa_type=PlainText)  # sorts in the order of sending
    namespace: str = Field(sa_type=PlainText)
    kind: str = Field(sa_type=PlainText)  # "event" or "report"
    source: str = Field(sa_type=PlainText)
    item_id: str = Field(sa_type=PlainText)  # its id at the source
    until: int = Field(sa_type=BigInteger)
    sent_at: int = Field(sa_type=BigInteger)
    sent_by: str | None = Field(sa_type=PlainText)
    body: str = Field(sa_type=PlainText)  # JSON: an event as in `portable.py`, or a `ReportRequest`


class ErasureRow(SQLModel, table=True):
    """Who erased how much, and when. It names nobody who was erased."""

    __tablename__ = "erasures"

    number: int = Field(primary_key=True, sa_type=BigInteger, sa_column_kwargs={"autoincrement": False})
    namespace: str = Field(sa_type=PlainText)
    erased_at: int = Field(sa_type=BigInteger)
    erased_by: str | None = Field(sa_type=PlainText)
    events: int = Field(sa_type=BigInteger)
    others: int = Field(sa_type=BigInteger)  # rows that only mentioned the entity


embargoes: Table = SQLModel.metadata.tables["embargoes"]
erasures: Table = SQLModel.metadata.tables["erasures"]
# Whatever keeps what it learnt from the ledger must let go of it when this changes.
LAST_ERASURE = select(func.coalesce(func.max(erasures.c.number), 0))
