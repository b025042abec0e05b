"""The tables of watches and their changes. Times are microseconds since 1970."""

from sqlalchemy import BigInteger, Index, Table
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText, SerialKey


class WatchRow(SQLModel, table=True):
    __tablename__ = "watches"
    __table_args__ = (
        # The next watch to answer.
        Index("watches_by_due_at", "due_at"),
        # Listing one namespace, newest first: ids sort in the order of making.
        Index("watches_by_namespace", "namespace", "id"),
        Index("watches_by_ref", "namespace", "ref"),
    )

    id: str = Field(primary_key=True, sa_type=PlainText)
    namespace: str = Field(sa_type=PlainText)
    request: str = Field(sa_type=PlainText)  # a `WatchRequest`, as JSON
    created_at: int = Field(sa_type=BigInteger)
    created_by: str | None = Field(sa_type=PlainText)
    answer: str | None = Field(sa_type=PlainText)  # an `Answer`, as JSON
    # The two clocks of the answer; until there is one, those at which the watch was made.
    position: int = Field(sa_type=BigInteger)
    instant: int = Field(sa_type=BigInteger)
    # When a dated fact that the answer depends on next starts or ends.
    expires_at: int | None = Field(sa_type=BigInteger)
    # The last event that touched the answer, which is stale while this is past `position`; and since when.
    touched_by: int = Field(sa_type=BigInteger)
    touched_at: int | None = Field(sa_type=BigInteger)
    # When to answer it next; while it is claimed, when the lease runs out.
    due_at: int | None = Field(sa_type=BigInteger)
    # Names one try, so that a worker which lost its lease cannot overwrite the next try's answer.
    claim: str | None = Field(sa_type=PlainText)
    crashes: int = Field(sa_type=BigInteger)
    trouble: str | None = Field(sa_type=PlainText)  # why the last try gave no answer
    ref: str | None = Field(sa_type=PlainText)
    # The answer that its ref is taken to say, as JSON, and when that was given: the first, until the ref is corrected.
    baseline: str | None = Field(sa_type=PlainText)
    baseline_instant: int | None = Field(sa_type=BigInteger)


class DependencyRow(SQLModel, table=True):
    """What a watch's answer depends on; see `Dependency`. The primary key finds the watches that an event touches."""

    __tablename__ = "watch_dependencies"
    __table_args__ = (
        # Replacing one watch's dependencies.
        Index("watch_dependencies_by_watch", "watch_id"),
    )

    namespace: str = Field(primary_key=True, sa_type=PlainText)
    ref: str = Field(primary_key=True, sa_type=PlainText)
    side: str = Field(primary_key=True, sa_type=PlainText)
    relation_key: str = Field(primary_key=True, sa_type=PlainText)
    watch_id: str = Field(primary_key=True, sa_type=PlainText)


class ChangeRow(SQLModel, table=True):
    """Numbers are handed out under a lock, so they become visible in order and a stream can resume from one."""

    __tablename__ = "watch_changes"
    __table_args__ = (
        # One watch's changes, and one namespace's.
        Index("watch_changes_by_watch", "watch_id", "number"),
        Index("watch_changes_by_namespace", "namespace", "number"),
        # The changes that an event caused.
        Index("watch_changes_by_cause", "cause"),
    )

    number: int = Field(primary_key=True, sa_type=SerialKey, sa_column_kwargs={"autoincrement": False})
    watch_id: str = Field(sa_type=PlainText)
    namespace: str = Field(sa_type=PlainText)
    cause: int | None = Field(sa_type=BigInteger)  # a ledger position
    change: str = Field(sa_type=PlainText)  # a `WatchChange`, as JSON


watches: Table = SQLModel.metadata.tables["watches"]
dependencies: Table = SQLModel.metadata.tables["watch_dependencies"]
changes: Table = SQLModel.metadata.tables["watch_changes"]
