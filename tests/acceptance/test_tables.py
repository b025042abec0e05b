"""Wide tables and snapshots against the real service, from the command line and the console."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from ripplewire_producers import InvalidInput
from support.browser import Tab, chromium

INPUTS = Path(__file__).parents[1] / "inputs"
STEADY = "".join(f"{n},Firm {n},Boss {n}\n" for n in range(10, 15))
FIRST = f"Id,Name,CEO\n1,Acme,Ana\n2,Bolt,Bo\n{STEADY}"
SECOND = f"Id,Name,CEO\n1,Acme Group,<b>Cy</b>\n3,Crux,Di\n{STEADY}"
LAYOUT = {"source": "register", "key": "Name", "key_id": "Id"}


def facts(service, namespace, subject, **clocks):
    return [(fact.subject, fact.object) for fact in service.client.facts(subject, namespace=namespace, **clocks).facts]


def test_a_snapshot_is_shown_published_and_stopped(service, namespace):
    service.client.publish_snapshot(FIRST.encode(), namespace=namespace, valid_from=2024, **LAYOUT)
    command = ("publish", "-", "--key", "Name", "--key-id", "Id", "--snapshot", "--source", "register", "-n", namespace)
    shown = service.run(*command, "--dry-run", input=SECOND).stdout
    assert "1 in, 1 out, 1 renamed, 1 cell changed" in shown and "<b>Cy</b>" in shown
    assert facts(service, namespace, "Acme") == [("Acme", "Ana")]
    assert service.json(*command, "--from", "1 May 2025", input=SECOND)["valid_from"] == "2025-05-01"
    assert facts(service, namespace, "Acme") + facts(service, namespace, "Bolt") == [("Acme Group", "<b>Cy</b>")]
    assert "the table is empty; add --yes" in service.run(*command, status=1).stderr
    with pytest.raises(InvalidInput, match="force"):
        service.client.publish_snapshot([{"Id": 3, "Name": "Crux", "CEO": "Di"}], namespace=namespace, **LAYOUT)
    assert facts(service, namespace, "Firm 10") == [("Firm 10", "Boss 10")]


def test_a_file_that_goes_back_to_an_earlier_one_suggests_a_snapshot(service, namespace):
    command = ("publish", "-", "--key", "Name", "--skip", "Id", "--source", "register", "-n", namespace)
    assert "--snapshot" not in service.run(*command, "--wait", input=FIRST).stderr
    change = {"subject": "Acme", "relation": "CEO", "object": "Cy", "source": "register", "namespace": namespace}
    service.client.publish(change, wait=True)
    assert "replaced 1 of its values. If this table" in service.run(*command, input=FIRST).stderr
    assert service.json(*command, "--snapshot", input=FIRST)["events"] == 1
    assert facts(service, namespace, "Acme") == [("Acme", "Ana")]


def test_a_repeated_id_fails_without_waiting_and_terms_are_read_as_meant(service, namespace):
    files = [INPUTS / name for name in ("10-same-period.csv", "11-end-of-time.csv")]
    repeated = "id,subject,relation,object\np1,Mia,post,Ports\np1,Mia,post,Forests\n"
    done = service.run("publish", *files, "-", "-n", namespace, input=repeated, status=1)
    assert "7 events: 6 accepted, 1 conflict" in done.stdout and "line 3: id: 'p1'" in done.stderr
    service.client.publish({"subject": "a", "relation": "b", "object": "c", "namespace": namespace}, wait=True)
    assert facts(service, namespace, "Nils Ek", at="1907-12-31") == [("Nils Ek", "Free List")]
    [fact] = service.client.facts("Norrail", namespace=namespace).facts
    assert (fact.object, fact.valid_to) == ("Bo Lind", None)


def test_the_console_shows_the_difference_and_publishes_it(service, namespace):
    service.client.publish_snapshot(FIRST.encode(), namespace=namespace, **LAYOUT)
    with chromium() as browser, Tab(browser, service.url, namespace) as tab:
        page = tab.open("tables", **LAYOUT)

        def compare(table):
            file = {"name": "firms.csv", "mimeType": "text/csv", "buffer": table.encode()}
            page.get_by_label("File").set_input_files(file)
            tab.click("Compare")

        compare(SECOND)
        expect(page.get_by_role("row", name="Acme Group")).to_contain_text("<b>Cy</b>")
        assert facts(service, namespace, "Crux") == []
        tab.click("Publish 4 events")
        expect(page.get_by_text("Recorded 4 events")).to_be_visible()
        assert facts(service, namespace, "Crux") == [("Crux", "Di")]
        compare(SECOND.replace(STEADY, ""))
        tab.click("Publish 5 events")
        expect(page.get_by_role("dialog")).to_contain_text("5 of the source's 7 rows")
        tab.click("Publish")
        expect(page.get_by_text("Recorded 5 events")).to_be_visible()
        assert facts(service, namespace, "Firm 10") == []
