from datetime import UTC
from zoneinfo import ZoneInfo

import pytest

from ripplewire.answering.querying.calendar import duration
from ripplewire.answering.querying.checking import check
from ripplewire.answering.querying.words import in_words
from ripplewire.language.figures import is_a_measure, on_one_scale, quantity
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import parse_moment
from support.queries import fact, give, query, year

CEO = fact("Acme", "CEO", "?x")


@pytest.mark.parametrize(
    ("parts", "place", "cause"),
    [
        (("?x",), "match", "from 1 to"),
        (("?y", CEO), "give", "no pattern has '?y'"),
        (("Ann", CEO), "give", "must be a variable"),
        ((give("highest", "?x"), CEO), "give.by", "is needed"),
        ((give("verdict", "?x"), CEO), "give.of", "has no meaning"),
        ((give("began", pattern=1), CEO), "give.pattern", "from 0 to 0"),
        ((give("about", "Acme"), CEO), "match", "must be empty"),
        ((give("about", "?x"),), "give.of", "must be a name"),
        (("?x", fact(" ", "CEO", "?x")), "match.0.subject", "is empty"),
        (("?x", fact("A\0", "CEO", "?x")), "match.0.subject", "NUL"),
        (("?x", fact("?c", "CEO", "?x", subject_id="Q1")), "match.0.subject_id", "goes with a name"),
        (("?x", fact("Acme", "?x", "?x")), "match.0.relation", "also used"),
        (("?x", fact("Acme", "CEO", "?x", at="last May")), "match.0.time.at", "not a date"),
        (("?x", fact("Acme", "CEO", "?x", during={})), "match.0.time.during", "needs"),
        (("?x", fact("A", "B", "?x", began={"since": "2001", "until": "2000"})), "match.0.time.began", "before it"),
        (("?x", fact("Acme", "CEO", "?x", meanwhile=0)), "match.0.time", "depends on itself"),
        (("?x", fact("Acme", "CEO", "?x", after="?x")), "match.0.time", "depends on itself"),
        (("?x", fact("Acme", "CEO", "?x", absent=True)), "give", "apart from absent"),
        (("?x", CEO, ("?y", "=", "Ann")), "where.0", "no pattern has ?y"),
        (("?x", CEO, ("?x", ">", "Ann")), "where.0.to", "not a figure"),
        (("?x", CEO, ("?x", "=", ["Ann", "Bo"])), "where.0.to", "only when"),
    ],
)
def test_a_mistake_is_named_with_its_place(parts, place, cause):
    with pytest.raises(InvalidInput) as raised:
        check(query(*parts))
    assert raised.value.field == place
    assert cause in raised.value.reason


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        (
            ("?y", fact("Acme", "CEO", "?x", order="previous"), fact("?x", "spouse", "?y", during=year(2001))),
            "What is the spouse of the previous CEO of Acme in 2001?",
        ),
        (
            (give("count", "?c"), fact("?c", "revenue", "?r"), ("?r", ">", "$1bn")),
            "For how many X is it so that the revenue of X is more than $1bn?",
        ),
        (
            (give("verdict"), fact("Acme", "CEO", "Ann", after="Bo")),
            "Is it so that the CEO of Acme was Ann just after Bo?",
        ),
        ((give("changes", "Acme", during={"since": "2020"}),), "What changed about Acme since 2020?"),
    ],
)
def test_a_query_in_words(parts, words):
    assert in_words(query(*parts)) == words


@pytest.mark.parametrize(
    ("less", "more"),
    [
        ("$900 million", "$4.2 billion"),
        ("$5m", "6,000,000 USD"),
        ("-$3", "$2"),
        ("999", "1,200"),
        ("9.5 percent", "12%"),
        ("900 m", "3 km"),
        ("1 km", "1 mile"),
        ("1 employee", "20 employees"),
        ("1921-05", "1987"),
        ("2 May 1947", "June 3rd, 1947"),
        ("1902 (1988)", "1913/1850"),
    ],
)
def test_figures_compare_across_spellings_and_units(less, more):
    low, high = on_one_scale([quantity(less), quantity(more)])
    assert low.high < high.low


@pytest.mark.parametrize("pair", [("$5", "€5"), ("3 km", "3 kg"), ("12%", "12"), ("1947-05", "12"), ("$5", "$5 a day")])
def test_figures_of_different_kinds_do_not_compare(pair):
    assert on_one_scale([quantity(text) for text in pair]) is None


@pytest.mark.parametrize("value", ["5000000 Japanese yen", "USD 9B", "$4.2B", "40 MW", "1,200", "May 2, 1947"])
def test_a_stored_amount_is_a_measure_however_it_is_written(value):
    assert is_a_measure(value)


@pytest.mark.parametrize("name", ["S&P 500", "21 Jump Street", "Hannover 96", "1st", "2020-13", "N/A", "", "NaN"])
def test_a_name_is_no_figure(name):
    assert quantity(name) is None


@pytest.mark.parametrize("zone", [UTC, ZoneInfo("America/New_York")])
@pytest.mark.parametrize(
    ("start", "end", "words"),
    [
        ("2017-01-20", "2021-02-21", "4 years, 1 month, 1 day"),
        ("2017-01-20", "2021-02", "4 years, 1 month"),
        ("2017-06", "2021", "4 years"),
        ("2021", "2021-06", "less than a year"),
        ("2021-03-01", "2021-04-01", "1 month"),
        ("2021-03-01T10:00", "2021-03-01T12:01", "2 hours, 1 minute"),
    ],
)
def test_a_duration_is_no_finer_than_its_dates(start, end, words, zone):
    assert duration(parse_moment(start, zone), parse_moment(end, zone), zone) == words
