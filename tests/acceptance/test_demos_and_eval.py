"""`ripplewire demos` and `ripplewire eval`, as a user runs them."""

import itertools
import json

from ripplewire.answering.planning.exam import paper
from support.benchmarks import ferry_cases
from support.service import run
from support.writers import EXAM_REPLIES, writing


def test_demonstrations_are_imported_once_listed_by_namespace_and_cleared(service, namespace, tmp_path):
    file = tmp_path / "cases.json"
    file.write_text(json.dumps([*ferry_cases(2), {"question": "No more?"}]))
    first = service.json("demos", "import", file, "-n", namespace, status=1)
    assert (first["added"], "record 4" in first["refused"][0]) == (3, True)

    listed = service.run("demos", "list", "--origin", "imported", "-n", namespace, "--json").stdout
    file.write_text(listed)
    assert "Added 0 demonstrations; 3 already there" in service.run("demos", "import", file, "-n", namespace).stdout
    assert service.client.get("/v1/demos", namespace=namespace + "-other", origin="imported")["total"] == 0
    assert service.json("demos", "clear", "--origin", "all", "-n", namespace) == {"removed": 3}
    assert "(builtin)" in service.run("demos", "list", "-n", namespace).stdout


def test_generation_keeps_only_whole_demonstrations(service, namespace, private_model):
    numbers = itertools.count()

    def write(body):
        number = next(numbers)
        return f"New fact: A is B.\nQuestion: What is {number}?\nThought: So.\nAnswer: B" if number else "Sure!"

    private_model.reply = write
    report = service.json(
        "demos", "generate", "--count", 2, "--references", 3, "-n", namespace, llm_url=private_model.url
    )
    assert report == {"added": 2, "duplicates": 0, "dropped": 1, "origin": "few-shot"}
    assert len(private_model.requests[0]["messages"]) == 2 + 2 * 3


def test_an_evaluation_keeps_labels_from_the_model_and_resumes_after_a_crash(model_server, tmp_path):
    file, out = tmp_path / "cases.json", tmp_path / "run"
    file.write_text(json.dumps(ferry_cases()))
    command = ("eval", file, "--out", out, "--split", "all", "--twice", "--llm-url", model_server.url)
    summary = json.loads(run(*command, "--json").stdout)
    # The cases whose last hop is not stored need the model, which knows nothing.
    assert (summary["accuracy"]["right"], summary["statuses"]) == (3, {"answered": 3, "unknown": 3})
    assert model_server.requests
    assert not any(f"Port {number}" in json.dumps(model_server.requests) for number in (1, 3, 5))

    results = out / "results.jsonl"
    whole = results.read_text()
    results.write_text(whole[:-20])
    assert "50.0% (19-81), 3 of 6" in run(*command).stdout
    assert results.read_text().splitlines()[:5] == whole.splitlines()[:5]
    assert "holds a run with another seed" in run(*command, "--seed", 1, status=1).stderr


def test_a_question_set_is_asked_strictly_of_the_ledger_beside_it_and_resumes(model_server, tmp_path):
    file, out = tmp_path / "ferries.questions.jsonl", tmp_path / "run"
    questions = [
        {"question": "Who is the operator of Line 1?", "answers": ["Firm 1"], "kind": "lookup"},
        {"question": "Who is the operator of Line 2?", "answers": ["Hidden Label"], "kind": "lookup"},
        {"question": "Who is the operator of Night Boat?", "answers": [], "kind": "not stored"},
    ]
    file.write_text("\n".join(map(json.dumps, questions)))
    command = ("eval", file, "--out", out, "--split", "all", "--llm-url", model_server.url)
    assert "ferries.events.jsonl" in run(*command, status=1).stderr

    events = [{"subject": f"Line {number}", "relation": "operator", "object": f"Firm {number}"} for number in (1, 2)]
    (tmp_path / "ferries.events.jsonl").write_text("\n".join(map(json.dumps, events)))
    assert json.loads(run(*command, "--json").stdout)["by_kind"] == {
        "lookup": {"right": 1, "wrong": 1, "withheld": 0},
        "not stored": {"right": 1, "wrong": 0, "withheld": 0},
    }
    assert "Hidden Label" not in json.dumps(model_server.requests)

    results = out / "results.jsonl"
    results.write_text(results.read_text()[:-20])
    assert "66.7% (21-94), 2 of 3" in run(*command).stdout
    replies = {result["id"]: result["reply"] for result in map(json.loads, results.read_text().splitlines())}
    assert "Line 1" in replies["1"]["thought"]
    assert "Night Boat" in replies["3"]["reason"]
    assert "holds a run with another memory" in run(*command, "--memory", status=1).stderr
    assert "--twice does not apply" in run(*command, "--twice", status=1).stderr


def test_a_model_that_gives_the_right_query_gets_every_answer_right(model_server, tmp_path):
    file = tmp_path / "zoos.questions.jsonl"
    tasks = [task for task in paper().tasks if "years ago" not in task.question]  # that answer depends on today
    questions = [{"question": task.question, "answers": sorted(task.answers)} for task in tasks]
    file.write_text("\n".join(map(json.dumps, questions)))
    (tmp_path / "zoos.events.jsonl").write_text("\n".join(map(json.dumps, paper().events)))
    model_server.reply = writing(EXAM_REPLIES)
    command = ("eval", file, "--out", tmp_path / "run", "--split", "all", "-o", "planner=model")
    run(*command, "--llm-url", model_server.url)
    results = [json.loads(line) for line in (tmp_path / "run" / "results.jsonl").read_text().splitlines()]
    assert [result["reply"] for result in results if result["mark"] != "right"] == []
    assert len(results) == len(questions)
    assert all("query" in result["reply"] for result in results if result["labels"])
