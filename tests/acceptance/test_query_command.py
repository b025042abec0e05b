"""Queries through the command, the client and the library."""

import json
import re
from pathlib import Path

import pytest

from ripplewire import InvalidInput, Ripplewire

PAGE = (Path(__file__).parents[2] / "docs/queries.md").read_text()
EVENTS = [json.loads(line) for line in re.search(r"```jsonl\n(.*?)```", PAGE, re.DOTALL)[1].splitlines()]
CEO = {"subject": "Acme", "relation": "CEO", "object": "?x"}
EVERY_CEO = {"match": [CEO | {"time": {"ever": True}}], "give": "?x"}


@pytest.fixture(params=["library", "client"])
def wire(request, tmp_path, namespace):
    with Ripplewire(tmp_path) as library:
        wire = library if request.param == "library" else request.getfixturevalue("service").client
        wire.publish([event | {"namespace": namespace} for event in EVENTS], wait=True)
        yield wire


def test_every_example_in_the_manual_gives_what_it_says(wire, namespace):
    examples = re.findall(r"```json\n(.*?)```\n\n→ `(.*?)`", PAGE, re.DOTALL)
    assert len(examples) == PAGE.count("```json\n") > 5
    for written, expected in examples:
        assert wire.query(json.loads(written), namespace=namespace).answers == json.loads(expected), written


def test_a_query_takes_the_clocks_and_its_answer_leads_to_the_next_page(wire, namespace):
    assert wire.query({"match": [CEO], "give": "?x"}, namespace=namespace, at=2012).answer == "Ana Berg"
    assert wire.query(EVERY_CEO, namespace=namespace, known_at="2001").status == "unknown"
    first = wire.query(EVERY_CEO, namespace=namespace, limit=2)
    assert first.model_dump()["query"] == EVERY_CEO
    rest = wire.query(first.query, namespace=namespace, limit=2, cursor=first.next)
    assert (first.answers, first.total, rest.answers, rest.next) == (["Ana Berg", "Bo Lind"], 3, ["Cy Dahl"], None)


def test_a_mistake_names_its_place(wire, namespace):
    for query, arguments, place in (
        ({"match": [CEO], "give": {"kind": "sum"}}, {}, "give.kind"),
        ({"match": [CEO], "give": 3}, {}, "give"),
        ({"match": [CEO | {"time": {"in": "2020"}}], "give": "?x"}, {}, "match.0.time.in"),
        ({"match": [CEO | {"time": {"at": "May"}}], "give": "?x"}, {}, "match.0.time.at"),
        ({"match": [CEO], "where": [{"value": "?x", "test": "=", "to": None}], "give": "?x"}, {}, "where.0.to"),
        (EVERY_CEO | {"namespace": "other"}, {}, "namespace"),
        (EVERY_CEO, {"limit": 0}, "limit"),
        (EVERY_CEO, {"cursor": "x"}, "cursor"),
        (EVERY_CEO, {"at": "soon"}, "at"),
    ):
        with pytest.raises(InvalidInput) as raised:
            wire.query(query, namespace=namespace, **arguments)
        assert raised.value.field == place


def test_the_command_takes_json_a_file_or_standard_input_and_pages(service, namespace, tmp_path):
    service.client.publish([event | {"namespace": namespace} for event in EVENTS], wait=True)
    written, file = json.dumps(EVERY_CEO), tmp_path / "query.json"
    file.write_text(written)
    first = service.run("query", written, "-n", namespace, "--limit", 2)
    assert first.stdout.splitlines()[:2] == ["Ana Berg, Bo Lind", "2 of 3"]
    assert service.json("query", file, "-n", namespace, "--cursor", first.stderr.split()[-1])["answers"] == ["Cy Dahl"]
    assert "Thought: What is the CEO" in service.run("query", "-", "-n", namespace, "--thought", input=written).stdout
    assert "not valid JSON" in service.run("query", "{", status=2).stderr
    assert "nor a file" in service.run("query", "Who runs Acme?", status=2).stderr
