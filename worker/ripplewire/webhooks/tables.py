"""The outbox's table. Times are microseconds since 1970, in UTC."""

from sqlalchemy import BigInteger, Index, Table
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText, SerialKey


class DeliveryRow(SQLModel, table=True):
    """One message for one receiver."""

    __tablename__ = "deliveries"
    __table_args__ = (
        # A receiver's next messages, counts by status, and retention.
        Index("deliveries_by_status", "status", "receiver_key", "due_at"),
    )

    number: int | None = Field(None, primary_key=True, sa_type=SerialKey)
    id: str = Field(sa_type=PlainText)  # the `webhook-id` header
    # A digest of the URL, and its host to show. The URL itself may hold a secret.
    receiver_key: str = Field(sa_type=PlainText)
    receiver: str = Field(sa_type=PlainText)
    type: str = Field(sa_type=PlainText)
    body: str = Field(sa_type=PlainText)
    status: str = Field(sa_type=PlainText)
    attempts: int = Field(sa_type=BigInteger)
    created_at: int = Field(sa_type=BigInteger)
    # Pending: when to try next. Otherwise: when it was settled.
    due_at: int = Field(sa_type=BigInteger)
    problem: str | None = Field(sa_type=PlainText)


deliveries: Table = SQLModel.metadata.tables["deliveries"]
