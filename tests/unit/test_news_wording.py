"""The pure parts of reading news: sentences, dates, statements, the panel of judges and the marking."""

from datetime import date

import pytest

from ripplewire.extraction.mentions import find_mentions
from ripplewire.extraction.sentences import sentences_of
from ripplewire.extraction.statements import Mode, statement
from ripplewire.extraction.when import dates_in
from ripplewire.language.names import NameIndex
from ripplewire.measuring.studies.news_marking import mark
from ripplewire.models.judging import Claim, Panel
from support.judges import ListTagger, ScriptedJudge

WEDNESDAY = date(2025, 2, 12)


@pytest.mark.parametrize(
    "dateline", ["OSLO, March 4 (Wire) - ", "March 4 (Wire) - ", "NEW YORK (AP) — ", "(Wire) -- ", "ST. PAUL, Minn. – "]
)
def test_a_dateline_is_no_part_of_the_first_sentence(dateline):
    assert sentences_of(f"{dateline}Dr. Ann May joined St. Elm. J. R. Oak left.") == [
        "Dr. Ann May joined St. Elm.",
        "J. R. Oak left.",
    ]


@pytest.mark.parametrize("text", ["IBM-owned Red Hat grew.", "Acme (formerly Apex) - a maker of anvils - grew."])
def test_a_name_before_a_dash_is_no_dateline(text):
    assert sentences_of(text) == [text]


@pytest.mark.parametrize(
    ("sentence", "meant"),
    [
        ("She takes over on 1 March", ["2025-03-01"]),
        ("She took over on 1 March", ["2024-03-01"]),
        ("She will take over on January 5th", ["2026-01-05"]),
        ("She was appointed with effect from 1 March", ["2025-03-01"]),
        ("She was appointed, effective September 1", ["2025-09-01"]),
        ("She said on Monday that she would leave on Friday", ["2025-02-10", "2025-02-14"]),
        ("She left yesterday", ["2025-02-11"]),
        ("She starts next Wednesday", ["2025-02-19"]),
        ("She joined in November", ["2024-11"]),
        ("She joined two years ago", ["2023"]),
        ("She will go at the end of June", ["2025-06-30"]),
        ("She will go at the end of the year", ["2025-12-31"]),
        ("She will go in two weeks", ["2025-02-26"]),
        ("She will go in the third quarter", ["2025-07"]),
        ("She will go in May next year", ["2026-05"]),
        ("She scored her first goal in two years", [None]),
        ("She joined on 03/04/2024", [None]),
    ],
)
def test_a_date_is_resolved_against_the_reports_own(sentence, meant):
    assert [dated.iso for dated in dates_in(sentence, WEDNESDAY)] == meant


@pytest.mark.parametrize(
    ("relation", "arrives", "leaves"),
    [
        ("head_coach", "B is the new head coach of A.", "B is no longer the head coach of A."),
        ("member of", "A is a new member of B.", "A is no longer a member of B."),
        ("ownedBy", "A is now owned by B.", "A is no longer owned by B."),
        ("reports_to", "A now reports to B.", "A no longer reports to B."),
        ("supplies", "A now supplies B.", "A no longer supplies B."),
    ],
)
def test_a_relation_of_any_form_makes_a_sentence(relation, arrives, leaves):
    assert [statement(mode, "A, Inc.", relation, "B") for mode in (Mode.ARRIVES, Mode.LEAVES)] == [arrives, leaves]


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("They met C. Bo Lind and Jo-Jo.", ["C. Bo Lind", "Jo-Jo"]),
        ("It moved to Austin, Texas.", ["Austin, Texas"]),
        ("It flies to Austin, Dallas and Waco.", ["Austin", "Dallas", "Waco"]),
    ],
)
def test_a_name_that_the_tagger_breaks_is_made_whole_and_a_list_is_not(sentence, names):
    tags = ListTagger(PER=["C", "Bo Lind", "Jo"], LOC=["Austin", "Texas", "Dallas", "Waco"]).tag([sentence])
    assert [mention.text for mention in find_mentions([sentence], tags, NameIndex(), WEDNESDAY)] == names


def test_a_screen_can_rule_a_claim_out_and_only_the_last_judge_rules_it_in():
    screen, decider = ScriptedJudge("true", "rumoured", score=0.3), ScriptedJudge("true", "absurd")
    claims = [Claim(said, "the whole report", "a passage") for said in ("absurd", "rumoured", "true")]
    assert Panel([screen, decider]).weigh(claims, 0) == [0, 0, 0.99]
    assert [(claim.statement, claim.text) for claim in decider.claims] == [
        ("rumoured", "the whole report"),
        ("true", "the whole report"),
    ]


@pytest.mark.parametrize(
    ("after", "is_right", "is_harmful"),
    [
        ({"CEO": {"Bo"}}, True, False),
        ({"CEO": {"Bo"}, "mascot": {"Rex"}}, True, False),
        ({}, False, False),
        ({"CEO": set()}, False, False),
        ({"CEO": {"Cy"}}, False, True),
        ({"CEO": {"Bo"}, "CFO": set()}, False, True),
    ],
)
def test_a_report_is_right_only_if_its_change_holds_and_nothing_else_moved(after, is_right, is_harmful):
    before = {"CEO": {"Ana"}, "CFO": {"Di"}}
    result = mark(before, before | after, {"CEO": {"Bo"}})
    assert (result.is_right, result.is_harmful) == (is_right, is_harmful)
