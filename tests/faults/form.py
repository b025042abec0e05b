"""The two forms of the suite. `FAULTS=long` chooses the long one."""

import os
from typing import NamedTuple

from support import waiting


class Form(NamedTuple):
    is_long: bool
    workers: dict[str, int]  # how many processes, by their roles
    events_a_second: int
    outage_seconds: float


# The short form shares processes as `up` does. It also has a cheap encoder and shorter leases: see launcher.py.
SHORT = Form(False, {"ingest": 2, "index": 2, "answer extract watch": 2}, events_a_second=8, outage_seconds=0)
# Its outages outlast every lease and every heartbeat.
LONG = Form(
    True, {"ingest": 3, "index": 2, "answer": 2, "extract": 2, "watch": 2}, events_a_second=16, outage_seconds=65
)
FORM = {"short": SHORT, "long": LONG}[os.environ.get("FAULTS") or "short"]


def eventually(condition):
    """With room for workers that must start again and load the encoder, on a busy machine."""
    return waiting.eventually(condition, seconds=600 if FORM.is_long else 300, interval=0.25)
