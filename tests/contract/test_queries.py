"""What queries give, on one small ledger. Now is 1 June 2026."""

import uuid

import pytest

from ripplewire.answering.querying import limits
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.reader import Reader
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import Moment
from support.fetches import fetches
from support.queries import fact, give, query, year

NOW = "2026-06-01"
VERDICT = give("verdict")


def said(subject, relation, value, start="1990", end=None, **more):
    return {"subject": subject, "relation": relation, "object": value, "valid_from": start, "valid_to": end, **more}


EVENTS = [
    said("Acme", "CEO", "Ann", "2000-03", "2004-03", id="ann-1"),
    said("Acme", "CEO", "Ann", "2004-03", id="ann-2"),
    said("Acme", "CEO", "Bob", "2008-04-15"),
    said("Acme", "CEO", "Ann", "2012"),
    said("Acme", "CEO", "Cy", "2015-02-01", source="wire"),
    said("Acme", "CEO", "Cyrus", "2020", source="desk"),
    said("Acme", "CEO", "Dee", "2027"),
    {"op": "alias", "subject": "Cy", "object": "Cyrus"},
    {"op": "alias", "relation": "CEO", "object": "boss"},
    said("Acme", "chair", "Eve", "1999"),
    said("Acme", "chair", "Fay", "2010"),
    said("Hooli", "CEO", "Ann", "1995"),
    said("Hooli", "CEO", None, "1999", op="end", id="gone"),
    said("Initech", "CEO", "Gil", "2021", source="a", time="2021"),
    said("Initech", "CEO", "Hal", "2021", source="b", time="2022"),
    *(said("Acme", "director", name, op="add") for name in ("Ann", "Bob", "Eve")),
    said("Ann", "born", "1947-05-02"),
    said("Bob", "born", "1951"),
    said("Cy", "born", "1947"),
    *(said(firm, "sector", "Energy") for firm in ("Acme", "Hooli", "Initech")),
    said("Umbra", "sector", "Retail"),
    said("Acme", "city", "Houston, Texas"),
    said("Hooli", "city", "Austin, Texas"),
    said("Umbra", "city", "Kansas City, Missouri"),
    said("Acme", "revenue", "$4.2 billion"),
    said("Hooli", "revenue", "$900 million"),
    said("Umbra", "revenue", "€5bn"),
    said("Acme", "founded", "1902 (1888)"),
    said("Hooli", "founded", "1890"),
    said("Umbra", "founded", "not known"),
    said("Umbra", "member of", "Index", "2020"),
    {"subject": "Hooli", "relation": "member of", "object": "Index", "time": "2020"},
    said("Georgia", "capital", "Tbilisi", subject_id="Q230"),
    said("Georgia", "capital", "Atlanta", subject_id="Q1428"),
    said("?uestlove", "plays", "drums"),
]


@pytest.fixture(scope="module")
def snapshot(shared_ledger):
    return recorded(shared_ledger, EVENTS, uuid.uuid4().hex)


@pytest.fixture
def ask(snapshot):
    return lambda *parts: run_query(snapshot, query(*parts)).answer


def recorded(ledger, events, namespace):
    assert not [r for r in ledger.record(event | {"namespace": namespace} for event in events) if r.refused]
    return ledger.snapshot(namespace, at=NOW)


def ceo(value="?x", **time):
    return fact("Acme", "CEO", value, **time)


def among(*firms):
    return "?c", "one of", firms


ENERGY = fact("?c", "sector", "Energy")


@pytest.mark.parametrize(
    ("parts", "answers"),
    [
        (("?x", fact("ACME", "boss", "?x")), ["Cyrus"]),
        (("?x", ceo(at="2009")), ["Bob"]),
        (("?x", ceo(during={"since": "2007", "until": "2012"})), ["Ann", "Bob"]),
        (("?x", ceo(during={"since": "2013"})), ["Ann", "Cyrus"]),
        (("?x", ceo(during={"since": "2020", "until": "2030"})), ["Cyrus", "Dee"]),
        (("?x", ceo(ever=True)), ["Ann", "Bob", "Cyrus"]),
        (("?x", ceo(former=True)), ["Ann", "Bob"]),
        (("?x", ceo(order="first")), ["Ann"]),
        (("?x", ceo(order="last")), ["Cyrus"]),
        (("?x", ceo(order="previous")), ["Ann"]),
        (("?x", ceo(order="next")), ["Dee"]),
        (("?x", ceo(after="Ann")), ["Bob", "Cyrus"]),
        (("?x", ceo(before="Cy")), ["Ann"]),
        (("?x", ceo(began=year(2008))), ["Bob"]),
        (("?x", ceo(ended={"before": "2010"})), ["Ann"]),
        (("?c", fact("?c", "CEO", "Ann", before="Acme")), ["Hooli"]),
        (("?x", fact("?c", "CEO", "Bob", ever=True), fact("?c", "CEO", "?x", after="Bob")), ["Ann"]),
        (("?c", ENERGY, fact("?c", "CEO", "Ann", order="first")), ["Acme", "Hooli"]),
        (("?x", ceo("Bob", ever=True), fact("Acme", "chair", "?x", meanwhile=0)), ["Eve", "Fay"]),
        (("?x", fact("Acme", "chair", "?x", when_began=1), ceo("Bob", ever=True)), ["Eve"]),
        (("?x", ceo("Bob", ever=True), fact("Acme", "chair", "?x", when_ended=0)), ["Fay"]),
        (("?r", fact("Acme", "?r", "Eve", ever=True)), ["chair", "director"]),
        (("?c", ENERGY, fact("?c", "city", "Houston, Texas")), ["Acme"]),
        (("?c", fact("?c", "city", "?p"), ("?p", "in", "Texas")), ["Acme", "Hooli"]),
        (
            ("?c", fact("?c", "sector", "?s"), fact("?c", "city", "?p", True), ("?p", "in", "Texas")),
            ["Initech", "Umbra"],
        ),
        (("?x", fact("?x", "born", "?d"), ("?d", "=", "1947")), ["Ann", "Cy"]),
        (("?x", fact("?x", "born", "?d"), ("?d", "one of", ["1951", "May 1947"])), ["Ann", "Bob"]),
        (("?x", fact("Acme", "?r", "?x"), ("?r", "one of", ["boss", "chair"])), ["Cyrus", "Fay"]),
        (("?x", fact("?x", "born", "1947")), ["Ann", "Cy"]),
        (("?x", fact("?x", "born", "?d"), ("?d", ">", "1947")), ["Bob"]),
        (("?c", ENERGY, fact("?c", "revenue", "?r"), ("?r", ">=", "1,000 million")), ["Acme"]),
        (("?x", fact("Georgia", "capital", "?x", subject_id="Q230")), ["Tbilisi"]),
        (("?x", fact("??uestlove", "plays", "?x")), ["drums"]),
        ((give("count", "?x"), ceo(ever=True)), ["3"]),
        ((give("count", "?c"), ENERGY, fact("?c", "city", "Kansas City, Missouri")), ["0"]),
        ((give("count", "?c"), fact("?c", "city", "?p"), ("?p", "in", "Kansas")), ["0"]),
        ((give("count", "?x"), fact("Hooli", "CEO", "?x")), ["0"]),
        ((give("began", pattern=0), ceo()), ["2015-02-01"]),
        ((give("began", pattern=0), ceo("Ann", ever=True)), ["2000-03", "2012"]),
        ((give("ended", pattern=0), ceo("Bob", ever=True)), ["2012"]),
        ((give("duration", pattern=0), ceo("Ann", ever=True)), ["8 years, 1 month", "3 years"]),
        ((give("duration", pattern=0), ceo()), ["11 years, 4 months"]),
        ((give("sources", pattern=0), ceo()), ["wire", "desk"]),
        ((give("highest", "?c", by="?r"), fact("?c", "revenue", "?r"), among("Hooli", "Acme")), ["Acme"]),
        ((give("lowest", "?x", by="?d"), fact("?x", "born", "?d")), ["Ann", "Cy"]),
        ((give("commonest", "?s"), fact("?c", "sector", "?s")), ["Energy"]),
        ((give("rarest", "?s"), fact("?c", "sector", "?s")), ["Retail"]),
        ((give("longest", "?x", pattern=0), ceo(ever=True)), ["Cyrus"]),
        ((give("shortest", "?x", pattern=0), ceo(ever=True)), ["Ann"]),
        ((VERDICT, ceo("Cy")), ["yes"]),
        ((VERDICT, ceo("Dee", ever=True)), ["no"]),
        ((VERDICT, ceo("Ann", at="2009")), ["no"]),
        ((VERDICT, ceo("Cy", former=True)), ["no"]),
        ((VERDICT, fact("Hooli", "CEO", "Ann")), ["no"]),
        ((VERDICT, fact("Umbra", "member of", "Index", at="2015")), ["no"]),
        ((VERDICT, fact("Ann", "born", "1947")), ["yes"]),
        ((VERDICT, fact("Ann", "born", "?a"), fact("Bob", "born", "?b"), ("?a", ">", "?b")), ["no"]),
        ((give("about", "Georgia", of_id="Q230"),), ["The capital of Georgia is Tbilisi."]),
        ((give("about", "Eve"),), ["The director of Acme is Eve."]),
        (
            (give("changes", "Hooli", during={"since": "1995", "until": "2000"}),),
            ['1995: "CEO" of Hooli gained Ann.', '1999: "CEO" of Hooli lost Ann.'],
        ),
        ((give("changes", during=year(2010)),), ['2010: "chair" of Acme changed from Eve to Fay.']),
    ],
)
def test_answers(ask, parts, answers):
    answer = ask(*parts)
    assert (answer.status, answer.answers, answer.total) == ("answered", answers, len(answers)), answer.reason


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        (("?x", fact("Hooli", "CFO", "?x")), "the ledger has no 'CFO' for Hooli; Hooli has CEO, city, founded"),
        (("?x", ceo(at="1990")), "at that time; the first is from 2000-03"),
        (("?x", ceo(after="Eve")), "Eve is not among the holders"),
        (("?x", ceo(after="Cy")), "no 'CEO' for Acme that has begun after Cy"),
        (("?x", fact("Hooli", "CEO", "?x", order="next")), "no next 'CEO' for Hooli"),
        (("?c", ENERGY, fact("?c", "city", "Kansas City, Missouri")), "nothing stored matches"),
        (("?c", ENERGY, fact("?c", "CFO", "?x", absent=True)), "no 'CFO' for Acme"),
        ((give("count", "?x"), fact("Umbra", "director", "?x")), "no 'director' for Umbra"),
        ((give("count", "?c"), ENERGY, fact("?c", "city", "Atlantis")), "does not have the name 'Atlantis'"),
        ((give("count", "?c"), fact("?c", "CFO", "Ann")), "no relation 'CFO'"),
        ((give("ended", pattern=0), ceo()), "still holds, and is due to end on 2027"),
        ((VERDICT, fact("Umbra", "CEO", "Ann")), "no 'CEO' for Umbra"),
        ((VERDICT, fact("Umbra", "CEO", "Ann", absent=True)), "no 'CEO' for Umbra"),
        ((VERDICT, fact("Hooli", "member of", "Index", at="2015")), "the first is from 2020"),
        ((VERDICT, fact("Cy", "born", "1947-05-02")), "overlap"),
        ((VERDICT, fact("Acme", "revenue", "?a"), fact("Initech", "revenue", "?b"), ("?a", ">", "?b")), "Initech"),
        ((VERDICT, fact("Acme", "revenue", "?a"), fact("Umbra", "revenue", "?b"), ("?a", ">", "?b")), "converted"),
        ((give("highest", "?c", by="?r"), fact("?c", "revenue", "?r")), "cannot be converted"),
        (("?c", fact("?c", "revenue", "?r"), ("?r", ">", "$1 billion")), "cannot be converted"),
        ((give("highest", "?c", by="?r"), fact("?c", "revenue", "?r"), among("Acme", "Initech")), "for Initech"),
        ((give("lowest", "?c", by="?y"), fact("?c", "founded", "?y"), among("Acme", "Umbra")), "not a figure"),
        ((give("about", "Nobody"),), "nothing about Nobody"),
        ((give("changes", during=year(2002)),), "no change is stored"),
    ],
)
def test_what_the_ledger_cannot_say_is_unknown(ask, parts, reason):
    answer = ask(*parts)
    assert (answer.status, answer.answers) == ("unknown", [])
    assert reason in answer.reason


def test_where_tenures_overlap_neighbours_go_by_start_and_those_who_began_together_are_not_neighbours(
    shared_ledger, namespace
):
    joined = {"Ann": "2000", "Bob": "2005", "Cy": "2005", "Dee": "2009"}
    events = (said("Acme", "director", name, start, op="add") for name, start in joined.items())
    snapshot = recorded(shared_ledger, events, namespace)
    for time, expected in (({"after": "Ann"}, "Bob, Cy"), ({"after": "Bob"}, "Dee"), ({"before": "Cy"}, "Ann")):
        assert run_query(snapshot, query("?x", fact("Acme", "director", "?x", **time))).answer.answer == expected


def test_a_vacancy_cites_what_ended_the_last_value(ask):
    for time in ({}, {"at": "2005"}, {"during": year(2005)}):
        answer = ask("?x", fact("Hooli", "CEO", "?x", **time))
        assert (answer.status, [(hop.event_id, hop.object) for hop in answer.hops]) == ("vacant", [("gone", None)])
    assert ask(give("count", "?y"), fact("Hooli", "CEO", "?x"), fact("?x", "born", "?y")).status == "vacant"
    answer = ask("?c", fact("?c", "CEO", "Bob"))
    assert (answer.status, [(hop.object, hop.inverse) for hop in answer.hops]) == ("vacant", [("Cyrus", True)])


def test_a_branch_with_a_missing_hop_is_named_beside_the_other_answers(ask):
    answer = ask("?d", fact("Acme", "director", "?x"), fact("?x", "born", "?d"))
    assert (answer.answers, answer.missing.subject, answer.missing.relation) == (["1947-05-02", "1951"], "Eve", "born")
    assert [hop.object for hop in answer.hops] == ["Ann", "Bob", "1947-05-02", "1951"]


def test_a_bare_name_with_several_ids_is_ambiguous(ask):
    answer = ask("?x", fact("Georgia", "capital", "?x"))
    assert (answer.status, [one["subject_id"] for one in answer.candidates]) == ("ambiguous", ["Q1428", "Q230"])


def test_hops_go_in_the_order_of_the_chain_and_span_their_tenures(ask):
    hops = ask("?p", fact("?c", "city", "?p"), fact("?c", "CEO", "Ann", during=year(2005))).hops
    assert [(hop.object, hop.inverse, hop.valid_from, hop.valid_to) for hop in hops] == [
        ("Ann", True, "2000-03", "2008-04-15"),
        ("Houston, Texas", False, "1990", None),
    ]
    assert hops[0].event_id == "ann-2"


def test_the_thought_has_the_question_the_facts_their_disputes_and_how_figures_were_read(ask):
    assert ask("?x", fact("Initech", "CEO", "?x")).thought == (
        "What is the CEO of Initech? The CEO of Initech is Hal. This is disputed: a says Gil."
    )
    oldest = ask(give("lowest", "?c", by="?y"), fact("?c", "founded", "?y"))
    assert oldest.answers == ["Hooli"]
    assert '"1902 (1888)" as 1902' in oldest.thought
    assert "'not known' is not a figure" in oldest.thought


@pytest.mark.parametrize(
    ("parts", "stale_at"),
    [
        (("?x", ceo()), "2027-01-01"),
        ((give("duration", pattern=0), ceo()), "2026-06-02"),
        (("?x", fact("Acme", "chair", "?x", during={"until": "2026-09"})), "2026-09-01"),
        (("?x", fact("Acme", "chair", "?x", ever=True)), None),
    ],
)
def test_an_outcome_says_when_time_alone_may_change_it(snapshot, parts, stale_at):
    found = run_query(snapshot, query(*parts)).stale_at
    assert (found and Moment(found, "day").text()) == stale_at


def test_pages_agree_whatever_is_recorded_between_them_and_verdicts_see_every_value(shared_ledger, namespace):
    names = [f"Member {number:04}" for number in range(1_100)]
    first = recorded(shared_ledger, (said("Club", "member", name, op="add", id=name) for name in names), namespace)
    members = query("?x", fact("Club", "member", "?x"))
    page = run_query(first, members).answer
    assert (page.answers, page.total, len(page.hops)) == (names[:1_000], 1_100, 1_000)
    assert len(page.thought) < 1_000
    assert run_query(first, query(VERDICT, fact("Club", "member", names[-1]))).answer.answer == "yes"
    assert run_query(first, query(give("count", "?x"), fact("Club", "member", "?x"))).answer.answer == "1100"

    later = recorded(shared_ledger, [said("Club", "member", None, "2000", op="end")], namespace)
    rest = run_query(later, members, cursor=page.next).answer
    assert (rest.answers, [hop.object for hop in rest.hops], rest.next) == (names[1_000:], names[1_000:], None)
    with pytest.raises(InvalidInput, match="cursor"):
        run_query(later, query("?x", fact("Club", "chair", "?x")), cursor=page.next)


@pytest.mark.parametrize("of_what", ["keys", "events", "matches", "steps"])
def test_a_query_past_a_limit_is_refused_and_not_cut_short(ask, monkeypatch, of_what):
    monkeypatch.setattr(limits, f"MOST_{of_what.upper()}", 3)
    with pytest.raises(InvalidInput, match=f"more than 3 {of_what}"):
        ask(give("count", "?c"), fact("?c", "sector", "?s"))


def test_a_present_read_does_not_read_a_long_history(shared_ledger, namespace, monkeypatch):
    snapshot = recorded(shared_ledger, (said("Gold", "price", n, str(n)) for n in range(1000, 2000)), namespace)
    fetched, fetch = [], snapshot.log.fetch

    def counting(*arguments, **parameters):
        fetched.extend(page := fetch(*arguments, **parameters))
        return page

    monkeypatch.setattr(snapshot.log, "fetch", counting)
    assert run_query(snapshot, query("?x", fact("Gold", "price", "?x"))).answer.answer == "1999"
    assert len(fetched) < 40


def test_a_join_reads_in_bulk_and_a_shared_reader_reads_once(shared_ledger, namespace):
    firms = [{"subject": f"Firm {number}", "subject_id": f"F{number}"} for number in range(300)]
    events = [said("", *pair) | firm for firm in firms for pair in (("sector", "Energy"), ("CEO", firm["subject_id"]))]
    snapshot = recorded(shared_ledger, [*events, {"op": "alias", "subject": "Energy", "object": "Power"}], namespace)
    reader = Reader(snapshot)
    bosses = query("?x", fact("?c", "sector", "Power"), fact("?c", "CEO", "?x"))

    with fetches(shared_ledger) as statements:
        assert run_query(snapshot, bosses, reader=reader).answer.total == 300
        first_time = len(statements)
        assert run_query(snapshot, bosses, reader=reader).answer.total == 300
    assert 0 < first_time < 60
    assert len(statements) == first_time
