"""Watches, their changes, and the webhook outbox."""

import sqlalchemy as sa
from alembic import op

from ripplewire.database import PlainText, SerialKey

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "watches",
        sa.Column("id", PlainText, primary_key=True),
        *(sa.Column(name, PlainText, nullable=False) for name in ("namespace", "request")),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("created_at", "position", "instant", "touched_by", "crashes")
        ),
        *(sa.Column(name, sa.BigInteger) for name in ("expires_at", "touched_at", "due_at")),
        *(sa.Column(name, PlainText) for name in ("created_by", "claim", "trouble", "answer")),
    )
    op.create_index("watches_by_due_at", "watches", ["due_at"])
    op.create_index("watches_by_namespace", "watches", ["namespace", "id"])
    op.create_table(
        "watch_dependencies",
        *(
            sa.Column(name, PlainText, primary_key=True)
            for name in ("namespace", "ref", "side", "relation_key", "watch_id")
        ),
    )
    op.create_index("watch_dependencies_by_watch", "watch_dependencies", ["watch_id"])
    op.create_table(
        "watch_changes",
        sa.Column("number", SerialKey, primary_key=True, autoincrement=False),
        sa.Column("cause", sa.BigInteger),
        *(sa.Column(name, PlainText, nullable=False) for name in ("watch_id", "namespace", "change")),
    )
    op.create_index("watch_changes_by_watch", "watch_changes", ["watch_id", "number"])
    op.create_index("watch_changes_by_namespace", "watch_changes", ["namespace", "number"])
    op.create_index("watch_changes_by_cause", "watch_changes", ["cause"])
    op.create_table(
        "deliveries",
        sa.Column("number", SerialKey, primary_key=True),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("attempts", "created_at", "due_at")),
        *(
            sa.Column(name, PlainText, nullable=False)
            for name in ("id", "receiver_key", "receiver", "type", "status", "body")
        ),
        sa.Column("problem", PlainText),
    )
    op.create_index("deliveries_by_status", "deliveries", ["status", "receiver_key", "due_at"])
