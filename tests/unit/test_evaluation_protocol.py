"""Which cases an evaluation asks, what it stores for them, and how it scores."""

import json

import pytest

from ripplewire.measuring.evaluation.datasets import read_dataset
from ripplewire.measuring.evaluation.protocol import Setup, design
from ripplewire.measuring.evaluation.scoring import judge, share, summarise
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import Answer
from support.benchmarks import ferry_cases


def planned(records=None, **setup):
    return design(read_dataset(json.dumps(records or ferry_cases()).encode()), Setup(**{"split": "all"} | setup))


def cases_of(plan):
    return {trial.case.id for trial in plan.trials}


def test_a_case_whose_hop_another_edit_overwrites_is_a_demonstration_and_never_asked():
    plan = planned()
    assert cases_of(plan) == set("012345")
    assert [demonstration.hops[0].subject for demonstration in plan.demonstrations] == ["Night Boat"]


def test_no_seed_moves_a_case_between_the_splits():
    held_out = cases_of(planned(split="held-out"))
    assert held_out == cases_of(planned(split="held-out", seed=9))
    assert held_out == set("012345") - cases_of(planned(split="development", seed=9))


def test_unedited_hops_are_stored_only_as_background():
    (edits_only,), (with_background,) = planned().stores.values(), planned(background=True).stores.values()
    assert {hop.object for hop in set(with_background) - set(edits_only)} == {"Port 1", "Port 3", "Port 5"}


def test_editing_twice_stores_a_wrong_value_before_each_right_one():
    (once,), (twice,) = planned().stores.values(), planned(twice=True).stores.values()
    assert twice[len(once) :] == once
    assert all(first.key == last.key and first.object != last.object for first, last in zip(twice, once, strict=False))


def test_a_store_holds_the_edits_of_as_many_cases_as_asked_for():
    alone = planned(edits=1)
    assert all(alone.stores[trial.namespace] == list(trial.case.edits) for trial in alone.trials)
    (store,) = planned(edits=4, cases=2).stores.values()
    assert sum(edit.relation == "operator" for edit in store) == 4


def test_medcf_and_knowedit_store_the_edits_prompt_and_ask_another_wording():
    medcf = {
        "subject": "Zorex",
        "prompt": "What does Zorex treat?",
        "target_new": "gout",
        "rephrase_prompt": "What is Zorex for?",
    }
    plan = planned([medcf])
    assert (plan.trials[0].question, plan.stores["store-0"][0][:3]) == (
        "What is Zorex for?",
        ("Zorex", "What does it treat?", "gout"),
    )
    reasoning = {"Reasoning": [{"prompt": "The age of the dog of Ann is", "ground_truth": [["3", "three"]]}]}
    plan = planned([{"subject": "Ann", "prompt": "The dog of Ann is", "target_new": "Rex", "portability": reasoning}])
    assert (plan.trials[0].case.labels, plan.stores["store-0"][0].relation) == (
        ("3", "three"),
        "What is the dog of it?",
    )


def test_a_broken_file_is_refused_with_the_place():
    cases = ferry_cases()
    del cases[2]["new_answer"]
    with pytest.raises(InvalidInput, match="record 3: this MQuAKE case lacks 'new_answer'"):
        planned(cases)
    with pytest.raises(InvalidInput, match="not a file of MQuAKE"):
        planned([{"a": 1}])


def test_the_headline_needs_an_exact_answer_while_lenient_and_any_wording_forgive():
    first, second = planned(cases=1, every_wording=True).trials
    label = first.case.labels[0]
    alias = Answer(status="answered", answer=f"{label} town".upper())
    passing_mention = Answer(status="answered", answer=f"{label}, Elsewhere")
    summary = summarise([judge(first, alias, 1.0), judge(second, passing_mention, 4.0)])
    assert (summary.accuracy.percent, summary.lenient.percent, summary.any_wording.percent) == (50, 100, 100)
    assert summary.questions_a_second == 0.5


def test_intervals_are_wilsons():
    assert share(50, 100).interval == (40.4, 59.6)
    assert share(0, 10).interval == (0, 27.8)
