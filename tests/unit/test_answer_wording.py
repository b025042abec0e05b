"""The pure parts of answering: dates, spellings, replies, demonstrations and options."""

import json

import pytest

from ripplewire.answering import prompts
from ripplewire.answering.demonstrations import generation
from ripplewire.answering.demonstrations.demonstration import builtin, parse_demonstration, read_records
from ripplewire.answering.options import check_options
from ripplewire.answering.paper import prompts as paper_prompts
from ripplewire.language.direction import sentence
from ripplewire.language.spelling import Likeness, likeness
from ripplewire_producers.errors import InvalidInput
from support.benchmarks import mquake_case


@pytest.mark.parametrize(
    ("given", "stored", "expected"),
    [
        ("the Tromso", "Tromsø", Likeness.SAME),
        ("Apple", "Apple Inc.", Likeness.SAME),
        ("U.K.", "United Kingdom", Likeness.SHORTENED),
        ("Norail", "Norrail", Likeness.SLIP),
        ("Gambia", "Zambia", Likeness.NEAR),
        ("Acme Steel", "Acme", Likeness.NEAR),
        ("Henry V", "Henry VI", Likeness.NUMBERED),
        ("Holland", "Netherlands", Likeness.UNLIKE),
    ],
)
def test_spellings_are_told_apart_by_how_they_differ(given, stored, expected):
    assert likeness(given, stored) is expected


def test_a_fact_reads_as_a_sentence_whatever_form_its_relation_has():
    said = [sentence("A", relation, "B") for relation in ("CEO", "owns", "reports_to", "ownedBy", "capital of")]
    assert said == ["The CEO of A is B.", "A owns B.", "A reports to B.", "A is owned by B.", "A is the capital of B."]


def test_replies_are_read_through_a_models_decoration():
    assert prompts.parse_name("**Oslo.**\nIt is the capital.") == "Oslo"
    assert prompts.parse_name("Apple Inc.") == "Apple Inc."
    assert prompts.parse_name("I don't know who that is.") == prompts.UNKNOWN
    assert prompts.parse_plan("Acme -> CEO -> spouse.") == ("Acme", ("CEO", "spouse"))
    assert prompts.parse_plan("Tom Reyes") is None
    assert paper_prompts.parse_reasoned("Thought: It says Answer: Eve.\n**Answer:** Tom") == (
        "It says Answer: Eve.",
        "Tom",
    )


@pytest.mark.parametrize(
    ("ending", "kept"),
    [
        ("Thought: A is B. B is C.\nAnswer: C", True),
        ("Answer: C", False),
        ("Thought: A is B.\nAnswer: It is C, since A is B and B is C.", False),
        ("Thought: " + "so " * 100 + "\nAnswer: C", False),
    ],
)
def test_a_generated_demonstration_is_kept_only_if_whole_and_concise(ending, kept):
    assert bool(generation.accept(f"New Fact: A is B.\nQuestion: What is A?\n{ending}")) is kept


def test_an_mquake_case_states_the_chain_after_its_edit():
    case = mquake_case(1, ["Q?", "R?"], "*Kim | author | Ann", "Ann | nationality | Peru")
    demonstration = parse_demonstration(case, "record 1")
    assert demonstration.new_facts == ("The author of Kim is Ann.",)
    assert demonstration.thought == "The author of Kim is Ann. The nationality of Ann is Peru."
    assert (demonstration.answer, demonstration.questions) == ("Peru", ("Q?", "R?"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_demonstration_files_are_read_as_people_save_them(encoding):
    line = json.dumps(
        {"question": "Who leads Å?", "hops": [{"subject": "Å", "relation": "CEO", "object": 7}]}, ensure_ascii=False
    )
    for document in (f"{line}\r\n\r\n{line}\r\n", f"[{line},\n{line}]"):
        records = read_records(document.encode(encoding))
        assert [parse_demonstration(record, place).thought for place, record in records] == ["The CEO of Å is 7."] * 2


def test_a_bad_demonstration_is_refused_with_its_place():
    with pytest.raises(InvalidInput, match="line 2: not valid JSON"):
        read_records(b'{"question": "Q?"}\n{"question"\n')
    with pytest.raises(InvalidInput, match="line 3: thought: Field required"):
        parse_demonstration({"new_facts": [], "question": "Q?", "answer": "A"}, "line 3")


def test_every_builtin_demonstration_has_an_edit_and_names_its_start_in_each_wording():
    for demonstration in builtin():
        assert demonstration.new_facts
        assert all(demonstration.hops[0].subject in question for question in demonstration.questions), demonstration


@pytest.mark.parametrize(
    ("strategy", "options", "complaint"),
    [
        ("rome", {}, "is not one of chain"),
        (None, {"shots": 3}, "no option 'shots'"),
        ("ripplecot", {"samples": 99}, "options.samples"),
    ],
)
def test_unknown_strategies_and_options_are_refused_by_name(strategy, options, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        check_options(strategy, options)
