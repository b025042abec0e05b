"""Reading again what an answer read, to see whether it has changed."""

import re
from datetime import tzinfo

from ripplewire.answering.outcome import KeyRead
from ripplewire.ledger.identity import Identities
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.topics import entities_named
from ripplewire_producers.moments import Moment, parse_moment
from ripplewire_producers.replies import Answer

_MOST_SUBJECTS = 1_000
# How an answer that is not a query's says which day the question was about.
_AS_OF = re.compile(r"As of (\d{4}-\d\d-\d\d):")


def values_found(snapshot: Snapshot, read: KeyRead, identities: Identities) -> frozenset[str]:
    """What the read finds, in a form that compares across snapshots under the same `identities`."""
    key_of = identities.key_of
    entities = entities_named(snapshot, read.subject, read.subject_id)
    if len(entities) != 1:
        return frozenset(f"could be {entity.key}" for entity in entities)
    if read.identity_only:
        return frozenset()
    if read.inverse:
        naming = snapshot.facts_naming(entities[0], read.relation, _MOST_SUBJECTS)
        return frozenset(key_of(fact.subject, fact.subject_id) for fact in naming)
    reading = snapshot.read(entities[0], read.relation)
    values = (f"{read.relation or fact.relation}: {key_of(fact.object, fact.object_id)}" for fact in reading.facts)
    return frozenset({reading.state, *values})


def fixed_date(at: str | None, answer: Answer, zone: tzinfo) -> Moment | None:
    """The instant that the whole question was moved to, if it was. A query has its dates in its patterns."""
    if at:
        return parse_moment(at, zone)
    as_of = None if answer.query else _AS_OF.match(answer.thought or "")
    return parse_moment(as_of[1], zone) if as_of else None
