"""Names that differ only in how they were typed are one name, in new ledgers and in stored ones."""

import importlib
import sqlite3
import tarfile
import unicodedata
from contextlib import closing
from pathlib import Path

import pytest
from alembic.migration import MigrationContext
from alembic.operations import Operations
from sqlalchemy import exc, text

from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import GENERATION, Indexer
from ripplewire.ledger import refs
from ripplewire.ledger.ledger import Ledger
from ripplewire.work.marks import Marks
from ripplewire_producers.events import event_fields
from ripplewire_producers.sources.files.content import open_content
from ripplewire_producers.sources.files.reading import EventFile, FileOptions
from ripplewire_producers.text import match_key
from support.encoders import FlatEncoder
from support.watching import Clock, Desk

TESTS = Path(__file__).parents[1]


def released_key(name):
    return " ".join(unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold()).split())


def values(ledger, subject, relation=None, namespace="default"):
    snapshot = ledger.snapshot(namespace)
    return [fact.object for fact in snapshot.read(snapshot.entity(subject), relation).facts]


def migrate_keys(ledger):
    migration = importlib.import_module("ripplewire.storage.migrations.versions.0009_name_keys")
    with ledger.database.write() as connection, Operations.context(MigrationContext.configure(connection)):
        migration.upgrade()


@pytest.mark.parametrize(
    "spellings",
    [
        ["O'Dwyer", "O’Dwyer", "OʼDwyer", "O`Dwyer", "O´Dwyer", "O‘DWYER", "O＇Dwyer", "O｀Dwyer"],
        ["Rolls-Royce", "Rolls‐Royce", "Rolls‑Royce", "Rolls–Royce", "Rolls—Royce", "Rolls−Royce", "Rolls－Royce"],
        ["Işıklı Demir", "IŞIKLI DEMİR", "Işikli Demir", "IŞIKLI DEMI\u0307R"],
        ["KTR商事 1", "ＫＴＲ商事\u3000１"],
        ["ガス", "ｶﾞｽ"],
        ["Café Nord", "\ufeffCafe\u200d\u0301 \u200b Nord\u200f", "Ca\u00adfé\u00a0Nord", "\u2066Café Nord\u2069"],
        ['The "Larks"', "The “Larks”"],
    ],
)
def test_spellings_of_one_name_share_a_key(spellings):
    [key] = set(map(match_key, spellings))
    assert match_key(key) == key


def test_names_that_mean_different_things_stay_apart():
    names = ["C", "C++", "C#", "Room 101", "Room 102", "Room 10²", "-5", "5", "ODwyer", "O'Dwyer", "Peña", "Pena"]
    names += ["コピー", "コピ-", "\u200b", ""]
    assert len(set(map(match_key, names))) == len(names)


@pytest.mark.parametrize(
    ("file", "subject", "holder"),
    [
        ("02-apostrophe.csv", "O'Dwyer Foods", "Di Wu"),
        ("03-turkish-i.csv", "Işıklı Demir", "Can Ural"),
        ("04-invisible.jsonl", "شركة النورس", "Dana Safi"),
        ("05-fullwidth.csv", "KTR商事", "Ren Kudo"),
    ],
)
def test_a_later_row_under_another_spelling_supersedes(shared_ledger, namespace, file, subject, holder):
    with open_content(str(TESTS / "inputs" / file)) as content:
        shared_ledger.record(row.value for row in EventFile(content, FileOptions(namespace)).rows())
    assert values(shared_ledger, subject, namespace=namespace) == [holder]


def test_a_stored_ledger_gets_the_new_keys_and_its_index_and_watches_follow(ledger, monkeypatch, tmp_path):
    desk = Desk(ledger, Clock(monkeypatch))
    long_name = "L’" + "é" * 200
    with closing(EdgeStore(tmp_path / "index")) as store:
        indexer = Indexer(ledger, FlatEncoder(), store)

        def indexed():
            while indexer.step():
                pass
            now = ledger.snapshot()
            return {position for position, _ in indexer.nearest_versions("", "default", now.at, now.position, 50)}

        with monkeypatch.context() as released:
            released.setattr(refs, "match_key", released_key)
            released.setattr(refs, "relation_key", released_key)
            desk.record("O'Dwyer", "vice-chair", "Cy Moss", valid_from="2019")
            desk.record("O’Dwyer", "vice–chair", "Di Wu", valid_from="2024")
            desk.record("D’Arcy", "seat", "Lyon", subject_id="Q’1")
            desk.record("D'Arcy", "size", "9", subject_id="Q’1")
            desk.record(long_name, "seat", "Nice")
            desk.record("O’Dwyer", object="Ｏdw", op="alias")
            desk.record(relation="vice–chair", object="deputy’s", op="alias")
            answered, waiting = desk.watch("O'Dwyer > vice-chair"), desk.watch("Ana’s > seat")
            assert indexed() == {1, 2, 3, 4, 5}
        migrate_keys(ledger)
        assert indexed() == {2, 3, 4, 5}
    assert values(ledger, "odw", "deputy's") == ["Di Wu"]
    assert values(ledger, "d`arcy") + values(ledger, long_name.replace("’", "'")) == ["Lyon", "9", "Nice"]
    assert ledger.snapshot().relations() == ["vice-chair", "seat", "size"]
    assert [change[:2] for change in desk.changes(answered)] == [("Cy Moss", "Di Wu")]
    desk.record("Ana's", "seat", "Oslo")
    assert [change[1] for change in desk.changes(waiting)] == ["Oslo"]
    with pytest.raises(exc.IntegrityError, match="append-only"), ledger.database.write() as connection:
        connection.execute(text("UPDATE events SET object = 'x'"))


def test_a_ledger_whose_keys_stay_keeps_its_index(ledger):
    ledger.record([{"subject": "Café Nord", "subject_id": "1", "relation": "owner", "object": "O'Dwyer"}])
    migrate_keys(ledger)
    assert Marks(ledger.database).get(GENERATION) == 0


def test_the_released_data_folder_is_migrated_and_its_events_are_still_duplicates(tmp_path):
    with tarfile.open(TESTS / "releases/cd5a1d0/home.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    respelt = "Caf\u00adé Ｎord"
    with closing(sqlite3.connect(tmp_path / "ledger.db")) as database, database:
        database.row_factory = sqlite3.Row
        last = dict(database.execute("SELECT * FROM events ORDER BY position DESC").fetchone())
        row = dict(database.execute("SELECT * FROM events WHERE namespace = 's13' ORDER BY position DESC").fetchone())
        row |= {"position": last["position"] + 1, "recorded_at": last["recorded_at"], "event_id": "e9"}
        row |= {"subject": respelt, "subject_ref": f"n:{released_key(respelt)}", "object": "Cy", "object_ref": "n:cy"}
        database.execute(f"INSERT INTO events VALUES ({','.join('?' * len(row))})", list(row.values()))
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")
    with closing(ledger.database):
        assert values(ledger, "Café Nord", namespace="s13") == ["Cy"]
        stored = [event_fields(event.as_written()) for event in ledger.after(0)]
        assert {receipt.status for receipt in ledger.record(stored)} == {"duplicate"}
