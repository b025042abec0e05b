"""Rules by example, and edits that do nothing. The random histories cover how rules combine."""

import random

import pytest

from ripplewire.ledger import statements, timelines
from ripplewire.ledger.archive import export_lines, import_lines
from ripplewire.ledger.edits import edits_page
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.reads import rules_in_force
from ripplewire.ledger.recent import Filter
from support.ledger_desk import Desk, ceo
from support.naive_rules import YEARS, NaiveLedger


@pytest.fixture
def desk(shared_ledger, namespace):
    return Desk(shared_ledger, namespace)


def rule(**fields):
    return {"op": "rule", **fields}


def fact(subject, relation, value, year, **fields):
    return {"subject": subject, "relation": relation, "object": value, "valid_from": year, **fields}


def retract(event_id, source="default"):
    return {"op": "retract", "target": {"source": source, "id": event_id}}


def test_a_rule_covers_all_times_until_it_is_replaced_or_retracted(desk):
    before = desk.publish(ceo("Ann"), ceo("Bo"))[-1].position
    desk.publish(rule(relation="ceo", values="many", id="many", time="2020"))
    assert (desk.values(), desk.values(position=before)) == (["Ann", "Bo"], ["Bo"])
    desk.publish(rule(relation="CEO", values="one", time="2019"))
    assert desk.values() == ["Ann", "Bo"]
    desk.publish(retract("many"), ceo("Cy", op="add"))
    assert desk.values() == ["Cy"]
    [listed] = rules_in_force(desk.ledger.snapshot(desk.namespace)).rules
    assert (listed.relation, listed.values, listed.time) == ("CEO", "one", "2019")


def test_an_edit_from_either_side_of_a_marriage_ends_it_on_both(desk):
    desk.publish(rule(relation="spouse", inverse="spouse"), fact("Ann", "spouse", "Bo", "2000"))
    desk.publish(fact("Cy", "spouse", "Bo", "2010", id="second"), fact("Bo", "spouse", "Di", "2020"))
    [held] = desk.read("Bo", relation=None, at="2015").facts
    assert (held.object, held.valid_to, held.event_id, held.inverse_of) == ("Cy", "2020", "second", "spouse")
    assert [desk.read(name, relation=None).state for name in ("Ann", "Cy", "Di")] == ["vacant", "vacant", "held"]
    ending, marriage = desk.history(None, subject="Ann").versions
    assert (ending.op, ending.object, ending.event_id) == ("end", "Bo", "second")
    assert (marriage.status, marriage.valid_to, marriage.superseded_by.subject) == ("ended", "2010", "Cy")
    assert {change.subject for change in desk.diff("2005", "2015").changes} == {"Ann", "Bo", "Cy"}


def test_one_parent_for_each_company_leaves_the_parent_many_subsidiaries(desk):
    desk.publish(rule(relation="parent", inverse="subsidiary"))
    desk.publish(*(fact(name, "parent", "Acme", "2000") for name in ("Bolt", "Core", "Dyne")))
    desk.publish(fact("Core", "parent", "Globex", "2010"), fact("Acme", "subsidiary", "Dyne", "2011", op="end"))
    assert desk.values(relation="subsidiary", at="2005") == ["Bolt", "Core", "Dyne"]
    assert desk.values(relation="subsidiary") == ["Bolt"]
    assert desk.read("Dyne", relation="parent").state == "vacant"


def test_a_set_from_the_other_side_replaces_what_was_set_on_this_one(desk):
    desk.publish(rule(relation="CEO", inverse="CEO of"), ceo("Ann", valid_from="2000"))
    desk.publish(fact("Bo", "CEO of", "Acme", "2010"), fact("Cy", "CEO of", "Acme", "2020"))
    assert (desk.values(at="2015"), desk.values()) == (["Bo"], ["Cy"])
    assert desk.read("Ann", relation="CEO of").state == "vacant"


def test_an_outranked_edit_says_so_and_shows_as_a_dispute(desk):
    desk.publish(rule(for_source="wire", rank=10), ceo("Ann", valid_from="2000", source="wire", id="ann"))
    agreeing, ending, rival = desk.publish(
        ceo("Ann", valid_from="2005", source="blog"),
        ceo(None, op="end", valid_from="2010", source="blog"),
        ceo("Bo", valid_from="2012", source="forum"),
    )
    assert {(one.status, one.no_effect) for one in (agreeing, ending, rival)} == {("recorded", "outranked")}
    assert rival.reason.startswith("forum (rank 0) is outranked by wire (rank 10), which holds Acme > CEO > Ann")
    [held] = desk.read().facts
    assert [(claim.source, claim.object, claim.ends) for claim in held.disputed_by] == [
        ("blog", "Ann", True),
        ("forum", "Bo", False),
    ]
    assert desk.read(at="2007").facts[0].disputed_by == []
    assert [(v.status, v.outranked_by and v.outranked_by.id) for v in desk.history().versions] == [
        *[("outranked", "ann")] * 3,
        ("current", None),
    ]
    desk.publish(retract("ann", "wire") | {"source": "blog"})
    assert desk.values() == ["Bo"]


def test_the_tail_of_a_long_history_is_judged_as_the_whole_would_be(desk, monkeypatch):
    monkeypatch.setattr(statements, "_SHORT_HISTORY", 0)
    monkeypatch.setattr(timelines, "_TAIL", 3)
    chance, sources = random.Random(5), ["wire", "desk", "blog"]
    events = [rule(for_source=source, rank=rank) for source, rank in (("wire", 2), ("desk", 1))]
    for subject in "ABCDEFGH":
        for _ in range(14):
            edit = {"op": chance.choice(["set", "set", "add", "end"]), "source": chance.choice(sources)}
            events.append(fact(subject, "CEO", chance.choice("XYZ"), chance.choice(YEARS), **edit))
    events = [{"source": "desk", "id": f"e{n:03}", "time": "2000"} | event for n, event in enumerate(events)]
    desk.publish(*events)
    naive = NaiveLedger(events)
    for subject in "ABCDEFGH":
        for year in YEARS[2:]:
            key, facts = naive.key(subject, None, "CEO"), desk.read(subject, at=year).facts
            found = {held.event_id: {claim.event_id for claim in held.disputed_by} for held in facts}
            assert found == {i: naive.rivals(key, i, year) for i in naive.held(key, year).values()}


def test_rules_survive_export_and_import(ledger, tmp_path):
    rules = [rule(relation="spouse", inverse="spouse", values="one"), rule(for_source="wire", rank=-3)]
    Desk(ledger).publish(*rules, fact("Ann", "spouse", "Bo", "2000"))
    copy = Ledger.open(f"sqlite:///{tmp_path / 'copy.db'}")
    import_lines(copy, (line.encode() for line in export_lines(ledger, ledger.head())))
    assert copy.after(0) == ledger.after(0)
    assert len(rules_in_force(copy.snapshot()).rules) == 3
    assert Desk(copy).values("Bo", relation="spouse") == ["Ann"]
    copy.database.close()


@pytest.mark.parametrize(
    ("event", "field"),
    [
        (rule(relation="CEO"), "op"),
        (rule(values="one"), "op"),
        (rule(relation="CEO", rank=1), "op"),
        (rule(relation="CEO", values="two"), "values"),
        (rule(relation="CEO", inverse=" "), "inverse"),
        (rule(relation="CEO", inverse="a\0"), "inverse"),
        (rule(relation="CEO", values="one", valid_from="2020"), "valid_from"),
        *((rule(for_source="wire", rank=rank), "rank") for rank in (1.5, True, "high", 10**30, [1])),
        (ceo("Ann", rank=1), "rank"),
    ],
)
def test_a_malformed_rule_is_refused_by_its_field(desk, event, field):
    [receipt] = desk.publish(event)
    assert (receipt.status, receipt.field) == ("rejected", field)


def test_a_rule_sent_again_is_a_duplicate_or_a_conflict(desk):
    sent = [rule(for_source="wire", rank=rank, id="r") for rank in (10, "10", 11)]
    assert [receipt.status for receipt in desk.publish(*sent)] == ["recorded", "duplicate", "conflict"]


def test_an_edit_that_does_nothing_says_why(desk):
    desk.publish(ceo("Ann", valid_from="2000"), *({**ceo("Di"), "subject": "Bolt", "subject_id": i} for i in "12"))
    receipts = desk.publish(
        ceo(None, op="end", valid_from="1999"),
        ceo("Anne", op="end", valid_from="2005"),
        ceo("Ann", op="end", valid_from="2010"),
        ceo("Ann", op="end", valid_from="2011"),
        ceo("Cy") | {"subject": "Bolt"},
        retract("missing"),
    )
    kinds = ["nothing_to_end", "nothing_to_end", None, "nothing_to_end", "ambiguous", "no_target"]
    assert [receipt.no_effect for receipt in receipts] == kinds
    assert receipts[1].reason == "there is nothing to end, as Acme > CEO holds only Ann just before 2005"
    assert "Bolt fits several ids (1, 2)" in receipts[4].reason
    feed = edits_page(desk.ledger.snapshot(desk.namespace), Filter(), len(kinds)).edits
    assert [edit.no_effect for edit in feed] == kinds[::-1]


def test_an_alias_of_two_names_with_different_ids_is_refused_with_the_way_to_join_them(desk):
    names = {"op": "alias", "subject": "Acme", "object": "Acme Corp"}
    known = [ceo("Ann", subject_id="Q1"), ceo("Bo", subject="Acme Corp", subject_id="Q2")]
    *_, refused, plain = desk.publish(*known, names, names | {"object": "ACME Inc"})
    assert (refused.status, plain.status) == ("rejected", "recorded")
    assert "`ripplewire alias --of ids Q1 Q2`" in refused.reason
    assert (desk.values("ACME Inc"), desk.values("Acme Corp")) == (["Ann"], ["Bo"])
    assert desk.publish(names | {"subject": "ACME Inc"})[0].status == "rejected"
    joined = desk.publish({"op": "alias", "subject_id": "Q1", "object_id": "Q2"}, names)
    assert [receipt.status for receipt in joined] == ["recorded", "recorded"]


def test_a_read_of_what_is_unknown_suggests_what_is_near(desk):
    desk.publish(ceo("Ann"), fact("Brian Niccol", "headquarters", "Acmo", "2020", subject_id="Q1"))
    desk.publish(fact("Acmi", "CEO", "Bo", "2020", id="wrong"), retract("wrong"))
    near = {name: desk.read(name).near_names for name in ("Acne", "acme corp", "Niccol", "Bri", "Zebra", "Acme")}
    assert near == {
        "Acne": ["Acme"],
        "acme corp": ["Acme"],
        "Niccol": ["Brian Niccol"],
        "Bri": ["Brian Niccol"],
        "Zebra": [],
        "Acme": [],
    }
    assert desk.read("Brian Niccol", relation="head quarter").near_relations == ["headquarters"]
