"""Demonstrations and cached plans."""

from alembic import op
from sqlalchemy import BigInteger, Column

from ripplewire.database import PlainText

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "demonstrations",
        Column("namespace", PlainText, primary_key=True),
        Column("digest", PlainText, primary_key=True),
        Column("origin", PlainText, nullable=False),
        Column("body", PlainText, nullable=False),
        Column("added_at", BigInteger, nullable=False),
    )
    op.create_table(
        "answer_memos",
        Column("namespace", PlainText, primary_key=True),
        Column("digest", PlainText, primary_key=True),
        Column("body", PlainText, nullable=False),
        Column("stored_at", BigInteger, nullable=False),
    )
    op.create_index("answer_memos_by_age", "answer_memos", ["stored_at"])
