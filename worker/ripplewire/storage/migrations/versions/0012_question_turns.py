"""Questions take turns by namespace, and those of a batch wait for the others."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("questions", sa.Column("in_batch", sa.Boolean, nullable=False, server_default=sa.false()))
    op.create_index("questions_by_turn", "questions", ["status", "in_batch", "namespace", "due_at"])
