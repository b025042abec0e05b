"""The clients keep up with the HTTP API: each route that users call has a verb, which takes its parameters."""

import inspect
from urllib.parse import unquote

import pytest
from starlette.routing import compile_path

from ripplewire import Ripplewire
from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from ripplewire_producers import AsyncClient, Client

WITHOUT_A_VERB = {
    "the console's": {"/v1/session", "/v1/activity", "/v1/catalog", "/v1/edits", "/v1/mentions", "/v1/names"},
    "the console's, for an editor": {
        "/v1/evidence",
        "/v1/profile",
        "/v1/namesakes",
        "/v1/refusals/{number}/correct",
        "/v1/questions/{id}/dismiss",
    },
    "an operator's": {"/healthz", "/metrics", "/v1/reindex", "/v1/deliveries", "/v1/deliveries/retry"},
    "for OpenAI's clients": {"/v1/chat/completions", "/v1/models"},
}
NO_ARGUMENT = {
    # These serve a page that was drawn a while ago, or that looks for a watch before it makes one.
    "POST /v1/refusals/{number}/retry": {"refused_at"},
    "DELETE /v1/refusals/{number}": {"refused_at"},
    "GET /v1/watches": {"question"},
    "POST /v1/query": {"match", "where", "give"},  # They are the parts of `query`.
    "POST /v1/watches": {"known_at", "position"},  # Refused: such a watch could never change.
    "GET /v1/rules": {"at"},  # A rule applies to all times.
    "GET /v1/event": {"at", "known_at", "position"},  # An event is the same at all times.
}
NO_VERBS = {"get", "request", "close"}
REQUIRED = {"query": {"give": "?x"}, "events": [{}], "demos": [{}], "questions": ["Who?"], "table": b""}


def verbs_of(kind):
    members = inspect.getmembers(kind, inspect.isfunction)
    return {name: method for name, method in members if not name.startswith("_") and name not in NO_VERBS}


def first_request(client, method):
    """A verb does no I/O of its own, so it can be asked what it would send."""
    _, *parameters = inspect.signature(method).parameters.values()
    required = [one.name for one in parameters if one.default is one.empty and one.kind is not one.VAR_KEYWORD]
    begun = method.__wrapped__(client, **{name: REQUIRED.get(name, "{}") for name in required})
    return (next(begun) if inspect.isgenerator(begun) else begun).request


@pytest.fixture(scope="module")
def operations(tmp_path_factory):
    """What OpenAPI says of each route that should have a verb, and the verbs that call it."""
    core = Core(Settings(home=tmp_path_factory.mktemp("home")))
    description = create_app(core).openapi()
    core.close()
    with Client("http://127.0.0.1:8765") as client:
        sent = {method: first_request(client, method) for method in verbs_of(Client).values()}
    found = {}
    for path, item in description["paths"].items():
        if not any(path in paths for paths in WITHOUT_A_VERB.values()):
            written = compile_path(path)[2]
            called = path.format(**dict.fromkeys(written, "{}"))
            for name, operation in item.items():
                route = (name.upper(), called)
                verbs = [verb for verb, request in sent.items() if (request.method, unquote(request.url.path)) == route]
                found[f"{name.upper()} {path}"] = (fields_of(operation, description), verbs)
    return found


def fields_of(operation, description):
    names = {one["name"] for one in operation.get("parameters", []) if one["in"] == "query"}
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {}).get("schema", {})
    if "$ref" in body:
        names |= set(description["components"]["schemas"][body["$ref"].rpartition("/")[2]]["properties"])
    return names


def test_every_route_that_users_call_has_a_verb(operations):
    assert len(operations) > 30
    assert [route for route, (_, verbs) in operations.items() if not verbs] == []


def test_a_verb_takes_all_that_its_route_does(operations):
    lacking = {}
    for route, (fields, verbs) in operations.items():
        for verb in verbs:
            parameters = inspect.signature(verb).parameters
            takes_any = any(one.kind is one.VAR_KEYWORD for one in parameters.values())
            if not takes_any and (names := fields - set(parameters) - NO_ARGUMENT.get(route, set())):
                lacking[verb.__name__] = names
    assert lacking == {}


def test_the_async_client_and_the_library_use_the_words_of_the_client():
    verbs = verbs_of(Client)
    assert verbs_of(AsyncClient) == verbs
    for name, method in verbs_of(Ripplewire).items():
        parameters, over_http = inspect.signature(method).parameters, inspect.signature(verbs[name]).parameters
        assert set(parameters) <= set(over_http), name
        assert set(over_http) - set(parameters) <= {"wait", "ref"}, name
