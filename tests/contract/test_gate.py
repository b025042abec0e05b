"""Who gets in. These call the application in-process, with a real database and a real Redis."""

import re
from contextlib import closing

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from ripplewire.access import keyring
from ripplewire.access.keys import Keys, new_secret
from ripplewire.access.sessions import SESSION_SECONDS
from ripplewire.access.tables import api_keys, sessions
from ripplewire.core import Core
from ripplewire.operations.listening import listen
from ripplewire.settings import Settings
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.web.app import create_app
from ripplewire_producers.errors import InvalidInput, RipplewireError
from support.servers import RedisServer
from support.watching import Clock

EVENT = {"subject": "Acme", "relation": "CEO", "object": "Ann"}
PUBLIC = {("GET", path) for path in ("/", "/docs", "/healthz", "/static/{path:path}")}
# They tell callers only about themselves, or about the API.
FOR_ANY_KEY = {"/v1/session", "/v1/namespaces", "/v1/models", "/v1/models/{model:path}", "/openapi.json"}
# Asking and dry runs change no fact.
READERS_MAY_POST = {
    "/v1/query",
    "/v1/questions",
    "/v1/questions/{id}/retry",
    "/v1/undo",
    "/v1/chat/completions",
    "/mcp",
}
# What each route needs before it gets as far as asking who is calling.
BODIES = {
    ("POST", "/v1/events"): EVENT,
    ("POST", "/v1/edits"): EVENT,
    ("POST", "/v1/questions"): {"question": "Who?"},
    ("POST", "/v1/query"): {"give": {"kind": "changes"}},
    ("PUT", "/v1/questions"): {"questions": {"q1": {"question": "Who?"}}},
    ("POST", "/v1/watches"): {"question": "Who?"},
    ("POST", "/v1/undo"): {"source": "wire"},
    ("POST", "/v1/reports"): {"text": "Ann is the CEO of Acme."},
    ("POST", "/v1/chat/completions"): {
        "model": "ripplewire/default",
        "messages": [{"role": "user", "content": "Who?"}],
    },
    ("POST", "/v1/proposals"): EVENT | {"text": "Ann said so."},
    ("POST", "/v1/stale/corrected"): {"ref": "a1"},
    ("POST", "/v1/stale/forget"): {"ref": "a1"},
    ("PUT", "/v1/receivers/{name}"): {"url": "http://127.0.0.1:8765/hook"},  # No worker runs here, so nothing is sent.
    ("POST", "/v1/subscriptions"): {"receiver": "1", "entity": "Acme"},
    ("POST", "/v1/demos"): {"demos": []},
}
QUERY = {"subject": "Acme", "query": "a", "id": "1", "since": "2020", "prefix": "a", "wait": False}
OTHER_QUERIES = {"/v1/snapshots": {"source": "wire"}, "/mcp": {"namespace": "default"}}


@pytest.fixture(scope="module")
def redis_url(tmp_path_factory):
    server = RedisServer(tmp_path_factory.mktemp("redis"))
    yield server.url
    server.stop()


@pytest.fixture
def core(tmp_path, redis_url, monkeypatch):
    monkeypatch.setattr(keyring, "FRESH_SECONDS", 0)
    with closing(Core(Settings(home=tmp_path, redis_url=redis_url), "queued")) as core:
        yield core


@pytest.fixture
def web(core):
    return TestClient(create_app(core), base_url="http://127.0.0.1:8765")


def key(core, name, scope, *namespaces):
    Keys(core.database).create(name, secret := new_secret(), scope, namespaces)
    return {"Authorization": f"Bearer {secret}"}


@pytest.mark.parametrize("path", ["/v1/questions", "/v1/watches"])
@pytest.mark.parametrize(("said", "is_strict"), [({}, True), ({"strict": False}, False)])
def test_strict_by_default_applies_only_to_a_request_that_does_not_say(core, web, path, said, is_strict):
    core.settings.strict = True
    reply = web.post(path, params={"wait": False}, json={"question": "Who runs Acme?", **said})
    assert reply.json()["strict"] is is_strict


def routes_of(app):
    return {(method, route.path) for route in iter_route_contexts(app.routes) for method in route.methods - {"HEAD"}}


def call(web, method, path, headers=None, ids=None):
    url = re.sub(r"\{.*?\}", (ids or {}).get(path.partition("/{")[0], "1"), path)
    body = BODIES.get((method, path), {}) if method in ("POST", "PUT") else None
    return web.request(method, url, params=OTHER_QUERIES.get(path, QUERY), json=body, headers=headers)


def test_once_a_key_exists_only_the_health_check_and_static_files_answer_without_one(core, web):
    routes = routes_of(web.app)
    documented = {(method.upper(), path) for path, item in web.app.openapi()["paths"].items() for method in item}
    assert routes >= documented | PUBLIC
    key(core, "ops", "admin")
    for headers in (None, {"Authorization": f"Bearer {new_secret()}"}, {"Cookie": "ripplewire_session_8765=x"}):
        assert {route for route in routes if call(web, *route, headers).status_code != 401} == PUBLIC


def test_no_route_serves_a_key_of_another_namespace_and_none_lets_a_reader_write(core, web):
    ids = {
        path: web.post(path, params={"wait": False}, json={"question": "Who?"}).json()["id"]
        for path in ("/v1/questions", "/v1/watches")
    }
    call(web, "PUT", "/v1/receivers/{name}")
    ids["/v1/subscriptions"] = call(web, "POST", "/v1/subscriptions").json()["id"]
    outsider, reader = key(core, "outsider", "admin", "theirs"), key(core, "reader", "read")
    routes = sorted(route for route in routes_of(web.app) - PUBLIC if route[1] not in FOR_ANY_KEY)
    writes = [(method, path) for method, path in routes if method != "GET" and path not in READERS_MAY_POST]
    for headers, tried in ((outsider, routes), (reader, writes)):
        replies = {route: call(web, *route, headers, ids) for route in tried}
        assert {route: reply.text for route, reply in replies.items() if reply.status_code != 403} == {}
        assert not any("default" in reply.text for reply in replies.values())
    assert web.post("/v1/undo", json={"source": "wire", "dry_run": False}, headers=reader).status_code == 403
    assert web.get("/v1/deliveries", headers=key(core, "writer", "write")).status_code == 403


def test_nothing_crosses_namespaces_through_a_batch_or_a_chosen_id(core, web):
    ours, theirs = key(core, "ours", "write", "a"), key(core, "theirs", "write", "b")
    core.ledger.record([EVENT | {"namespace": "b", "id": "e1"}])
    batch = [EVENT | {"namespace": "a"}, EVENT | {"namespace": "b"}]
    backlog = web.get("/v1/status?namespace=a", headers=ours).json()["backlog"]
    assert web.post("/v1/events", json=batch, headers=ours).status_code == 403
    assert web.get("/v1/status?namespace=a", headers=ours).json()["backlog"] == backlog

    def put(namespace, question, headers):
        questions = {"q1": {"question": question, "namespace": namespace}}
        return web.put("/v1/questions", json={"questions": questions}, headers=headers)

    assert put("b", "What is the secret?", theirs).status_code == 200
    for headers in (ours, key(core, "both", "read")):
        reply = put("a", "Who?", headers)
        assert (reply.status_code, "secret" in reply.text) == (400, False)
    assert web.get("/v1/impact?namespace=a&position=1", headers=ours).status_code == 404
    assert web.get("/v1/impact?namespace=b&position=1", headers=theirs).status_code == 200
    assert '"b"' not in web.get("/v1/namespaces", headers=ours).text


def test_revoking_the_last_key_does_not_open_the_server(core, web):
    headers = key(core, "ops", "admin")
    assert web.get("/v1/status", headers=headers).status_code == 200
    Keys(core.database).revoke("ops")
    assert "revoked" in web.get("/v1/status", headers=headers).json()["error"]
    assert web.get("/v1/status").status_code == 401


def test_a_server_faces_other_machines_only_once_there_is_a_key(core, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda address, **_: address)
    core.settings.host = "0.0.0.0"
    with pytest.raises(RipplewireError, match="ripplewire keys create"):
        listen(core.settings, 8765)
    assert TestClient(create_app(core), base_url="http://127.0.0.1").get("/v1/status").status_code == 401
    key(core, "ops", "admin")
    assert listen(core.settings, 8765) == ("0.0.0.0", 8765)


def test_without_keys_only_this_machines_names_and_own_pages_are_served(web):
    for headers, status in (
        ({}, 200),
        ({"Host": "localhost:8765"}, 200),
        ({"Host": "[::1]:8765"}, 200),
        ({"Origin": "http://127.0.0.1:8765", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Host": "example.com:8765"}, 403),
        ({"Host": "localhost.example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
    ):
        assert web.get("/v1/session", headers=headers).status_code == status, headers
    assert web.post("/v1/events", json=EVENT, headers={"Origin": "https://example.com"}).status_code == 403
    assert web.get("/", headers={"Sec-Fetch-Site": "cross-site"}).status_code == 200, "a link to the console works"


@pytest.mark.parametrize("ending", ["signing out", "revoking the key", "a week"])
def test_a_browser_session_stands_for_its_key_until_it_ends(core, web, monkeypatch, ending):
    headers = key(core, "desk", "write", "news")
    cookie = web.post("/v1/session", headers=headers).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=strict" in cookie and headers["Authorization"][7:] not in cookie
    who = {"keys_required": True, "name": "desk", "scope": "write", "namespaces": ["news"]}
    assert web.get("/v1/session").json() == who | {"timezone": "UTC", "strict": False}
    assert web.get("/v1/session", headers={"Origin": "http://127.0.0.1:9000"}).status_code == 403
    assert web.post("/v1/session").status_code == 403, "a session cannot prolong itself"
    if ending == "signing out":
        web.delete("/v1/session")
    elif ending == "revoking the key":
        Keys(core.database).revoke("desk")
    else:
        Clock(monkeypatch).advance(SESSION_SECONDS + 1)
    assert web.get("/v1/session", headers={"Cookie": cookie.partition(";")[0]}).status_code == 401


def test_publishers_and_prometheus_keep_their_keys_while_the_database_is_down(core, web, monkeypatch):
    def down():
        raise DatabaseUnavailable("the database is down")

    headers = key(core, "ops", "write")
    web.get("/v1/session", headers=headers)
    monkeypatch.setattr(core.database, "read", down)
    assert web.post("/v1/events", json=EVENT, headers=headers).status_code == 202
    assert web.post("/v1/events", json=EVENT).status_code == 401
    metrics = web.get("/metrics", headers=headers).text
    assert 'ripplewire_part_up{part="database"} 0.0' in metrics and 'ripplewire_part_up{part="redis"} 1.0' in metrics
    assert "\nripplewire_events_recorded_total" not in metrics


def test_keys_are_stored_hashed_and_their_names_are_never_reused(ledger):
    keys, secret = Keys(ledger.database), new_secret()
    assert keys.create("ops", secret, "admin") == keys.create("ops", secret, "admin")
    assert secret not in str([ledger.database.rows(table.select()) for table in (api_keys, sessions)])
    for attempt in (("ops", new_secret(), "admin"), ("ops", secret, "read"), ("other", secret, "read")):
        with pytest.raises(InvalidInput):
            keys.create(*attempt)
    with pytest.raises(InvalidInput, match="32"):
        keys.create("weak", "hunter2", "read")
    keys.revoke("ops")
    with pytest.raises(InvalidInput, match="revoked"):
        keys.create("ops", secret, "admin")
