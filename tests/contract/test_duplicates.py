"""Finding entities and relations that are probably one."""

import pytest

from ripplewire.desk.duplicates.finding import find_duplicates
from ripplewire.desk.duplicates.likenesses import alike_entities, alike_relations


def fact(subject, relation, value, **fields):
    return {"subject": subject, "relation": relation, "object": value, **fields}


@pytest.mark.parametrize(
    ("alike", "names"),
    [
        (alike_entities, "Acme|ACME Corporation"),
        (alike_entities, "José Núñez|Jose Nunez"),
        (alike_entities, "3M|3M Company"),
        (alike_entities, "Bo Lind|Lind, Bo"),
        (alike_entities, "Larkspur Cycles|Larkspur Cylces"),
        (alike_entities, "Bo Lind|Bo A. Lind"),
        (alike_entities, "B. Lind|Bo Lind"),
        (alike_entities, "IBM|International Business Machines"),
        (alike_relations, "reports_to|reportsTo"),
        (alike_relations, "board member|Board members"),
        (alike_relations, "headquarters|headquaters"),
        (alike_relations, "CEO|chief executive officer"),
    ],
)
def test_names_that_are_alike(alike, names):
    assert {frozenset(pair[:2]) for pair in alike(names.split("|"))} == {frozenset(names.split("|"))}


@pytest.mark.parametrize(
    ("alike", "names"),
    [
        (alike_entities, "Room 101|Room 102|Room 1011|C++|C#|C|Henry VII|Henry VIII|Class A|Class B"),
        (alike_entities, "Austria|Australia|Niger|Nigeria|Iran|Iraq|Sudan|South Sudan"),
        (alike_entities, "-1.5 bn|15 bn|$15 bn|BB|BB-|Version 1.11|Version 11.1"),
        (alike_entities, "B. Lind|Bo Lind|Bea Lind"),
        (alike_entities, "Elm Ridge|Elm Ridge; Port Merrow"),
        (alike_relations, "CEO|CEO of|owns|owned by|employer|employee|founder|founded|revenue 2023|revenue 2024"),
    ],
)
def test_names_that_are_not(alike, names):
    assert list(alike(names.split("|"))) == []


def test_the_ledger_speaks_for_and_against_and_a_settled_pair_is_not_listed_again(shared_ledger, namespace):
    def record(*events):
        receipts = shared_ledger.record(event | {"namespace": namespace} for event in events)
        assert {receipt.status for receipt in receipts} == {"recorded"}

    def found():
        duplicates = find_duplicates(shared_ledger.snapshot(namespace), None, 99).duplicates
        return {"|".join(sorted((pair.one.name, pair.other.name))): pair.merge for pair in duplicates}

    renamed = [("ticker", "FBK"), ("founder", "Cy Roe"), ("founded", "2004")]
    record(
        fact("Acme", "CEO", "Ann", subject_id="1"),
        fact("Acme Inc.", "chief executive officer", "Bo"),
        *(fact(name, relation, value) for name in ("Facelook", "Beta") for relation, value in renamed),
        fact("Elm Bank", "parent", "Elm Bank Corp"),
        *(fact("Di Fox", "employer", "Acme", subject_id=number) for number in "23"),
        fact("Novel", "setting", "Paris"),
        fact("Paris Holt", "born", "1981"),
        fact("Novell", "born", "1979", id="mistake"),
        {"op": "retract", "target": {"id": "mistake"}},
    )
    pairs = found()
    assert pairs.keys() == {"Acme|Acme Inc.", "Beta|Facelook", "CEO|chief executive officer"}

    record(pairs["Acme|Acme Inc."], pairs["CEO|chief executive officer"])
    record({"op": "retract", "target": {"id": "no"}}, pairs["Beta|Facelook"] | {"id": "no"})
    assert found() == {}
    snapshot = shared_ledger.snapshot(namespace)
    assert [fact.object for fact in snapshot.read(snapshot.entity("Acme"), "CEO").facts] == ["Bo"]


def test_names_that_are_alike_by_chance_in_different_columns_are_not_listed(shared_ledger, namespace):
    rows = [(f"Firm {number}", f"F{number}", f"Town {number}") for number in range(10)]
    rows += [("Osprey", "OSP", "Port Merrow"), ("Tern", "ER", "Port Merow")]
    rows += [("Halden", "HLD", "Elm Ridge"), ("Quillon", "QLN", "Ospreys")]
    shared_ledger.record(
        fact(name, relation, value, namespace=namespace)
        for name, ticker, town in rows
        for relation, value in (("ticker", ticker), ("town", town))
    )
    duplicates = find_duplicates(shared_ledger.snapshot(namespace), None, 99).duplicates
    assert [{pair.one.name, pair.other.name} for pair in duplicates] == [{"Port Merrow", "Port Merow"}]
