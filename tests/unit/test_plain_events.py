"""What Python programs publish: DataFrames, and values that stand for no value."""

from uuid import UUID

import numpy as np
import pandas as pd
import pytest

from ripplewire_producers import InvalidInput
from ripplewire_producers.events import event_fields, parse_event
from ripplewire_producers.plain import plain_events

FACT = {"subject": "Acme", "relation": "CEO", "object": "Ann"}


def parsed(events):
    return [event_fields(parse_event(event)) for event in plain_events(events)]


@pytest.mark.parametrize("nothing", [pd.NA, pd.NaT, np.nan, np.float32("nan"), np.datetime64("NaT", "ns"), None])
def test_no_value_is_never_a_fact(nothing):
    for events in ([FACT | {"object": nothing}], pd.DataFrame([FACT | {"object": nothing}])):
        with pytest.raises(InvalidInput, match="object: is required"):
            parsed(events)
    assert parsed([FACT | {"valid_to": nothing, "subject_id": nothing}]) == parsed(FACT)


@pytest.mark.parametrize("convert", [lambda frame: frame, pd.DataFrame.convert_dtypes])
def test_a_frame_gives_its_cells_as_they_were_entered(convert):
    frame = pd.DataFrame(
        {
            "subject": ["Acme", "Bolt"],
            "relation": "staff",
            "object": [1200, 12.5],
            "subject_id": [7, None],
            "valid_from": [2019, None],
            "time": pd.to_datetime(["2024-03-01", None]),
        }
    )
    acme, bolt = parsed(convert(frame).set_index("subject"))
    assert [acme[name] for name in frame] == ["Acme", "staff", "1200", "7", "2019", "2024-03-01"]
    assert [bolt.get(name) for name in frame] == ["Bolt", "staff", "12.5", None, None, None]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (np.int64(5), "5"),
        (np.str_("NaT"), "NaT"),
        (np.datetime64("2024-03"), "2024-03"),
        (pd.Period("2024-03"), "2024-03"),
        (UUID(int=1), str(UUID(int=1))),
    ],
)
def test_values_of_other_libraries_keep_their_meaning(value, text):
    assert parsed(FACT | {"object": value})[0]["object"] == text


def test_a_frame_that_would_lose_a_column_is_refused():
    with pytest.raises(InvalidInput, match="several columns named object"):
        parsed(pd.DataFrame([["Acme", "CEO", "Ann", "Bo"]], columns=[*FACT, "object"]))
