"""API keys and browser sessions."""

import sqlalchemy as sa
from alembic import op

from ripplewire.database import PlainText

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "api_keys",
        sa.Column("name", PlainText, primary_key=True),
        *(sa.Column(name, PlainText, nullable=False) for name in ("digest", "scope")),
        sa.Column("namespaces", PlainText),
        sa.Column("created_at", sa.BigInteger, nullable=False),
        sa.Column("revoked_at", sa.BigInteger),
    )
    op.create_index("api_keys_by_digest", "api_keys", ["digest"], unique=True)
    op.create_table(
        "browser_sessions",
        sa.Column("digest", PlainText, primary_key=True),
        sa.Column("key_name", PlainText, nullable=False),
        sa.Column("expires_at", sa.BigInteger, nullable=False),
    )
