"""Alerts and stale refs, as a user meets them: real commands, the console and a real service."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from support.browser import Tab, chromium
from support.waiting import eventually
from support.webhook_receiver import SECRET, WebhookReceiver

CEO = "Who is the CEO of Acme?"


@pytest.fixture
def hook(service, namespace):
    """The receiver that a test names after its namespace."""
    with closing(WebhookReceiver()) as receiver:
        yield receiver
        service.client.remove_receiver(namespace)


@pytest.fixture
def appoint(service, namespace):
    def appoint(holder, **fields):
        event = {"namespace": namespace, "subject": "Acme", "relation": "CEO", "object": holder, **fields}
        service.client.publish(event, wait=True)

    appoint("Ann", valid_from="2019")
    return appoint


def test_an_edit_reaches_a_subscriber_and_makes_an_article_wrong(service, namespace, hook, appoint):
    service.run("receivers", "add", namespace, hook.url, "--secret", SECRET, "-n", namespace)
    service.run("subscribe", "--entity", "Ann", "--to", namespace, "-n", namespace)
    asked = service.json("ask", CEO, "--ref", "story-12", "-n", namespace)
    assert service.client.answer(asked["id"]).stands

    appoint("Bob", source="wire", id="7")
    [message] = eventually(lambda: hook.received)
    [change] = message.body["data"]["changes"]
    assert (message.is_signed, change["old"][0]["object"], change["new"][0]["object"]) == (True, "Ann", "Bob")
    listed = service.run("stale", "-n", namespace).stdout
    assert "wrong  story-12" in listed and "Ann -> Bob" in listed and "wire/7" in listed
    assert "no longer stands: Ann -> Bob" in service.run("questions", asked["id"]).stdout
    assert [stored.stands for stored in service.client.questions(namespace=namespace)] == [False]

    service.run("stale", "story-12", "--corrected", "-n", namespace)
    eventually(lambda: service.client.stale(namespace=namespace).checked)
    appoint("Cy", valid_from="2099")
    found = service.client.stale(namespace=namespace)
    assert (found.stale, [(item.old, item.new) for item in found.upcoming]) == ([], [("Bob", "Cy")])


def test_the_console_subscribes_and_shows_what_is_now_wrong(service, namespace, hook, appoint):
    service.client.ask(CEO, namespace=namespace, ref="<b>story</b>")
    with chromium() as browser, Tab(browser, service.url, namespace) as tab:
        page = tab.open("alerts")
        tab.click("Add a receiver")
        tab.fill({"Name": namespace, "URL": hook.url})
        page.get_by_label("Format").select_option("slack")
        tab.click("Add")
        expect(page.locator("main")).to_contain_text("Slack · 127.0.0.1")
        tab.click("Subscribe")
        tab.fill({"Relation": "CEO"})
        page.get_by_label("Send to").select_option(namespace)
        page.keyboard.press("Tab")
        tab.click("Subscribe")
        expect(page.locator("main")).to_contain_text("No alert yet")

        appoint("Bob")
        assert eventually(lambda: hook.received)[0].body["text"].startswith("Acme · CEO: Ann → Bob\n")
        tab.open("watches", show="stale").get_by_role("link", name=CEO).click()
        expect(page.locator(".notice")).to_contain_text("no longer stands")
        tab.click("Ask again")
        expect(page.locator(".headline")).to_have_text("Bob")
        tab.open("watches", show="stale")
        expect(page.locator(".row-head code")).to_have_text("<b>story</b>")
        expect(page.locator(".transition")).to_have_text("from Ann to Bob")
        tab.click("Mark corrected")
        expect(page.get_by_text("Every answer still stands.")).to_be_visible()
