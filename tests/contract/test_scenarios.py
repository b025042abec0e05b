"""Small edit histories with known values, most of them faults that users report in similar products."""

import json
from itertools import permutations
from pathlib import Path

import pytest

from ripplewire import AmbiguousName

SCENARIOS = [json.loads(line) for line in Path(__file__).with_name("scenarios.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("scenario", SCENARIOS, ids=[scenario["name"] for scenario in SCENARIOS])
def test_scenario_holds_in_every_order_of_arrival_and_with_duplicates(shared_ledger, namespace, scenario):
    for number, order in enumerate(permutations(scenario["events"])):
        own = f"{namespace}-{number}"
        events = [event | {"namespace": own} for event in order]
        first = shared_ledger.record([events[0], *events])
        again = shared_ledger.record(reversed(events))

        assert [receipt.status for receipt in first] == ["recorded", "duplicate"] + ["recorded"] * (len(events) - 1)
        assert {receipt.status for receipt in again} == {"duplicate"}
        for check in scenario["checks"]:
            assert values(shared_ledger.snapshot(own, at=check.get("at")), check) == check["expect"], order


def values(snapshot, check):
    try:
        entity = snapshot.entity(check.get("subject"), check.get("subject_id"))
    except AmbiguousName:
        return "ambiguous"
    return [fact.object for fact in snapshot.read(entity, check["relation"]).facts]
