"""The console, used in real Chromium against the running service."""

import re
import subprocess

import httpx
import pytest
from playwright.sync_api import expect

from ripplewire.ledger.ledger import Ledger
from support.browser import Tab, chromium
from support.judges import believing
from support.servers import free_port
from support.service import PROGRAM, environment, run
from support.waiting import eventually

MAYOR = "Who is the mayor of the headquarters of Larkspur Cycles?"
MARKUP = '<img src=x onerror="document.title=1"><b>&amp;</b>'


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser, service, namespace):
    with Tab(browser, service.url, namespace) as opened:
        yield opened


@pytest.fixture
def publish(service, namespace):
    def publish(*events):
        body = [{"namespace": namespace, **event} for event in events]
        return service.client.request("POST", "/v1/events", params={"wait": True}, json=body)["receipts"]

    return publish


def fact(subject, relation, value, **more):
    return {"subject": subject, "relation": relation, "object": value, **more}


def larkspur(relation, value, **more):
    return fact("Larkspur Cycles", relation, value, **more)


def ask(tab, question):
    tab.open("ask").get_by_label("Question").fill(question)
    tab.page.keyboard.press("Enter")
    return tab.page.get_by_role("region", name="Answer")


def last_turn(request):
    return request["messages"][-1]["content"]


def test_the_feed_follows_edits_live_and_can_be_searched_and_filtered(tab, publish):
    page = tab.open("edits")
    expect(page.get_by_text("No edits yet")).to_be_visible()
    publish(larkspur("owner", "Tern", source="crm"), fact("Port Merrow", "mayor", "Aalto", source="news"))
    publish(larkspur("owner", "Osprey", source="news"))
    rows = page.locator(".edit")
    expect(rows).to_have_text([re.compile("from Tern to Osprey"), re.compile("Aalto"), re.compile("TernSuperseded")])

    page.get_by_label("Search edits").fill("merrow")
    expect(rows).to_have_text([re.compile("Aalto")])
    page.reload()
    page.get_by_label("Source").select_option("crm")
    page.get_by_role("link", name="Clear the filters").click()
    expect(rows).to_have_count(3)


def test_a_paused_feed_holds_still_and_older_edits_are_a_click_away(tab, publish):
    publish(*(fact("Pump", "reading", number) for number in range(45)))
    page = tab.open("edits")
    rows = page.locator(".edit")
    expect(rows).to_have_count(40)
    tab.click("Live")
    publish(larkspur("owner", "Tern"))
    expect(page.get_by_role("button", name="Show new edits")).to_be_visible()
    expect(rows.first).to_contain_text("Pump")
    tab.click("Show new edits")
    expect(rows.first).to_contain_text("Tern")
    tab.click("Show older edits")
    expect(rows).to_have_count(46)


def test_the_timeline_shows_retractions_and_disputes_and_obeys_both_clocks(tab, publish):
    publish(larkspur("owner", "Tern", valid_from="2016"))
    publish(larkspur("owner", "Halden", valid_from="2020", id="wrong"))
    publish({"op": "retract", "target": {"id": "wrong"}})
    publish(*(larkspur("owner", name, valid_from="2024", source=name) for name in ("Brightwater", "Osprey")))
    page = tab.open("entity", subject="larkspur cycles")
    for kind, value in {"past": "Tern", "current": "Osprey", "retracted": "Halden", "disputed": "Brightwater"}.items():
        expect(page.locator(f".bar.{kind}")).to_have_text(value)
    earlier, later = (page.locator(f".bar.{kind}").bounding_box() for kind in ("past", "current"))
    assert earlier["x"] + earlier["width"] == pytest.approx(later["x"], abs=1)

    held = page.locator(".fact .name")
    page.get_by_role("textbox", name="True at").fill("2021")
    page.keyboard.press("Enter")
    expect(held).to_have_text("Tern")
    for key in ("Home", "ArrowRight"):
        page.get_by_role("slider", name="As known at").press(key)
    expect(held).to_have_text("Halden")
    page.reload()
    expect(held).to_have_text("Halden")
    tab.click("Back to now")
    expect(held).to_have_text("Osprey")


def test_a_user_adds_ends_and_retracts_a_fact(tab, publish):
    publish(larkspur("owner", "Tern", valid_from="2016"))
    page = tab.open("entity", subject="Larkspur Cycles")
    held = page.locator(".fact")
    tab.click("Add a fact about it")
    tab.fill({"Relation": "owner", "Value": "Osprey", "True from": "2020-13"})
    tab.click("Add fact")
    expect(page.get_by_role("alert")).to_contain_text("'2020-13' is not a date")
    expect(page.get_by_label("True from")).to_be_focused()
    tab.fill({"True from": "2020-12"})
    tab.click("Add fact")
    expect(held).to_contain_text("Osprey")

    tab.click("Retract owner: Osprey")
    tab.click("Retract")
    expect(held).to_contain_text("Tern")
    tab.click("End owner: Tern")
    tab.click("End fact")
    expect(held).to_contain_text("Vacant")


def test_the_keyboard_alone_finds_a_namesake_and_adds_a_fact_that_is_already_superseded(tab, publish):
    publish(*(fact("Springfield", "mayor", name, subject_id=town) for town, name in (("T1", "Lind"), ("T2", "Moss"))))
    page = tab.open("entity", subject="Springfield")
    expect(page.get_by_text("Which one do you mean?")).to_be_visible()
    page.keyboard.type("/spring")
    expect(page.get_by_role("option", name="Springfield")).to_have_count(2)
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".fact .name")).to_have_text("Moss")
    for key in ("Tab", "Tab", "Enter", "Tab", *"mayor", "Tab", *"Reyl", "Tab", "Tab", *"2001", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".toast")).to_contain_text("it does not hold now: “Moss” replaced it")
    expect(page.locator(".bar.past")).to_have_text("Reyl")


def test_ledger_hops_link_to_their_evidence_and_model_hops_are_marked(tab, publish, model_server):
    moved = larkspur("headquarters", "Port Merrow", source="registry", text="It moved.", url="https://r.example/1")
    publish(moved, fact("Alder Quay", "mayor", "Tomas Reyl"))
    plan = "Larkspur Cycles > headquarters > mayor"
    model_server.reply = lambda request: plan if last_turn(request) == MAYOR else "Odile Brandt"
    answer = ask(tab, MAYOR)
    expect(answer.locator(".headline")).to_have_text("Odile Brandt")
    expect(answer.locator(".hop")).to_contain_text(["Ledger: registry", "Model’s memory"])

    tab.click("Ledger: registry")
    evidence = tab.page.get_by_role("dialog", name="Evidence")
    expect(evidence).to_contain_text("It moved.")
    expect(evidence.get_by_role("link", name="r.example")).to_have_attribute("href", "https://r.example/1")
    tab.page.keyboard.press("Escape")

    tab.click("Confirm or correct")
    tab.fill({"Value": "Sunniva Aalto"})
    tab.click("Add fact")
    tab.click("Ask again")
    expect(answer.locator(".headline")).to_have_text("Sunniva Aalto")
    expect(answer).to_contain_text("Every hop is in the ledger")


def test_a_watch_shows_the_old_answer_the_new_one_and_the_cause(tab, publish):
    publish(fact("Alder Quay", "mayor", "Tomas Reyl"), fact("Port Merrow", "mayor", "Sunniva Aalto"))
    publish(larkspur("headquarters", "Alder Quay"))
    expect(ask(tab, MAYOR)).to_contain_text("Tomas Reyl")
    tab.click("Watch this question")
    page = tab.page
    expect(page.get_by_text("The answer has not changed")).to_be_visible()
    expect(page.locator(".headline")).to_have_text("Tomas Reyl")
    page.get_by_role("link", name="All watches").click()
    publish(larkspur("headquarters", "Port Merrow"))
    expect(page.locator(".transition")).to_have_text("from Tomas Reyl to Sunniva Aalto")

    tab.click("Larkspur Cycles · headquarters → Port Merrow")
    page.get_by_text("Answers that it made stale").click()
    expect(page.locator(".impact")).to_contain_text("Was answered: Tomas Reyl")
    page.locator(".impact a").first.click()
    tab.click("Stop watching")
    tab.click("Stop watching")
    expect(page.get_by_text("No watches yet")).to_be_visible()


def test_proposals_reach_the_ledger_only_as_approved_or_corrected(tab, publish, model_server):
    publish(larkspur("owner", "Tern", valid_from="2016"))
    owners = {"Larkspur Cycles": "Osprey", "Quillon Foods": "Halden", "Fenwick Looms": "Norrow"}
    stated = [f"{owner} is the owner of {firm}." for firm, owner in owners.items()]
    facts = "\n".join(f"{firm} | owner | {owner}" for firm, owner in owners.items())
    model_server.reply = believing("Osprey is the new owner of Larkspur Cycles.", *stated, facts=facts)
    page = tab.open("review")
    tab.click("Read a report")
    tab.fill({"Text": " ".join(f"The owner of {firm} is {owner}." for firm, owner in owners.items())})
    tab.click("Propose edits")
    proposals = page.locator(".item")
    expect(proposals.filter(has_text="Larkspur")).to_contain_text("from Tern to Osprey")
    expect(proposals.filter(has_text="Quillon")).to_contain_text("“Quillon Foods” is not in the ledger")
    proposals.filter(has_text="Larkspur").get_by_role("checkbox").check()
    tab.click("Approve 1 selected")
    expect(proposals).to_have_count(2)
    for firm, verb in (("Quillon", "Reject"), ("Fenwick", "Correct…")):
        proposals.filter(has_text=firm).get_by_role("button", name=verb).click()
    tab.fill({"Value": "Norrow Steel"})
    tab.click("Approve as corrected")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    expect(tab.open("edits").locator(".edit .new")).to_have_text(["Norrow Steel", "Osprey", "Tern"])


def test_a_refused_event_can_be_retried_corrected_and_dismissed(tab, publish):
    publish({"subject": "Larkspur Cycles", "relation": "owner", "objet": "Tern"})
    page = tab.open("problems")
    tab.click("Retry")
    expect(page.locator(".toast")).to_contain_text("did you mean object?")
    page.reload()
    tab.click("Correct…")
    editor = page.get_by_label("Event", exact=True)
    editor.fill(editor.input_value().replace("objet", "object"))
    tab.click("Publish")
    expect(page.get_by_text("No refused events")).to_be_visible()

    publish({"subject": "Quillon Foods"})
    page.reload()
    tab.click("Dismiss")
    expect(page.get_by_text("No refused events")).to_be_visible()
    expect(tab.open("edits").locator(".edit .new")).to_have_text(["Tern"])


def test_a_failed_question_can_be_retried(tab, publish, model_server):
    publish(fact("Alder Quay", "mayor", "Tomas Reyl"))
    question = "Who is the mayor of Port Merrow?"
    model_server.reply = lambda request: 400
    expect(ask(tab, question)).to_contain_text("The question failed")
    model_server.reply = lambda request: "Port Merrow > mayor" if last_turn(request) == question else "Odile Brandt"
    page = tab.open("problems", show="questions")
    expect(page.locator(".item")).to_contain_text(question)
    tab.click("Retry")
    page.get_by_role("link", name="See the answer").click()
    expect(page.locator(".headline")).to_have_text("Odile Brandt")


def test_health_shows_sources_and_flip_flopping_facts(tab, publish):
    publish(*(fact("Pump", "state", state, source="sensor") for state in ("up", "down") * 3), larkspur("owner", "Tern"))
    page = tab.open("health")
    expect(page.locator(".tile").first).to_contain_text("Events7")
    expect(page.locator(".chart .legend li")).to_have_text(["sensor6", "default1"])
    expect(page.locator(".returns li")).to_have_text([re.compile("Pump state.*4 returns")])
    expect(page.locator(".part", has_text="Ledger database")).to_contain_text("OK")


def test_markup_stays_text_and_every_page_fits_a_phone(tab, publish, service, namespace):
    text = f"{MARKUP} {'W' * 80}"
    event = fact(text, text, text, source=text, text=text, url="javascript:document.title=1", meta={"note": text})
    publish(event, event, event | {"valid_from": text})
    service.client.request(
        "POST", "/v1/watches", params={"wait": False}, json={"question": text, "namespace": namespace}
    )
    page = tab.page
    page.set_viewport_size({"width": 360, "height": 700})

    def check(place):
        expect(place).to_contain_text(MARKUP)
        expect(page.locator("body b, img[src=x], a[href^=javascript]")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    for name in ("watches", "problems", "health", "edits"):
        check(tab.open(name).locator("main"))
    page.locator(".edit .name").first.click()
    check(page.locator(".bar.current"))
    page.locator(".bar.current").click()
    check(page.get_by_role("dialog"))
    expect(page.get_by_text("javascript:document.title=1")).to_be_visible()
    check(ask(tab, text))


def test_the_console_says_when_the_server_is_away_and_recovers_by_itself(tab, publish):
    publish(larkspur("owner", "Tern"))
    page = tab.open("problems")
    expect(page.get_by_text("No refused events")).to_be_visible()
    page.context.set_offline(True)
    page.get_by_role("link", name="Edits").click()
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")
    page.context.set_offline(False)
    expect(page.locator(".edit")).to_contain_text("Tern")


def test_the_reference_page_documents_every_route(tab, service):
    paths = service.client.request("GET", "/openapi.json")["paths"]
    reply = tab.page.goto(f"{service.url}/docs")
    assert "default-src 'none'" in reply.headers["content-security-policy"]
    edits = tab.page.locator(".opblock-get", has=tab.page.locator('[data-path="/v1/edits"]'))
    edits.locator(".opblock-summary-control").click()
    expect(edits).to_contain_text("Only edits past this position.")
    shown = tab.page.locator(".opblock-summary-method, .opblock-summary-path").all_text_contents()
    routes = list(zip(shown[::2], shown[1::2], strict=True))
    assert sorted(routes) == sorted((method.upper(), path) for path in paths for method in paths[path])
    edits.get_by_role("button", name="Try it out").click()
    edits.get_by_role("button", name="Execute").click()
    expect(edits.locator(".live-responses-table .response .response-col_status")).to_have_text("200")


@pytest.mark.parametrize("path", ["js/missing.js", "..%2Fconsole.py", "%00.js", "js"])
def test_only_the_consoles_own_files_are_served(service, path):
    assert httpx.get(f"{service.url}/static/{path}").status_code == 404


@pytest.fixture
def locked_server(tmp_path):
    """The address of a server that needs keys, and a key that may only read the namespace `sales`."""
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")
    ledger.record([larkspur("owner", "Tern", namespace="sales"), larkspur("owner", "Secret", namespace="legal")])
    ledger.database.close()
    key = run("keys", "create", "viewer", "--scope", "read", "-n", "sales", home=tmp_path).stdout.strip()
    port = free_port()
    with subprocess.Popen([PROGRAM, "serve"], env=environment(home=tmp_path, port=port)) as process:
        try:
            eventually(lambda: _answers(f"http://127.0.0.1:{port}"))
            yield f"http://127.0.0.1:{port}", key
        finally:
            process.terminate()


def _answers(url):
    try:
        return httpx.get(url).is_success
    except httpx.TransportError:
        return False


def test_a_key_opens_only_its_own_namespace_and_a_reader_is_offered_no_edits(browser, locked_server):
    url, key = locked_server
    with Tab(browser, url, "legal") as tab:
        page = tab.page
        page.goto(url)
        tab.fill({"API key": "not-the-key"})
        tab.click("Sign in")
        expect(page.get_by_role("alert")).to_be_visible()
        tab.fill({"API key": key})
        tab.click("Sign in")
        expect(page.locator(".edit")).to_contain_text("Tern")
        expect(page.get_by_label("Namespace").locator("option")).to_have_text(["sales", "Another…"])
        expect(page.get_by_role("button", name="Add fact")).to_be_hidden()

        expect(tab.open("edits").get_by_role("alert")).to_contain_text("Not allowed")
        for route in ("edits", "activity", "names", "catalog", "mentions"):
            assert page.request.get(f"{url}/v1/{route}?namespace=legal").status == 403
        tab.click("Sign out")
        expect(page.get_by_label("API key")).to_be_visible()


def test_a_long_answer_shows_its_total_its_values_and_its_query(tab, publish, service, namespace):
    publish(*(larkspur("dealer", f"Shop {number:02}", op="add") for number in range(60)))
    dealers = {"match": [fact("Larkspur Cycles", "dealer", "?x")], "give": "?x"}
    stored = service.client.query(dealers, namespace=namespace, limit=55).model_dump()
    tab.page.route("**/v1/questions/long", lambda route: route.fulfill(json=stored | {"question": "Which dealers?"}))
    answer = tab.open("ask", id="long").get_by_role("region", name="Answer")
    expect(answer.locator(".headline")).to_have_text("60 answers")
    expect(answer.get_by_role("list", name="Answers").get_by_role("listitem")).to_have_count(55)
    expect(answer).to_contain_text("The first 50 of 55 hops")
    expect(answer).to_contain_text('"give":"?x"')
