"""Named receivers, subscriptions, and the refs of watches and questions."""

import sqlalchemy as sa
from alembic import op

from ripplewire.storage.database import PlainText

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "receivers",
        sa.Column("name", PlainText, primary_key=True),
        *(sa.Column(name, PlainText, nullable=False) for name in ("url", "secret", "format", "namespaces")),
    )
    op.create_table(
        "subscriptions",
        sa.Column("id", PlainText, primary_key=True),
        *(sa.Column(name, PlainText, nullable=False) for name in ("namespace", "receiver")),
        *(sa.Column(name, PlainText) for name in ("entity", "entity_id", "relation", "source", "watch_id")),
        sa.Column("owns_watch", sa.Boolean, nullable=False),
        *(sa.Column(name, sa.BigInteger, nullable=False) for name in ("position", "created_at", "alerts")),
        sa.Column("created_by", PlainText),
        sa.Column("last_alert_at", sa.BigInteger),
    )
    op.create_index("subscriptions_by_namespace", "subscriptions", ["namespace", "id"])
    op.create_index("subscriptions_by_receiver", "subscriptions", ["receiver", "watch_id", "position"])
    op.create_index("subscriptions_by_watch", "subscriptions", ["watch_id"])
    op.create_table(
        "coming_dates",
        sa.Column("receiver", PlainText, primary_key=True),
        *(sa.Column(name, sa.BigInteger, primary_key=True) for name in ("due_at", "position")),
    )
    op.add_column("watches", sa.Column("ref", PlainText))
    op.add_column("watches", sa.Column("baseline", PlainText))
    op.add_column("watches", sa.Column("baseline_instant", sa.BigInteger))
    op.create_index("watches_by_ref", "watches", ["namespace", "ref"])
    op.add_column("questions", sa.Column("ref", PlainText))
    op.create_index("questions_by_ref", "questions", ["namespace", "ref"])
