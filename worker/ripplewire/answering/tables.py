"""The tables of demonstrations and of remembered work. Times are microseconds since 1970, in UTC."""

from sqlalchemy import BigInteger, Index, Table
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText


class DemonstrationRow(SQLModel, table=True):
    """An imported or generated demonstration. The digest of its body keeps a second import harmless."""

    __tablename__ = "demonstrations"

    namespace: str = Field(primary_key=True, sa_type=PlainText)
    digest: str = Field(primary_key=True, sa_type=PlainText)
    origin: str = Field(sa_type=PlainText)
    body: str = Field(sa_type=PlainText)
    added_at: int = Field(sa_type=BigInteger)


class MemoRow(SQLModel, table=True):
    """A plan or a model's reply, under a digest of what it depends on. Never an answer; any row may be deleted."""

    __tablename__ = "answer_memos"
    # Lets old rows be dropped.
    __table_args__ = (Index("answer_memos_by_age", "stored_at"),)

    namespace: str = Field(primary_key=True, sa_type=PlainText)
    digest: str = Field(primary_key=True, sa_type=PlainText)
    body: str = Field(sa_type=PlainText)
    stored_at: int = Field(sa_type=BigInteger)


demonstrations: Table = SQLModel.metadata.tables["demonstrations"]
memos: Table = SQLModel.metadata.tables["answer_memos"]
