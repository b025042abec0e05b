"""Checks of the set-up that these settings describe. They change nothing, and need no server to be running."""

import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import redis
from sqlalchemy import text

from ripplewire.ledger.clock import Clock
from ripplewire.operations.findings import Finding, judge_redis
from ripplewire.operations.private_redis import find_redis_server
from ripplewire.settings import Settings
from ripplewire.storage.database import Database, latest_schema_version
from ripplewire.webhooks.receivers import configured_receivers
from ripplewire_producers.client import Client
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.home import REDIS_URL_FILE, SERVER_URL_FILE, announced_url
from ripplewire_producers.stream import connect

_LITTLE_DISK_BYTES = 1_000_000_000
_WORKERS = ("ingest", "index", "answer", "watch")


def examine(settings: Settings, url: str | None) -> list[Finding]:
    """The checks run side by side, since several may each wait out a timeout."""
    checks: list[tuple[str, Callable[[], Iterator[Finding]], str]] = [
        ("database", lambda: _database(settings), "start the database, or correct RIPPLEWIRE_DATABASE_URL"),
        ("redis", lambda: _redis(settings), "start Redis, or correct RIPPLEWIRE_REDIS_URL"),
        ("qdrant", lambda: _qdrant(settings), "start Qdrant, or correct RIPPLEWIRE_QDRANT_URL and its API key"),
        ("model", lambda: _model(settings), "start it (`ripplewire vllm`), or correct RIPPLEWIRE_LLM_URL and _MODEL"),
        ("webhooks", _webhooks, "correct that variable; docs/monitoring.md describes it"),
        ("service", lambda: _service(settings, url), "`ripplewire status` and the service's log say more"),
    ]
    with ThreadPoolExecutor(len(checks)) as threads:
        found = [finding for findings in threads.map(lambda check: _run(*check), checks) for finding in findings]
    # `up --llm-url` does not reach these settings, so a running service knows better which model is in use.
    if not settings.llm_url and any(finding.check == "service model" for finding in found):
        return [finding for finding in found if finding.check != "model"]
    return found


def _run(name: str, check: Callable[[], Iterator[Finding]], fix: str) -> list[Finding]:
    findings: list[Finding] = []
    try:
        findings.extend(check())
    except (RipplewireError, redis.RedisError, OSError) as error:
        findings.append(Finding(name, "failed", str(error), fix))
    return findings


def _database(settings: Settings) -> Iterator[Finding]:
    url = settings.ledger_url
    file = Path(url.removeprefix("sqlite:///")) if url.startswith("sqlite:///") else None
    if file and not file.exists():
        yield Finding("database", "warning", f"there is no ledger at {file} yet", "`ripplewire up` creates it")
        return
    with closing(Database(url)) as database:
        version, latest = database.schema_version(), latest_schema_version()
        yield Finding("database", "ok", str(database))
        if version == latest:
            yield Finding("schema", "ok", f"version {version}")
            if skew := Clock(database).describe_skew():
                fix = "keep every machine's clock in step with NTP; see docs/ledger.md#a-wrong-clock"
                yield Finding("clock", "warning", skew, fix)
        elif (version or "") < latest:
            detail = f"it is at version {version or 'none'}, and this Ripplewire needs {latest}"
            yield Finding("schema", "failed", detail, "run `ripplewire migrate`")
        else:
            detail = f"it is at version {version}, and this Ripplewire knows only {latest}"
            yield Finding("schema", "failed", detail, "upgrade Ripplewire")
        for name in () if file else ("fsync", "synchronous_commit"):
            if database.value(text("SELECT current_setting(:name)"), {"name": name}) == "off":
                detail = f"{name} is off, so a crash can lose recorded events"
                yield Finding("database durability", "failed", detail, f"put `{name} = on` in postgresql.conf")
    if file and (free := shutil.disk_usage(file.parent).free) < _LITTLE_DISK_BYTES:
        yield Finding("disk", "warning", f"only {free // 10**6} MB are free beside the ledger", "free some space")


def _redis(settings: Settings) -> Iterator[Finding]:
    url = settings.redis_url or announced_url(REDIS_URL_FILE, settings.home)
    try:
        if url:
            yield from _running_redis(url)
            return
    except redis.ConnectionError:
        if settings.redis_url:  # Otherwise the address was left by an `up` that was killed.
            raise
    if program := find_redis_server():
        yield Finding("redis", "ok", f"`ripplewire up` will run {program}, durable and never evicting")
    else:
        fix = "install it (apt install redis-server, or brew install redis), or set RIPPLEWIRE_REDIS_URL"
        yield Finding("redis", "failed", "redis-server is not installed", fix)


def _running_redis(url: str) -> Iterator[Finding]:
    with connect(url) as client:
        info: Any = client.info()
        config: Any = {}
        with suppress(redis.ResponseError):
            config = client.config_get("appendfsync")
    yield Finding("redis", "ok", f"version {info.get('valkey_version') or info.get('redis_version')}")
    yield from judge_redis(info, config.get("appendfsync"))


def _qdrant(settings: Settings) -> Iterator[Finding]:
    if not settings.qdrant_url:
        try:
            import qdrant_edge  # noqa: F401
        except ImportError as error:
            fix = "pip install qdrant-edge-py, or set RIPPLEWIRE_QDRANT_URL"
            yield Finding("qdrant", "failed", f"Qdrant Edge does not load: {error}", fix)
        else:
            yield Finding("qdrant", "ok", f"Qdrant Edge, in {settings.home / 'index'}")
        return
    from ripplewire.index.server import ServerStore

    collection = settings.qdrant_collection
    with closing(ServerStore.connect(settings.qdrant_url, settings.qdrant_api_key, collection)) as store:
        progress = store.progress()
    if progress and progress.encoder != settings.encoder:
        detail = f"the collection {collection} was built by {progress.encoder}, not {settings.encoder}"
        yield Finding("qdrant", "warning", detail, "an index worker rebuilds it; give all the same RIPPLEWIRE_ENCODER")
    else:
        state = f"indexed up to position {progress.position:,}" if progress else "still empty"
        yield Finding("qdrant", "ok", f"the collection {collection} is {state}")


def _model(settings: Settings) -> Iterator[Finding]:
    if settings.llm_url:
        from ripplewire.models.server import ServerModel

        with closing(ServerModel(settings.llm_url, settings.llm_model, settings.llm_api_key)) as model:
            model.prove()
            yield Finding("model", "ok", f"the server has {model.name}, which wrote a reply")
        return
    from ripplewire.models.conversion import is_converted
    from ripplewire.models.local import default_model

    name = settings.llm_model or default_model()
    if is_converted(name):
        yield Finding("model", "ok", f"{name}, in-process")
    else:
        fix = "the first question that needs it downloads and converts it; or set RIPPLEWIRE_LLM_URL"
        yield Finding("model", "warning", f"{name} is not prepared on this machine yet", fix)


def _webhooks() -> Iterator[Finding]:
    if receivers := configured_receivers():
        yield Finding("webhooks", "ok", "set up for " + ", ".join(receiver.name for receiver in receivers))


def _service(settings: Settings, url: str | None) -> Iterator[Finding]:
    url = url or announced_url(SERVER_URL_FILE, settings.home)
    if not url:
        yield Finding("service", "warning", "it is not running", "start `ripplewire up`, or set RIPPLEWIRE_URL")
        return
    with Client(url, timeout=30) as client:
        try:
            health = client.request("GET", "/v1/status")["health"]
        except Unavailable:
            raise
        except RipplewireError as error:
            fix = "set RIPPLEWIRE_API_KEY to a key for every namespace"
            yield Finding("service", "warning", f"its workers were not checked: {error}", fix)
            return
    if all(part["ok"] for part in health.values()):
        yield Finding("service", "ok", f"every part of {url} is working")
    if health["model"]["ok"] and (model := health["model"]["details"]).get("url"):
        yield Finding("service model", "ok", f"{model['name']}, at {model['url']}")
    for name, part in health.items():
        if part["workers"] == 0 and name in _WORKERS:
            yield Finding(f"service {name}", "failed", part["problem"], f"start one: `ripplewire worker {name}`")
        elif not part["ok"] and part["workers"] != 0:
            yield Finding(
                f"service {name}", "failed", part["problem"], "mend that; the service then recovers by itself"
            )
