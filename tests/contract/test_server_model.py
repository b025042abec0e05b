"""The client of OpenAI-compatible servers, against a scripted one on loopback."""

import threading
import time
from dataclasses import replace

import pytest

from ripplewire.models.base import ModelError, ModelUnavailable, Prompt, RateLimited
from ripplewire.models.server import ServerModel
from ripplewire_producers.errors import InvalidInput
from support.servers import free_port

PROMPT = Prompt([{"role": "user", "content": "Hello"}], max_tokens=8, stop=("\n",), regex="Yes|No")


def complete(model, seconds=60):
    return model.complete(PROMPT, time.monotonic() + seconds)


def test_the_served_model_is_discovered_and_every_request_states_its_limits(model_server):
    model_server.reply = lambda body: "<think>\nhm\n</think>\n\nYes\nand more"
    model = ServerModel(model_server.url + "/")
    assert (complete(model).text, model.name) == ("Yes", "scripted")
    sent = model_server.requests[0]
    assert (sent["model"], sent["max_tokens"], sent["temperature"]) == ("scripted", 8, 0)
    assert sent["structured_outputs"] == {"regex": "Yes|No"}


def refusal(message):
    return 400, {"error": {"message": message}}


def completion(message, finish_reason, **usage):
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}], "usage": usage}


def test_a_server_that_keeps_refusing_vllms_own_fields_is_asked_without_them(model_server):
    model_server.reply = lambda body: 400 if body.keys() & {"structured_outputs", "chat_template_kwargs"} else "No"
    model = ServerModel(model_server.url)
    assert [complete(model).text for _ in range(5)] == ["No"] * 5
    assert len(model_server.requests) == 5 + 3


def test_one_unrelated_refusal_turns_nothing_off(model_server):
    model_server.reply = lambda body: 400 if len(model_server.requests) == 1 else "No"
    model = ServerModel(model_server.url)
    complete(model)
    complete(model)
    assert model_server.requests[-1] == model_server.requests[0]


def like_openai(efforts):
    def reply(body):
        for field in ("structured_outputs", "chat_template_kwargs", *(() if efforts else ["reasoning_effort"])):
            if field in body:
                return refusal(f"Unknown parameter: '{field}'.")
        if not efforts:
            return "Yes"
        if "max_tokens" in body:
            return refusal("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in body:
            return refusal("Unsupported value: 'temperature' does not support 0.0 with this model.")
        if "stop" in body:
            return refusal("Unsupported parameter: 'stop' is not supported with this model.")
        if (effort := body.get("reasoning_effort", "medium")) not in efforts:
            return refusal(f"Unsupported value: 'reasoning_effort' does not support '{effort}' with this model.")
        if effort != "none" and body["max_completion_tokens"] < 500:
            return completion({"content": ""}, "length", completion_tokens_details={"reasoning_tokens": 8})
        return "Yes\nBecause"

    return reply


def like_ollama(can_stop_thinking):
    def reply(body):
        if can_stop_thinking and body.get("reasoning_effort") == "none":
            return "Yes"
        has_room = body["max_tokens"] > 500 and "stop" not in body
        return completion({"content": "Yes" if has_room else "", "reasoning": "Hm"}, "stop")

    return reply


def thinking_aloud(body):
    if body["max_tokens"] < 500:
        return completion({"content": "<think>"}, "length")
    return "<think>\nHm\n</think>\nYes"


@pytest.mark.parametrize(
    ("reply", "effort"),
    [
        (like_openai([]), None),
        (like_openai(["none", "low", "medium"]), "none"),
        (like_openai(["minimal", "low", "medium"]), "minimal"),
        (like_openai(["low", "medium"]), "low"),
        (like_ollama(can_stop_thinking=True), "none"),
        (like_ollama(can_stop_thinking=False), "none"),
        (thinking_aloud, "none"),
    ],
)
def test_a_model_reasons_as_little_as_it_can_and_has_room_to_answer(model_server, reply, effort):
    model_server.reply = reply
    model = ServerModel(model_server.url)
    assert complete(model).text == "Yes"
    model_server.requests.clear()
    assert complete(model).text == "Yes"
    assert [body.get("reasoning_effort") for body in model_server.requests] == [effort]


def test_retry_after_is_waited_out_or_else_holds_back_later_calls(model_server):
    pauses = {1: "1", 3: "3600"}

    def reply(body):
        pause = pauses.get(len(model_server.requests))
        return (429, {}, {"Retry-After": pause}) if pause else "Yes"

    model_server.reply = reply
    model, began = ServerModel(model_server.url), time.monotonic()
    assert complete(model).text == "Yes"
    assert time.monotonic() - began >= 1
    for _ in range(2):
        with pytest.raises(RateLimited, match="takes no request"):
            complete(model)
    assert len(model_server.requests) == 3


@pytest.mark.parametrize("route", ["", "/", "/chat/completions"])
def test_an_azure_url_keeps_its_query_and_sends_its_key(model_server, route):
    model = ServerModel(f"{model_server.url}/deployments/desk{route}?api-version=2024-10-21", "desk", "key")
    model.prove()
    complete(model)
    assert model_server.last_target == "/v1/deployments/desk/chat/completions?api-version=2024-10-21"
    assert model_server.last_headers["api-key"] == "key"


@pytest.mark.parametrize("failure", [500, 400, ""])
def test_a_model_that_is_listed_but_completes_nothing_is_not_ready(model_server, failure):
    model_server.scripts_trials, model_server.reply = True, lambda body: failure
    model = ServerModel(model_server.url)
    with pytest.raises(ModelError):
        model.prove()
    with pytest.raises(ModelUnavailable):
        model.check()


def test_a_check_tries_a_completion_only_at_first_and_after_a_failure(model_server):
    model_server.scripts_trials = True
    model = ServerModel(model_server.url)
    model.check()
    model.check()
    assert len(model_server.requests) == 1
    model_server.reply = lambda body: 500
    for call in (lambda: complete(model), model.check):
        with pytest.raises(ModelUnavailable, match="500"):
            call()
    model_server.reply = lambda body: "Ready"
    model.check()


def test_a_hung_server_is_asked_for_its_name_only_once(model_server):
    released, listings = threading.Event(), []
    model_server.before_listing = lambda: (listings.append(1), released.wait(60))
    model = ServerModel(model_server.url)
    assert ([model.name, model.name], listings) == ([model_server.url] * 2, [1])
    released.set()
    model.check()
    assert model.name == "scripted"


def test_one_refused_regex_costs_neither_later_ones_nor_the_switch_against_thinking_aloud(model_server):
    model_server.reply = lambda body: 400 if body.get("structured_outputs") == {"regex": "("} else "No"
    model = ServerModel(model_server.url)
    complete(model)
    assert model.complete(replace(PROMPT, regex="("), time.monotonic() + 60).text == "No"
    complete(model)
    assert ["structured_outputs" in body for body in model_server.requests] == [True, True, False, True]
    assert all("chat_template_kwargs" in body for body in model_server.requests)


@pytest.mark.parametrize(("status", "passing"), [(429, True), (503, True), (401, True), (400, False)])
def test_only_a_refusal_of_the_request_itself_is_final(model_server, status, passing):
    model_server.reply = lambda body: status
    with pytest.raises(ModelError) as raised:
        complete(ServerModel(model_server.url))
    assert isinstance(raised.value, ModelUnavailable) is passing


def test_a_silent_server_is_given_up_at_the_deadline(model_server):
    released = threading.Event()
    model_server.reply = lambda body: str(released.wait(60))
    with pytest.raises(ModelUnavailable, match="did not answer in time"):
        complete(ServerModel(model_server.url, "scripted"), seconds=0.2)
    released.set()


def test_check_says_in_one_line_what_is_wrong_and_never_shows_a_password(model_server):
    ServerModel(model_server.url).check()
    with pytest.raises(ModelUnavailable, match="has no model 'other'; it has scripted"):
        ServerModel(model_server.url, "other").check()
    with pytest.raises(ModelUnavailable, match="cannot reach") as raised:
        ServerModel(f"http://me:secret@127.0.0.1:{free_port()}/v1").check()
    assert "secret" not in str(raised.value)
    with pytest.raises(InvalidInput, match="llm_url"):
        ServerModel("localhost:8000")
