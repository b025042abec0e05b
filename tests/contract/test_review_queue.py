"""Reports and proposals on each database."""

import pytest

from ripplewire.extraction.findings import Extraction, Finding
from ripplewire.extraction.queue import ReportQueue
from ripplewire.extraction.review import Review
from ripplewire_producers import InvalidInput, NotFound, Unavailable
from ripplewire_producers.reports import NewName, ReportRequest, Selection
from ripplewire_producers.submissions import new_id
from support.leases import crash

BO = Finding("set", "Acme", "CEO", "Bo Lind", "2025-03-01", "Bo Lind leads Acme.", 0.99)
CY = Finding("set", "Acme", "chair", "Cy Roe", None, "Cy Roe chairs Acme.", 0.87)


class Desk:
    def __init__(self, ledger, namespace):
        self.ledger, self.namespace = ledger, namespace
        self.queue = ReportQueue(ledger.database, ledger.zone)
        self.review = Review(ledger, ledger.record)

    def submit(self, text="news", source="wire", time="2025-02-12"):
        return self.queue.submit(ReportRequest(text=text, namespace=self.namespace, id="1", source=source, time=time))

    def read(self, *findings, publish_above=None, **report):
        self.submit(**report)
        self.queue.finish(self.queue.claim(new_id()), Extraction(list(findings)), publish_above)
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
    def away(events, by):
        raise Unavailable("Redis is away")

    (proposal,) = desk.read(BO)
    with pytest.raises(Unavailable):
        Review(desk.ledger, away).decide(namespace, proposal.id, "approved")
    desk.review.send_approved()
    assert desk.values() == ["Bo Lind"]


def test_a_trusted_source_needs_no_review_above_the_set_confidence(desk):
    assert [proposal.object for proposal in desk.read(BO, CY, publish_above=0.9)] == ["Cy Roe"]
    desk.review.send_approved()
    assert desk.values() == ["Bo Lind"]


def test_reports_of_one_change_share_a_proposal_that_takes_the_best_date(desk, namespace):
    desk.read(BO._replace(valid_from=None, caution="it has no date"), source="blog")
    (proposal,) = desk.read(BO._replace(object="BO LIND", text="Lind starts on 1 March.", confidence=0.95))
    assert [(e.source, e.confidence) for e in proposal.evidence] == [("blog", 0.99), ("wire", 0.95)]
    assert (proposal.source, proposal.valid_from, proposal.caution) == ("wire", "2025-03-01", None)
    assert not proposal.corrected
    for report in desk.queue.newest(namespace, None, 10, None):
        assert [shown.id for shown in desk.review.with_proposals(report).proposals] == [proposal.id]


@pytest.mark.parametrize(
    ("first", "other", "time"),
    [
        (BO, BO._replace(valid_from="2026-03-01"), "2026-02-12"),
        (BO, BO._replace(op="end"), "2025-02-12"),
        (BO._replace(object="A-"), BO._replace(object="A"), "2025-02-12"),
    ],
)
def test_another_change_is_not_merged(desk, first, other, time):
    desk.read(first)
    assert len(desk.read(other, source="blog", time=time)) == 2


def test_a_trusted_source_publishes_a_pending_change_under_its_own_name_but_not_a_corrected_one(desk, namespace):
    _, cy = desk.read(BO, CY, source="blog")
    desk.review.decide(namespace, cy.id, "pending", changes={"valid_from": "2024"})
    (left,) = desk.read(BO._replace(confidence=0.95), CY, publish_above=0.5)
    assert (left.id, left.valid_from, len(left.evidence)) == (cy.id, "2024", 2)
    assert [(proposal.source, len(proposal.evidence)) for proposal in desk.listed("approved")] == [("wire", 2)]


def test_a_source_that_takes_its_story_back_leaves_the_others_evidence(desk):
    desk.read(BO)
    desk.read(BO._replace(text="Lind it is.", confidence=0.9), source="blog")
    (proposal,) = desk.read(text="We were wrong.")
    assert (proposal.source, proposal.text, proposal.confidence) == ("blog", "Lind it is.", 0.9)
    assert desk.read(text="So were we.", source="blog") == []


def test_approving_by_confidence_leaves_what_is_unsure_disputed_or_overtaken(desk, namespace):
    desk.state("Di Fox", "2025-06")
    sure = [BO._replace(relation=relation) for relation in ("CEO", "CFO", "auditor")]
    desk.read(*sure, CY)
    desk.read(BO._replace(relation="auditor", object="Ed Yu", confidence=0.86), source="blog")
    desk.read(BO._replace(relation="CFO", valid_from="2025-03"), source="paper")
    approvals = desk.review.approve_many(namespace, Selection(min_confidence=0.9), "editor")
    assert [(proposal.relation, proposal.reviewed_by) for proposal in approvals.proposals] == [("CFO", "editor")]
    overtaken, disputed = approvals.left
    assert overtaken.reason == "Di Fox follows it from 2025-06"
    assert disputed.reason.endswith("would set Ed Yu")
    assert desk.values() == ["Di Fox", "Bo Lind"]


def test_approving_by_ids_does_what_it_can_and_says_what_does_not_hold_now(desk, namespace):
    desk.state("Di Fox", "2025-06")
    bo, cy, later = desk.read(BO, CY, BO._replace(relation="CFO", valid_from="2099"))
    desk.review.decide(namespace, cy.id, "rejected")
    approvals = desk.review.approve_many(namespace, Selection(ids=[bo.id, cy.id, "none", later.id]))
    assert [proposal.not_current for proposal in approvals.proposals] == [
        "Di Fox follows it from 2025-06",
        "it is scheduled for 2099",
    ]
    assert [left.id for left in approvals.left] == [cy.id, "none"]
    assert desk.values() == ["Di Fox"]
    with pytest.raises(InvalidInput, match="either"):
        desk.review.approve_many(namespace, Selection())


def test_a_name_is_called_new_only_until_the_ledger_has_it(desk):
    new = (NewName(field="relation", name="CEO", near=["chair"]), NewName(field="object", name="Bo Lind"))
    assert desk.read(BO._replace(new_names=new))[0].new_names == list(new)
    desk.state("Ana Núñez", "2019")
    assert desk.listed("pending")[0].new_names == [new[1]]


def test_a_proposal_for_one_of_two_namesakes_changes_that_one(desk, namespace):
    firm = {"namespace": namespace, "subject": "Acme", "relation": "CEO", "valid_from": "2019"}
    desk.ledger.record([firm | {"subject_id": "a1", "object": "Ana"}, firm | {"subject_id": "a2", "object": "Di"}])
    (proposal,) = desk.read(BO._replace(subject_id="a2"))
    assert [fact.object for fact in proposal.supersedes] == ["Di"]
    desk.review.decide(namespace, proposal.id, "approved", changes={"subject": "Acme"})
    snapshot = desk.ledger.snapshot(namespace)
    assert [snapshot.read(snapshot.entity(id=id)).facts[0].object for id in ("a1", "a2")] == ["Ana", "Bo Lind"]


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
    desk.queue.finish(stalled, Extraction([CY]), None)
    desk.queue.finish(second, Extraction([BO]), None)
    assert [proposal.object for proposal in desk.listed("pending")] == ["Bo Lind"]


def test_a_failed_report_is_left_alone_until_retried(desk, namespace):
    report = desk.submit()
    desk.queue.fail(desk.queue.claim(new_id()), "no good")
    assert desk.queue.dismiss(namespace, report.id).reason == "no good"
    assert (desk.queue.claim(new_id()), desk.queue.newest(namespace, "failed", 10, None)) == (None, [])
    desk.queue.retry(namespace, report.id)
    assert len(desk.read(BO)) == 1
    with pytest.raises(InvalidInput, match="this one is done"):
        desk.queue.dismiss(namespace, report.id)


def rule(desk, **fields):
    desk.ledger.record([{"op": "rule", "namespace": desk.namespace, **fields}])


@pytest.mark.parametrize(("values", "op", "superseded"), [("many", "set", []), ("one", "add", ["Ana Núñez"])])
def test_a_rule_decides_what_a_proposal_would_supersede_and_contradict(desk, values, op, superseded):
    desk.state("Ana Núñez", "2019")
    rule(desk, relation="CEO", values=values)
    first, _ = desk.read(BO._replace(op=op), BO._replace(op=op, object="Cy Roe"))
    assert [fact.object for fact in first.supersedes] == superseded
    assert bool(first.caution) == (values == "one")


def test_an_outranked_proposal_says_so_and_is_not_approved_in_bulk(desk, namespace):
    desk.state("Ana Núñez", "2019")
    rule(desk, for_source="default", rank=5)
    (proposal,) = desk.read(BO)
    assert (proposal.supersedes, proposal.not_current) == ([], "it is outranked by default")
    assert not desk.review.approve_many(namespace, Selection(min_confidence=0.5)).proposals
    assert desk.review.decide(namespace, proposal.id, "approved").not_current == "it is outranked by default"
    assert desk.values() == ["Ana Núñez"]


def test_under_an_inverse_rule_a_proposal_shows_what_it_ends_on_both_sides(desk, namespace):
    marriage = {"relation": "spouse", "valid_from": "2019", "namespace": namespace}
    desk.ledger.record([marriage | {"subject": "Al", "object": "Bo"}, marriage | {"subject": "Cy", "object": "Di"}])
    rule(desk, relation="spouse", inverse="spouse")
    (proposal,) = desk.read(BO._replace(subject="Al", relation="spouse", object="Di"))
    assert [fact.object for fact in proposal.supersedes] == ["Bo", "Cy"]
