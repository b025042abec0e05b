"""Random queries over random histories, against a model that tries every tenure with every pattern."""

import os
import random
import uuid
from collections import Counter
from unittest.mock import patch

from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from ripplewire.answering.querying import reader
from ripplewire.answering.querying.executor import run_query
from ripplewire.ledger import statements
from ripplewire_producers.queries import Query
from support.naive_queries import NaiveQueries, random_query, successions
from support.naive_rules import YEARS, histories, record, ruled_histories

QUERIES_A_HISTORY = 40


def things_in(answer, naive):
    """An answer's name has its id in the hops, where namesakes differ."""
    mentions = {side for hop in answer.hops for side in ((hop.subject, hop.subject_id), (hop.object, hop.object_id))}
    return {naive.thing(*mention) for mention in mentions if mention[0] in answer.answers}


def test_queries_give_what_brute_force_gives(shared_ledger):
    answered = Counter()

    @seed(12)
    @settings(
        max_examples=int(25 * float(os.environ.get("HISTORIES_SCALE", 1))),
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of(histories(), ruled_histories()), successions(), st.integers(0, 10**6))
    def check(tangles, lines, number):
        chance, namespace = random.Random(number), uuid.uuid4().hex
        events, now = lines + chance.choice([tangles, tangles, []]), chance.choice(YEARS[1:])
        events = record(shared_ledger, events, namespace)
        naive, snapshot = NaiveQueries(events, now), shared_ledger.snapshot(namespace, at=now)
        shared = reader.Reader(snapshot)
        # With 0, every key is read as a long history is.
        with patch.object(statements, "_SHORT_HISTORY", chance.choice([0, 20])):
            for _ in range(QUERIES_A_HISTORY):
                written = random_query(chance)
                query = Query(**written)
                answer = run_query(snapshot, query, reader=chance.choice([shared, None])).answer
                if answer.status == "ambiguous":
                    assert naive.entity(answer.candidates[0]["subject"], None) is None, written
                    continue
                expected = naive.answers(written)
                if not expected:
                    assert answer.answers in ([], ["no"], ["0"]), written
                elif isinstance(expected[0], str):
                    assert sorted(answer.answers) == sorted(expected), written
                else:
                    assert len(answer.answers) == len(expected), written
                    assert things_in(answer, naive) >= set(expected), written
                assert (answer.status == "answered") == bool(answer.answers), written
                assert {hop.event_id for hop in answer.hops} <= {event["id"] for event in naive.live}, written
                answered[query.wanted.kind] += bool(expected)

    check()
    assert len(answered) == 8 and min(answered.values()) >= 3, answered
