"""Rules, embargoes, duplicates and erasure against the real service, from the command line and the console."""

import shlex

from playwright.sync_api import expect

from support.browser import Tab, chromium
from support.waiting import eventually


def publish(service, namespace, *facts, **fields):
    events = [dict(zip(("subject", "relation", "object"), fact, strict=True)) for fact in facts]
    return service.client.publish([event | fields | {"namespace": namespace} for event in events], wait=True)


def values(service, namespace, subject):
    return sorted(fact.object for fact in service.client.facts(subject, namespace=namespace).facts)


def test_the_commands_release_an_embargo_and_merge_a_duplicate(service, namespace):
    publish(service, namespace, ("Acme Corp.", "city", "Elm"))
    [receipt] = publish(service, namespace, ("Acme", "CEO", "Bo"), embargo_until="2999", source="wire")
    assert (receipt.status, values(service, namespace, "Acme")) == ("embargoed", [])
    assert "Released 1 item" in service.run("embargoes", "release", "--source", "wire", "-n", namespace).stdout

    merge = service.run("duplicates", "-n", namespace).stdout.splitlines()[1]
    service.run(*shlex.split(merge)[1:])
    assert "Add --yes to erase it" in service.run("erase", "Acme", "-n", namespace).stdout
    assert values(service, namespace, "Acme") == ["Bo", "Elm"]


def test_the_console_makes_a_rule_ends_embargoes_merges_and_shows_what_an_erasure_would_take(service, namespace):
    publish(service, namespace, ("Acme", "director", "Ana"), ("Acme", "director", "Bo"), ("Acme Corp.", "city", "Elm"))
    with chromium() as browser, Tab(browser, service.url, namespace) as tab:
        page = tab.open("rules")
        tab.click("Rule for a relation")
        tab.fill({"Relation": "director"})
        page.get_by_label("Values").select_option("many")
        tab.click("Make rule")
        expect(page.get_by_role("row", name="director")).to_be_visible()
        assert values(service, namespace, "Acme") == ["Ana", "Bo"]

        tab.open("review")
        tab.click("Read a report")
        tab.fill({"Text": "Acme is for sale.", "Embargo until": "2999"})
        tab.click("Propose edits")
        expect(page.locator(".item")).to_contain_text("Acme is for sale.")
        tab.click("Drop…")
        tab.click("Drop")
        expect(page.get_by_text("Nothing is under embargo")).to_be_visible()
        publish(service, namespace, ("Acme", "director", "Cy"), embargo_until="2999")
        page.reload()
        tab.click("Release…")
        tab.click("Release now")
        eventually(lambda: values(service, namespace, "Acme") == ["Ana", "Bo", "Cy"])

        tab.open("desk", show="duplicates")
        tab.click("Merge")
        expect(page.get_by_text("No probable duplicates")).to_be_visible()
        assert values(service, namespace, "Acme") == ["Ana", "Bo", "Cy", "Elm"]

        tab.open("entity", subject="Acme")
        tab.click("Erase…")
        expect(page.get_by_role("dialog")).to_contain_text("Acme; Acme Corp.")
