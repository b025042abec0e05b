"""Rules of the ledger that the scenarios and the naive model leave out."""

import pytest

from ripplewire import AmbiguousName, InvalidInput
from ripplewire.ledger import undo
from support.ledger_desk import Desk, ceo


@pytest.fixture
def desk(shared_ledger, namespace):
    return Desk(shared_ledger, namespace)


def retraction(target, **fields):
    return {"op": "retract", "target": {"id": target}, **fields}


def summary(changes):
    return [(c.subject, [fact.object for fact in c.old], [fact.object for fact in c.new]) for c in changes]


def test_the_first_of_two_conflicting_events_is_kept_and_the_other_is_shown(desk):
    receipts = desk.publish(ceo("Ana", id="1"), ceo("Bo", id="1"), ceo("Ana", id="1"), {"subject": "Acme"})

    assert [receipt.status for receipt in receipts] == ["recorded", "conflict", "duplicate", "rejected"]
    assert "another object" in receipts[1].reason
    assert desk.values() == ["Ana"]
    rejected, conflict = desk.ledger.refusals.newest(desk.namespace)
    assert (rejected.field, conflict.kind, conflict.id) == ("relation", "conflict", "1")
    assert '"Bo"' in conflict.payload


def test_an_identity_includes_its_source_and_namespace(desk):
    other = Desk(desk.ledger, desk.namespace + "-other")
    receipts = desk.publish(ceo("Ana", id="1"), ceo("Bo", id="1", source="wire")) + other.publish(ceo("Cy", id="1"))
    other.publish({"op": "retract", "target": {"source": "wire", "id": "1"}})

    assert {receipt.status for receipt in receipts} == {"recorded"}
    assert (desk.values(), other.values()) == (["Bo"], ["Cy"])
    assert (desk.ledger.count(desk.namespace), desk.ledger.count(other.namespace)) == (2, 2)


def test_known_at_keeps_only_what_was_recorded_by_then(desk):
    desk.publish(ceo("Ana", valid_from="2019", id="1"))
    then = desk.history().versions[0].recorded_at
    desk.publish(ceo("Bo", valid_from="2020"), retraction("1"))

    assert desk.values(known_at=then) == desk.values(known_at=then, at="2021") == ["Ana"]
    assert desk.values(at="2021") == ["Bo"]
    assert desk.read(known_at="2022").state == desk.read(at="2019").state == "unknown"


def test_a_snapshot_does_not_see_what_is_recorded_after_it(desk):
    desk.publish(ceo("Ana", valid_from="2019"))
    snapshot = desk.ledger.snapshot(desk.namespace)
    desk.publish(ceo("Bo", valid_from="2020"))
    assert [fact.object for fact in snapshot.read(snapshot.entity("Acme")).facts] == ["Ana"]


def test_a_receipt_says_when_its_event_is_already_superseded_or_retracted(desk):
    desk.publish(ceo("Bo", id="undated"), retraction("late", id="early"))
    backdated, retracted, scheduled = desk.publish(
        ceo("Cy", valid_from="2020"), ceo("Di", id="late"), ceo("Ed", valid_from="2999")
    )
    assert (backdated.superseded_by.id, retracted.superseded_by.id, scheduled.superseded_by) == (
        "undated",
        "early",
        None,
    )


def test_a_bare_name_that_fits_two_ids_applies_to_neither_until_one_is_retracted(desk):
    desk.publish(ceo("Ana", subject_id="a"), ceo("Bo", subject_id="b", id="b"), ceo("Cy", id="bare"))

    with pytest.raises(AmbiguousName) as ambiguity:
        desk.read()
    assert [candidate["subject_id"] for candidate in ambiguity.value.candidates] == ["a", "b"]
    assert desk.values(None, "a") == ["Ana"]
    assert [event.id for event in desk.read(None, "a").unresolved] == ["bare"]
    desk.publish(retraction("b"))
    assert desk.values(None, "a") == desk.values() == ["Cy"]


def test_a_long_chain_of_retractions_alternates(desk):
    desk.publish(ceo("Ana", id="0"), *(retraction(str(n), id=str(n + 1)) for n in range(1_100)))
    assert desk.values() == ["Ana"]
    desk.publish(retraction("1100"))
    assert desk.read().state == "unknown"


def test_the_longest_allowed_texts_are_stored_and_told_apart(desk):
    noise = "".join(chr(0x4E00 + n * 7919 % 20_000) for n in range(660))
    longest = {"relation": "CEO", "source": noise[:333], "object": noise * 4}
    receipts = desk.publish(*({"subject": noise + end, "id": noise[:332] + end, **longest} for end in "ab"))
    assert [desk.read(noise + end).facts[0].event_id for end in "ab"] == [receipt.id for receipt in receipts]


def test_history_says_what_became_of_each_version(desk):
    desk.publish(
        ceo("Ana", valid_from="2010", id="a"),
        ceo("Ana", valid_from="2011", id="a2"),
        ceo("Bo", valid_from="2012", valid_to="2013", id="b"),
        ceo("Cy", valid_from="2014", id="c"),
        ceo("Cy", op="end", valid_from="2015", id="c-left"),
        ceo("Di", valid_from="2016", id="d"),
        ceo("Hoax", valid_from="2017", id="h"),
        retraction("h", id="sorry"),
        ceo("Ed", valid_from="2999", id="e"),
    )
    fates = [
        (v.event_id, v.status, v.valid_to, (cause := v.retracted_by or v.superseded_by) and cause.id)
        for v in desk.history().versions
    ]
    assert fates == [
        ("e", "scheduled", None, None),
        ("h", "retracted", None, "sorry"),
        ("d", "current", "2999", "e"),
        ("c-left", "applied", None, None),
        ("c", "ended", "2015", "c-left"),
        ("b", "expired", "2013", None),
        ("a2", "superseded", "2012", "b"),
        ("a", "restated", "2011", "a2"),
    ]


def test_history_pages_agree_with_each_other_while_edits_go_on(desk):
    desk.publish(*(ceo(f"v{n}", relation=("CEO", "owner")[n % 2], source=("wire", "desk")[n < 3]) for n in range(25)))
    whole, paged, cursor = desk.history(None).versions, [], None
    while (page := desk.history(None, limit=4, cursor=cursor)).next:
        paged, cursor = paged + page.versions, page.next
        desk.publish(ceo("meanwhile", valid_from="2001"))

    assert paged + page.versions == whole
    assert [version.object for version in whole] == [f"v{n}" for n in reversed(range(25))]
    assert [(v.object, v.superseded_by.object) for v in desk.history(source="desk").versions] == [
        ("v2", "v4"),
        ("v0", "v2"),
    ]
    with pytest.raises(InvalidInput, match="cursor"):
        desk.history(cursor="nonsense")


def test_a_diff_follows_either_clock_pages_and_filters_by_source(desk):
    desk.publish(ceo("Ana", valid_from="2019"), ceo("Cy", subject="Bolt", valid_from="2019", valid_to="2021"))
    then = desk.history().versions[0].recorded_at
    desk.publish(ceo("Bo", valid_from="2021", source="wire"), ceo("Di", subject="Core", valid_from="2001"))
    acme, bolt = ("Acme", ["Ana"], ["Bo"]), ("Bolt", ["Cy"], [])

    assert summary(desk.diff("2020", "2022").changes) == [acme, bolt]
    assert summary(desk.diff("2020", "2022", source="wire").changes) == [acme]
    assert summary(desk.diff(then, clock="known").changes) == [acme, ("Core", [], ["Di"])]
    second_page = desk.diff("2020", "2022", limit=1, cursor=desk.diff("2020", "2022", limit=1).next)
    assert (summary(second_page.changes), second_page.next) == ([bolt], None)


def test_undoing_a_feed_does_what_its_dry_run_showed_and_can_be_undone(desk):
    desk.publish(ceo("Ana", id="true", time="2020"), ceo("Cy", subject="Bolt", source="feed", time="2020"))
    bad = {"source": "feed", "time": "2021-06"}
    desk.publish(ceo("Hoax", **bad), {"op": "retract", "target": {"source": "default", "id": "true"}, **bad})
    selection = undo.Selection("feed", desk.namespace, since="2021", until="2022")

    preview = undo.preview(desk.ledger, selection)
    assert (preview.events, summary(preview.changes)) == (2, [("Acme", ["Hoax"], ["Ana"])])
    assert desk.values() == ["Hoax"]
    desk.publish(*undo.retractions(desk.ledger, selection, "undo-1"))
    assert (desk.values(), desk.values("Bolt")) == (["Ana"], ["Cy"])
    desk.publish(*undo.retractions(desk.ledger, undo.Selection("undo-1", desk.namespace), "undo-2"))
    assert desk.values() == ["Hoax"]


def test_inverse_reads_and_known_names_leave_out_what_no_longer_holds(desk):
    desk.publish(*(ceo("Ana", subject=f"Firm {n}") for n in range(450)), ceo("Hoax", id="h"), retraction("h"))
    desk.publish(ceo("Bo", subject="Firm 0"))
    snapshot = desk.ledger.snapshot(desk.namespace)

    firms = {fact.subject for fact in snapshot.facts_naming(snapshot.entity("ANA"), "ceo", limit=1000)}
    assert firms == {f"Firm {n}" for n in range(1, 450)}
    assert snapshot.known_names(["ana", "firm  3", "Hoax", "Nobody"]) == {"ana": "Ana", "firm  3": "Firm 3"}
