"""The table of questions. Times are microseconds since 1970."""

from sqlalchemy import BigInteger, Index, Table, false
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText


class QuestionRow(SQLModel, table=True):
    __tablename__ = "questions"
    __table_args__ = (
        # Whether any question is due, leases that ran out, and counts by status.
        Index("questions_by_status", "status", "due_at"),
        # The next question to claim.
        Index("questions_by_turn", "status", "in_batch", "namespace", "due_at"),
        # Listing one namespace, newest first.
        Index("questions_by_namespace", "namespace", "asked_at"),
        Index("questions_by_ref", "namespace", "ref"),
    )

    id: str = Field(primary_key=True, sa_type=PlainText)
    namespace: str = Field(sa_type=PlainText)
    request: str = Field(sa_type=PlainText)  # a `QuestionRequest`, as JSON
    status: str = Field(sa_type=PlainText)
    asked_at: int = Field(sa_type=BigInteger)
    # Queued: when it may next be tried. Running: when its lease runs out. Finished: when it finished.
    due_at: int = Field(sa_type=BigInteger)
    # Names one try, so that a worker which lost its lease cannot overwrite the next try's answer.
    claim: str | None = Field(None, sa_type=PlainText)
    crashes: int = Field(0, sa_type=BigInteger)
    # Why, and since when, it has been waiting for the model or the index to come back.
    trouble: str | None = Field(None, sa_type=PlainText)
    trouble_since: int | None = Field(None, sa_type=BigInteger)
    answer: str | None = Field(None, sa_type=PlainText)  # an `Answer`, as JSON
    reads: str | None = Field(None, sa_type=PlainText)  # the keys that the answer read or missed, as JSON
    ref: str | None = Field(None, sa_type=PlainText)
    in_batch: bool = Field(False, sa_column_kwargs={"server_default": false()})


questions: Table = SQLModel.metadata.tables["questions"]
