"""Embargoed events and reports, on each database."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest
from fastapi.testclient import TestClient
from structlog.testing import capture_logs

from ripplewire.access.keys import Keys, new_secret
from ripplewire.core import Core
from ripplewire.desk.embargoes import EmbargoDesk
from ripplewire.extraction.queue import ReportQueue
from ripplewire.ingest.consumer import Consumer
from ripplewire.ledger.archive import export_lines, import_lines
from ripplewire.ledger.ledger import Ledger
from ripplewire.settings import Settings
from ripplewire.web.app import create_app
from ripplewire_producers import InvalidInput, NotFound
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.reports import ReportRequest
from support.watching import Clock

HOUR = 3600


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def in_hours(hours):
    return Moment(now_micros() + hours * HOUR * SECOND).text()


def ceo(value, **fields):
    return {"subject": "Acme", "relation": "CEO", "object": value, **fields}


def statuses(ledger, *events):
    return [receipt.status for receipt in ledger.record(events)]


def ceo_now(ledger, **clocks):
    snapshot = ledger.snapshot(**clocks)
    return [fact.object for fact in snapshot.read(snapshot.entity("Acme")).facts]


def test_it_is_recorded_once_and_dated_at_its_time_however_late_that_is_noticed(ledger, clock):
    desk, until = EmbargoDesk(ledger), in_hours(1)
    held = [ceo("Bo", id="z", embargo_until=until), ceo("Cy", id="a", embargo_until=until)]
    assert statuses(ledger, *held, held[0], ceo("Di", id="a", embargo_until=until), ceo("Ann")) == [
        *["embargoed"] * 3,
        "conflict",
        "recorded",
    ]
    assert (desk.release_due(), ledger.head(), ceo_now(ledger, at="2999")) == (0, 1, ["Ann"])

    clock.advance(5 * HOUR)
    ledger.record([ceo("Eve")])
    with ThreadPoolExecutor() as workers:
        assert sum(workers.map(lambda _: desk.release_due(), range(4))) == 2
    assert [ceo_now(ledger, at=in_hours(hours)) for hours in (-5, -3, 1)] == [["Ann"], ["Cy"], ["Eve"]]
    assert (statuses(ledger, *held), desk.page("default").total) == (["duplicate"] * 2, 0)


def test_an_embargo_can_be_moved_released_or_dropped(ledger, clock):
    desk = EmbargoDesk(ledger)
    first = [ceo(name, id=name, source=source, embargo_until=in_hours(1)) for name, source in ("Bw", "Cw", "Dx")]
    ledger.record(first)
    ledger.record([first[0] | {"embargo_until": in_hours(9)}])
    page = desk.page("default", limit=2)
    listed = page.embargoes + desk.page("default", cursor=page.next).embargoes
    assert ([item.content["object"] for item in listed], page.total) == (["C", "D", "B"], 3)

    with pytest.raises(NotFound):
        desk.release("another", [listed[0].id])
    with pytest.raises(InvalidInput):
        desk.drop("default")
    assert (desk.release("default", [listed[0].id]), ceo_now(ledger)) == (1, ["C"])
    assert desk.drop("default", source="x") == 1
    clock.advance(2 * HOUR)
    assert (desk.release_due(), ceo_now(ledger)) == (0, ["C"])


def test_a_past_embargo_holds_nothing_back_and_a_term_must_outlast_a_future_one(shared_ledger, namespace):
    past = ceo("Bo", namespace=namespace, embargo_until="2020")
    too_short = ceo("Cy", namespace=namespace, embargo_until=in_hours(2), valid_to=in_hours(1))
    assert statuses(shared_ledger, past, too_short) == ["recorded", "rejected"]


def test_events_and_reports_wait_through_export_and_import(ledger, tmp_path, clock):
    tokyo, until = Ledger(ledger.database, ZoneInfo("Asia/Tokyo")), in_hours(1)
    tokyo.record([ceo("Ann"), ceo("Bo", valid_from="2020-05", embargo_until=until)], sent_by="desk")
    reports = ReportQueue(ledger.database, ledger.zone)
    draft, final = (reports.submit(ReportRequest(text=text, id="1", embargo_until=until)) for text in ("a", "b"))
    assert (final.id, final.status, reports.newest("default", None, 9, None)) == (draft.id, "embargoed", [])

    copy = Ledger.open(f"sqlite:///{tmp_path / 'copy.db'}", tokyo.zone)
    import_lines(copy, [line.encode() for line in export_lines(ledger, ledger.head())])
    assert EmbargoDesk(copy).page("default") == EmbargoDesk(tokyo).page("default")
    clock.advance(2 * HOUR)
    for each in (tokyo, copy):
        assert EmbargoDesk(each).release_due() == 2
        event = each.after(1)[0].as_reply(tokyo.zone)
        assert (event.object, event.valid_from, event.time, event.sent_by) == ("Bo", "2020-05", until, "desk")
        report = ReportQueue(each.database, each.zone).get("default", final.id)
        assert (report.text, report.status, report.time) == ("b", "queued", until)


def test_only_the_listing_for_writers_shows_it_even_if_it_was_refused(tmp_path, redis_server):
    with closing(Core(Settings(home=tmp_path, redis_url=redis_server.url), "queued")) as core:
        keys = {scope: new_secret() for scope in ("read", "write")}
        for scope, secret in keys.items():
            Keys(core.database).create(scope, secret, scope, ())
        app = create_app(core)
        reader, writer = (TestClient(app, headers={"Authorization": f"Bearer {key}"}) for key in keys.values())
        scoop = ceo("Scoop", id="scoop-1", embargo_until="2999")
        faulty = [scoop | {"object": "Scoop 2"}, scoop | {"valid_from": "scoop"}, scoop | {"embargo_until": "noon"}]
        writer.post("/v1/events", json=[scoop, *faulty, ceo("Scoop", embargo="2999")])
        report = writer.post("/v1/reports?wait=true", json={"text": "Scoop", "embargo_until": "2999"}).json()
        consumer = Consumer(core.redis, core.database, "test")
        with capture_logs() as lines:
            assert consumer.step(1) + consumer.step(1) == 5

        paths = ["facts?subject=Acme", "edits", "names?prefix=s", "reports", "refusals", "status"]
        replies = [reader.get(f"/v1/{path}").raise_for_status().json() for path in paths]
        assert (len(replies[4]["refusals"]), len(lines)) == (4, 5)
        assert "scoop" not in json.dumps([replies, lines]).lower()
        assert (report["status"], reader.get(f"/v1/reports/{report['id']}").status_code) == ("embargoed", 404)
        assert reader.get("/v1/embargoes").status_code == 403
        assert writer.get("/v1/embargoes").text.count("Scoop") == 2
        assert writer.post("/v1/erase", json={"subject": "Acme"}).status_code == 403
