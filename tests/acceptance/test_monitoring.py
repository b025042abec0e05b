"""Watches, the stream, metrics and keys, as a user meets them: real commands and a real service."""

import json
import signal
import subprocess

import httpx
import redis
from prometheus_client.parser import text_string_to_metric_families

from ripplewire.operations.metrics import METRICS
from ripplewire.storage.database import Database
from ripplewire_producers import Client
from support.servers import free_port
from support.service import PROGRAM, RunningService, environment, run
from support.waiting import eventually
from support.webhook_receiver import SECRET, WebhookReceiver

QUESTION = "Where was the CEO of Acme born?"


def fact(namespace, subject, relation, object, **fields):
    return {"namespace": namespace, "subject": subject, "relation": relation, "object": object, **fields}


def company(namespace):
    births = [fact(namespace, name, "place of birth", town) for name, town in (("Ann", "Oslo"), ("Bob", "Lima"))]
    return [fact(namespace, "Acme", "CEO", "Ann"), *births]


def figures(service, **options):
    families = list(text_string_to_metric_families(httpx.get(f"{service.url}/metrics", **options).text))
    assert len(families) == len(METRICS)
    return {(sample.name, *sample.labels.values()): sample.value for family in families for sample in family.samples}


class Tail:
    def __init__(self, folder, *arguments, **settings):
        self._out, self._errors = folder / "tail.out", folder / "tail.err"
        with self._out.open("w") as out, self._errors.open("w") as errors:
            command = [PROGRAM, "tail", "--json", *arguments]
            self.process = subprocess.Popen(command, env=environment(**settings), stdout=out, stderr=errors)

    def messages(self):
        return [json.loads(line) for line in self._out.read_text().split("\n")[:-1]]

    def remarks(self):
        return self._errors.read_text()

    def __enter__(self):
        eventually(lambda: "Following" in self.remarks())
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


def test_an_edit_ripples_to_its_watch_the_stream_impact_and_the_metrics(service, model_server, namespace, tmp_path):
    service.client.publish(company(namespace), wait=True)
    watch = service.json("watch", QUESTION, "-n", namespace)
    asked = service.client.ask(QUESTION, namespace=namespace)
    assert (watch["answer"], watch["changes"], asked.answer) == ("Oslo", [], "Oslo")
    before = figures(service)
    model_server.reset()

    with Tail(tmp_path, "-n", namespace, "--count", "2", **service.settings) as tail:
        forged = "x\n\nevent: change\ndata: {}\u2028"
        service.client.publish(fact(namespace, "Acme", "CEO", "Bob", source="wire/eu", id="7", text=forged))
        assert tail.process.wait(90) == 0
    edit, change = tail.messages()
    assert (edit["data"]["event"]["text"], edit["data"]["changes"][0]["old"][0]["object"]) == (forged, "Ann")
    assert (change["data"]["old"], change["data"]["new"], change["data"]["cause"]["id"]) == ("Oslo", "Lima", "7")
    assert model_server.requests == []

    resumed = service.run("tail", "-n", namespace, "--after", edit["id"], "--count", "1").stdout
    assert "Oslo -> Lima" in resumed and "wire/eu/7" in resumed
    assert service.json("watches", watch["id"])["changes"] == [change["data"]]
    impact = service.run("impact", "wire/eu/7", "-n", namespace).stdout
    assert asked.id in impact and "Oslo -> Lima" in impact

    after = figures(service)
    assert after["ripplewire_namespace_events_total", namespace] == 4
    assert after["ripplewire_watch_changes_total",] > before["ripplewire_watch_changes_total",]
    assert after["ripplewire_recent_question_seconds", "95"] > 0
    assert after["ripplewire_part_up", "watch"] == after["ripplewire_workers", "ingest"] == 1
    assert "4 recorded" in service.run("status", "-n", namespace).stdout

    service.run("watches", watch["id"], "--delete")
    assert service.client.get("/v1/watches", namespace=namespace) == {"watches": []}


def test_a_watch_on_an_empty_namespace_is_answered_once_its_facts_arrive(service, namespace):
    request = {"question": QUESTION, "namespace": namespace, "strict": True}
    watch = service.client.request("POST", "/v1/watches", json=request)
    assert watch["status"] == "unknown"
    service.client.publish(company(namespace), wait=True)
    assert service.client.get(f"/v1/watches/{watch['id']}", wait=True)["answer"] == "Oslo"


def test_keys_webhooks_and_the_stream_hold_through_a_kill(tmp_path, _model_server):
    home, hook = tmp_path / "home", WebhookReceiver()
    desk = run("keys", "create", "desk", "--scope", "write", "-n", "news", home=home).stdout.strip()
    scraper = "0123456789abcdef" * 2
    run("keys", "create", "prometheus", "--from-env", "RIPPLEWIRE_SCRAPER", home=home, scraper=scraper)

    settings = {"llm_url": _model_server.url, "webhook_urls": hook.url, "webhook_secret": SECRET, "api_key": desk}
    with RunningService(home, **settings) as service, Client(service.url, api_key=desk) as client:
        assert "RIPPLEWIRE_API_KEY" in service.run("status", status=1, api_key="").stderr
        with Tail(tmp_path, "-n", "news", **service.settings) as tail:
            client.publish(company("news"), wait=True)
            client.request(
                "POST", "/v1/watches", params={"wait": False}, json={"question": QUESTION, "namespace": "news"}
            )
            client.publish(fact("news", "Acme", "CEO", "Bob"), wait=True)
            service.stop(signal.SIGKILL)
            service.start()

            delivery = eventually(lambda: hook.received)[0]
            assert (delivery.is_signed, delivery.body["data"]["new"]) == (True, "Lima")
            assert delivery.body["data"]["cause"]["sent_by"] == "desk"
            eventually(lambda: len(tail.messages()) >= 5)
            assert [message["type"] for message in tail.messages()] == ["edit"] * 4 + ["change"]
            assert figures(service, headers={"Authorization": f"Bearer {scraper}"})["ripplewire_watches",] == 1

            run("keys", "revoke", "desk", home=home)
            assert tail.process.wait(90) == 1
            assert "revoked" in tail.remarks()
    hook.close()


def test_doctor_passes_a_sound_service(service):
    report = service.json("doctor")
    passed = {check["check"] for check in report["checks"] if check["verdict"] == "ok"}
    assert passed >= {"schema", "redis persistence", "redis eviction", "qdrant", "model"}


def test_doctor_asks_a_running_service_which_model_it_uses(service, model_server):
    checks = {check["check"]: check for check in service.json("doctor", llm_url="")["checks"]}
    assert "model" not in checks
    assert checks["service model"]["detail"] == f"scripted, at {model_server.url}"


def test_doctor_names_each_fault_and_how_to_mend_it(tmp_path, redis_server):
    with redis.Redis.from_url(redis_server.url) as client:
        client.config_set("appendonly", "no")
        client.config_set("maxmemory-policy", "allkeys-lru")
    database = Database.open(f"sqlite:///{tmp_path / 'ledger.db'}")
    with database.write() as connection:
        connection.exec_driver_sql("UPDATE alembic_version SET version_num = '0001'")
    nobody = f"http://127.0.0.1:{free_port()}"
    settings = {"home": tmp_path, "redis_url": redis_server.url, "qdrant_url": nobody, "llm_url": f"{nobody}/v1"}
    report = json.loads(run("doctor", "--json", status=1, **settings).stdout)
    fixes = {check["check"]: check["fix"] for check in report["checks"] if check["verdict"] == "failed"}
    expected = {
        "schema": "ripplewire migrate",
        "redis persistence": "appendonly yes",
        "redis eviction": "noeviction",
        "qdrant": "RIPPLEWIRE_QDRANT_URL",
        "model": "RIPPLEWIRE_LLM_URL",
    }
    assert fixes.keys() == expected.keys()
    assert all(expected[check] in fix for check, fix in fixes.items())
    assert database.schema_version() == "0001", "doctor changes nothing"
    database.close()
