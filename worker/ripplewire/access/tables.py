"""The tables of keys and browser sessions. Secrets are kept only as digests. Times are microseconds since 1970."""

from sqlalchemy import BigInteger, Index, Table
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText


class KeyRow(SQLModel, table=True):
    """Never deleted: the ledger cites keys by name, and a server that ever had one stays closed."""

    __tablename__ = "api_keys"
    __table_args__ = (
        # A secret belongs to one key.
        Index("api_keys_by_digest", "digest", unique=True),
    )

    name: str = Field(primary_key=True, sa_type=PlainText)
    digest: str = Field(sa_type=PlainText)
    scope: str = Field(sa_type=PlainText)
    namespaces: str | None = Field(sa_type=PlainText)  # a JSON array; null for all
    created_at: int = Field(sa_type=BigInteger)
    revoked_at: int | None = Field(None, sa_type=BigInteger)


class SessionRow(SQLModel, table=True):
    __tablename__ = "browser_sessions"

    digest: str = Field(primary_key=True, sa_type=PlainText)
    key_name: str = Field(sa_type=PlainText)
    expires_at: int = Field(sa_type=BigInteger)


api_keys: Table = SQLModel.metadata.tables["api_keys"]
sessions: Table = SQLModel.metadata.tables["browser_sessions"]
