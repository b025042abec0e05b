"""`ripplewire publish` against the real service."""

import json

CHANGES = [
    {"subject": "Acme", "relation": "CEO", "object": "Ana Núñez"},
    {"subject": "Acme", "relation": "CEO", "object": "Bo Lind"},
    {"subject": "Elm", "relation": "mayor", "object": "Cy Roe", "valid_from": "25.03.2019"},
]
LINES = "".join(json.dumps(change) + "\n" for change in CHANGES)


def values(service, namespace, subject):
    return [fact.object for fact in service.client.facts(subject, namespace=namespace).facts]


def test_a_later_row_wins_and_the_same_content_again_is_all_duplicates(service, namespace, tmp_path):
    path = tmp_path / "changes.jsonl"
    path.write_text(LINES)
    first = service.run("publish", path, "--wait", "-n", namespace).stdout
    assert "3 events: 3 recorded" in first
    assert 'line 1: Acme > CEO > Ana Núñez is already superseded by "Bo Lind"' in first
    again = service.json("publish", "-", "--wait", "-n", namespace, input=LINES)
    assert (again["duplicate"], again["recorded"], again["superseded"]) == (3, 0, 0)
    assert values(service, namespace, "Acme") == ["Bo Lind"]
    assert service.client.facts("Elm", namespace=namespace).facts[0].valid_from == "2019-03-25"


def test_bad_rows_are_reported_and_kept_while_good_rows_and_files_go_through(service, namespace, tmp_path):
    envelope = {"specversion": "1.0", "source": "wire", "id": "7", "type": "fact", "data": CHANGES[1]}
    lines, sheet = tmp_path / "mixed.jsonl", tmp_path / "towns.csv"
    lines.write_text(f'{{"subject": "Acme"}}\n\n{{oops\n{json.dumps(envelope)}\n')
    sheet.write_text("Subject;Relation;Object;Valid from\nElm;mayor;Cy Roe;2020\nOak;mayor;Di Fox;soon\n")
    done = service.run("publish", lines, tmp_path / "absent.csv", sheet, "--wait", "-n", namespace, status=1)
    assert "5 events: 2 recorded, 3 rejected" in done.stdout
    for report in (
        "mixed.jsonl, line 1: relation: is required",
        "mixed.jsonl, line 3: not valid JSON",
        "absent.csv: No such file",
        "towns.csv, line 3: valid_from: 'soon' is not a date",
    ):
        assert report in done.stderr
    assert values(service, namespace, "Acme") + values(service, namespace, "Elm") == ["Bo Lind", "Cy Roe"]
    kept = [refusal["payload"] for refusal in service.client.get("/v1/refusals", namespace=namespace)["refusals"]]
    assert len(kept) == 3
    assert any("{oops" in payload for payload in kept)


def test_a_dry_run_shows_the_events_and_publishes_none(service, namespace):
    shown = service.json("publish", "-", "--dry-run", "-n", namespace, input=LINES)
    assert [event["object"] for event in shown["events"]] == ["Ana Núñez", "Bo Lind", "Cy Roe"]
    assert service.client.get("/v1/status", namespace=namespace)["events"] == 0
