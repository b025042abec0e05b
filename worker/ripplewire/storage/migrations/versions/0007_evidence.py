"""A proposal's confidence, its new names, and the reports that bear it out."""

import sqlalchemy as sa
from alembic import op

from ripplewire.storage.database import PlainText

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("proposals", sa.Column("confidence", sa.Float))
    op.add_column("proposals", sa.Column("new_names", PlainText))
    op.add_column("proposals", sa.Column("subject_id", PlainText))
    op.create_table(
        "proposal_evidence",
        sa.Column("proposal_id", PlainText, sa.ForeignKey("proposals.id"), primary_key=True),
        sa.Column("report_id", PlainText, sa.ForeignKey("reports.id"), primary_key=True),
        sa.Column("text", PlainText, nullable=False),
        sa.Column("valid_from", PlainText),
        sa.Column("confidence", sa.Float),
        sa.Column("caution", PlainText),
    )
    op.create_index("proposal_evidence_by_report", "proposal_evidence", ["report_id"])
    op.execute(
        "INSERT INTO proposal_evidence (proposal_id, report_id, text, valid_from, caution)"
        " SELECT id, report_id, text, valid_from, caution FROM proposals"
    )
