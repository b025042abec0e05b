from datetime import date

import pytest

from ripplewire.language.dates import find_dates
from ripplewire.language.names import NameIndex
from ripplewire.language.numerals import find_figures


@pytest.mark.parametrize(
    ("words", "period"),
    [
        ("in 2019", {"since": "2019", "until": "2019"}),
        ("as of March 3rd, 2021", {"since": "2021-03-03", "until": "2021-03-03"}),
        ("on the 3rd of March 2021", {"since": "2021-03-03", "until": "2021-03-03"}),
        ("in Mar, 1882", {"since": "1882-03", "until": "1882-03"}),
        ("on 2020-05-06", {"since": "2020-05-06", "until": "2020-05-06"}),
        ("at the end of 2019", {"since": "2019-12-31", "until": "2019-12-31"}),
        ("between 1975 and 1985", {"since": "1975", "until": "1985"}),
        ("from Dec 2001 to May 2006", {"since": "2001-12", "until": "2006-05"}),
        ("from March to May 2020", {"since": "2020-03", "until": "2020-05"}),
        ("in 1990–1995", {"since": "1990", "until": "1995"}),
        ("in the 1990s", {"since": "1990", "until": "1999"}),
        ("in Q3 2023", {"since": "2023-07", "until": "2023-09"}),
        ("since 1980", {"since": "1980"}),
        ("before 1950", {"before": "1950"}),
        ("after June 2020", {"after": "2020-06"}),
        ("last year", {"since": "2023", "until": "2023"}),
        ("in October", {"since": "2023-10", "until": "2023-10"}),
        ("six years ago", {"since": "2018-06-15", "until": "2018-06-15"}),
        ("twenty-five years ago", {"since": "1999-06-15", "until": "1999-06-15"}),
        ("in the past two months", {"since": "2024-04-15", "until": "2024-06-15"}),
        ("yesterday", {"since": "2024-06-14", "until": "2024-06-14"}),
        ("on Monday", {"since": "2024-06-10", "until": "2024-06-10"}),
    ],
)
def test_a_date_in_words_is_a_period(words, period):
    text = f"Who led it {words}?"
    (found,) = find_dates(text, date(2024, 6, 15))
    assert (text[found.start : found.end], found.period.model_dump(exclude_none=True)) == (words, period)


@pytest.mark.parametrize(
    "text", ["Who may lead it?", "Is it over $2000?", "Who led it on 31 February 2020?", "in 3/4/2021"]
)
def test_what_is_no_sure_date_is_not_read_as_one(text):
    assert find_dates(text, date(2024, 6, 15)) == []


def test_a_figure_keeps_its_currency_scale_and_unit():
    found = find_figures("over $4.2 billion, 1,200 staff, 12% and 3 km")
    assert [figure.text for figure in found] == ["$4.2 billion", "1,200", "12%", "3 km"]


STORED = (
    *("Apple Inc.", "Brian Niccol", "Bernard Sanders", "Omaha, Nebraska", "Angus S. King, Jr.", "United States"),
    *("George W. Bush", "George H. W. Bush", "New York", "South Sudan", "Windows 7", "Venus Williams", "Norrail"),
)


@pytest.mark.parametrize(
    ("given", "meant"),
    [
        ("apple", ["Apple Inc."]),
        ("Niccol", ["Brian Niccol"]),
        ("Bernie Sanders", ["Bernard Sanders"]),
        ("Omaha", ["Omaha, Nebraska"]),
        ("Angus King", ["Angus S. King, Jr."]),
        ("U.S.", ["United States"]),
        ("Norail", ["Norrail"]),
        ("Bush", ["George W. Bush", "George H. W. Bush"]),
        ("York", []),
        ("Sudan", []),
        ("Windows", []),
        ("Windows 8", []),
        ("Serena Williams", []),
        ("Apple Ridge Dental", []),
    ],
)
def test_a_short_or_informal_name_fits_only_what_it_can_mean(given, meant):
    index = NameIndex()
    for name in STORED:
        index.add(name)
    assert index.fitting(given) == meant
