"""The client of OpenAI-compatible servers, against a scripted one on loopback."""

import threading
import time
from dataclasses import replace

import pytest

from ripplewire.models.base import ModelError, ModelUnavailable, Prompt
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


def test_a_server_that_refuses_vllms_own_fields_is_asked_without_them_from_then_on(model_server):
    model_server.reply = lambda body: 400 if body.keys() & {"structured_outputs", "chat_template_kwargs"} else "No"
    model = ServerModel(model_server.url)
    assert [complete(model).text, complete(model).text] == ["No", "No"]
    assert len(model_server.requests) == 3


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
