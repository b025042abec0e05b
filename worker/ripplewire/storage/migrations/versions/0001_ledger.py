"""The ledger."""

import sqlalchemy as sa
from alembic import op

from ripplewire.database import PlainText, SerialKey

revision = "0001"
down_revision = None


def _texts(names: str, *, nullable: bool = False, primary_key: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, PlainText, nullable=nullable, primary_key=primary_key) for name in names.split()]


def _number(name: str, *, nullable: bool = False) -> sa.Column[int]:
    return sa.Column(name, sa.BigInteger, nullable=nullable)


def upgrade() -> None:
    _create_events()
    op.create_table(
        "pairings",
        *_texts("namespace name_ref id_ref", primary_key=True),
        *_texts("name entity_id"),
        _number("position"),
    )
    op.create_index("pairings_by_id", "pairings", ["namespace", "id_ref"])
    op.create_table(
        "relations", *_texts("namespace relation_key", primary_key=True), *_texts("relation"), _number("position")
    )
    op.create_table(
        "tallies",
        *_texts("namespace source", primary_key=True),
        sa.Column("hour", sa.BigInteger, primary_key=True),
        _number("events"),
    )
    op.create_table(
        "refusals",
        sa.Column("number", SerialKey, primary_key=True),
        _number("refused_at"),
        *_texts("kind namespace reason"),
        *_texts("entry source event_id field sent_by", nullable=True),
        sa.Column("payload", sa.LargeBinary, nullable=False),
    )
    op.create_index("refusals_by_entry", "refusals", ["entry"], unique=True)
    op.create_index("refusals_by_namespace", "refusals", ["namespace", "number"])


def _create_events() -> None:
    op.create_table(
        "events",
        sa.Column("position", SerialKey, primary_key=True, autoincrement=False),
        _number("recorded_at"),
        *_texts("namespace source event_id op"),
        *_texts("subject subject_id relation object object_id", nullable=True),
        _number("time"),
        _number("valid_from"),
        _number("valid_to", nullable=True),
        *_texts("time_precision valid_from_precision valid_to_precision target_source target_id", nullable=True),
        *_texts("text url meta sent_by subject_ref relation_key object_ref", nullable=True),
        sa.Column("rank", sa.SmallInteger, nullable=False),
        sa.CheckConstraint("valid_to > valid_from", name="events_period"),
    )
    op.create_index("events_identity", "events", ["namespace", "source", "event_id"], unique=True)
    op.create_index(
        "events_by_key", "events", ["namespace", "subject_ref", "relation_key", "valid_from", "rank", "time"]
    )
    op.create_index("events_by_object", "events", ["namespace", "object_ref", "relation_key", "position"])
    op.create_index("events_by_recorded_at", "events", ["recorded_at", "position"])
    for name, columns, condition in (
        ("events_by_target", ["namespace", "target_source", "target_id"], sa.text("target_id IS NOT NULL")),
        ("events_aliases", ["namespace", "position"], sa.text("op = 'alias'")),
    ):
        op.create_index(name, "events", columns, sqlite_where=condition, postgresql_where=condition)

    if op.get_bind().dialect.name == "sqlite":
        for verb in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER events_no_{verb} BEFORE {verb} ON events "
                "BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END"
            )
    else:
        op.execute(
            "CREATE FUNCTION ripplewire_append_only() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE 'the ledger is append-only' USING ERRCODE = 'integrity_constraint_violation'; END $$"
        )
        op.execute(
            "CREATE TRIGGER events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
            "EXECUTE FUNCTION ripplewire_append_only()"
        )
