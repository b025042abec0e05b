"""What a source has said, read from its events. Nothing else is kept, so an exported ledger remembers it too."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import bindparam, select

from ripplewire.ledger.log import EVENTS, KNOWN, Log
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events
from ripplewire.ledger.timeline import in_order

# How the source of an undo's retractions begins.
_UNDO = "undo-"
_SUBJECTS = (
    select(events.c.subject_ref)
    .where(KNOWN, events.c.source == bindparam("source"), events.c.relation_key > "")
    .distinct()
)
# Adding an empty text keeps the planner on the index of keys.
_ABOUT = EVENTS.where(
    events.c.subject_ref.in_(bindparam("refs", expanding=True)), events.c.source + "" == bindparam("source")
)


def subjects_of(log: Log, source: str) -> set[str]:
    """Their refs as the source wrote them. Other people's aliases do not change what it said."""
    return {ref for (ref,) in log.rows(_SUBJECTS, source=source) if ref}


def said_about(log: Log, source: str, subject_refs: Sequence[str]) -> dict[str, list[Recorded]]:
    """The source's events about each subject, in timeline order.

    One that someone else retracted was still said: that is a correction, and stands until the source changes its word.
    One that the source retracted, or that an undo did, was not.
    """
    said = defaultdict(list)
    fetched = log.fetch(_ABOUT, source=source, refs=subject_refs) if subject_refs else []
    for event in in_order(fetched):
        retraction = log.retraction_of(event)
        if not retraction or not (retraction.source == source or retraction.source.startswith(_UNDO)):
            said[event.subject_ref or ""].append(event)
    return said
