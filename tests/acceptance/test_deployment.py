"""What deploy/ runs, run without containers. deploy/validate checks that Kubernetes runs the same."""

import json
import re
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing

import httpx
import psycopg
import yaml

from ripplewire.models.launcher import vllm_command
from ripplewire.operations.metrics import METRICS
from ripplewire.workers.roles import ROLES
from ripplewire_producers import Client
from ripplewire_producers.stream import STREAM, connect
from support.compose import DEPLOY, PlainCompose, compose_services
from support.service import RunningService
from support.waiting import eventually

SERVICES = compose_services(defaultdict(lambda: "secret"))
MISERY = {"subject": "Misery", "relation": "author", "object": "Richard Dawkins"}


def test_the_commands_and_settings_of_compose_give_a_working_service(tmp_path):
    with PlainCompose(tmp_path) as stack, Client(stack.url, api_key=stack.secrets["ADMIN_KEY"]) as client:
        eventually(lambda: stack.is_healthy("api"), 180, 0.5)
        assert httpx.post(f"{stack.url}/v1/events", json=MISERY).status_code == 401
        assert client.publish(MISERY, wait=True)[0].status == "recorded"

        eventually(lambda: client.get("/v1/status")["index_position"] == 1, 300, 0.5)
        stack.model.reply = lambda body: "Richard Dawkins"
        answer = client.ask("Who wrote Misery?", strategy="ike")
        assert (answer.answer, [hop.origin for hop in answer.hops]) == ("Richard Dawkins", ["ledger"])
        assert stack.model.requests[-1]["model"] == SERVICES["vllm"]["command"][0]

        scrape = {"Authorization": f"Bearer {stack.secrets['METRICS_KEY']}"}
        working = {f'ripplewire_part_up{{part="{part}"}} 1.0' for part in ("database", "redis", *ROLES)}
        eventually(lambda: working <= set(httpx.get(f"{stack.url}/metrics", headers=scrape).text.splitlines()))
        assert httpx.post(f"{stack.url}/v1/events", json=MISERY, headers=scrape).status_code == 403

        with connect(stack.setting("RIPPLEWIRE_REDIS_URL")) as redis:
            durability = redis.config_get("appendonly", "appendfsync", "maxmemory-policy")
            assert durability == {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        with psycopg.connect(stack.setting("RIPPLEWIRE_DATABASE_URL")) as database:
            backlogs = [database.execute(one["query"]).fetchall() for one in scaling_triggers() if "query" in one]
        assert backlogs == [[(0,)], [(0,)]]

        upgrade = stack.run("migrate")
        assert upgrade.returncode == 0
        assert not re.search("[0-9a-f]{48}", upgrade.stdout + upgrade.stderr), "it logged a secret"

        assert stack.is_healthy("ingest")
        for role in ROLES:
            stack.processes[role].terminate()
        assert [stack.processes[role].wait(60) for role in ROLES] == [0] * len(ROLES)
        eventually(lambda: not stack.is_healthy("ingest"))
        assert not stack.is_healthy("api")


def test_a_copy_of_a_running_sqlite_ledger_restores(service, namespace, tmp_path):
    """The statement is that of docs/operations.md."""
    service.client.publish([MISERY | {"namespace": namespace, "object": name} for name in "AB"], wait=True)
    history = service.client.history("Misery", namespace=namespace)
    with closing(sqlite3.connect(service.home / "ledger.db")) as live:
        live.execute(f"VACUUM INTO '{tmp_path / 'ledger.db'}'")
    service.client.publish(MISERY | {"namespace": namespace}, wait=True)

    with RunningService(tmp_path, llm_url=service.settings["llm_url"]) as restored:
        assert restored.client.history("Misery", namespace=namespace).versions == history.versions
        assert restored.client.publish(MISERY, wait=True)[0].status == "recorded"


def test_only_the_api_is_published_and_only_on_loopback():
    assert {name: one["ports"] for name, one in SERVICES.items() if "ports" in one} == {"api": ["127.0.0.1:8765:8765"]}


def test_every_service_has_a_pinned_image_and_a_health_check():
    for name, service in SERVICES.items():
        assert re.search(r":v?\d+\.\d+", service["image"]), name
        assert "healthcheck" in service or name == "migrate"


def test_vllm_is_deployed_with_the_launchers_flags():
    launched = ["0.0.0.0" if word == "127.0.0.1" else word for word in vllm_command(None, 8000, ())]
    assert SERVICES["vllm"]["entrypoint"] + SERVICES["vllm"]["command"] == launched


def test_ingest_scales_on_the_real_stream():
    assert [one["stream"] for one in scaling_triggers() if "stream" in one] == [STREAM]


def test_alerts_and_the_dashboard_use_only_real_metrics_and_each_alert_is_explained():
    rules = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"][0]["rules"]
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    queries = [one["expr"] for one in (*rules, *(target for panel in panels for target in panel["targets"]))]
    assert set(re.findall(r"ripplewire_\w+", " ".join(queries))) <= METRICS.keys()
    manual = (DEPLOY.parent / "docs/operations.md").read_text()
    assert [rule["alert"] for rule in rules if rule["alert"] not in manual] == []


def test_secrets_are_private_and_never_replaced(tmp_path):
    file = tmp_path / ".env"
    subprocess.run([DEPLOY / "new-secrets", file], check=True, capture_output=True)
    first = file.read_text()
    assert file.stat().st_mode & 0o777 == 0o600
    assert subprocess.run([DEPLOY / "new-secrets", file], capture_output=True).returncode == 1
    assert file.read_text() == first


def scaling_triggers():
    scalers = yaml.safe_load_all((DEPLOY / "kubernetes/scaling.yaml").read_text())
    return [trigger["metadata"] for scaler in scalers for trigger in scaler["spec"]["triggers"]]
