"""The reads, from a caller's arguments to a reply. The library and the routes both call these."""

from typing import Literal, cast

from ripplewire.ledger.cursors import check_page_size, decode_cursor
from ripplewire.ledger.diff import diff
from ripplewire.ledger.history import history
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.near import suggest
from ripplewire.ledger.recorded import Order
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.topics import Topic
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import Moment, When, parse_moment
from ripplewire_producers.replies import Diff, History, Reading, RuleList
from ripplewire_producers.text import check_storable


def facts_of(
    snapshot: Snapshot, subject: str | None, subject_id: str | None, relation: str | None, with_suggestions: bool
) -> Reading:
    entity = snapshot.entity(subject, subject_id)
    reading = snapshot.read(entity, relation)
    if with_suggestions:
        suggest(reading, snapshot, entity, relation)
    return reading


def rules_in_force(snapshot: Snapshot) -> RuleList:
    return RuleList(position=snapshot.position, rules=snapshot.rules.listed(snapshot.zone))


def history_page(
    ledger: Ledger,
    snapshot: Snapshot,
    subject: str | None,
    subject_id: str | None,
    relation: str | None,
    source: str | None,
    limit: int,
    cursor: str | None,
) -> History:
    check_page_size(limit)
    before = None
    if cursor:
        position, at, before = decode_cursor(cursor, int, int, int, str, str)
        snapshot = ledger.snapshot(snapshot.namespace, position=position).moved_to(Moment(at))
    entity = snapshot.entity(subject, subject_id)
    return history(snapshot, entity, relation, _checked(source), limit, cast(Order | None, before))


def diff_page(
    ledger: Ledger,
    namespace: str,
    since: When,
    until: When | None,
    clock: Literal["valid", "known"],
    topic: Topic,
    limit: int,
    cursor: str | None,
) -> Diff:
    """On the `valid` clock, what we now know to have changed in the world; on `known`, how our answers changed."""
    check_page_size(limit)
    start = parse_moment(since, ledger.zone, "since")
    if until is not None and parse_moment(until, ledger.zone, "until").micros < start.micros:
        raise InvalidInput("until", "must not be earlier than since")
    past = None
    if cursor:
        position, at, past = decode_cursor(cursor, str, str, str, str)
        after = ledger.snapshot(namespace, position=position).moved_to(Moment(at))
    else:
        after = ledger.snapshot(namespace, at=until) if clock == "valid" else ledger.snapshot(namespace, known_at=until)
    before = after.moved_to(start) if clock == "valid" else ledger.snapshot(namespace, known_at=since)
    return diff(before, after, topic.checked(after), limit, past, ledger.recall)


def _checked(source: str | None) -> str | None:
    return check_storable("source", source) if source else None
