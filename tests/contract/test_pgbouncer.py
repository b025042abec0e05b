"""The ledger through a real PgBouncer in transaction mode."""

from contextlib import closing

import psycopg
import pytest
from sqlalchemy import text

from ripplewire.ledger.ledger import Ledger
from support.servers import PgBouncer

SETTINGS = "SELECT current_setting('enable_sort'), current_setting('jit'), count(*) FROM pg_prepared_statements"


@pytest.fixture
def pooled_url(postgres):
    with closing(PgBouncer(postgres)) as pooler:
        yield postgres.new_database().replace(f":{postgres.port}/", f":{pooler.port}/")


def test_clients_that_share_one_session_record_everything_and_leave_nothing_in_it(pooled_url):
    ledgers = [Ledger.open(pooled_url) for _ in range(2)]
    for number in range(16):  # psycopg prepares a statement once it has run five times.
        ledger = ledgers[number % 2]
        (receipt,) = ledger.record([{"subject": "Acme", "relation": "price", "object": str(number)}])
        assert (receipt.status, ledger.head()) == ("recorded", number + 1)
    assert ledgers[0].database.rows(text(SETTINGS)) == [("off", "off", 0)]
    with psycopg.connect(pooled_url) as other:
        assert other.execute(SETTINGS).fetchone() == ("on", "on", 0)
    for ledger in ledgers:
        ledger.database.close()


def test_a_direct_connection_keeps_its_settings_for_the_session(postgres):
    with closing(Ledger.open(postgres.new_database()).database) as database, database.engine.connect() as connection:
        assert connection.scalar(text("SHOW enable_sort")) == "off"
