"""What a read fetches from the database goes by what it returns, not by the history behind it."""

import random

from ripplewire.ledger import refs, undo
from ripplewire.ledger.edits import edits_page
from ripplewire.ledger.reads import diff_page
from ripplewire.ledger.recent import Filter
from ripplewire.ledger.topics import Topic
from support.fetches import fetches
from support.watching import in_days, random_event

MANY = 600


def record_owners(ledger, namespace, owner, count=MANY):
    shared = {"namespace": namespace, "relation": "owner", "object": owner, "source": owner}
    ledger.record({"subject": f"Company {number:03}", **shared} for number in range(count))


def test_undone_versions_are_passed_over_and_a_restored_one_is_not(shared_ledger, namespace):
    ledger, price = shared_ledger, {"namespace": namespace, "subject": "Acme", "relation": "price"}
    ledger.record([price | {"object": "right"}])
    ledger.record(
        price | {"object": f"wrong {number}", "source": "bad", "id": f"{number:03}"} for number in range(MANY)
    )
    receipts = ledger.record(undo.retractions(ledger, undo.Selection("bad", namespace), "undo"))

    def value(**clock):
        snapshot = ledger.snapshot(namespace, **clock)
        return snapshot.read(snapshot.entity("Acme")).facts[0].object

    with fetches(ledger) as rows:
        assert value() == "right"
        assert edits_page(ledger.snapshot(namespace), Filter(), 3).edits[0].new[0].name == "right"
    assert sum(rows) < 100
    assert value(withdrawn=frozenset([receipts[7].position])) == "wrong 7"
    ledger.record([{"namespace": namespace, "op": "retract", "target": {"source": "undo", "id": receipts[9].id}}])
    assert (value(), value(position=receipts[-1].position)) == ("wrong 9", "right")


def test_an_inverse_hop_reads_only_those_who_still_name_the_entity(shared_ledger, namespace):
    record_owners(shared_ledger, namespace, "Ann")
    record_owners(shared_ledger, namespace, "Bo", MANY - 5)
    now = shared_ledger.snapshot(namespace)
    with fetches(shared_ledger) as rows:
        assert len(now.facts_naming(now.entity("Ann"), "owner")) == 5
    assert sum(rows) < 50


def test_an_inverse_hop_finds_what_reading_every_mention_does(shared_ledger, namespace):
    chance, ids, compared = random.Random(3), [], 0
    for number in range(60):
        event = random_event(chance, ids) | {"namespace": namespace, "id": str(number)}
        ids.append(event["id"])
        shared_ledger.record([event])
    for back, days in ((0, 0), (0, 8), (20, 15), (40, 0)):
        then = shared_ledger.snapshot(namespace, in_days(days), position=shared_ledger.head() - back)
        for name in "ABCD":
            entity = then.entity(name, next(iter(then.identities.owners(refs.name_ref(name)).values()), [None] * 4)[3])
            held = (
                fact for key in then.keys_of(then.events_naming(entity.refs, None)) for fact in then.state_of(key).facts
            )
            expected = {fact.position for fact in held if refs.entity_ref(fact.object, fact.object_id) in entity.refs}
            assert {fact.position for fact in then.facts_naming(entity)} == expected
            compared += len(expected)
    assert compared > 10


def test_only_the_first_page_of_a_diff_scans(shared_ledger, namespace):
    record_owners(shared_ledger, namespace, "Ann")
    first = diff_page(shared_ledger, namespace, "2000", None, "valid", Topic(), 10, None)
    with fetches(shared_ledger) as rows:
        second = diff_page(shared_ledger, namespace, "2000", None, "valid", Topic(), 10, first.next)
    assert [change.subject for change in second.changes] == [f"Company {number:03}" for number in range(10, 20)]
    assert sum(rows) < MANY
    assert not diff_page(shared_ledger, namespace, "2000", None, "valid", Topic(source="Bo"), 10, first.next).changes


def test_a_diff_of_a_large_namespace_walks_the_ledger_and_misses_nothing(shared_ledger, namespace, monkeypatch):
    monkeypatch.setattr("ripplewire.ledger.diff._SPAN", 50)
    record_owners(shared_ledger, namespace, "Ann", 120)
    assert len(diff_page(shared_ledger, namespace, "2000", None, "valid", Topic(), 200, None).changes) == 120


def test_an_undo_reads_keys_in_batches_and_confirming_it_reads_none(shared_ledger, namespace):
    record_owners(shared_ledger, namespace, "Ann")
    with fetches(shared_ledger) as rows:
        seen = undo.preview(shared_ledger, undo.Selection("Ann", namespace))
    assert seen.keys_changed == MANY
    assert len(rows) < MANY / 10
    with fetches(shared_ledger) as rows:
        assert undo.confirmed(shared_ledger, undo.Selection("Ann", namespace, position=seen.position)) == seen
    assert sum(rows) < 5
    assert undo.confirmed(shared_ledger, undo.Selection("Bo", namespace, position=seen.position)).events == 0
