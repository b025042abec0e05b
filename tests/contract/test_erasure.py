"""Erasure: what the ledger reads afterwards, and what is left in any table or file."""

import json
import random
from contextlib import closing

import pytest
from sqlalchemy import MetaData, exc, select, text

from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.memo import Memo
from ripplewire.core import Core
from ripplewire.desk.erasure import eraser as erasing
from ripplewire.desk.erasure import files, stores
from ripplewire.desk.erasure.eraser import Eraser
from ripplewire.desk.erasure.mentions import Mentions
from ripplewire.extraction.findings import Extraction, Finding
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire.index.search import search_facts
from ripplewire.ingest.consumer import Consumer
from ripplewire.ledger.archive import export_lines, import_lines
from ripplewire.ledger.edits import edits_page
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.reads import diff_page, history_page
from ripplewire.ledger.recent import Filter
from ripplewire.ledger.topics import Topic
from ripplewire.operations.private_redis import PrivateRedis
from ripplewire.settings import Settings
from ripplewire.watching.subscriptions import Subscriptions
from ripplewire.webhooks.receivers import Receiver
from ripplewire.webhooks.registry import Registry
from ripplewire_producers import Publisher
from ripplewire_producers.alerts import ReceiverRequest, SubscriptionRequest
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.reports import NewName, ReportRequest
from ripplewire_producers.stream import connect
from ripplewire_producers.submissions import new_id
from support.encoders import FlatEncoder
from support.watching import Clock, Desk, in_days, random_event

HER = "Zoë Quillfeather"
# Each occurs only in what is said of her.
SECRETS = ("quillfeather", "zqueue", "p77041", "harbourside", "blood type", "allergic", "wrong street")


def fact(subject, relation, value, **fields):
    return {"subject": subject, "relation": relation, "object": value, **fields}


EVENTS = [
    fact("Acme", "CEO", "Ann Roe", valid_from="2010"),
    fact("Acme", "CEO", HER, object_id="P77041", valid_from="2015", id="zoe-quillfeather-1", text=f"{HER} leads."),
    fact("Acme", "CEO", "Bo Lind", valid_from="2020", text=f"Bo Lind follows {HER}.", id="bo"),
    fact("Acme", "director", "Cy Fox", op="add", url="https://example.com/Zo%C3%AB_Quillfeather"),
    fact("Acme", "director", HER, op="add"),
    fact(HER, "address", "12 Harbourside Lane", id="address", meta={"note": "allergic"}),
    fact("ZQueue", "blood type", "AB", id="blood"),
    {"op": "alias", "subject": "ZQueue", "object": HER},
    {"op": "retract", "target": {"id": "zoe-quillfeather-1"}, "id": "oops"},
    {"op": "retract", "target": {"id": "oops"}, "text": "It was the wrong street."},
]
RULES = [
    {"relation": "r", "inverse": "r"},
    {"relation": "s", "inverse": "t"},
    {"relation": "t", "values": "one"},
    {"relation": "s", "values": "many"},
    {"for_source": "wire", "rank": 5},
    {"relation": "r", "values": "one"},
]


@pytest.fixture
def core(database_url, tmp_path, monkeypatch):
    monkeypatch.setattr(Core, "encoder", FlatEncoder())
    with closing(Core(Settings(home=tmp_path, database_url=database_url))) as core:
        yield core


@pytest.fixture
def shared_core(shared_ledger, tmp_path):
    url = shared_ledger.database.url.render_as_string(hide_password=False)
    with closing(Core(Settings(home=tmp_path, database_url=url))) as core:
        yield core


def erase(core, subject, namespace="default", subject_id=None, dry_run=False):
    return Eraser(core, keeps_an_index=True).erase(namespace, subject, subject_id, dry_run=dry_run, by="ops")


def read(ledger, subject, relation=None, namespace="default", subject_id=None, **clocks):
    snapshot = ledger.snapshot(namespace, **clocks)
    reading = snapshot.read(snapshot.entity(subject, subject_id), relation)
    return sorted(fact.object for fact in reading.facts) or reading.state


def all_rows(database):
    with database.read() as connection:
        schema = MetaData()
        schema.reflect(connection)
        return {name: repr(connection.execute(select(table)).all()).lower() for name, table in schema.tables.items()}


def holding_secrets(contents):
    return {place for place, content in contents.items() if any(secret in content for secret in SECRETS)}


def all_files(home):
    return {str(path.relative_to(home)): written_parts(path) for path in home.rglob("*") if path.is_file()}


def written_parts(path):
    """The index's files are mostly zeros."""
    zeros = bytes(1 << 16)
    with path.open("rb") as file:
        blocks = [block for block in iter(lambda: file.read(len(zeros)), b"") if block != zeros]
    return b"".join(blocks).decode("latin-1").lower()


def fill_every_store(core, monkeypatch):
    database, ledger = core.database, core.ledger
    receiver = Receiver("http://127.0.0.1/never-called", (), frozenset({"edit", "change"}), frozenset())
    desk = Desk(ledger, Clock(monkeypatch), receivers=[receiver])
    desk.outbox.add_edits(ledger, receiver)
    directors = desk.watch("Acme > director")
    with closing(PrivateRedis(core.settings.home / "redis")) as server, Publisher(server.url) as publisher:
        consumer = Consumer(connect(server.url), database, "test")
        publisher.publish([*EVENTS, fact(HER, "born", "1984", valid_from="soon")])
        publisher.publish(fact("Beta", "chair", HER, embargo_until="2999"))
        while consumer.step(1) or not ledger.head():
            pass
        publisher.publish(fact(HER, "pet", "an allergic cat"))  # It is still in the stream.
    desk.watch(f"{HER} > address")
    Registry(database).put("desk", ReceiverRequest(url=receiver.url))
    Subscriptions(ledger).create(SubscriptionRequest(entity=HER, receiver="desk"))
    desk.ask("12 Harbourside Lane < address")
    desk.ask("Acme > CEO")
    desk.outbox.add_edits(ledger, receiver)
    reports = ReportQueue(database, ledger.zone)
    reports.submit(ReportRequest(text="Ms Quillfeather moved. Di Orr chairs Acme."))
    moved = Finding("set", HER, "address", "Elm", None, "Ms Quillfeather moved.", 0.9)
    near = (NewName(field="object", name="Di Orr", near=[HER]),)
    chair = Finding("set", "Acme", "chair", "Di Orr", None, "Di Orr chairs Acme.", 0.9, new_names=near)
    reports.finish(reports.claim(new_id()), Extraction([moved, chair]), None)
    demonstration = Demonstration(new_facts=(f"{HER} leads Acme.",), question="Who?", thought="She.", answer=HER)
    Pool(database, "default").add([demonstration], "few-shot")
    memo = Memo(database, "default")
    memo.put("digest", HER)
    memo.save()
    while core.indexer.step():
        pass
    return desk, directors


def test_no_table_and_no_file_holds_a_byte_of_the_entity(core, monkeypatch):
    desk, directors = fill_every_store(core, monkeypatch)
    before = all_rows(core.database)
    # A new table must be given a `Store`, and a row above, or be declared to hold nothing that users write.
    assert before.keys() - stores.WITHOUT_USERS_TEXT == stores.LEDGER_TABLES | stores.SWEPT_TABLES
    assert holding_secrets(before) == stores.LEDGER_TABLES | stores.SWEPT_TABLES
    assert {name.split("/")[0] for name in holding_secrets(all_files(core.settings.home))} >= {"redis", "index"}

    preview = erase(core, "zqueue", dry_run=True)
    assert (preview.names, preview.ids, preview.events) == (["ZQueue", HER], ["P77041"], 5)
    assert all_rows(core.database) == before

    erasure = erase(core, "zqueue")
    assert (erasure.events, erasure.others, erasure.unfinished) == (6, preview.others, [])
    assert holding_secrets(all_rows(core.database)) == set()
    assert holding_secrets(all_files(core.settings.home)) == set()

    assert [(record.erased_by, record.events) for record in Eraser(core).records("default", 9)] == [("ops", 6)]
    desk.settle()
    assert [(watch.id, watch.answers) for watch in desk.watches.newest("default", 9)] == [(directors, ["Cy Fox"])]
    assert [answer.question for answer in core.questions.newest("default", None, 9)] == ["Acme > CEO"]
    pending = Review(core.ledger, core.ledger.record).page("default", "pending", 9).proposals
    assert [proposal.object for proposal in pending] == ["Di Orr"]
    hits = search_facts(core.ledger.snapshot(), core.vectors, "Acme", 9)
    assert sorted(hit.fact.object for hit in hits) == ["Bo Lind", "Cy Fox"]


def test_the_key_is_vacant_for_her_time_and_stays_so_through_export_and_resending(core, tmp_path):
    core.ledger.record(EVENTS)
    erase(core, None, subject_id="P77041")
    copy = Ledger.open(f"sqlite:///{tmp_path / 'copy.db'}")
    import_lines(copy, [line.encode() for line in export_lines(core.ledger, core.ledger.head())])
    assert copy.after(0) == core.ledger.after(0)
    assert all_rows(copy.database)["erasures"] == all_rows(core.database)["erasures"] != "[]"
    for ledger in (core.ledger, copy):
        assert [event.position for event in ledger.after(0)] == list(range(1, len(EVENTS) + 1))
        assert [read(ledger, "Acme", "CEO", at=year) for year in (2012, 2017, 2022)] == [
            ["Ann Roe"],
            "vacant",
            ["Bo Lind"],
        ]
        assert (read(ledger, "Acme", "director"), read(ledger, HER)) == (["Cy Fox"], "unknown")
        assert [receipt.status for receipt in ledger.record([EVENTS[2], EVENTS[5]])] == ["duplicate"] * 2
        assert holding_secrets(all_rows(ledger.database)) == set()
        with pytest.raises(exc.IntegrityError, match="append-only"), ledger.database.write() as connection:
            connection.execute(text("UPDATE events SET object = 'x'"))


def test_namesakes_longer_names_and_other_namespaces_keep_what_is_theirs(shared_core, namespace):
    ledger = shared_core.ledger
    events = [
        fact("Ann Lee", "employer", "Acme", subject_id="1", object_id="A"),
        fact("Ann Lee", "employer", "Beta", subject_id="2", text="Ann Lee joins Beta."),
        fact("Ann Lee", "salary", "high"),
        fact("Mary Ann Lee", "employer", "Beta", text="Mary Ann Lee joins."),
        {"subject_id": "A", "relation": "city", "object": "Elm"},
    ]
    ledger.record(event | {"namespace": name} for name in (namespace, namespace + "2") for event in events)
    with pytest.raises(AmbiguousName):
        erase(shared_core, "Ann Lee", namespace)
    erasure = erase(shared_core, None, namespace, subject_id="1")
    assert (erasure.events, erasure.others) == (2, {})
    assert "also called Ann Lee" in erasure.remarks[0]
    assert "Mary Ann Lee" in erasure.remarks[1]
    assert read(ledger, "Ann Lee", namespace=namespace) == ["Beta"]
    # Only the erased event said which id Acme has.
    assert read(ledger, "Acme", namespace=namespace) == ["Elm"]
    assert read(ledger, None, namespace=namespace + "2", subject_id="1") == ["Acme"]
    erase(shared_core, "Acme", namespace)
    assert "Acme" not in repr([event for event in ledger.after(0, 10**6) if event.namespace == namespace])


def test_work_that_began_before_the_erasure_leaves_nothing_after_it(shared_core, namespace):
    core = shared_core
    core.ledger.record([fact("Acme", "CEO", HER, namespace=namespace)])
    core.questions.submit([QuestionRequest(question="Who runs Acme?", namespace=namespace)])
    running, memo = core.questions.claim(new_id()), Memo(core.database, namespace)
    erase(core, HER, namespace)
    core.questions.finish(running, Answer(status="answered", answer=HER))
    memo.put("digest", HER)
    memo.save()
    assert holding_secrets(all_rows(core.database)) == set()
    assert core.questions.get(running.id).status == "queued"


def test_files_that_could_not_be_cleaned_are_named_and_cleaned_later(tmp_path, redis_server, monkeypatch):
    monkeypatch.setattr(Core, "encoder", FlatEncoder())
    monkeypatch.setattr(files, "PATIENCE_SECONDS", 0.2)
    settings = Settings(home=tmp_path / "home", redis_url=redis_server.url)
    with closing(Core(settings)) as core:
        core.ledger.record(EVENTS)
        with closing(Core(settings)) as idle_library:
            idle_library.indexer.step()
            assert any(
                "index" in problem for problem in Eraser(core).erase("default", HER, None, dry_run=False).unfinished
            )
        assert holding_secrets(all_files(settings.home))
        monkeypatch.setattr(erasing, "_LEFT_TO_ITS_CALLER", 0)
        Eraser(core).finish_interrupted()
        assert holding_secrets(all_files(settings.home)) == set()


@pytest.mark.parametrize("seed", range(1, 9))
def test_whatever_the_history_only_the_entity_goes(tmp_path, seed):
    chance, ids, events = random.Random(seed), [], []
    for number in range(60):
        event = random_event(chance, ids)
        if event["op"] != "alias" and not event.keys() & {"subject_id", "object_id"}:
            events.append(event | {"id": f"e{number}", "source": "wire" if number % 3 else "default"})
            ids.append(f"e{number}")
    rules = [rule | {"op": "rule"} for rule in chance.sample(RULES, seed % len(RULES))]
    with closing(Core(Settings(home=tmp_path))) as core:
        ledger = core.ledger
        ledger.record([*rules, *events])
        instants = [ledger.snapshot().at, in_days(7), in_days(20)]
        keys = [(subject, relation, at) for subject in "BCD" for relation in "rst" for at in instants]

        def values():
            readings = [read(ledger, subject, relation, at=at) for subject, relation, at in keys]
            return [[] if isinstance(reading, str) else reading for reading in readings]

        expected = [[value for value in held if value != "A"] for held in values()]
        erase(core, "A")
        assert values() == expected
        now = ledger.snapshot()
        replies = [
            edits_page(now, Filter(), 100),
            diff_page(ledger, "default", "2000", None, "known", Topic(), 99, None),
        ]
        replies += [history_page(ledger, now, subject, None, None, None, 99, None) for subject in "BCD"]
        assert '"A"' not in json.dumps([reply.model_dump() for reply in replies])


@pytest.mark.parametrize(
    ("name", "found", "not_found"),
    [
        (
            "Zoë Quill",
            ["ZOE QUILL's", "/zoe_quill", "Zo%C3%AB%20Quill", "Zo\\u00eb Quill", "Quill, Zoë"],
            ["Zoë Quiller"],
        ),
        ("O'Hara", ["Ms O\u2019Hara", "ohara@example.com"], ["Sahara"]),
        ("李明", ["张三和李明在北京"], ["李华"]),
        ("Li", ["Mr Li left"], ["Lima", "<li>"]),
        ("C++", ["in C++."], ["in C#", "plan C"]),
        ("42", ["42"], ["aged 42"]),
        ("Q42", ["wiki/Q42"], ["Q421"]),
    ],
)
def test_what_counts_as_a_mention(name, found, not_found):
    assert list(filter(Mentions([name]).found_in, found + not_found)) == found
