"""Reports and proposals under review."""

import sqlalchemy as sa
from alembic import op

from ripplewire.database import PlainText

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "reports",
        sa.Column("id", PlainText, primary_key=True),
        *(sa.Column(n, PlainText, nullable=False) for n in ("item", "namespace", "source", "time", "text", "status")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("version", "due_at", "crashes")),
        *(sa.Column(name, PlainText) for name in ("url", "sent_by", "claim", "reason", "skipped")),
    )
    op.create_index("reports_by_status", "reports", ["status", "due_at"])
    op.create_index("reports_by_namespace", "reports", ["namespace", "id"])
    op.create_index("reports_by_item", "reports", ["item", "version"], unique=True)
    required = ("namespace", "status", "op", "subject", "relation", "object", "text", "as_proposed")
    op.create_table(
        "proposals",
        sa.Column("id", PlainText, primary_key=True),
        sa.Column("report_id", PlainText, sa.ForeignKey("reports.id"), nullable=False),
        *(sa.Column(name, PlainText, nullable=False) for name in required),
        *(sa.Column(name, PlainText) for name in ("valid_from", "caution", "reviewed_by")),
        *(sa.Column(name, sa.BigInteger) for name in ("reviewed_at", "unsent_since")),
    )
    op.create_index("proposals_by_status", "proposals", ["namespace", "status", "id"])
    op.create_index("proposals_by_report", "proposals", ["report_id"])
    op.create_index("proposals_unsent", "proposals", ["unsent_since"])
