"""The console, used in real Chromium against the running service."""

import re
import subprocess
from datetime import datetime, timedelta
from itertools import count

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
    """The browser's zone is not the server's, which is UTC."""
    with Tab(browser, service.url, namespace, zone="Europe/Berlin") as opened:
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


@pytest.fixture
def shown_answer(tab, service, namespace):
    """Opens the real answer to a query as if a question had been read so, whatever the planner would make of it."""
    numbers = count()

    def shown_answer(*match, give="?x", **options):
        stored = service.client.query({"match": match, "give": give}, namespace=namespace, **options).model_dump()
        question_id = f"query-{next(numbers)}"
        reply = stored | {"question": "Which?"}
        tab.page.route(f"**/v1/questions/{question_id}", lambda route: route.fulfill(json=reply))
        return tab.open("ask", id=question_id).get_by_role("region", name="Answer")

    return shown_answer


def message(tab):
    return tab.page.locator(".toast").last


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
    expect(page.get_by_label("Source").locator("option")).to_have_count(3)
    publish(larkspur("city", "Port Merrow", source="atlas"))
    page.get_by_label("Source").select_option("atlas")
    page.get_by_label("Relation").select_option("city")
    expect(rows).to_have_count(1)

    page.get_by_label("Namespace").select_option(label="Another…")
    tab.fill({"Name": f"{tab.namespace} "})
    tab.click("Open")
    expect(rows).to_have_count(4)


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


def test_a_user_adds_ends_and_retracts_a_fact(tab, publish, service, namespace):
    publish(larkspur("owner", "Tern", valid_from="2016"))
    page = tab.open("entity", subject="Larkspur Cycles")
    held = page.locator(".fact")
    tab.click("Add a fact about it")
    tab.fill({"Relation": "owner", "Value": "Osprey", "True from": "2020-13"})
    tab.click("Add fact")
    expect(page.get_by_role("alert")).to_contain_text("True from: '2020-13' is not a date")
    expect(page.get_by_label("True from")).to_be_focused()
    tab.fill({"True from": "2020-12", "True until": "2019"})
    tab.click("Add fact")
    expect(page.get_by_role("alert")).to_have_text("True until: must be later than “True from”")
    tab.fill({"True until": ""})
    tab.click("Add fact")
    expect(held).to_contain_text("Osprey")
    expect(message(tab)).to_contain_text("Recorded. Larkspur Cycles › owner is now “Osprey” (console).")
    assert service.client.get("/v1/refusals", namespace=namespace)["refusals"] == []

    tab.click("Retract owner: Osprey")
    tab.click("Retract")
    expect(held).to_contain_text("Tern")
    tab.click("End owner: Tern")
    tab.fill({"No longer true from": "2015"})
    tab.click("End fact")
    expect(page.get_by_role("alert")).to_contain_text("before it began, on 2016")
    tab.fill({"No longer true from": ""})
    tab.click("End fact")
    expect(held).to_contain_text("Vacant")
    expect(message(tab)).to_contain_text("owner is vacant now")


def test_a_write_that_changes_nothing_in_sight_says_why(tab, publish):
    publish(*(larkspur("owner", "Tern", valid_from="2016", source=source) for source in ("registry", "wire")))
    page = tab.open("entity", subject="Larkspur Cycles")
    tab.click("Retract owner: Tern")
    tab.click("Retract")
    expect(message(tab)).to_contain_text("Retracted, but “Tern” still holds, as registry gives it from 2016")
    tab.click("End owner: Tern")
    tab.fill({"No longer true from": "2999"})
    tab.click("End fact")
    expect(message(tab)).to_contain_text("takes effect only from 2999. Larkspur Cycles › owner is now “Tern”")

    page.get_by_role("slider", name="As known at").press("ArrowLeft")
    expect(page).to_have_url(re.compile("known_at"))
    tab.click("Add a fact about it")
    tab.fill({"Relation": "city", "Value": "Port Merrow"})
    tab.click("Add fact")
    expect(message(tab)).to_contain_text("This page leaves it out")
    expect(page.locator("main .notice")).to_contain_text("This view leaves them out")
    message(tab).get_by_role("link", name="See the present").click()
    expect(page.locator(".fact .name")).to_have_text(["Port Merrow", "Tern"])


def test_a_fact_under_a_shared_name_asks_which_and_namesakes_keep_their_own_edits(tab, publish):
    for town, state in (("T1", "Ohio"), ("T2", "Oregon")):
        publish(*(fact("Springfield", *said, subject_id=town) for said in (("country", "USA"), ("state", state))))
    both_ids = {"subject_id": "T2", "object_id": "T2"}
    publish({"op": "alias", "subject": "Springfield", "object": "Briggs", **both_ids}, fact("Briggs", "river", "Elk"))
    page = tab.open("edits")
    tab.click("Add fact")
    tab.fill({"Subject": "Springfield", "Relation": "mayor", "Value": "Moss"})
    tab.click("Add fact")
    expect(page.locator(".namesakes .about")).to_have_text(["state: Ohio", "river: Elk; state: Oregon"])
    page.get_by_role("radio", name="Oregon").check()
    tab.click("Add fact")
    expect(message(tab)).to_contain_text("mayor is now “Moss”")

    tab.open("entity", subject="Springfield").get_by_role("link", name="state: Oregon").click()
    expect(page.locator(".other-names")).to_have_text("Also known as Briggs")
    page.get_by_role("link", name="Its edits").click()
    expect(page.locator(".edit .new")).to_have_text(["Moss", "Elk", "Briggs", "Oregon", "USA"])


def test_evidence_shows_a_retraction_wherever_it_is_opened_and_restoring_takes_back_all(tab, publish, shown_answer):
    publish(larkspur("owner", "Tern", id="wrong", source="wire"))
    shown_answer(larkspur("owner", "?x"))
    publish(*({"op": "retract", "target": {"source": "wire", "id": "wrong"}, "source": one} for one in ("ann", "bo")))
    tab.click("Ledger: wire")
    evidence = tab.page.get_by_role("dialog", name="Evidence")
    expect(evidence).to_contain_text("This edit is retracted")
    expect(evidence.get_by_role("button", name="Restore…")).to_be_visible()
    expect(evidence.get_by_role("button", name="Retract…")).to_have_count(0)

    tab.open("edits").get_by_role("button", name="bo", exact=True).click()
    tab.click("Take it back…")
    tab.click("Restore")
    expect(message(tab)).to_contain_text("the edit applies again. Larkspur Cycles › owner is now “Tern” (wire)")


def test_instants_are_typed_and_shown_in_the_servers_zone_and_typing_outlasts_a_redraw(
    tab, publish, service, namespace
):
    publish(larkspur("owner", "Tern", valid_from="2016"))
    publish(larkspur("owner", "Osprey", valid_from="2016", id="correction"))
    recorded = datetime.fromisoformat(
        service.client.get("/v1/event", id="correction", namespace=namespace)["recorded_at"]
    )
    page = tab.open("entity", subject="Larkspur Cycles")
    expect(page.locator("td time").first).to_contain_text(f"{recorded:%H:%M} UTC")
    expect(page.get_by_text("Times are in UTC")).to_be_visible()
    known_at = page.get_by_role("textbox", name="As known at")
    known_at.fill(typed := f"{recorded - timedelta(microseconds=1):%Y-%m-%d %H:%M:%S.%f}")
    publish(larkspur("city", "Port Merrow"))
    held = page.locator(".fact .name")
    expect(held).to_have_text(["Port Merrow", "Osprey"])
    expect(known_at).to_have_value(typed)
    known_at.press("Enter")
    expect(held).to_have_text(["Tern"])
    expect(page.get_by_role("heading", name="Held at")).to_contain_text(f"{recorded:%H:%M} UTC")


def test_the_slider_stops_at_aliases_and_retractions_and_aliased_relations_share_a_row(tab, publish):
    publish(larkspur("CEO", "Ann", valid_from="2016"), larkspur("chief", "Bo", valid_from="2020"))
    joining = {"op": "alias", "relation": "CEO", "object": "chief"}
    for event in (joining | {"id": "a"}, {"op": "retract", "target": {"id": "a"}}, joining):
        publish(event)
    page = tab.open("entity", subject="Larkspur Cycles")
    rows, together, apart = page.locator(".timeline-label"), ["chief / CEO"], ["CEO", "chief"]
    expect(rows).to_have_text(together)
    for labels in (together, apart, together, apart):
        page.get_by_role("slider", name="As known at").press("ArrowLeft")
        expect(rows).to_have_text(labels)


def test_zoom_follows_the_clock_and_a_mere_value_is_found_and_has_a_timeline(tab, publish):
    terms = [("Spiro Agnew", "1969-01-20", "1973-10-10"), ("Gerald Ford", "1973-12-06", "1974-08-09")]
    publish(*(fact("USA", "vice president", name, valid_from=start, valid_to=end) for name, start, end in terms))
    publish(*(fact("USA", "population", year, valid_from=str(year)) for year in range(1900, 2010)))
    publish(*(fact("USA", "budget", month, valid_from=f"2015-{month:02}") for month in range(1, 13)))
    publish(fact("Zürich", "canton", "ZH"))
    page = tab.open("entity", subject="USA", at="1974-08-08")
    page.get_by_role("link", name="Year", exact=True).click()
    expect(page.locator(".tick").last).to_contain_text("1974")
    expect(page.locator(".timeline-row", has_text="vice").locator(".bar")).to_have_text(
        ["Spiro Agnew", "Vacant", "Gerald Ford", "Vacant"]
    )
    assert page.get_by_role("img", name="Vacant, Oct 10, 1973 – Dec 6, 1973").bounding_box()["width"] > 50

    search = page.get_by_label("Find an entity")
    search.fill("zurich")
    expect(page.get_by_role("option", name="Zürich")).to_be_visible()
    search.fill("Agnew")
    search.press("Enter")
    page.locator("main").get_by_role("link", name="Spiro Agnew").click()
    expect(page.locator(".timeline-row")).to_have_text("vice president ofUSA")
    page.get_by_role("textbox", name="True at").fill("1970")
    page.keyboard.press("Enter")
    expect(page.locator(".bar.current")).to_have_text("USA")
    expect(page.locator(".mention")).to_contain_text("USA")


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
    expect(page.locator(".read-as")).to_contain_text("mayor of the headquarters of Larkspur Cycles")
    page.go_back()
    tab.click("Watch this question")
    expect(message(tab)).to_contain_text("watched already")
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


def test_a_reopened_answer_says_when_and_how_it_was_asked_and_that_it_no_longer_stands(
    tab, publish, service, namespace
):
    publish(fact("Alder Quay", "mayor", "Tomas Reyl", valid_from="2016"))
    question = {"question": "Who is the mayor of Alder Quay?", "strict": True, "at": "2020", "namespace": namespace}
    service.client.request("POST", "/v1/questions", params={"wait": True}, json=question)
    publish(fact("Alder Quay", "mayor", "Sunniva Aalto", valid_from="2019"))
    page = tab.open("ask")
    page.get_by_role("link", name="ledger only · true at 2020").click()
    answer = page.get_by_role("region", name="Answer")
    expect(answer.locator(".asked")).to_contain_text(re.compile(r"asked .* \d\d:\d\d UTC"))
    expect(answer.locator(".grounds")).to_have_text("No longer stands")
    expect(answer.locator(".read-as")).to_contain_text("mayor of Alder Quay")
    expect(page.get_by_label("Use only the ledger")).to_be_checked()
    expect(page.get_by_label("True at")).to_have_value("2020")
    tab.click("Ask")
    expect(answer.locator(".headline")).to_have_text("Sunniva Aalto")
    expect(answer.locator(".asked")).to_contain_text("ledger only · true at 2020")


def test_a_missing_hop_is_owned_up_to_and_is_added_the_right_way_round_at_the_asked_time(tab, publish, shown_answer):
    publish(*(larkspur("founder", name, op="add", valid_from="2001") for name in ("Ann", "Bo")))
    publish(fact("Quillon Foods", "CEO", "Ann", valid_from="2010"))
    answer = shown_answer(larkspur("founder", "?who"), fact("?x", "CEO", "?who", time={"at": "2014"}))
    expect(answer.locator(".grounds")).to_have_text("May be incomplete: a branch lacks a hop")
    expect(answer.locator(".hop.missing")).to_contain_text("is the CEO of")
    tab.click("Add this fact")
    expect(tab.page.get_by_label("True from")).to_have_value("2014")
    tab.fill({"Subject": "Fenwick Looms"})
    tab.click("Add fact")
    expect(message(tab)).to_contain_text("Fenwick Looms › CEO is now “Bo”")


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


def test_a_refused_event_is_corrected_once_as_of_its_own_time_or_dismissed(tab, publish):
    publish({"subject": "Larkspur Cycles", "relation": "owner", "objet": "Tern"}, larkspur("owner", "Osprey"))
    page = tab.open("problems")
    expect(page.locator(".tabs a")).to_have_text(["Refused events 1", "Failed questions 0", "Failed reports 0"])
    listed = page.locator(".payload").text_content()
    tab.click("Retry")
    expect(message(tab)).to_contain_text("did you mean object?")
    expect(page.locator(".payload")).not_to_have_text(listed)
    tab.click("Correct…")
    editor = page.get_by_label("Event", exact=True)
    editor.fill(editor.input_value().replace("objet", "objekt"))
    tab.click("Publish")
    expect(page.get_by_role("alert")).to_contain_text("objekt")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/correct?*", lose_the_reply, times=1)
    editor.fill(editor.input_value().replace("objekt", "object"))
    tab.click("Publish")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    publish({"subject": "Quillon Foods"})
    tab.click("Publish")
    expect(page.get_by_role("alert")).to_contain_text("dealt with already")
    tab.click("Cancel")

    expect(page.locator(".payload")).to_contain_text("Quillon Foods")
    tab.click("Dismiss…")
    tab.click("Dismiss")
    expect(page.get_by_text("No refused events")).to_be_visible()
    expect(tab.open("edits").locator(".edit .new")).to_have_text(["Tern", "Osprey"])
    expect(page.locator(".edit").first).to_contain_text("Superseded")


def test_a_failed_question_can_be_retried_corrected_and_dismissed(tab, publish, model_server, service, namespace):
    publish(fact("Alder Quay", "mayor", "Tomas Reyl"))
    question = "Who is the mayor of Port Merrow?"
    model_server.reply = lambda request: 400
    expect(ask(tab, question)).to_contain_text("The question failed")
    for town in ("Aldr Kay", "Nowhere"):
        body = {"question": f"Who is the mayor of {town}?", "namespace": namespace, "strategy": "ripplecot"}
        service.client.request("POST", "/v1/questions", params={"wait": True}, json=body)
    page = tab.open("problems", show="questions")
    items = page.locator(".item")
    items.filter(has_text="Nowhere").get_by_role("button", name="Dismiss…").click()
    tab.click("Dismiss")
    items.filter(has_text="Aldr Kay").get_by_role("button", name="Correct…").click()
    tab.fill({"Question": "Who is the mayor of Alder Quay?"})
    tab.click("Ask")
    expect(items).to_have_text([re.compile("Alder Quay"), re.compile("Port Merrow")])
    corrected = service.client.get("/v1/questions", namespace=namespace)["questions"][0]
    assert (corrected["question"], corrected["strategy"]) == ("Who is the mayor of Alder Quay?", "ripplecot")
    model_server.reply = lambda request: "Port Merrow > mayor" if last_turn(request) == question else "Odile Brandt"
    items.last.get_by_role("button", name="Retry").click()
    expect(items).to_have_count(1)
    message(tab).get_by_role("link", name="See the answer").click()
    expect(page.locator(".headline")).to_have_text("Odile Brandt")


def test_a_failed_report_is_corrected_under_its_own_source_and_time(tab, publish, model_server, service, namespace):
    publish(larkspur("owner", "Tern", valid_from="2016"))
    model_server.reply = lambda request: 400
    sent = {"namespace": namespace, "source": "wire", "time": "2020-05-01"}
    service.client.request("POST", "/v1/reports", json=sent | {"text": "The owner of Larkspur Cycles is Ospry."})
    page = tab.open("review")
    page.get_by_role("link", name="See them under Problems").click()
    expect(page.get_by_role("link", name="Failed reports 1")).to_be_visible()
    model_server.reply = believing(
        "Osprey is the new owner of Larkspur Cycles.", facts="Larkspur Cycles | owner | Osprey"
    )
    tab.click("Correct…")
    tab.fill({"Text": "The owner of Larkspur Cycles is Osprey."})
    tab.click("Propose edits")
    expect(page.get_by_text("No failed reports")).to_be_visible()
    reports = service.client.get("/v1/reports", namespace=namespace)["reports"]
    assert [(one["source"], one["time"], one["text"][-7:]) for one in reports] == [
        ("wire", "2020-05-01", "Osprey."),
        ("wire", "2020-05-01", " Ospry."),
    ]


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
    for bar in range(2):  # It is its own value.
        check(page.locator(".bar.current").nth(bar))
    page.locator(".bar.current").first.click()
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
    """The address of a server that needs keys, and a key that may only read the namespace `sales`. It is in Tokyo."""
    ledger = Ledger.open(f"sqlite:///{tmp_path / 'ledger.db'}")
    ledger.record(
        [
            larkspur("owner", "Tern", namespace="sales", valid_from="2020-05-01T20:00Z"),
            larkspur("owner", "Secret", namespace="legal"),
        ]
    )
    ledger.database.close()
    key = run("keys", "create", "viewer", "--scope", "read", "-n", "sales", home=tmp_path).stdout.strip()
    port = free_port()
    with subprocess.Popen(
        [PROGRAM, "serve"], env=environment(home=tmp_path, port=port, timezone="Asia/Tokyo")
    ) as process:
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
        page.goto(f"{url}/#/edits")
        tab.fill({"API key": "not-the-key"})
        tab.click("Sign in")
        expect(page.get_by_role("alert")).to_be_visible()
        tab.fill({"API key": key})
        tab.click("Sign in")
        expect(page.locator(".edit")).to_contain_text("Tern")
        expect(page.get_by_label("Namespace").locator("option")).to_have_text(["sales", "Another…"])
        expect(page.get_by_role("button", name="Add fact")).to_be_hidden()
        expect(page.locator(".edit")).to_contain_text("from May 2, 2020, 05:00 GMT+9")
        page.goto(f"{url}/#/entity?subject=Larkspur Cycles&at=2020-05-02 05:00")
        expect(page.locator(".fact .name")).to_have_text("Tern")
        expect(page.locator(".cursor")).to_have_text("May 2, 2020, 05:00 GMT+9")

        expect(tab.open("edits").get_by_role("alert")).to_contain_text("Not allowed")
        for route in ("edits", "activity", "names", "catalog", "mentions", "profile", "namesakes"):
            assert page.request.get(f"{url}/v1/{route}?namespace=legal").status == 403
        tab.click("Sign out")
        expect(page.get_by_label("API key")).to_be_visible()


def test_lists_dates_durations_and_counts_are_each_shown_as_what_they_are(publish, shown_answer):
    publish(*(larkspur("dealer", f"Shop {number:02}", op="add") for number in range(60)))
    publish(larkspur("CEO", "Ann", valid_from="2010-03", valid_to="2014-04"))
    answer = shown_answer(larkspur("dealer", "?x"), limit=55)
    expect(answer.locator(".headline")).to_have_text("60 answers")
    expect(answer.get_by_role("list", name="Answers").get_by_role("listitem")).to_have_count(55)
    expect(answer.get_by_role("button", name="Ledger: default")).to_have_count(50)
    expect(answer).to_contain_text("The first 50 of 55 hops")
    expect(answer).to_contain_text('"give":"?x"')

    expect(shown_answer(larkspur("dealer", "?x"), give={"kind": "count", "of": "?x"})).to_contain_text("60Count")
    tenure = larkspur("CEO", "Ann", time={"ever": True})
    for kind, shown in {"began": "Mar 2010Began", "duration": "4 years, 1 monthDuration"}.items():
        expect(shown_answer(tenure, give={"kind": kind, "pattern": 0})).to_contain_text(shown)
