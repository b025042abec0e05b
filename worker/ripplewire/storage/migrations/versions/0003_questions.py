"""Queued questions, marks and leases."""

import sqlalchemy as sa
from alembic import op

from ripplewire.database import PlainText

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "questions",
        sa.Column("id", PlainText, primary_key=True),
        *(sa.Column(name, PlainText, nullable=False) for name in ("namespace", "request", "status")),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("asked_at", "due_at", "crashes")),
        *(sa.Column(name, PlainText) for name in ("claim", "trouble", "answer", "reads")),
        sa.Column("trouble_since", sa.BigInteger),
    )
    op.create_index("questions_by_status", "questions", ["status", "due_at"])
    op.create_index("questions_by_namespace", "questions", ["namespace", "asked_at"])
    op.create_table(
        "marks", sa.Column("name", PlainText, primary_key=True), sa.Column("value", sa.BigInteger, nullable=False)
    )
    op.create_table(
        "leases",
        sa.Column("name", PlainText, primary_key=True),
        sa.Column("holder", PlainText, nullable=False),
        sa.Column("until", sa.BigInteger, nullable=False),
    )
