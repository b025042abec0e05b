"""The ledger and its index against a naive model of the rules, over random histories."""

import os
import uuid
from copy import deepcopy
from itertools import product

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from ripplewire import AmbiguousName
from ripplewire.index import validity
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.ledger.diff import diff
from ripplewire.ledger.history import history
from ripplewire.ledger.receipts import annotate
from ripplewire.ledger.topics import Topic
from support.encoders import FlatEncoder
from support.naive_rules import IDS, NAMES, RELATIONS, YEARS, NaiveLedger, histories, record, ruled_histories

SUBJECTS = [(name, None) for name in NAMES[1:]] + [(None, entity_id) for entity_id in IDS]
with_and_without_rules = pytest.mark.parametrize("strategy", [histories, ruled_histories])


def examples(number):
    """HISTORIES_SCALE=20 tries twenty times as many. Shrinking is left out: it takes minutes on a database."""
    scaled = int(number * float(os.environ.get("HISTORIES_SCALE", 1)))
    return settings(
        max_examples=scaled, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )


def entity_or_none(snapshot, name, entity_id):
    try:
        return snapshot.entity(name, entity_id)
    except AmbiguousName:
        return None


@with_and_without_rules
@seed(2024)
@examples(50)
@given(st.data(), st.integers(0, 3))
def test_reads_follow_the_rules_now_and_as_known_earlier(shared_ledger, strategy, data, unknown_then):
    namespace, events = uuid.uuid4().hex, data.draw(strategy().flatmap(st.permutations))
    naive = NaiveLedger(record(shared_ledger, events[: len(events) - unknown_then], namespace))
    position = shared_ledger.head()
    record(shared_ledger, events, namespace)
    then = shared_ledger.snapshot(namespace, position=position)

    for (name, entity_id), relation, year in product(SUBJECTS, RELATIONS[:2], YEARS):
        snapshot, key = then.moved_to(year), naive.key(name, entity_id, relation)
        entity = entity_or_none(snapshot, name, entity_id)
        reading = entity and snapshot.read(entity, relation)
        found = reading and (reading.state, {fact.event_id for fact in reading.facts})
        assert found == naive.read(name, entity_id, relation, year)
        for fact in reading.facts if reading else ():
            assert fact.valid_to == naive.stops_holding(key, fact.event_id, year)
            assert {claim.event_id for claim in fact.disputed_by} == naive.rivals(key, fact.event_id, year)
        if found and found[1]:
            versions = history(snapshot, entity, relation, None, 100, None).versions
            assert {version.event_id for version in versions if version.status == "current"} == found[1]
            for version in (version for version in versions if version.status != "retracted"):
                assert (version.status == "outranked") == bool(naive.stoppers(version.event_id))


@with_and_without_rules
@seed(2025)
@examples(30)
@given(st.data(), st.integers(1, 6), st.sampled_from(YEARS), st.sampled_from(YEARS))
def test_a_diff_misses_no_key_that_changed(shared_ledger, strategy, data, later, one_year, other_year):
    namespace, events = uuid.uuid4().hex, data.draw(strategy())
    since, until = sorted((one_year, other_year))
    known = record(shared_ledger, events[:-later], namespace)
    before = shared_ledger.snapshot(namespace, since)
    old_rules, new_rules = NaiveLedger(known), NaiveLedger(known + record(shared_ledger, events[-later:], namespace))
    changes = diff(before, shared_ledger.snapshot(namespace, until), Topic(), 1000, None).changes
    shown = [({fact.event_id for fact in c.old}, {fact.event_id for fact in c.new}) for c in changes]

    by_id = {event["id"]: event for event in events}

    def values(rules, key, year):
        """By event, as the later rules compare them."""
        held = rules.held(rules.key(*key), year)
        sides = {i: "object" if rules.sides(i)[0].key == rules.key(*key) else "subject" for i in held.values()}
        return {i: new_rules.value(by_id[i], side) for i, side in sides.items()}

    for key in written_keys(events, ("subject", "object") if strategy is ruled_histories else ("subject",)):
        old, new = values(old_rules, key, since), values(new_rules, key, until)
        if set(old.values()) != set(new.values()):
            assert (old.keys(), new.keys()) in shown


def written_keys(events, sides):
    edits = [event for event in events if event["op"] in ("set", "add", "end")]
    keys = {(edit["subject"], edit.get("subject_id"), edit["relation"]) for edit in edits}
    if "object" in sides:
        names = {(edit[side], None) for edit in edits for side in sides if side in edit and f"{side}_id" not in edit}
        keys |= {(*name, relation) for name in names for relation in RELATIONS}
    return keys


@with_and_without_rules
@seed(2026)
@examples(40)
@given(data=st.data())
def test_the_receipts_that_screening_passes_over_need_no_remark(shared_ledger, strategy, data):
    namespace = uuid.uuid4().hex
    events = [event | {"namespace": namespace} for event in data.draw(strategy())]
    screened = [receipt for receipt in shared_ledger.record(events) if receipt.status == "recorded"]
    unscreened = deepcopy(screened)
    shared_ledger.explain(screened)
    annotate(shared_ledger.snapshot(namespace), unscreened)
    assert screened == unscreened


@with_and_without_rules
def test_the_index_filter_passes_exactly_the_versions_that_hold(ledger, tmp_path, strategy, monkeypatch):
    monkeypatch.setattr(validity, "_LONG_ROSTER", 1)
    monkeypatch.setattr("ripplewire.index.indexer.BATCH", 3)
    indexer = Indexer(ledger, FlatEncoder(), EdgeStore(tmp_path / "index"))

    @seed(2026)
    @examples(15)
    @given(strategy(), st.integers(1, 8))
    def check(events, step):
        namespace, recorded = uuid.uuid4().hex, []
        for first in range(0, len(events), step):
            recorded += record(ledger, events[first : first + step], namespace)
            while indexer.look_ahead() or indexer.step():
                pass
        naive = NaiveLedger(recorded)
        for year in YEARS:
            snapshot = ledger.snapshot(namespace, year)
            hits = indexer.nearest_versions("anything", namespace, snapshot.at, snapshot.position, 100)
            found = {event.event_id for event in snapshot.log.at_positions(hit[0] for hit in hits)}
            assert found == set(naive.facts(year).values())

    try:
        check()
    finally:
        indexer.store.close()
