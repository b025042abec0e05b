"""Feeds and Wikidata's JSON, translated."""

import json

import pytest

from ripplewire_producers import InvalidInput
from ripplewire_producers.events import parse_event
from ripplewire_producers.sources.feeds.items import items_in
from ripplewire_producers.sources.wikidata.notices import Frame, Notice, frames_in, notice_in
from ripplewire_producers.sources.wikidata.translation import Property, edits_of
from support.sources import entity, statement

ATOM = """<?xml version="1.0" encoding="iso-8859-1"?><feed xmlns="http://www.w3.org/2005/Atom"><entry><id>7</id>
<title>Núñez &amp; Lind</title><link href="javascript:alert(1)"/><updated>2025-02-12T10:00:00+01:00</updated>
<content type="html">&lt;p&gt;Led by &lt;del&gt;Ana&lt;/del&gt; &lt;b&gt;Bo&lt;/b&gt;.&lt;/p&gt;
&lt;script&gt;x()&lt;/script&gt;&lt;p&gt;More.&lt;/p&gt;</content></entry></feed>""".encode("latin-1")


def test_an_item_becomes_plain_text_with_its_time_and_only_a_web_link():
    (item,) = items_in(ATOM, "https://example.org/feed")
    assert item[1:] == ("Núñez & Lind\n\nLed by Bo.\n\nMore.", "2025-02-12T09:00:00Z", None)


@pytest.mark.parametrize("body", [b"<html><p>Sign in</p></html>", ATOM[:-60], b"", __file__.encode()])
def test_what_is_not_a_whole_feed_gives_no_items(body):
    with pytest.raises(InvalidInput):
        items_in(body, "https://example.org/feed")


def terms(*statements, has_one_value=False):
    edits = edits_of(entity("Q1", "Elm", P6=statements), Property("P6", "mayor", has_one_value), {}, "en")
    found = [edit.fields for edit in edits]
    for fields in found:
        parse_event(fields)
    return [(f["op"], f.get("object_id") or f.get("object"), f.get("valid_from"), f.get("valid_to")) for f in found]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (statement("a", "Q2", P580="+1952-00-00", P582="+1960-03-00"), [("add", "Q2", "1952", "1960-03")]),
        (statement("a", "Q2", P580="+1952-03-05", P582="+1952-00-00"), [("add", "Q2", "1952-03-05", "1953")]),
        (statement("a", "Q2", P580="-0044-03-15", P582="novalue"), [("add", "Q2", "0001", None)]),
        (statement("a", "Q2", P580="+1700-02-29"), [("add", "Q2", "1700-02", None)]),
        (statement("a", "Q2", P582="+1960-00-00"), [("end", "Q2", "1960", None)]),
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
        ({"meta": {"domain": "canary"}}, False),
        ({"wiki": "enwiki"}, False),
    ],
)
def test_only_a_notice_that_may_touch_a_followed_property_is_fetched(change, matters):
    data = json.dumps({"wiki": "wikidatawiki", "meta": {}, "title": "Q1", "revision": {"new": 9}} | change)
    assert notice_in(data, {"P6"}) == (Notice("Q1", 9) if matters else None)
