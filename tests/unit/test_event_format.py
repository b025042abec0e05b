import base64
import json
import subprocess
import sys
from datetime import UTC, date, datetime
from zoneinfo import ZoneInfo

import pytest

from ripplewire_producers import InvalidInput
from ripplewire_producers.events import dump_event, event_fields, parse_event
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.stream import Entry, decode_entry, encode_entry
from ripplewire_producers.submissions import Rejection, submit
from ripplewire_producers.text import load_json, match_key

FACT = {"subject": "Misery", "relation": "author", "object": "Richard Dawkins"}
BERLIN = ZoneInfo("Europe/Berlin")


def nested(depth):
    return {"a": nested(depth - 1)} if depth else 1


@pytest.mark.parametrize(
    ("event", "field"),
    [
        ({"relation": "author", "object": "x"}, "subject"),
        ({"subject": "x", "object": "x"}, "relation"),
        (FACT | {"object": None}, "object"),
        (FACT | {"subject": " \n"}, "subject"),
        (FACT | {"object": ["a"]}, "object"),
        (FACT | {"object": True}, "object"),
        (FACT | {"object": float("nan")}, "object"),
        (FACT | {"object": "a\0b"}, "object"),
        (FACT | {"object": "\ud800"}, "object"),
        (FACT | {"object": "é" * 4_001}, "object"),
        (FACT | {"op": "delete"}, "op"),
        (FACT | {"colour": "red"}, "colour"),
        (FACT | {"valid_from": "03/04/2025"}, "valid_from"),
        (FACT | {"valid_from": "2025-02-30"}, "valid_from"),
        (FACT | {"time": "0001-01-01T00:00+05:00"}, "time"),
        (FACT | {"valid_from": "2024", "valid_to": "2024-01-01"}, "valid_to"),
        (FACT | {"time": "2024", "valid_to": "2023"}, "valid_to"),
        (FACT | {"op": "end", "valid_to": "2999"}, "valid_to"),
        (FACT | {"op": "end", "object": ""}, "object"),
        (FACT | {"target": {"id": "1"}}, "target"),
        (FACT | {"meta": nested(40)}, "meta"),
        (FACT | {"meta": "x" * 40_000}, "meta"),
        (FACT | {"op": "alias"}, "op"),
        ({"op": "alias", "subject": "a", "object": "b", "valid_from": "2020"}, "valid_from"),
        ({"op": "retract"}, "target"),
        ({"op": "retract", "target": "e1"}, "target"),
        ({"op": "retract", "target": {"id": "1", "namespace": "other"}}, "target"),
        ({"op": "retract", "target": {"id": ["1"]}}, "target.id"),
        ({"specversion": "0.3", "source": "s", "id": "1", "data": FACT}, "specversion"),
        ({"specversion": "1.0", "source": "s", "data": FACT}, "id"),
        ({"specversion": "1.0", "source": "s", "id": "1", "data": FACT | {"id": "2"}}, "data.id"),
    ],
)
def test_a_malformed_event_is_refused_by_its_field(event, field):
    with pytest.raises(InvalidInput) as refusal:
        parse_event(event)
    assert refusal.value.field == field


def test_a_misspelt_field_gets_a_suggestion():
    with pytest.raises(InvalidInput, match="did you mean valid_from"):
        parse_event(FACT | {"validfrom": "2020"})


def test_an_undated_event_cannot_end_in_the_past():
    assert submit(FACT | {"valid_to": "2001"}, UTC).field == "valid_to"


def test_a_number_is_taken_as_it_was_written_even_through_the_stream():
    raw = load_json('{"subject": 7, "relation": "price", "object": 12.50, "valid_from": 2024}')
    event = parse_event(load_json(dump_event(raw)))
    assert (event.subject, event.object, event.valid_from.text()) == ("7", "12.50", "2024")


@pytest.mark.parametrize(
    "data", [{"data": FACT}, {"data_base64": base64.b64encode(json.dumps(FACT).encode()).decode()}]
)
def test_a_cloudevents_envelope_supplies_source_id_and_time(data):
    identity = {"source": "/wire", "id": "9", "time": "2025-06-01T12:00:00Z"}
    envelope = {"specversion": "1.0", "type": "fact.changed", "subject": "routing only", **identity, **data}
    assert parse_event(envelope) == parse_event(FACT | identity)


@pytest.mark.parametrize(
    ("written", "in_utc", "shown"),
    [
        ("2024", "2023-12-31T23:00:00Z", "2024"),
        ("2024-07", "2024-06-30T22:00:00Z", "2024-07"),
        (date(2024, 7, 2), "2024-07-01T22:00:00Z", "2024-07-02"),
        ("2024-07-02 09:30", "2024-07-02T07:30:00Z", "2024-07-02T07:30:00Z"),
        ("2024-07-02T09:30:00+09:00", "2024-07-02T00:30:00Z", "2024-07-02T00:30:00Z"),
        (datetime(2024, 7, 2, 9, tzinfo=UTC), "2024-07-02T09:00:00Z", "2024-07-02T09:00:00Z"),
    ],
)
def test_a_date_means_its_first_instant_in_the_configured_zone_and_keeps_its_precision(written, in_utc, shown):
    moment = parse_moment(written, BERLIN)
    assert (moment.text(UTC), moment.text(BERLIN)) == (in_utc, shown)


def test_case_spacing_and_unicode_form_do_not_tell_names_apart():
    assert match_key(" Cafe\u0301\u00a0 STRASSE ") == match_key("café straße") != match_key("cafe strasse")


def test_later_events_get_later_stamps_and_ids():
    submissions = [submit(FACT, UTC) for _ in range(500)]
    for values in ([s.stamp for s in submissions], [s.event.id for s in submissions]):
        assert values == sorted(set(values))


def test_an_event_survives_being_written_out_again():
    event = parse_event(FACT | {"valid_from": "2020-03", "meta": {"b": [1.5], "a": "\0"}, "object_id": "q1"})
    assert parse_event(event_fields(event)) == event


@pytest.mark.parametrize("raw", [FACT | {"valid_from": "2020"}, FACT | {"colour": "red"}, "text"])
def test_the_stream_carries_exactly_what_the_publisher_settled(raw):
    item = submit(raw, BERLIN, "desk")
    fields = encode_entry(raw, item, "Europe/Berlin")
    assert decode_entry(Entry(b"1-0", fields)) == item


@pytest.mark.parametrize(
    "fields",
    [
        {b"other": b"1"},
        {b"event": b"\xff\xfe{"},
        {b"event": b"[" * 100_000},
        {b"event": json.dumps(FACT).encode(), b"stamp": b"soon"},
        {b"event": json.dumps(FACT).encode(), b"zone": b"../etc"},
        {b"event": b"{}", b"refused": b"7"},
    ],
)
def test_junk_in_the_stream_is_a_rejection_and_never_an_exception(fields):
    assert isinstance(decode_entry(Entry(b"1-0", fields)), Rejection)


@pytest.mark.parametrize(
    ("code", "too_heavy"),
    [
        ("from ripplewire_producers import Client, Publisher", {"torch", "celery", "ripplewire"}),
        ("import ripplewire.cli.main", {"torch", "celery", "sqlalchemy", "fastapi", "numpy", "redis", "httpx"}),
    ],
)
def test_producers_and_the_command_line_load_nothing_heavy(code, too_heavy):
    loaded = subprocess.check_output([sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True)
    assert not too_heavy & set(loaded.split())
