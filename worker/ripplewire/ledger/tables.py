"""The ledger's tables. Times are microseconds since 1970, in UTC."""

from sqlalchemy import BigInteger, CheckConstraint, Index, LargeBinary, SmallInteger, Table, column, literal_column
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText, SerialKey

_IS_ALIAS = column("op") == literal_column("'alias'")
_HAS_TARGET = column("target_id").is_not(None)


class EventRow(SQLModel, table=True):
    """One recorded event. Triggers refuse updates and deletes."""

    __tablename__ = "events"
    __table_args__ = (
        # An identity is recorded once.
        Index("events_identity", "namespace", "source", "event_id", unique=True),
        # A key's events in the order of the rules of time, so that a read starts at its instant.
        Index("events_by_key", "namespace", "subject_ref", "relation_key", "valid_from", "rank", "time"),
        # Inverse hops, and the far side of an alias.
        Index("events_by_object", "namespace", "object_ref", "relation_key", "position"),
        # Turns `known_at` into a position.
        Index("events_by_recorded_at", "recorded_at", "position"),
        # The retractions of an event.
        Index(
            "events_by_target",
            "namespace",
            "target_source",
            "target_id",
            sqlite_where=_HAS_TARGET,
            postgresql_where=_HAS_TARGET,
        ),
        # Lets reads skip alias look-ups in a namespace that has none.
        Index("events_aliases", "namespace", "position", sqlite_where=_IS_ALIAS, postgresql_where=_IS_ALIAS),
        CheckConstraint("valid_to > valid_from", name="events_period"),
    )

    position: int = Field(primary_key=True, sa_type=SerialKey, sa_column_kwargs={"autoincrement": False})
    recorded_at: int = Field(sa_type=BigInteger)
    namespace: str = Field(sa_type=PlainText)
    source: str = Field(sa_type=PlainText)
    event_id: str = Field(sa_type=PlainText)
    op: str = Field(sa_type=PlainText)
    subject: str | None = Field(sa_type=PlainText)
    subject_id: str | None = Field(sa_type=PlainText)
    relation: str | None = Field(sa_type=PlainText)
    object: str | None = Field(sa_type=PlainText)
    object_id: str | None = Field(sa_type=PlainText)
    # A precision is null where the producer gave no date: `time` was stamped, or `valid_from` is `time`.
    time: int = Field(sa_type=BigInteger)
    time_precision: str | None = Field(sa_type=PlainText)
    valid_from: int = Field(sa_type=BigInteger)
    valid_from_precision: str | None = Field(sa_type=PlainText)
    valid_to: int | None = Field(sa_type=BigInteger)
    valid_to_precision: str | None = Field(sa_type=PlainText)
    target_source: str | None = Field(sa_type=PlainText)
    target_id: str | None = Field(sa_type=PlainText)
    text: str | None = Field(sa_type=PlainText)
    url: str | None = Field(sa_type=PlainText)
    meta: str | None = Field(sa_type=PlainText)
    sent_by: str | None = Field(sa_type=PlainText)
    # Derived from the fields above, for the indexes: see refs.py and `Recorded`.
    subject_ref: str | None = Field(sa_type=PlainText)
    relation_key: str | None = Field(sa_type=PlainText)
    object_ref: str | None = Field(sa_type=PlainText)
    rank: int = Field(sa_type=SmallInteger)
    rule: str | None = Field(sa_type=PlainText)


class PairingRow(SQLModel, table=True):
    """A name and an id that some event gave together. `position` is the first such event, retracted or not."""

    __tablename__ = "pairings"
    __table_args__ = (
        # The names of an id.
        Index("pairings_by_id", "namespace", "id_ref"),
    )

    namespace: str = Field(primary_key=True, sa_type=PlainText)
    name_ref: str = Field(primary_key=True, sa_type=PlainText)
    id_ref: str = Field(primary_key=True, sa_type=PlainText)
    name: str = Field(sa_type=PlainText)
    entity_id: str = Field(sa_type=PlainText)
    position: int = Field(sa_type=BigInteger)


class RelationRow(SQLModel, table=True):
    """Each relation of a namespace, as the first event that used it wrote it."""

    __tablename__ = "relations"

    namespace: str = Field(primary_key=True, sa_type=PlainText)
    relation_key: str = Field(primary_key=True, sa_type=PlainText)
    relation: str = Field(sa_type=PlainText)
    position: int = Field(sa_type=BigInteger)


class TallyRow(SQLModel, table=True):
    """Events per namespace, source and hour of recording, so that counts need no scan of the ledger."""

    __tablename__ = "tallies"

    namespace: str = Field(primary_key=True, sa_type=PlainText)
    source: str = Field(primary_key=True, sa_type=PlainText)
    hour: int = Field(primary_key=True, sa_type=BigInteger)  # its first instant
    events: int = Field(sa_type=BigInteger)


class ClockStepRow(SQLModel, table=True):
    """A place where `recorded_at` goes back. See `clock.Step`."""

    __tablename__ = "clock_steps"

    position: int = Field(primary_key=True, sa_type=SerialKey, sa_column_kwargs={"autoincrement": False})
    first_ahead: int = Field(sa_type=BigInteger)
    was: int = Field(sa_type=BigInteger)
    became: int = Field(sa_type=BigInteger)


class RefusalRow(SQLModel, table=True):
    """An event that was kept out of the ledger. The payload is bytes, since it may not be valid text."""

    __tablename__ = "refusals"
    __table_args__ = (
        # A stream entry that is delivered twice is refused once.
        Index("refusals_by_entry", "entry", unique=True),
        # Listing one namespace, newest first.
        Index("refusals_by_namespace", "namespace", "number"),
    )

    number: int | None = Field(default=None, primary_key=True, sa_type=SerialKey)
    refused_at: int = Field(sa_type=BigInteger)
    kind: str = Field(sa_type=PlainText)
    entry: str | None = Field(sa_type=PlainText)
    namespace: str = Field(sa_type=PlainText)
    source: str | None = Field(sa_type=PlainText)
    event_id: str | None = Field(sa_type=PlainText)
    field: str | None = Field(sa_type=PlainText)
    reason: str = Field(sa_type=PlainText)
    payload: bytes = Field(sa_type=LargeBinary)
    sent_by: str | None = Field(sa_type=PlainText)


events: Table = SQLModel.metadata.tables["events"]
pairings: Table = SQLModel.metadata.tables["pairings"]
relations: Table = SQLModel.metadata.tables["relations"]
tallies: Table = SQLModel.metadata.tables["tallies"]
clock_steps: Table = SQLModel.metadata.tables["clock_steps"]
refusals: Table = SQLModel.metadata.tables["refusals"]
