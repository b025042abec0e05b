"""Reports and proposals on each database."""

import pytest

from ripplewire.extraction.extractor import Extraction, Finding
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire_producers import InvalidInput, NotFound, Unavailable
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.submissions import new_id
from support.leases import crash

BO = Finding("set", "Acme", "CEO", "Bo Lind", "2025-03-01", "Bo Lind leads Acme.")
CY = Finding("set", "Acme", "chair", "Cy Roe", None, "Cy Roe chairs Acme.")


class Desk:
    def __init__(self, ledger, namespace):
        self.ledger, self.namespace = ledger, namespace
        self.queue = ReportQueue(ledger.database, ledger.zone)
        self.review = Review(ledger, lambda event, by: ledger.record([event], by))

    def submit(self, text="news"):
        return self.queue.submit(ReportRequest(text=text, namespace=self.namespace, id="story", time="2025-02-12"))

    def read(self, *findings, text="news", is_trusted=False):
        self.submit(text)
        self.queue.finish(self.queue.claim(new_id()), Extraction(list(findings)), is_trusted)
        return self.listed("pending")

    def listed(self, status):
        return self.review.page(self.namespace, status, 100).proposals

    def state(self, value, valid_from):
        event = {"subject": "Acme", "relation": "CEO", "object": value, "valid_from": valid_from}
        self.ledger.record([event | {"namespace": self.namespace}])

    def values(self):
        snapshot = self.ledger.snapshot(self.namespace)
        return [fact.object for fact in snapshot.read(snapshot.entity("Acme")).facts]


@pytest.fixture
def desk(shared_ledger, namespace):
    return Desk(shared_ledger, namespace)


def test_a_proposal_says_what_it_would_supersede_and_what_would_outrank_it(desk):
    desk.state("Ana Núñez", "2019")
    (proposal,) = desk.read(BO)
    assert ([fact.object for fact in proposal.supersedes], proposal.superseded_by) == (["Ana Núñez"], None)
    desk.state("Di Fox", "2025-06")
    assert desk.listed("pending")[0].superseded_by.object == "Di Fox"


def test_approving_twice_publishes_once_and_cannot_be_reversed_by_rejecting(desk, namespace):
    (proposal,) = desk.read(BO)
    for _ in range(2):
        desk.review.decide(namespace, proposal.id, "approved", "editor")
    assert (desk.values(), desk.ledger.count(namespace)) == (["Bo Lind"], 1)
    with pytest.raises(InvalidInput, match="already approved"):
        desk.review.decide(namespace, proposal.id, "rejected")
    with pytest.raises(NotFound):
        desk.review.get("another", proposal.id)


def test_a_bad_correction_changes_nothing(desk, namespace):
    (proposal,) = desk.read(BO)
    for changes in ({"object": " "}, {"valid_from": "soon"}, {"subject": "a\0b"}):
        with pytest.raises(InvalidInput):
            desk.review.decide(namespace, proposal.id, "approved", changes=changes)
    assert desk.listed("pending") == [proposal]


def test_an_approval_that_found_the_stream_away_is_sent_later(desk, namespace):
    def away(event, by):
        raise Unavailable("Redis is away")

    (proposal,) = desk.read(BO)
    with pytest.raises(Unavailable):
        Review(desk.ledger, away).decide(namespace, proposal.id, "approved")
    desk.review.send_approved()
    assert desk.values() == ["Bo Lind"]


def test_a_trusted_source_needs_no_review(desk):
    assert desk.read(BO, is_trusted=True) == []
    desk.review.send_approved()
    assert desk.values() == ["Bo Lind"]


def test_a_new_version_withdraws_what_is_pending_and_does_not_repeat_what_was_rejected(desk, namespace):
    bo, _ = desk.read(BO, CY)
    desk.review.decide(namespace, bo.id, "rejected")
    assert [proposal.object for proposal in desk.read(BO, CY._replace(object="Di Fox"), text="fixed")] == ["Di Fox"]
    assert [proposal.object for proposal in desk.listed("withdrawn")] == ["Cy Roe"]
    assert desk.submit("fixed").status == "done"


def test_a_worker_that_lost_its_lease_adds_no_proposals(desk):
    desk.submit()
    stalled = desk.queue.claim(new_id())
    crash(desk.ledger.database, desk.queue, stalled)
    second = desk.queue.claim(new_id())
    desk.queue.finish(stalled, Extraction([CY]), False)
    desk.queue.finish(second, Extraction([BO]), False)
    assert [proposal.object for proposal in desk.listed("pending")] == ["Bo Lind"]


def test_a_failed_report_is_left_alone_until_retried(desk, namespace):
    report = desk.submit()
    desk.queue.fail(desk.queue.claim(new_id()), "no good")
    assert desk.queue.claim(new_id()) is None
    desk.queue.retry(namespace, report.id)
    assert len(desk.read(BO)) == 1
