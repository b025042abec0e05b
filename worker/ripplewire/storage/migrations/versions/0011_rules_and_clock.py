"""What a rule event says, and where the clock stepped back."""

import sqlalchemy as sa
from alembic import op

from ripplewire.storage.database import PlainText, SerialKey

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("events", sa.Column("rule", PlainText))
    op.create_table(
        "clock_steps",
        sa.Column("position", SerialKey, primary_key=True, autoincrement=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("first_ahead", "was", "became")),
    )
