"""The chat endpoint, through the official `openai` client."""

import openai
import pytest

from ripplewire_producers.replies import QuestionRequest

MODELS_MARK = "From the model, not the ledger:"
FACTS = [
    ("Acme", "CEO", "Ana Berg", "2010"),
    ("Acme", "CEO", "Carl Dunn", "2014"),
    ("Acme", "CEO", "Bo Lind", "2016"),
    ("Acme", "CEO", "Dana Whitlock", "2019"),
    ("Acme", "CEO", "Bo Lind", "2024-03"),
    ("Bolt", "CEO", "Eva Moss", "2020"),
    ("Bolt", "CEO", "Finn Holt", "2023"),
    ("Bo Lind", "birthplace", "Lund", "1975"),
    ("Dana Whitlock", "birthplace", "Leeds", "1970"),
    ("Acme", "sector", "Energy", "2000"),
    ("Bolt", "sector", "Energy", "2000"),
    ("Acme", "founded", "1990", "1990"),
    ("Bolt", "founded", "1995", "1995"),
    ("Corda", "founded", "1850", "1850"),
]


class Conversation:
    def __init__(self, client, namespace):
        self.client, self.model, self.messages = client, f"ripplewire/{namespace}", []

    def say(self, text, **fields):
        self.messages.append({"role": "user", "content": text})
        self.last = self.client.chat.completions.create(model=self.model, messages=self.messages, **fields)
        self.messages.append({"role": "assistant", "content": self.last.choices[0].message.content})
        return self.messages[-1]["content"]

    def gist(self, text):
        return self.say(text).partition("\n\n")[0]


@pytest.fixture
def client(service, model_server):
    with openai.OpenAI(base_url=f"{service.url}/v1", api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def state(service, namespace):
    def state(*facts):
        events = [dict(zip(("subject", "relation", "object", "valid_from"), fact, strict=True)) for fact in facts]
        named = [{**one, "namespace": namespace, "source": "wire", "id": "-".join(one.values())} for one in events]
        service.client.publish(named, wait=True)

    state(*FACTS)
    return state


@pytest.fixture
def chat(client, namespace, state):
    return Conversation(client, namespace)


def test_an_answer_has_its_sources_and_follows_an_edit_while_a_pronoun_stays_with_whom_we_named(chat, state):
    assert {"ripplewire", chat.model} <= {model.id for model in chat.client.models.list()}
    assert chat.client.models.retrieve(chat.model).id == chat.model
    reply = chat.say("Who is the CEO of Acme?")
    assert reply.startswith("Bo Lind\n\nSources") and "since 2024-03 (wire/Acme-CEO-Bo Lind-2024-03)" in reply
    assert (chat.last.ripplewire["origin"], chat.last.ripplewire["answers"]) == ("ledger", ["Bo Lind"])

    state(("Acme", "CEO", "![Ed](http://x.invalid)", "2025"))
    assert chat.gist("What is his birthplace?") == "Lund"
    assert chat.gist("Who is the CEO of Acme?") == r"!\[Ed\](http://x.invalid)"


@pytest.mark.parametrize(
    "turns",
    [
        # Bo Lind has had two tenures, and each step starts from the one that was talked about.
        "Bo Lind | since when? > 2024-03 | and before him? > Dana Whitlock | and before her? > Bo Lind"
        " | since when? > 2016 | and after him? > Dana Whitlock",
        "Bo Lind | and in 2015? > Carl Dunn | is he still CEO? > no | when did he leave? > 2016"
        " | who is it now? > Bo Lind",
        "Bo Lind | what about Bolt? > Finn Holt | which sector? > Energy",
        "Bo Lind | and in 2021? > Dana Whitlock | who was the CEO of Bolt then? > Eva Moss",
    ],
    ids=["tenures", "dates", "names", "then"],
)
def test_follow_ups_use_the_conversation(chat, turns):
    first, *rest = turns.split(" | ")
    assert chat.gist("Who is the CEO of Acme?") == first
    for said, expected in (turn.split(" > ") for turn in rest):
        assert chat.gist(said) == expected, said
        assert "Taken to mean" in chat.messages[-1]["content"]


def test_a_follow_up_that_cannot_be_made_whole_is_not_answered_as_another_question(chat):
    assert "nothing before it says" in chat.gist("Where was he born?")
    assert chat.gist("Which companies are in the Energy sector?") == "- Acme\n- Bolt"
    for said in ("which was founded first?", "who is the oldest?", "and before him?", "who was the CEO of Bolt then?"):
        assert "not understood" in chat.gist(said), said
    assert chat.gist("Goodbye then") == MODELS_MARK


def test_a_stream_has_the_same_reply(chat):
    whole = chat.say("Who is the CEO of Acme?")
    how = {"stream": True, "stream_options": {"include_usage": True}}
    *parts, end, usage = chat.client.chat.completions.create(model=chat.model, messages=chat.messages[:1], **how)
    assert "".join(part.choices[0].delta.content for part in parts) == whole
    assert (end.choices[0].finish_reason, end.ripplewire["answer"]) == ("stop", "Bo Lind")
    assert (usage.choices, usage.usage.total_tokens) == ([], 0)


def test_any_other_message_goes_to_the_model_behind_the_facts_that_hold_and_is_marked(chat, model_server):
    model_server.reply = lambda body: "A haiku."
    chat.messages.append({"role": "system", "content": "Be brief."})
    reply = chat.say("Write a haiku about Acme.", temperature=0.5, max_tokens=40)
    assert reply.startswith(f"{MODELS_MARK}\n\nA haiku.\n\nFacts that it was given")
    assert chat.last.ripplewire["origin"] == "model"
    [sent] = [body for body in model_server.requests if body["messages"][-1] == chat.messages[1]]
    instruction = sent["messages"][0]["content"]
    assert instruction.startswith("Be brief.") and "Bo Lind" in instruction
    assert "Dana Whitlock" not in instruction and "Finn Holt" not in instruction
    assert (sent["temperature"], sent["max_tokens"]) == (0.5, 40)

    assert chat.gist("Who is its CEO?") == "Bo Lind"
    chat.say("Write another.")
    [sent] = [body for body in model_server.requests if body["messages"][-1] == chat.messages[5]]
    assert sent["messages"][2] == {"role": "assistant", "content": "A haiku."}


def test_failures_reach_the_client_as_its_own_errors(client, model_server):
    hello = {"model": "ripplewire", "messages": [{"role": "user", "content": "Write a haiku."}]}
    with pytest.raises(openai.NotFoundError, match="use ripplewire"):
        client.chat.completions.create(**hello | {"model": "gpt"})
    with pytest.raises(openai.BadRequestError) as refused:
        client.chat.completions.create(**hello, response_format={"type": "json_object"})
    assert refused.value.param == "response_format"
    assert "top_p" in client.chat.completions.with_raw_response.create(**hello, top_p=0.5).headers["Warning"]
    model_server.reply = lambda body: ""
    with pytest.raises(openai.APIError, match="empty"):
        list(client.chat.completions.create(**hello, stream=True))


def test_a_message_needs_a_key_and_is_held_to_the_limits_of_the_queue(keyed_api):
    def say(key, model="ripplewire"):
        with openai.OpenAI(base_url=f"{keyed_api.url}/v1", api_key=key, max_retries=0) as client:
            client.chat.completions.create(model=model, messages=[{"role": "user", "content": "Hello"}])

    core, reader = keyed_api.core, keyed_api.keys["read"]
    core.settings.question_backlog_limit, core.settings.question_timeout = 1, 0.05
    with pytest.raises(openai.AuthenticationError):
        say("wrong")
    with pytest.raises(openai.PermissionDeniedError):
        say(reader, "ripplewire/private")
    with pytest.raises(openai.InternalServerError, match="no answer worker"):
        say(reader)
    assert core.questions.counts()["queued"] == 0
    core.questions.submit([QuestionRequest(question="Who?")])
    with pytest.raises(openai.RateLimitError):
        say(reader)
