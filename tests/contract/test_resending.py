"""Correcting a refused event, on each database."""

import pytest

from ripplewire.ingest.resending import check_acceptable, in_place_of
from ripplewire_producers.errors import InvalidInput, NotFound


@pytest.fixture
def owner(namespace):
    return lambda **fields: {"namespace": namespace, "subject": "Larkspur", "relation": "owner", **fields}


def test_two_editors_record_one_correction_and_it_replaces_nothing_newer(shared_ledger, namespace, owner):
    shared_ledger.record([owner(objet="Tern"), owner(object="Osprey")])
    [refusal] = shared_ledger.refusals.newest(namespace)
    first, rival = (in_place_of(refusal, owner(object=name), shared_ledger.zone) for name in ("Tern", "Tern Ltd"))
    assert [receipt.status for receipt in shared_ledger.record([first, first])] == ["recorded", "duplicate"]
    with pytest.raises(InvalidInput, match="already recorded with another object"):
        check_acceptable(shared_ledger, rival)
    now = shared_ledger.snapshot(namespace)
    assert [fact.object for fact in now.read(now.entity("Larkspur")).facts] == ["Osprey"]


def test_a_correction_keeps_its_own_time_and_id_and_does_not_predate_its_embargo(shared_ledger, namespace, owner):
    shared_ledger.record([owner()])
    [refusal] = shared_ledger.refusals.newest(namespace)
    dated = owner(object="Tern", time="2020", id="own")
    assert in_place_of(refusal, dated, shared_ledger.zone) == dated
    assert "time" not in in_place_of(refusal, owner(object="Tern", embargo_until="2999"), shared_ledger.zone)


def test_a_list_read_earlier_cannot_act_on_the_event_that_took_over_a_number(shared_ledger, namespace, owner):
    refusals = shared_ledger.refusals
    shared_ledger.record([owner(objet="Tern")])
    [first] = refusals.newest(namespace)
    refusals.dismiss(namespace, first.number, first.refused_at)
    shared_ledger.record([owner(objet="Osprey")])
    [second] = refusals.newest(namespace)
    with pytest.raises(NotFound):
        refusals.get(namespace, second.number, first.refused_at)
    refusals.dismiss(namespace, second.number, first.refused_at)
    assert refusals.newest(namespace) == [second]
