"""A clock that was ahead, and is put right."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from ripplewire.answering.querying.executor import run_query
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.ledger.archive import export_lines, import_lines
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recording import record
from ripplewire.work.leases import Lease
from ripplewire_producers import submissions
from support.encoders import FlatEncoder
from support.ledger_desk import Desk, ceo
from support.queries import give, query

MINUTE, DAY = 60, 86_400
YEAR = 365 * DAY


@pytest.fixture
def set_clock(monkeypatch):
    """To so many seconds from the true time. Unless the process `goes_on`, it is as after a restart."""
    real = time.time_ns

    def set_clock(seconds, goes_on=False):
        monkeypatch.setattr(time, "time_ns", lambda: real() + seconds * 10**9)
        if not goes_on:
            monkeypatch.setattr(submissions, "_last_stamp", 0)

    set_clock(0)
    return set_clock


@pytest.fixture
def desk(ledger):
    return Desk(ledger)


def from_now(seconds):
    return (datetime.now(UTC) + timedelta(seconds=seconds)).isoformat()


@pytest.mark.parametrize(("ahead", "goes_on"), [(YEAR, False), (YEAR, True), (10 * MINUTE, False)])
def test_now_follows_the_true_clock_and_a_later_edit_wins_for_good(desk, set_clock, ahead, goes_on):
    other = Desk(desk.ledger, "other")
    other.publish(ceo("Old"), ceo("Future", valid_from=from_now(ahead / 2)))
    assert desk.ledger.clock.describe_skew() is None
    set_clock(ahead)
    desk.publish(ceo("Ann"), ceo("Bo"), ceo("Typo", subject="Bolt", valid_from="2020"))
    set_clock(0, goes_on)
    assert (desk.values(), other.values()) == (["Bo"], ["Old"])
    assert f"is {'365 days' if ahead == YEAR else '10 minutes'} behind" in desk.ledger.clock.describe_skew()

    receipts = desk.publish(ceo("Cy"), ceo("Right", subject="Bolt", valid_from="2020"))
    assert [receipt.superseded_by for receipt in receipts] == [None, None]
    assert (desk.values(), desk.values("Bolt"), other.values()) == (["Cy"], ["Right"], ["Old"])
    assert [version.status for version in desk.history().versions] == ["current", "superseded", "superseded"]
    assert "stepped back" in desk.ledger.clock.describe_skew()
    assert "Positions 3 to 5" in desk.ledger.clock.describe_skew()
    assert [change.new[0].object for change in desk.diff("2021").changes] == ["Cy"]

    desk.publish(ceo("Di", valid_from=from_now(MINUTE)))
    set_clock(ahead + 30 * DAY)
    desk.publish(ceo("Else", subject="Core"))
    assert (desk.values(), desk.values("Bolt")) == (["Di"], ["Right"])
    assert [version.object for version in desk.history().versions] == ["Di", "Cy", "Bo", "Ann"]
    assert desk.ledger.clock.describe_skew() is None


def test_known_at_and_an_import_go_by_the_order_of_recording(desk, set_clock, tmp_path):
    for seconds, name in ((-DAY, "Ann"), (YEAR, "Bo"), (0, "Cy"), (DAY + YEAR, "Di"), (2 * DAY, "Eve")):
        set_clock(seconds)
        desk.publish(ceo(name))
    copy = Ledger.open(f"sqlite:///{tmp_path / 'copy.db'}")
    import_lines(copy, (line.encode() for line in export_lines(desk.ledger, 5)))
    for one in (desk, Desk(copy)):
        known = [one.values(known_at=from_now(seconds)) for seconds in (-2 * DAY, -MINUTE, MINUTE, 3 * DAY, 2 * YEAR)]
        assert known == [[], ["Ann"], ["Cy"], ["Eve"], ["Eve"]]
    copy.database.close()


def test_a_publisher_whose_clock_is_ahead_neither_waits_nor_wins(desk, set_clock):
    set_clock(YEAR)
    early = [submissions.submit(ceo(name), UTC) for name in ("Bo", "Ann")]
    set_clock(0)
    record(desk.ledger.database, early)
    assert desk.values() == ["Ann"]
    desk.publish(ceo("Cy"))
    assert desk.values() == desk.values(at=from_now(2 * YEAR)) == ["Cy"]


def test_an_edit_that_waited_in_the_stream_keeps_its_place_among_those_around_it(desk, set_clock):
    backlog = []
    for seconds, event in (
        (-60, ceo("Ann")),
        (-60, ceo("Ann", subject="Bolt")),
        (YEAR, ceo("Bo")),
        (YEAR, ceo("Bo", subject="Bolt")),
        (-30, ceo("Cy")),
    ):
        set_clock(seconds)
        backlog.append(submissions.submit(event, UTC))
    set_clock(0)
    record(desk.ledger.database, backlog)
    assert (desk.values(), desk.values("Bolt")) == (["Cy"], ["Bo"])


def test_a_process_that_outlives_a_step_takes_a_term_that_ends_soon(desk, set_clock):
    set_clock(YEAR)
    desk.publish(ceo("Ann"))
    set_clock(0, goes_on=True)
    assert desk.publish(ceo("Bo", valid_to=from_now(DAY)))[0].status == "recorded"
    assert (desk.values(), desk.values(at=from_now(2 * DAY))) == (["Bo"], [])


def test_a_lease_that_was_taken_ahead_lapses_in_its_own_length(ledger, set_clock):
    dead, living = (Lease(ledger.database, "index", holder, 15) for holder in ("dead", "living"))
    set_clock(YEAR)
    assert dead.hold()
    set_clock(0)
    assert not living.hold()
    set_clock(16)
    assert (living.hold(), dead.hold()) == (True, False)


def test_a_clock_that_contradicts_a_long_ledger_moves_nothing(desk, set_clock):
    for seconds, name in ((-30 * DAY, "Ann"), (0, "Bo"), (-20 * YEAR, "Cy")):
        set_clock(seconds)
        desk.publish(ceo(name))
    assert desk.values() == ["Cy"]
    assert "keeps to its own time" in desk.ledger.clock.describe_skew()
    set_clock(0)
    assert (desk.values(), desk.values(at=from_now(-DAY))) == (["Cy"], ["Ann"])


def test_the_index_follows_a_step(desk, set_clock, tmp_path):
    indexer = Indexer(desk.ledger, FlatEncoder(), EdgeStore(tmp_path / "index"))
    for seconds, event in ((0, ceo("Ann")), (YEAR, ceo("Bo")), (0, ceo("Cy", subject="Bolt"))):
        set_clock(seconds)
        desk.publish(event)
        indexer.step()
    hits = indexer.nearest_versions("anything", "default", desk.ledger.snapshot().at, 3, 10)
    indexer.store.close()
    assert {position for position, _ in hits} == {2, 3}


def test_a_query_for_changes_finds_what_was_recorded_while_the_clock_was_ahead(desk, set_clock):
    desk.publish(ceo("Old", valid_from="2020"))
    set_clock(YEAR)
    desk.publish(ceo("Ann"))
    set_clock(0)
    desk.publish(ceo("Else", subject="Core", valid_from="2019"))
    changes = query(give("changes", during={"since": "2021"}))
    [change] = run_query(desk.ledger.snapshot("default"), changes).answer.answers
    assert "from Old to Ann" in change
