"""No route ignores a query parameter in silence."""

import re
from contextlib import closing

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient
from structlog.testing import capture_logs

from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.web.app import create_app


@pytest.fixture
def web(tmp_path, redis_server):
    with closing(Core(Settings(home=tmp_path, redis_url=redis_server.url), "queued")) as core:
        core.stop.set()  # A stream then ends after its first message.
        yield TestClient(create_app(core), base_url="http://127.0.0.1:8765", raise_server_exceptions=False)


def test_every_route_names_what_it_does_not_take_and_nothing_that_it_does(web):
    documented = web.app.openapi()["paths"]
    routes = [(method, route.path) for route in iter_route_contexts(web.app.routes) for method in route.methods or ()]
    assert len(routes) > 50
    for method, path in routes:
        parameters = documented.get(path, {}).get(method.lower(), {}).get("parameters", [])
        taken = {parameter["name"]: "" for parameter in parameters if parameter["in"] == "query"}
        response = web.request(method, re.sub(r"\{.*?\}", "1", path), params={**taken, "colour": "red"})
        assert "unknown query parameter: colour; " in response.headers["warning"], (method, path)


def test_the_warning_is_logged_and_holds_no_raw_text_and_no_value(web):
    assert "warning" not in web.get("/v1/facts?subject=Acme").headers
    with capture_logs() as logged:
        response = web.get("/v1/facts", params={"subject": "Acme", "as_of": "secret", 'é"\r\nX: y': ""})
    assert response.status_code == 200
    [entry] = logged
    assert entry["event"].startswith("ignored unknown query parameter: as_of, %C3%A9%22%0D%0AX%3A%20y; this route")
    assert response.headers["warning"] == f'299 ripplewire "{entry["event"]}"'
    assert "secret" not in str(entry)
    assert "and 490 more" in web.get("/healthz", params=dict.fromkeys(range(500), "")).headers["warning"]


def test_a_value_that_a_repeat_hides_is_warned_about(web):
    assert "warning" not in web.get("/v1/diff?since=2020&entity=Acme&entity=Acme").headers
    warning = web.get("/v1/diff?since=2020&entity=Acme&entity=Hooli").headers["warning"]
    assert warning.endswith('all but the last value of the query parameter: entity"')
