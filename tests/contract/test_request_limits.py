"""A request is refused as it arrives, before it can cost memory or time."""

import json
import socket

import httpx
import pytest

from ripplewire.web import connections
from ripplewire.web.json_values import ValueCounter
from ripplewire_producers.limits import REQUEST_VALUES
from ripplewire_producers.verbs.editing import _batches
from support.keyed_api import KeyedApi
from support.servers import RedisServer


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    home = tmp_path_factory.mktemp("limits")
    redis_server = RedisServer(home)
    running = KeyedApi(home, redis_server.url)
    yield running
    running.close()
    redis_server.stop()


def unknown_keys(count):
    return json.dumps(dict.fromkeys(range(count), 0))


@pytest.mark.parametrize(
    ("method", "path", "body", "limit"),
    [
        ("POST", "/v1/questions", lambda: unknown_keys(200_000), "1,000,000 bytes"),
        ("POST", "/v1/questions", lambda: unknown_keys(30_000), "20,000 JSON values"),
        ("PUT", "/v1/questions", lambda: unknown_keys(200_000), "50,000 JSON values"),
        ("POST", "/v1/events", lambda: "[" + "[]," * 5_000_000, "1,000,000 JSON values"),
        ("POST", "/v1/events", lambda: ('["\u2200",' + "[]," * 1_000_000).encode("utf-16"), "1,000,000 JSON values"),
    ],
)
def test_each_route_has_its_own_limit(api, method, path, body, limit):
    headers = {"Authorization": f"Bearer {api.keys['write']}"}
    response = httpx.request(method, api.url + path, content=body(), headers=headers)
    assert response.status_code == 413
    assert limit in response.json()["error"]


def test_values_are_counted_alike_wherever_the_body_is_cut():
    body = json.dumps([{"a,[{": 'x\\",[', "b\\": "\\\\"}, ",,,", [1, 2]]).encode()
    for size in range(1, len(body) + 1):
        counter = ValueCounter()
        assert [counter.add(body[start : start + size]) for start in range(0, len(body), size)][-1] == 7


def test_the_client_splits_a_batch_of_too_many_values():
    event = {"subject": "a", "relation": "b", "object": "c", "meta": {"series": [0] * 10_000}}
    batches = list(_batches([event] * 120))
    assert sum(map(len, batches)) == 120
    assert all(ValueCounter().add(f"[{','.join(batch)}]".encode()) <= REQUEST_VALUES for batch in batches)


def connect(api, sent):
    connection = socket.create_connection(("127.0.0.1", httpx.URL(api.url).port), timeout=20)
    connection.sendall(sent.encode())
    return connection


def test_a_half_sent_request_is_closed_and_a_long_reply_is_not(api, monkeypatch):
    monkeypatch.setattr(connections, "PATIENCE_SECONDS", 0.5)
    headers = f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {api.keys['write']}\r\n"
    with connect(api, f"GET /v1/stream?namespace=news {headers}\r\n") as stream, stream.makefile("rb") as lines:
        assert any(b"event: ready" in line for line in lines)
        halves = ["", "GET /healthz HTTP/1.1\r\nHo", f"POST /v1/events {headers}Content-Length: 50\r\n\r\n[{{"]
        for connection in [connect(api, half) for half in halves]:
            with connection:
                assert connection.recv(100) == b""
        api.core.ledger.record([{"namespace": "news", "subject": "Acme", "relation": "owner", "object": "Bo"}])
        assert any(b"event: edit" in line for line in lines)
