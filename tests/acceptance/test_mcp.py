"""The assistants' tools, through the official MCP client and through LangChain."""

import asyncio
import json
import re
from contextlib import asynccontextmanager
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from support.service import PROGRAM, environment

READING_TOOLS = ["describe", "query", "ask", "history", "recent_changes"]
CITED = "Acme > CEO > Bo Lind (since 2024-03) [wire/2]"
FACTS = [
    ("Acme", "CEO", "Ana Berg", "2012"),
    ("Acme", "CEO", "Bo Lind", "2024-03"),
    ("Bo Lind", "birthplace", "Lund", "1975"),
    ("Acme", "chair", "Cy Dunn", "2020"),
    ("Acme", "city", "Houston, Texas", "2000"),
    ("Bolt Motors", "sector", "Energy", "2000"),
]


def one(subject, relation, value, **more):
    return {"match": [{"subject": subject, "relation": relation, "object": value, **more}], "give": "?x"}


def events(namespace):
    fields = ("subject", "relation", "object", "valid_from")
    return [
        dict(zip(fields, fact, strict=True), namespace=namespace, source="wire", id=number)
        for number, fact in enumerate(FACTS, 1)
    ]


@pytest.fixture
def url(service, namespace):
    service.client.publish(events(namespace), wait=True)
    return f"{service.url}/mcp?namespace={namespace}"


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return json.loads(result.content[0].text)


async def names_of_tools(client):
    return [tool.name for tool in (await client.list_tools()).tools]


def test_every_tool_works_on_standard_input(service, namespace, url):
    command = StdioServerParameters(command=PROGRAM, args=["mcp", "-n", namespace], env=environment(url=service.url))

    async def use():
        async with Client(command) as client:
            assert await names_of_tools(client) == [*READING_TOOLS, "propose_edit"]
            assert (await call(client, "describe"))["relations"]["birthplace"] == ["Bo Lind > birthplace > Lund"]
            assert [entity["name"] for entity in (await call(client, "describe", name="bolt"))["entities"]] == [
                "Bolt Motors"
            ]
            answer = {"status": "answered", "answers": ["Bo Lind"], "facts": [CITED]}
            assert await call(client, "query", **one("Acme", "CEO", "?x")) == answer
            assert (await call(client, "ask", question="Who is the CEO of Acme?")).items() >= answer.items()
            assert (await call(client, "history", subject="Acme", relation="CEO"))["versions"] == [
                f"{CITED}: current",
                "Acme > CEO > Ana Berg (2012 to 2024-03) [wire/1]: superseded by [wire/2]",
            ]
            [edit] = (await call(client, "recent_changes", relation="CEO", limit=1))["edits"]
            assert edit.endswith("Acme > CEO: Ana Berg -> Bo Lind (from 2024-03) [wire/2]")

            edit = {"subject": "Acme", "relation": "CEO", "object": "Cy Dunn", "evidence": "Acme named Cy Dunn CEO."}
            proposed = await call(client, "propose_edit", **edit)
            assert (proposed["status"], proposed["would_replace"]) == ("pending", [CITED])
            assert await call(client, "query", **one("Acme", "CEO", "?x")) == answer
            service.client.approve(proposed["proposal"], namespace=namespace)
            assert (await call(client, "query", **one("Acme", "CEO", "?x")))["answers"] == ["Cy Dunn"]

    asyncio.run(use())


MISTAKES = [
    (one("Bolt", "sector", "?x"), "The nearest are 'Bolt Motors'"),
    (one("Acme", "boss", "?x"), "Those stored include: 'CEO'"),
    (one("Bo Lind", "CEO", "?x"), "Swap the two"),
    (one("?x", "CEO", "Ana Berg"), "To take in the past"),
    (one("?x", "city", "Texas"), "For every place in it"),
    (one("Acme", "CEO", "?x", time={"before": "2020"}), "takes a holder's name"),
    (
        one("Acme", "CEO", "?x", time={"year": 2020}),
        "match.0.time.year: is not a field; the fields here are at, during",
    ),
    (one("Acme", "CEO", "?x") | {"give": ["?x"]}, "give: must be one variable"),
    (one("Acme", "CEO", "?x") | {"namespace": "nowhere"}, "The namespace 'nowhere' is empty"),
]


@pytest.mark.parametrize("handshake", ["auto", "legacy"])
def test_the_examples_of_a_query_run_and_a_mistaken_one_is_told_how_to_mend(url, handshake):
    async def use():
        async with Client(url, mode=handshake) as client:
            [taught] = [tool.description for tool in (await client.list_tools()).tools if tool.name == "query"]
            assert len(taught) < 2_048  # Some clients cut it there.
            examples = [json.loads(example) for example in re.findall(r'\{".*\}$', taught, re.MULTILINE)]
            replies = [await call(client, "query", **example) for example in examples]
            assert [reply["status"] for reply in replies] == [*["answered"] * 2, "unknown", *["answered"] * 6]
            assert [replies[index]["answers"] for index in (0, 1, 4, 5)] == [["Lund"], ["Ana Berg"], ["Cy Dunn"], ["1"]]
            for query, advice in MISTAKES:
                assert advice in (await client.call_tool("query", query)).content[0].text

    asyncio.run(use())


def test_over_http_a_key_decides_the_tools_and_the_namespace(keyed_api):
    keyed_api.core.ledger.record([*events("news"), *events("private")])
    edit = {"subject": "Acme", "relation": "CEO", "object": "Cy Dunn", "evidence": "Acme named Cy Dunn CEO."}

    @asynccontextmanager
    async def client_with(scope):
        headers = {"Authorization": f"Bearer {keyed_api.keys[scope]}"}
        async with (
            httpx2.AsyncClient(headers=headers) as http,
            Client(streamable_http_client(f"{keyed_api.url}/mcp", http_client=http)) as client,
        ):
            yield client

    async def use():
        async with client_with("read") as client:
            assert await names_of_tools(client) == READING_TOOLS
            assert (await call(client, "query", **one("Acme", "CEO", "?x")))["facts"] == [CITED]
            assert "other_namespaces" not in await call(client, "describe")
            assert (await client.call_tool("describe", {"namespace": "private"})).is_error
            assert (await client.call_tool("propose_edit", edit)).is_error
        async with client_with("write") as client:
            assert await names_of_tools(client) == [*READING_TOOLS, "propose_edit"]
            assert (await call(client, "propose_edit", **edit))["would_replace"] == [CITED]

    asyncio.run(use())
    assert httpx2.post(f"{keyed_api.url}/mcp", json={"jsonrpc": "2.0", "id": 1, "method": "ping"}).status_code == 401


def test_the_langchain_example_runs(url):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class QueriesThenQuotes(BaseChatModel):
        _llm_type = property(lambda self: "scripted")

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, stop=None, run_manager=None):
            query = {"name": "query", "args": one("Acme", "CEO", "?x"), "id": "1"}
            reply = AIMessage(messages[-1].text) if messages[-1].type == "tool" else AIMessage("", tool_calls=[query])
            return ChatResult(generations=[ChatGeneration(message=reply)])

    page, example = (Path(__file__).parents[2] / "docs/assistants.md").read_text(), {}
    exec(re.search(r"## LangChain.*?```python\n(.*?)```", page, re.DOTALL)[1], example)
    assert CITED in asyncio.run(example["answer"]("Who runs Acme?", QueriesThenQuotes(), url))
