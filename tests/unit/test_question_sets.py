"""Which questions of a set are asked, and how their answers are marked."""

import json

import pytest

from ripplewire.measuring.evaluation.marking import mark, marked, summarise_set
from ripplewire.measuring.evaluation.question_sets import Labelled, SetSetup, chosen, read_question_set
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import Answer

EVENT = b'{"subject": "Line 1", "relation": "operator", "object": "Firm 1"}'


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


def labelled(*answers, match="all", kind="lookup"):
    return Labelled(id="1", question="Who?", answers=answers, match=match, kind=kind)


def said(*values):
    return Answer(status="answered", answers=list(values))


def test_every_third_question_is_held_out_whatever_the_seed_and_the_kind():
    records = [
        {"question": f"Who runs Line {n}?", "answers": [n], "kind": "odd" if n % 2 else "even"} for n in range(9)
    ]
    questions = read_question_set(lines(records), EVENT).questions

    def asked(**setup):
        return sorted(question.id for question in chosen(questions, SetSetup(**setup)))

    assert asked() == asked(seed=7) == ["3", "6", "9"]
    assert asked(split="development", kind="odd") == ["2", "4", "8"]
    assert len(asked(split="all", cases=4)) == 4
    with pytest.raises(InvalidInput, match="kinds are even, odd"):
        asked(kind="prime")


@pytest.mark.parametrize(
    ("label", "answer", "expected"),
    [
        (labelled("Firm, Inc.", "Zoë"), said("ZOË", "firm inc"), "right"),
        (labelled("A", "B"), said("A"), "wrong"),
        (labelled("A"), said("A", "B"), "wrong"),
        (labelled("!!!"), said("?"), "wrong"),
        (labelled("A", "B", match="any"), said("B", "C"), "right"),
        (labelled("A", "B", match="any"), said("B", "C", "D"), "wrong"),
        (labelled("A", match="any"), said("C"), "wrong"),
        (labelled("4 years", match="has"), said("4 years, 1 month"), "right"),
        (labelled("4 years", match="has"), said("14 years"), "wrong"),
        (labelled("pilot", "Firm", match="has"), said("pilot of Line 1"), "wrong"),
        (labelled("A"), Answer(status="vacant"), "wrong"),
        (labelled("A"), Answer(status="unknown"), "withheld"),
        (labelled("A"), Answer(status="ambiguous"), "withheld"),
        (labelled(), Answer(status="unknown"), "right"),
        (labelled(), Answer(status="vacant"), "right"),
        (labelled(), said("A"), "wrong"),
    ],
)
def test_marks(label, answer, expected):
    assert mark(label, answer) == expected


def test_the_summary_counts_overall_and_by_kind():
    summary = summarise_set(
        [
            marked(labelled("A"), said("A"), 1),
            marked(labelled("A"), said("B"), 2),
            marked(labelled("2", kind="count"), Answer(status="unknown"), 8),
            marked(labelled("2", kind="count"), said("2"), 3),
        ]
    )
    assert (summary.right.percent, summary.wrong.percent, summary.withheld.percent) == (50, 25, 25)
    assert summary.by_kind["count"].model_dump() == {"right": 1, "wrong": 0, "withheld": 1}
    assert summary.questions_a_second == 0.5


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        ({"question": "Who?"}, "questions, line 2: answers: Field required"),
        ({"question": " ", "answers": []}, "questions, line 2: question: .*is empty"),
        ({"question": "Who?", "answers": [], "match": "most"}, "questions, line 2: match"),
        ("Who?", "questions, line 2: must be a JSON object"),
    ],
)
def test_a_broken_set_is_refused_with_the_place(second, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        read_question_set(lines([{"question": "Who?", "answers": []}, second]), EVENT)
