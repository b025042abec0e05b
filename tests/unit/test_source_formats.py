"""Feeds and Wikidata's JSON, translated."""

import json
from datetime import UTC, datetime

import pytest

from ripplewire_producers import InvalidInput
from ripplewire_producers.events import parse_event
from ripplewire_producers.sources.feeds.dates import read_date
from ripplewire_producers.sources.feeds.items import items_in
from ripplewire_producers.sources.wikidata.notices import Frame, Notice, frames_in, notice_in
from ripplewire_producers.sources.wikidata.translation import Property, edits_of
from support.sources import INPUTS, entity, statement

ATOM = """<?xml version="1.0" encoding="iso-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom"><entry><id>7</id>
<title>Núñez &amp; Lind</title><link href="javascript:alert(1)"/><updated>2025-02-12T10:00:00+01:00</updated>
<content type="html">&lt;p&gt;Led by &lt;del&gt;Ana&lt;/del&gt; &lt;b&gt;Bo&lt;/b&gt;.&lt;/p&gt;
&lt;script&gt;x()&lt;/script&gt;&lt;p&gt;More.&lt;/p&gt;</content></entry></feed>""".encode("latin-1")


def test_an_item_becomes_plain_text_with_its_time_and_only_a_web_link():
    (item,) = items_in(ATOM, "https://example.org/feed")
    assert item[1:] == ("Núñez & Lind\n\nLed by Bo.\n\nMore.", "2025-02-12T09:00:00Z", None, None)


@pytest.mark.parametrize("body", [b"<html><p>Sign in</p></html>", ATOM[:-60], b"", __file__.encode()])
def test_what_is_not_a_whole_feed_gives_no_items(body):
    with pytest.raises(InvalidInput):
        items_in(body, "https://example.org/feed")


def rss(*items, head=""):
    body = "".join(f"<item>{item}</item>" for item in items)
    return items_in(f'<rss version="2.0"><channel>{head}{body}</channel></rss>'.encode(), "https://example.org/feed")


def sample(name):
    return items_in((INPUTS / name).read_bytes(), "https://example.org/feed")


def test_items_that_share_a_guid_are_all_kept_and_keep_their_ids_as_the_feed_moves_on():
    assert len({item.id for item in sample("12-same-guid.xml")}) == 3
    for link in ("<link>https://example.org/{}</link>", "<link>https://example.org/</link>", ""):
        a, b, c = (f"<guid>1</guid><title>{title}</title>{link.format(title)}" for title in "abc")
        before, after = rss(b, a, a), rss(c, b)
        assert [item.text for item in before + after] == ["a", "b", "b", "c"]
        assert before[1].id == after[0].id
        assert len({item.id for item in before + after}) == 3


def test_only_the_latest_revision_of_an_atom_entry_is_read():
    entries = "".join(
        f"<entry><id>7</id><title>{title}</title><updated>2025-02-{day}T10:00:00Z</updated></entry>"
        for title, day in [("Ana leads", 11), ("Bo leads", 12)]
    )
    (item,) = items_in(f'<feed xmlns="http://www.w3.org/2005/Atom">{entries}</feed>'.encode(), "https://example.org/")
    assert item.text == "Bo leads"


def test_a_bare_ampersand_stays_as_written():
    assert [item.text for item in sample("14-bare-ampersand.xml")] == ["Who leads K&R Steel?"]
    (item,) = rss(
        "<title>AT&T &amp; R&D&#8217;s caf&eacute;</title><link>https://example.org/?a=1&b=2</link>"
        "<description><![CDATA[<p>M&S & K&amp;R&reg, P&G</p>]]></description>"
    )
    assert (item.text, item.url) == ("AT&T & R&D’s café\n\nM&S & K&R®, P&G", "https://example.org/?a=1&b=2")


@pytest.mark.parametrize(
    ("written", "language"),
    [
        ("Thu, 03 Jul 2025 06:57:00 GMT", ""),
        ("Thu, 3 Jul 25 02:57 EDT", ""),
        ("Thu, 03 Jul 2025 15:57:00 JST", ""),
        ("Thu, 03 Jul 2025 16:27:00 ACST", ""),
        ("Thu, 03 Jul 2025 14:57:00 CST", "zh-CN"),
        ("Thu, 03 Jul 2025 12:27:00 IST", "en-IN"),
        ("Thu, 03 Jul 2025 12:27:00 GMT+5:30", ""),
        ("Thu, 03 Jul 2025 07:57:00 Europe/London", ""),
        ("Thu, 03 Jul 2025 06:57:00 Etc/UTC", ""),
        ("Thu Jul 03 2025 08:57:00 GMT+0200 (CEST)", ""),
        ("Thu Jul 3 08:57:00 CEST 2025", ""),
        ("Wednesday, July 2nd, 2025 at 11:57 p.m. PT", ""),
        ("2025-07-03T06:57:00.000Z", ""),
        ("2025-07-03T03:57:00-03:00", ""),
        ("2025-07-03 08:57:00 +0200", ""),
        ("Donnerstag, 3. Juli 2025, 08:57 Uhr MESZ", ""),
        ("03.07.2025 09:57 MSK", ""),
        ("jeu., 03 juil. 2025 08h57 +0200", ""),
        ("quinta-feira, 3 de julho de 2025 03:57:00 BRT", ""),
        ("Чт, 03 июля 2025 09:57:00 +0300", ""),
        ("czw., 03 lip 2025 08:57:00 +0200", "pl"),
        ("Per, 03 Tem 2025 09:57:00 +0300", ""),
        ("2025. július 3. 08:57 CEST", ""),
        ("الخميس, ٠٣ يوليو ٢٠٢٥ 09:57:00 +0300", ""),
        ("2025年7月3日 下午2:57 +0800", ""),
        ("목, 03 7월 2025 15:57:00 KST", ""),
        ("Thứ năm, 03 tháng 7 2025 13:57:00 +07", ""),
        ("20250703T065700Z", ""),
        ("1751525820", ""),
        ("2025年7月3日 15時57分 JST", ""),
        ("2025-07-03 08.57.00 +0200", ""),
        ("3.7.2025 klo 9.57 EEST", ""),
        ("2025-07-03T04:57:00\N{MINUS SIGN}02:00", ""),
        ("2025-07-03 04:57:00 Etc/GMT+2", ""),
        ("2 Ιουλίου 2025 11:57 μ.μ. -0700", ""),
        ("Thứ 5, 03 tháng 7 2025 1:57 CH +07", ""),
    ],
)
def test_a_feeds_date_is_read_in_its_zone_and_language(written, language):
    assert read_date(written, language) == (datetime(2025, 7, 3, 6, 57, tzinfo=UTC), None)


def test_a_weekday_is_never_taken_for_a_month():
    assert read_date("mar, 01 jul 2025 08:57:00 +0200", "es").instant.month == 7


@pytest.mark.parametrize(
    ("written", "time", "warning"),
    [
        ("Thu, 03 Jul 2025 08:57:00 IST", "2025-07-03T08:57:00Z", "read as UTC"),
        ("2025-07-03 08:57:00", "2025-07-03T08:57:00Z", "read as UTC"),
        ("03 listopada 2025 08:57:00 +0100", None, "not understood"),
        ("03/07/2025 08:57 +0200", None, "not understood"),
        ("3 Jul 2025 at 857", "2025-07-03T00:00:00Z", "a part that is not understood"),
        ("2025-07-03+02:00", "2025-07-03T00:00:00Z", "a part that is not understood"),
        ("3 Jul 2025 8:57 ip. +0300", "2025-07-03T05:57:00Z", "a part that is not understood"),
        ("July 3, 2025 8pm", "2025-07-03T20:00:00Z", "read as UTC"),
        ("31 Jun 2025", None, "not understood"),
        ("yesterday", None, "not understood"),
        ("03 Jul 2568 08:57:00 +0700", None, "in the future"),
        ("Mon, 01 Jan 0001 00:00:00 +0100", None, "too early"),
    ],
)
def test_a_date_that_is_in_doubt_is_warned_about(written, time, warning):
    (item,) = rss(f"<title>News</title><pubDate>{written}</pubDate>")
    assert item.time == time
    assert written in item.warning
    assert warning in item.warning


def test_dates_are_read_from_a_feed_with_the_help_of_its_language():
    assert [(item.time, item.warning) for item in sample("13-feed-dates.xml")] == [("2025-07-03T06:57:00Z", None)] * 2
    (item,) = rss("<title>News</title><pubDate>3 listopada 2025</pubDate>", head="<language>hr</language>")
    assert item.time == "2025-10-03T00:00:00Z"


def terms(*statements, has_one_value=False):
    edits = edits_of(entity("Q1", "Elm", P6=statements), Property("P6", "mayor", has_one_value), {}, "en")
    found = [edit.fields for edit in edits]
    for fields in found:
        parse_event(fields)
    return [(f["op"], f.get("object_id") or f.get("object"), f.get("valid_from"), f.get("valid_to")) for f in found]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (statement("a", "Q2", P580="+1952-00-00", P582="+1960-03-00"), [("add", "Q2", "1952", "1960-04")]),
        (statement("a", "Q2", P580="+1952-03-05", P582="+1952-03-05"), [("add", "Q2", "1952-03-05", "1952-03-06")]),
        (statement("a", "Q2", P580="+1900-00-00/7", P582="+1925-00-00/8"), [("add", "Q2", "1801", "1930")]),
        (statement("a", "Q2", P580="+1990-00-00", P582="+2100-00-00/7"), [("end", "Q2", None, None)]),
        (statement("a", "Q2", P580="+1990-00-00", P582="+9999-12-31"), [("add", "Q2", "1990", None)]),
        (statement("a", "Q2", P580="+1990-00-00", P582="+1980-00-00"), [("end", "Q2", "1980", None)]),
        (statement("a", "Q2", P580="+1952-03-05", P582="+1952-00-00"), [("add", "Q2", "1952-03-05", "1953")]),
        (statement("a", "Q2", P580="-0044-03-15", P582="novalue"), [("add", "Q2", "0001", None)]),
        (statement("a", "Q2", P580="+1700-02-29"), [("add", "Q2", "1700-02", None)]),
        (statement("a", "Q2", P582="+1960-00-00"), [("end", "Q2", "1961", None)]),
        (statement("a", "Q2", P580="+1952-00-00", P582="somevalue"), [("end", "Q2", None, None)]),
        (statement("a", 1200, P585="+2020-00-00"), [("set", "1200", "2020", None)]),
        (statement("a", "+1952-00-00"), [("add", "1952", None, None)]),
        (statement("a", "novalue"), [("end", None, None, None)]),
        (statement("a", "somevalue"), []),
        (statement("a", "Q2", rank="deprecated"), []),
    ],
)
def test_a_statement_holds_for_as_long_as_its_qualifiers_say(written, meant):
    assert terms(written) == meant


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("+2000-00-00/7", "20th century"),
        ("+2001-00-00/7", "21st century"),
        ("+1150-06-01/7", "12th century"),
        ("+1955-00-00/8", "1950s"),
        ("+2000-00-00/6", "2nd millennium"),
        ("-0500-00-00/7", "5th century BCE"),
        ("-66000000-00-00/3", "about 66000000 BCE"),
        ("+1952-01-01/9", "1952"),
    ],
)
def test_a_coarse_date_says_no_more_than_is_known(written, meant):
    assert terms(statement("a", written)) == [("add", meant, None, None)]


def test_a_coarse_end_gives_way_to_a_successor_who_starts_within_it():
    first = statement("a", "Q2", P580="+2010-00-00", P582="+2020-00-00")
    starts = "+2020-00-00", "+2020-06-01", "+2021-02-01"
    assert [terms(first, statement("b", "Q3", P580=start))[0][3] for start in starts] == ["2020", "2020-06-01", "2021"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ([statement("a", "Q2", "preferred"), statement("b", "Q3")], [("add", "Q2", None, None)]),
        ([statement("a", "novalue", "preferred"), statement("b", "Q3")], [("end", None, None, None)]),
        (
            [statement("a", "Q2", "preferred", P580="+2020-00-00"), statement("b", "Q3", P580="+2010-00-00")],
            [("add", "Q2", "2020", None), ("add", "Q3", "2010", "2020")],
        ),
        (
            [statement("a", "Q2", "preferred", P580="+2010-00-00", P582="+2019-00-00"), statement("b", "Q3")],
            [("add", "Q2", "2010", "2020"), ("add", "Q3", None, None)],
        ),
        (
            [statement("a", 5, "preferred", P585="+2021-00-00")]
            + [statement("b", year, P585=f"+{year}-00-00") for year in (2011, 2021, 2023)],
            [("set", "5", "2021", None), ("set", "2011", "2011", None)],
        ),
        (
            [statement("a", 5, "preferred"), statement("b", 4, P585="+2011-00-00")],
            [("set", "5", None, None), ("set", "4", "2011", None)],
        ),
        (
            [statement("a", 5, P585="+2021-00-00"), statement("b", 3, P585="+2021-00-00", P518="Q9")],
            [("set", "5", "2021", None)],
        ),
    ],
)
def test_a_current_preferred_statement_leaves_the_others_only_their_past(written, meant):
    assert terms(*written) == meant


def test_a_successor_ends_an_open_term_only_where_the_property_has_one_value():
    both = statement("a", "Q2", P580="+2010-00-00"), statement("b", "Q3", P580="+2020-00-00")
    assert [term[3] for term in terms(*both, has_one_value=True)] == ["2020", None]
    assert [term[3] for term in terms(*both)] == [None, None]


def test_a_term_that_ends_on_the_eve_of_the_next_leaves_no_vacancy():
    first = statement("a", "Q2", P580="+2010-07-01", P582="+2015-06-30")
    assert terms(first, statement("b", "Q3", P580="+2015-07-01"))[0][3] == "2015-07-01"


def test_frames_survive_any_split_and_a_cut_one_is_dropped():
    stream = 'id: [1]\r\ndata: {"a":\r\ndata: "é"}\r\n\r\nid: [2]\ndata: cut'.encode()
    assert [f for frames in frames_in(bytes([b]) for b in stream) for f in frames] == [Frame("[1]", '{"a":\n"é"}')]


@pytest.mark.parametrize(
    ("change", "matters"),
    [
        ({"comment": "/* wbsetclaim-update:2||1 */ [[Property:P6]]: [[Q2]]"}, True),
        ({"comment": "/* undo:0||5|Editor */ [[Property:P20]]"}, True),
        ({"comment": "/* wbsetclaim-update:2||1 */ [[Property:P60]]: [[Q2]]"}, False),
        ({"comment": "/* wbsetqualifier-add:1| */ [[Property:P582]]: 3 November 2025"}, True),
        ({"comment": "/* wbremovequalifiers-remove:1| */ [[Property:P582]]: 2025"}, True),
        ({"meta": {"domain": "canary"}}, False),
        ({"wiki": "enwiki"}, False),
    ],
)
def test_only_a_notice_that_may_touch_a_followed_property_is_fetched(change, matters):
    data = json.dumps({"wiki": "wikidatawiki", "meta": {}, "title": "Q1", "revision": {"new": 9}} | change)
    assert notice_in(data, {"P6"}) == (Notice("Q1", 9) if matters else None)
