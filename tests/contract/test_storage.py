"""The schema, concurrent writers, and taking the data along."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import exc, text
from sqlmodel import SQLModel

import ripplewire
from ripplewire import RipplewireError
from ripplewire.ledger import recording
from ripplewire.ledger.archive import export_lines, import_lines
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.spreadsheet import csv_lines
from ripplewire.storage.database import Database
from support.waiting import eventually


def price(value, **fields):
    return {"subject": "Tea", "relation": "price", "object": value, **fields}


def test_the_migrations_build_the_declared_schema(ledger):
    package = Path(ripplewire.__file__).parent
    for module in package.rglob("*.py"):
        if "table=True" in module.read_text():
            import_module(".".join(module.relative_to(package.parent).with_suffix("").parts))
    with ledger.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_a_database_from_a_newer_release_is_refused(ledger, database_url):
    with ledger.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(RipplewireError, match="newer Ripplewire"):
        Database.open(database_url)


@pytest.mark.parametrize("statement", ["UPDATE events SET object = 'x'", "DELETE FROM events"])
def test_the_database_itself_refuses_to_change_an_event(shared_ledger, namespace, statement):
    shared_ledger.record([price(1, namespace=namespace)])
    with pytest.raises(exc.IntegrityError, match="append-only"), shared_ledger.database.write() as connection:
        connection.execute(text(statement))


def test_a_follower_skips_nothing_when_the_second_writer_is_ready_to_commit_first(ledger, monkeypatch):
    first_has_written, first_may_commit, second_has_started = (threading.Event() for _ in range(3))
    append, followed = recording.append, []

    def stalling_append(database, connection, new):
        append(database, connection, new)
        if new[0].event_id == "first":
            first_has_written.set()
            first_may_commit.wait(60)

    def follow():
        followed.extend(ledger.after(followed[-1].position if followed else 0))

    def second_writer():
        second_has_started.set()
        ledger.record([price(2, id="second")])

    def second_is_queued_or_done():
        waiting = text("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return second.done() or (
            second_has_started.is_set() if ledger.database.is_sqlite else ledger.database.value(waiting)
        )

    monkeypatch.setattr(recording, "append", stalling_append)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ledger.record, [price(1, id="first")])
        first_has_written.wait(60)
        second = pool.submit(second_writer)
        eventually(second_is_queued_or_done)
        follow()
        first_may_commit.set()
        first.result(), second.result()
    follow()
    assert [(event.position, event.event_id) for event in followed] == [(1, "first"), (2, "second")]


def test_concurrent_writers_record_each_event_once_with_no_gaps_and_a_clock_that_never_goes_back(ledger):
    def write(offset):
        return [
            r.status
            for n in range(20)
            for r in ledger.record(price(1, id=f"{(n + offset) % 20}-{i}") for i in range(5))
        ]

    with ThreadPoolExecutor(4) as pool:
        statuses = [status for batch in pool.map(write, range(0, 20, 5)) for status in batch]
    events = ledger.after(0)
    assert (statuses.count("recorded"), statuses.count("duplicate")) == (100, 300)
    assert [event.position for event in events] == list(range(1, 101))
    assert [event.recorded_at for event in events] == sorted(event.recorded_at for event in events)


@pytest.fixture
def original(tmp_path):
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'original.db'}", ZoneInfo("Asia/Tokyo"))
    ledger.record([price("1\u2028€", id="a", valid_from="2020-03", subject_id="t", meta={"k": [1, None]})], "desk")
    ledger.record([price(2, id="b", time="2021", valid_to="2999-01-02"), price(3, namespace="other")])
    ledger.record([{"op": "retract", "target": {"id": "b"}}, {"op": "alias", "subject": "Tea", "object": "Chai"}])
    return ledger


def exported(ledger):
    return [line.encode() for line in export_lines(ledger, ledger.head())]


def test_an_import_gives_the_same_rows_and_the_same_reads_as_known_at_every_time(original, ledger):
    assert import_lines(ledger, exported(original)) == 5

    assert ledger.after(0) == original.after(0)
    copy = Ledger(ledger.database, original.zone)
    for known_at in [event.as_reply(original.zone).recorded_at for event in original.after(0)]:
        for name in ("tea", "chai"):
            before, after = (each.snapshot(known_at=known_at) for each in (original, copy))
            assert after.read(after.entity(name)) == before.read(before.entity(name))
    assert (copy.count("default"), copy.record([price(3, namespace="other", id="new")])[0].position) == (4, 6)


def test_a_damaged_export_or_a_ledger_in_use_imports_nothing(original, ledger):
    lines = exported(original)
    for damaged, complaint in [
        (lines[:-1], "cut short"),
        ([*lines[:3], b"{"], "line 4"),
        ([lines[0], lines[2], lines[1]], "expected position 1"),
        ([json.dumps(price(1)).encode()], "not a file from"),
    ]:
        with pytest.raises(RipplewireError, match=complaint):
            import_lines(ledger, damaged)
        assert ledger.head() == 0
    with pytest.raises(RipplewireError, match="not empty"):
        import_lines(original, lines)


def test_an_export_of_format_version_1_opens(ledger):
    import_lines(ledger, Path(__file__).with_name("export-v1.jsonl").read_bytes().splitlines())
    then, now = ledger.snapshot(known_at="2025-06-01T12:00:02Z"), ledger.snapshot()
    assert [fact.object for fact in then.read(then.entity("Acme")).facts] == ["Bo"]
    assert [(fact.object, fact.valid_from) for fact in now.read(now.entity("Acme")).facts] == [("Ana", "2019")]


def test_a_csv_export_keeps_text_from_being_read_as_a_formula(original):
    original.record([price(value) for value in ("=1+1", " @SUM(A1)", "-2+3", "-2.5")])
    cells = [line.split('","')[10] for line in list(csv_lines(original, original.head()))[-4:]]
    assert cells == ["'=1+1", "' @SUM(A1)", "'-2+3", "-2.5"]
