"""The real command, against the real service: Redis, Celery workers, SQL and Qdrant."""

import json

import httpx
import pytest

from ripplewire import AmbiguousName, InvalidInput, Ripplewire
from ripplewire_producers import Publisher
from ripplewire_producers.limits import EVENTS_PER_REQUEST, REQUEST_BYTES
from support.service import run
from support.waiting import eventually

QUESTION = "What is the birthplace of the CEO of Acme?"
PEOPLE = {"Ana": "Oslo", "Bo": "Lund", "Cy": "Turku"}


def fact(subject, relation, value, namespace, **fields):
    return {"subject": subject, "relation": relation, "object": value, "namespace": namespace, **fields}


@pytest.fixture
def command(service, namespace):
    return lambda *arguments, **options: service.run(*arguments, namespace=namespace, **options)


@pytest.fixture
def acme(service, namespace, model_server):
    births = [fact(person, "birthplace", town, namespace) for person, town in PEOPLE.items()]
    service.client.publish([*births, fact("Acme", "CEO", "Ana", namespace, valid_from="2019", id="ana")], wait=True)
    model_server.reply = lambda body: "Acme > CEO > birthplace"


def test_an_edit_ripples_through_a_multi_hop_answer_and_a_retraction_takes_it_back(command, acme):
    def ask(*flags):
        answer = json.loads(command("ask", QUESTION, "--json", *flags).stdout)
        assert [hop["origin"] for hop in answer["hops"]] == ["ledger", "ledger"]
        return answer

    first = ask()
    command("set", "Acme", "CEO", "Bo", "--source", "wire/eu", "--id", "a/1")
    edited = ask()
    command("retract", "wire/eu/a/1")

    assert (first["answer"], edited["answer"], ask()["answer"]) == ("Oslo", "Lund", "Oslo")
    assert (edited["hops"][0]["source"], edited["hops"][0]["event_id"]) == ("wire/eu", "a/1")
    assert ask("--position", edited["position"])["answer"] == "Lund"
    assert "retracted by" in command("history", "Acme", "CEO").stdout


def test_set_says_when_its_event_is_already_superseded_and_fails_when_it_is_refused(command):
    command("set", "Lake", "temperature", "-3.5", "--id", "today")
    assert 'already superseded by "-3.5"' in command("set", "Lake", "temperature", "4", "--from", "2020").stdout
    assert "valid_from" in command("set", "Lake", "temperature", "5", "--from", "soon", status=1).stderr
    assert "soon" in command("refused").stdout
    assert "--early" in command("retract", "mistyped", status=1).stderr


def test_a_bad_feed_is_undone_only_after_its_dry_run_and_the_undo_can_be_undone(command, service, namespace, acme):
    def ceo():
        return service.client.facts("Acme", "CEO", namespace=namespace).facts[0].object

    service.client.publish(fact("Acme", "CEO", "Hoax", namespace, source="feed"), wait=True)
    assert command("undo", "feed").stdout.splitlines()[1].split() == ["Acme", "CEO", "Hoax", "Ana"]
    assert ceo() == "Hoax"
    undo_source = json.loads(command("undo", "feed", "--yes", "--json").stdout)["source"]
    assert ceo() == "Ana"
    command("undo", undo_source, "--yes")
    assert ceo() == "Hoax"


def test_users_text_cannot_drive_the_terminal(command):
    command("set", "Acme", "motto", "[bold]\x1b[2Jhi\nthere")
    assert r"[bold]\x1b[2Jhi\nthere" in command("facts", "Acme").stdout


def test_a_file_of_questions_is_answered_resumably_and_a_bad_row_holds_up_no_other(command, acme, tmp_path):
    file, out = tmp_path / "questions.jsonl", tmp_path / "answers.jsonl"
    rows = [{"question": QUESTION}, {"question": QUESTION, "at": "then"}, {"question": "What is the birthplace of Bo?"}]
    file.write_text("\n".join(map(json.dumps, rows)), encoding="utf-16")

    assert "line 2: at:" in command("ask", "--file", file, "--out", out, status=1).stderr
    first, second = out.read_text().splitlines()
    assert [json.loads(line)["answer"] for line in (first, second)] == ["Oslo", "Lund"]

    out.write_text(f"{first}\n{second[:20]}")
    command("ask", "--file", file, "--out", out, status=1)
    kept, asked_again = out.read_text().splitlines()
    assert kept == first
    assert json.loads(asked_again)["id"] != json.loads(second)["id"]


def test_search_finds_a_new_fact_by_meaning_before_and_after_a_rebuild(command, service, acme):
    def best():
        return json.loads(command("search", "who leads Acme", "--json").stdout)["hits"][0]["fact"]["object"]

    eventually(lambda: service.client.get("/v1/status")["index_lag"] == 0)
    assert best() == "Ana"
    assert service.json("reindex")["indexed"] >= 4
    assert best() == "Ana"


def test_the_python_publisher_finds_the_redis_of_up(service, namespace, monkeypatch):
    monkeypatch.setenv("RIPPLEWIRE_HOME", str(service.home))
    with Publisher() as publisher:
        assert publisher.publish(fact("Elm", "mayor", "Ana", namespace), wait=True)[0].status == "recorded"
    assert service.client.get("/v1/status", namespace=namespace)["events"] == 1


def test_the_events_route_answers_as_documented(service, namespace):
    http, event = service.client.http, fact("Elm", "mayor", "Ana", namespace, id="1")

    accepted = http.post("/v1/events", json=event)
    assert (accepted.status_code, accepted.json()) == (
        202,
        {"receipts": [{"source": "default", "id": "1", "status": "accepted"}]},
    )
    waited = http.post("/v1/events?wait=true", content=json.dumps([event, 7, event | {"object": "\ud800"}]))
    assert (waited.status_code, [r["status"] for r in waited.json()["receipts"]]) == (
        200,
        ["duplicate", "rejected", "rejected"],
    )
    assert [http.post("/v1/events", content=body).status_code for body in (b"{", b"7", b"\xff", b"[" * 99_999)] == [
        400
    ] * 4


def test_requests_past_the_limits_are_refused(service):
    http = service.client.http
    assert http.post("/v1/events", json=[{}] * (EVENTS_PER_REQUEST + 1)).status_code == 413
    assert http.post("/v1/events", content=b" " * (REQUEST_BYTES + 1)).status_code == 413
    assert http.post("/v1/events", content=iter([b" " * REQUEST_BYTES, b" "])).status_code == 413
    too_long = http.post("/v1/questions", json={"question": "why " * 1_000})
    assert (too_long.status_code, too_long.json()["field"]) == (400, "question")


@pytest.mark.parametrize("way", ["library", "client"])
def test_the_library_and_the_client_have_the_same_verbs(way, service, namespace, model_server, tmp_path):
    model_server.reply = lambda body: "Acme > CEO > birthplace"
    with Ripplewire(tmp_path, llm_url=model_server.url) as library:
        wire = library if way == "library" else service.client
        events = [
            fact("Acme", "CEO", "Ana", namespace, valid_from="2019"),
            fact("Acme", "CEO", "Bo", namespace, valid_from="2022"),
            *(fact(person, "birthplace", town, namespace, valid_from="1980") for person, town in PEOPLE.items()),
            *(fact("Li Wei", "birthplace", "Wuhan", namespace, subject_id=f"p{n}", valid_from="1980") for n in (1, 2)),
        ]
        assert wire.publish(events, wait=True)[0].superseded_by.object == "Bo"
        assert wire.facts("acme", "ceo", namespace=namespace, at=2020).facts[0].object == "Ana"
        assert [v.status for v in wire.history("Acme", namespace=namespace).versions] == ["current", "superseded"]
        assert [change.new[0].object for change in wire.diff(2020, namespace=namespace).changes] == ["Bo"]
        assert wire.ask(QUESTION, namespace=namespace, at=2020).answer == "Oslo"
        with pytest.raises(AmbiguousName, match="p1, p2"):
            wire.facts("Li Wei", namespace=namespace)
        with pytest.raises(InvalidInput, match=r"^at: 'soon' is not a date"):
            wire.ask(QUESTION, at="soon")


def test_an_export_from_the_running_service_opens_in_postgresql(service, namespace, acme, postgres, tmp_path):
    url = postgres.new_database()
    service.run("export", tmp_path / "ledger.jsonl.gz")
    run("import", tmp_path / "ledger.jsonl.gz", database_url=url)
    with Ripplewire(tmp_path, database_url=url) as copy:
        assert (
            copy.history("Acme", namespace=namespace).versions
            == service.client.history("Acme", namespace=namespace).versions
        )


def test_every_log_line_is_json_and_names_its_event(command, service):
    command("set", "Elm", "mayor", "Ana", "--id", "find-me-in-the-log")
    eventually(lambda: "find-me-in-the-log" in service.log.read_text())
    lines = [json.loads(line) for line in service.log.read_text().splitlines() if line.startswith("{")]
    assert [line["event"] for line in lines if line.get("event_id") == "find-me-in-the-log"] == ["event recorded"]
    assert httpx.get(f"{service.url}/healthz", trust_env=False).status_code == 200
