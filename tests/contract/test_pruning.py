"""History goes only if a setting says so, and nothing goes that is still needed."""

from ripplewire.extraction.findings import Extraction, Finding
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire.ingest.consumer import GROUP
from ripplewire.ledger.refusals import refusal_row, store_refusals
from ripplewire.operations import retention
from ripplewire.settings import Settings
from ripplewire.watching.changes import ChangeLog
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.stream import STREAM, connect
from ripplewire_producers.submissions import reject
from ripplewire_producers.watches import WatchChange

DAY = 86_400 * SECOND


def change_at(micros):
    fields = {
        "number": 0,
        "watch_id": "w",
        "namespace": "default",
        "question": "Who?",
        "position": 1,
        "trigger": "edit",
    }
    statuses = {"old_status": "unknown", "new_status": "vacant", "old_hops": [], "new_hops": []}
    return WatchChange(changed_at=Moment(micros).text(), old=None, new=None, cause=None, **fields, **statuses)


def test_old_history_goes_only_when_asked(ledger, monkeypatch):
    database, now = ledger.database, now_micros()
    changes, reports, review = ChangeLog(database), ReportQueue(database, ledger.zone), Review(ledger, ledger.record)
    with database.write() as connection:
        for micros in (now, now + 9 * DAY):
            changes.append(connection, change_at(micros))
        rejection = reject({}, InvalidInput(None, "bad"))
        store_refusals(database, connection, [refusal_row(rejection, kind, None) for kind in ("rejected", "parked")])
    reports.submit(ReportRequest(text="news"))
    findings = [Finding("set", "Acme", post, "Bo", None, "news", 0.9) for post in ("chair", "owner", "auditor")]
    reports.finish(reports.claim("try"), Extraction(findings), None)
    approved, rejected, pending = review.page("default", "pending", 10).proposals
    review.decide("default", approved.id, "approved")
    review.decide("default", rejected.id, "rejected")

    monkeypatch.setattr(retention, "now_micros", lambda: now + 10 * DAY)
    assert retention.forget_history(database, Settings().history_days) == 0
    assert retention.forget_history(database, 11) == 0
    assert retention.forget_history(database, 5) == 4
    assert [change.number for change in changes.oldest(10)] == [2]
    assert [refusal.kind for refusal in ledger.refusals.newest("default")] == ["parked"]
    left = [
        one.id for status in ("pending", "approved", "rejected") for one in review.page("default", status, 9).proposals
    ]
    assert (left, ledger.count()) == ([pending.id], 1)


def test_a_dead_consumer_goes_unless_it_holds_an_entry(redis_server):
    client = connect(redis_server.url)
    assert retention.forget_dead_consumers(client) == 0
    client.xgroup_create(STREAM, GROUP, id="0", mkstream=True)
    client.xadd(STREAM, {"event": "{}"})
    client.xreadgroup(GROUP, "holding", {STREAM: ">"})
    client.xgroup_createconsumer(STREAM, GROUP, "dead")
    assert retention.forget_dead_consumers(client) == 0
    assert retention.forget_dead_consumers(client, idle_ms=0) == 1
    assert [one["name"] for one in client.xinfo_consumers(STREAM, GROUP)] == [b"holding"]
