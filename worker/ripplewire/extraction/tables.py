"""The tables of reports and proposals. Dates that users wrote are ISO text; other times are microseconds since 1970."""

from sqlalchemy import BigInteger, Float, Index, Table
from sqlmodel import Field, SQLModel

from ripplewire.storage.database import PlainText


class ReportRow(SQLModel, table=True):
    __tablename__ = "reports"
    __table_args__ = (
        # The next report to claim, and leases that ran out.
        Index("reports_by_status", "status", "due_at"),
        # Listing one namespace.
        Index("reports_by_namespace", "namespace", "id"),
        # The latest version of an item.
        Index("reports_by_item", "item", "version", unique=True),
    )

    id: str = Field(primary_key=True, sa_type=PlainText)
    # A digest of the namespace, the source and the source's id, which all versions of an article share.
    item: str = Field(sa_type=PlainText)
    version: int = Field(sa_type=BigInteger)
    namespace: str = Field(sa_type=PlainText)
    source: str = Field(sa_type=PlainText)
    time: str = Field(sa_type=PlainText)
    url: str | None = Field(None, sa_type=PlainText)
    text: str = Field(sa_type=PlainText)
    sent_by: str | None = Field(None, sa_type=PlainText)
    status: str = Field(sa_type=PlainText)
    # Queued: when it may next be tried. Running: when its lease runs out. Finished: when it finished.
    due_at: int = Field(sa_type=BigInteger)
    # Names one try, so that a worker which lost its lease cannot add proposals beside the next try's.
    claim: str | None = Field(None, sa_type=PlainText)
    crashes: int = Field(0, sa_type=BigInteger)
    reason: str | None = Field(None, sa_type=PlainText)
    skipped: str | None = Field(None, sa_type=PlainText)  # [sentence, reason] pairs, as JSON


class ProposalRow(SQLModel, table=True):
    __tablename__ = "proposals"
    __table_args__ = (
        # The review queue of one namespace.
        Index("proposals_by_status", "namespace", "status", "id"),
        Index("proposals_by_report", "report_id"),
        # Approved proposals whose event has not reached the stream.
        Index("proposals_unsent", "unsent_since"),
    )

    id: str = Field(primary_key=True, sa_type=PlainText)
    report_id: str = Field(foreign_key="reports.id", sa_type=PlainText)
    namespace: str = Field(sa_type=PlainText)
    status: str = Field(sa_type=PlainText)
    op: str = Field(sa_type=PlainText)
    subject: str = Field(sa_type=PlainText)
    relation: str = Field(sa_type=PlainText)
    object: str = Field(sa_type=PlainText)
    valid_from: str | None = Field(None, sa_type=PlainText)
    text: str = Field(sa_type=PlainText)
    caution: str | None = Field(None, sa_type=PlainText)
    # From op to valid_from as the model proposed them, as JSON. A correction leaves it alone.
    as_proposed: str = Field(sa_type=PlainText)
    reviewed_by: str | None = Field(None, sa_type=PlainText)
    reviewed_at: int | None = Field(None, sa_type=BigInteger)
    unsent_since: int | None = Field(None, sa_type=BigInteger)
    confidence: float | None = Field(None, sa_type=Float)
    new_names: str | None = Field(None, sa_type=PlainText)  # `NewName`s, as JSON
    subject_id: str | None = Field(None, sa_type=PlainText)


class EvidenceRow(SQLModel, table=True):
    """What one report says for a proposal. The proposal's own row repeats that of its leading report."""

    __tablename__ = "proposal_evidence"
    __table_args__ = (Index("proposal_evidence_by_report", "report_id"),)

    proposal_id: str = Field(primary_key=True, foreign_key="proposals.id", sa_type=PlainText)
    report_id: str = Field(primary_key=True, foreign_key="reports.id", sa_type=PlainText)
    text: str = Field(sa_type=PlainText)
    valid_from: str | None = Field(None, sa_type=PlainText)
    confidence: float | None = Field(None, sa_type=Float)
    caution: str | None = Field(None, sa_type=PlainText)


reports: Table = SQLModel.metadata.tables["reports"]
proposals: Table = SQLModel.metadata.tables["proposals"]
evidence: Table = SQLModel.metadata.tables["proposal_evidence"]
