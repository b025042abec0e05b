"""Items under embargo, and the record of erasures."""

import sqlalchemy as sa
from alembic import op

from ripplewire.storage.database import PlainText

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "embargoes",
        sa.Column("id", PlainText, primary_key=True),
        *(sa.Column(name, PlainText, nullable=False) for name in ("namespace", "kind", "source", "item_id", "body")),
        sa.Column("until", sa.BigInteger, nullable=False),
        sa.Column("sent_at", sa.BigInteger, nullable=False),
        sa.Column("sent_by", PlainText),
    )
    op.create_index("embargoes_identity", "embargoes", ["namespace", "kind", "source", "item_id"], unique=True)
    op.create_index("embargoes_by_until", "embargoes", ["until", "id"])
    op.create_table(
        "erasures",
        sa.Column("number", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("namespace", PlainText, nullable=False),
        sa.Column("erased_by", PlainText),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("erased_at", "events", "others")),
    )
