"""The tables of receivers, subscriptions and the outbox. Times are microseconds since 1970, in UTC."""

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
    # See `Receiver.key` and `Receiver.name`. The URL itself may hold a secret.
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


class ReceiverRow(SQLModel, table=True):
    __tablename__ = "receivers"

    name: str = Field(primary_key=True, sa_type=PlainText)
    url: str = Field(sa_type=PlainText)
    secret: str = Field(sa_type=PlainText)
    format: str = Field(sa_type=PlainText)
    namespaces: str = Field(sa_type=PlainText)  # a list, as JSON; empty for all


class SubscriptionRow(SQLModel, table=True):
    """Either to a `Topic`, or to a watch."""

    __tablename__ = "subscriptions"
    __table_args__ = (
        # Listing one namespace, newest first: ids sort in the order of making.
        Index("subscriptions_by_namespace", "namespace", "id"),
        # How far a receiver's topics have been matched, and who hears of a watch's change.
        Index("subscriptions_by_receiver", "receiver", "watch_id", "position"),
        Index("subscriptions_by_watch", "watch_id"),
    )

    id: str = Field(primary_key=True, sa_type=PlainText)
    namespace: str = Field(sa_type=PlainText)
    receiver: str = Field(sa_type=PlainText)
    entity: str | None = Field(sa_type=PlainText)
    entity_id: str | None = Field(sa_type=PlainText)
    relation: str | None = Field(sa_type=PlainText)
    source: str | None = Field(sa_type=PlainText)
    watch_id: str | None = Field(sa_type=PlainText)
    owns_watch: bool  # The watch was made for it.
    position: int = Field(sa_type=BigInteger)  # Every event up to here has been matched against its topic.
    created_at: int = Field(sa_type=BigInteger)
    created_by: str | None = Field(sa_type=PlainText)
    alerts: int = Field(sa_type=BigInteger)
    last_alert_at: int | None = Field(sa_type=BigInteger)


class ComingDateRow(SQLModel, table=True):
    """A fact's start or end that a receiver may have to hear of. The ledger has no index by date."""

    __tablename__ = "coming_dates"

    receiver: str = Field(primary_key=True, sa_type=PlainText)
    due_at: int = Field(primary_key=True, sa_type=BigInteger)
    position: int = Field(primary_key=True, sa_type=BigInteger)


receivers: Table = SQLModel.metadata.tables["receivers"]
subscriptions: Table = SQLModel.metadata.tables["subscriptions"]
coming_dates: Table = SQLModel.metadata.tables["coming_dates"]
deliveries: Table = SQLModel.metadata.tables["deliveries"]
