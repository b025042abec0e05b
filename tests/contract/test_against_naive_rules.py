"""The ledger and its index against a naive model of the rules, over random histories."""

import os
import uuid
from itertools import product

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from ripplewire import AmbiguousName
from ripplewire.index.edge import EdgeStore
from ripplewire.index.indexer import Indexer
from ripplewire.ledger.diff import diff
from ripplewire.ledger.history import history
from ripplewire.ledger.topics import Topic
from support.encoders import FlatEncoder
from support.naive_rules import IDS, NAMES, RELATIONS, YEARS, NaiveLedger, histories

SUBJECTS = [(name, None) for name in NAMES[1:3]] + [(None, entity_id) for entity_id in IDS]


def examples(number):
    """HISTORIES_SCALE=20 tries twenty times as many. Shrinking is left out: it takes minutes on a database."""
    scaled = int(number * float(os.environ.get("HISTORIES_SCALE", 1)))
    return settings(
        max_examples=scaled, deadline=None, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )


def record(ledger, events, namespace):
    receipts = ledger.record(event | {"namespace": namespace} for event in events)
    assert not [receipt for receipt in receipts if receipt.refused]
    return ledger.head()


def entity_or_none(snapshot, name, entity_id):
    try:
        return snapshot.entity(name, entity_id)
    except AmbiguousName:
        return None


@seed(2024)
@examples(80)
@given(histories().flatmap(st.permutations), st.integers(0, 3))
def test_reads_follow_the_rules_now_and_as_known_earlier(shared_ledger, events, unknown_then):
    namespace = uuid.uuid4().hex
    known = events[: len(events) - unknown_then]
    position = record(shared_ledger, known, namespace)
    record(shared_ledger, events, namespace)
    naive, by_id = NaiveLedger(known), {event["id"]: event for event in events}
    then = shared_ledger.snapshot(namespace, position=position)

    for (name, entity_id), relation, year in product(SUBJECTS, RELATIONS[:2], YEARS):
        snapshot = then.moved_to(year)
        entity = entity_or_none(snapshot, name, entity_id)
        reading = entity and snapshot.read(entity, relation)
        found = reading and (reading.state, {fact.event_id for fact in reading.facts})
        assert found == naive.read(name, entity_id, relation, year)
        for fact in reading.facts if reading else ():
            assert fact.valid_to == naive.stops_holding(by_id[fact.event_id], year)
            assert {claim.event_id for claim in fact.disputed_by} == naive.rivals(by_id[fact.event_id])
        if found and found[1]:
            versions = history(snapshot, entity, relation, None, 100, None).versions
            assert {version.event_id for version in versions if version.status == "current"} == found[1]


@seed(2025)
@examples(40)
@given(histories(), st.integers(1, 6), st.sampled_from(YEARS), st.sampled_from(YEARS))
def test_a_diff_misses_no_key_that_changed(shared_ledger, events, later, one_year, other_year):
    namespace = uuid.uuid4().hex
    since, until = sorted((one_year, other_year))
    before = shared_ledger.snapshot(namespace, since, position=record(shared_ledger, events[:-later], namespace))
    after = shared_ledger.snapshot(namespace, until, position=record(shared_ledger, events, namespace))
    changes = diff(before, after, Topic(), 1000, None).changes
    shown = [({fact.event_id for fact in c.old}, {fact.event_id for fact in c.new}) for c in changes]

    old_rules, new_rules = NaiveLedger(events[:-later]), NaiveLedger(events)
    by_id = {event["id"]: event for event in events}
    for event in (event for event in events if "subject" in event and "relation" in event):
        key = event["subject"], event.get("subject_id"), event["relation"]
        old, new = (read[1] if read else set() for read in (old_rules.read(*key, since), new_rules.read(*key, until)))
        if {new_rules.value(by_id[i]) for i in old} != {new_rules.value(by_id[i]) for i in new}:
            assert (old, new) in shown


def test_the_index_filter_passes_exactly_the_versions_that_hold(ledger, tmp_path):
    indexer = Indexer(ledger, FlatEncoder(), EdgeStore(tmp_path / "index"))

    @seed(2026)
    @examples(25)
    @given(histories(), st.integers(1, 4))
    def check(events, step):
        namespace = uuid.uuid4().hex
        for end in range(step, len(events) + step, step):
            head = record(ledger, events[:end], namespace)
            indexer.step()
        naive = NaiveLedger(events)
        for year in YEARS:
            keys = [(e["subject"], e.get("subject_id"), e["relation"]) for e in events if e["op"] in ("set", "add")]
            holding = {i for key in keys if (read := naive.read(*key, year)) for i in read[1]}
            snapshot = ledger.snapshot(namespace, year)
            hits = indexer.nearest_versions("anything", namespace, snapshot.at, head, 100)
            assert {event.event_id for event in snapshot.log.at_positions(hit[0] for hit in hits)} == holding

    try:
        check()
    finally:
        indexer.store.close()
