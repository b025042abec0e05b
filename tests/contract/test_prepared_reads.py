"""A statement that keeps coming skips SQLAlchemy on SQLite, and must give what it gave before."""

import pytest
from sqlalchemy import bindparam, exists, func, select, text

from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.tables import events
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.storage.prepared import USES_BEFORE_PREPARING

AWKWARD = "O'Neil? %s :name __[POSTCOMPILE_names]"
NAMES = bindparam("names", expanding=True)


@pytest.fixture
def ledger(tmp_path):
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")
    ledger.record({"subject": name, "relation": "r", "object": "1", "meta": {"a": 1}} for name in ("A", "B", AWKWARD))
    yield ledger
    ledger.database.close()


def prepared(ledger, statement, parameters=None):
    for _ in range(USES_BEFORE_PREPARING):
        rows = ledger.database.rows(statement, parameters)
    return rows


@pytest.mark.parametrize(
    ("statement", "parameters"),
    [
        (select(events), {}),
        (select(events.c.position).where(events.c.subject == bindparam("name")), {"name": AWKWARD}),
        (select(events.c.position).where(events.c.subject.in_(NAMES)), {"names": ["B", AWKWARD]}),
        (select(events.c.position).where(events.c.subject.in_(NAMES)), {"names": []}),
        (select(events.c.position).where(events.c.subject.not_in(NAMES)), {"names": []}),
        (select(events.c.position).where(events.c.subject.in_(NAMES) | events.c.object.in_(NAMES)), {"names": ["A"]}),
        (select(events.c.position).where(events.c.subject.in_(("A", "B"))).limit(bindparam("most")), {"most": 1}),
        (select(exists().where(events.c.subject == "A").label("any"), func.count(events.c.position).label("n")), {}),
    ],
)
def test_rows_have_the_same_names_values_and_types(ledger, statement, parameters):
    with ledger.database.read() as connection:
        expected = connection.execute(statement, parameters).all()
    rows = prepared(ledger, statement, parameters)
    assert repr([row._asdict() for row in rows]) == repr([row._asdict() for row in expected])


def test_a_failed_read_is_an_outage_that_names_its_cause(ledger):
    statement = select(events.c.position)
    prepared(ledger, statement)
    with ledger.database.write() as connection:
        connection.execute(text("ALTER TABLE events RENAME TO mislaid"))
    with pytest.raises(DatabaseUnavailable, match="no such table: events"):
        ledger.database.rows(statement)


def test_closing_leaves_no_connection_open(ledger, tmp_path):
    prepared(ledger, select(events.c.position))
    ledger.database.close()
    assert not (tmp_path / "ledger.db-wal").exists()


def test_a_reader_sees_at_once_an_alias_that_another_process_records(ledger, tmp_path):
    for _ in range(USES_BEFORE_PREPARING):
        assert not ledger.snapshot().log.features.aliases
    Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}").record([{"op": "alias", "subject": "A", "object": "Alpha"}])
    assert ledger.snapshot().log.features.aliases
