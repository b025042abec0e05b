"""Appending to the ledger."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from sqlalchemy import Connection, bindparam, select, text

from ripplewire.ledger import refs
from ripplewire.ledger.alias_check import AliasCheck
from ripplewire.ledger.clock import Stamper, note_steps
from ripplewire.ledger.embargo import Intake, store_held
from ripplewire.ledger.recorded import ERASED_META, Recorded, to_recorded
from ripplewire.ledger.refusals import refusal_row, store_refusals
from ripplewire.ledger.tables import events, tallies
from ripplewire.storage.database import Database
from ripplewire_producers.batching import batched
from ripplewire_producers.events import Event
from ripplewire_producers.moments import SECOND
from ripplewire_producers.submissions import Rejection, Submission, as_rejection

# Positions are handed out under this lock, held until commit, so they become visible in order.
APPEND_LOCK = "ripplewire.ledger"
HOUR = 3600 * SECOND
_LARGE_BATCH, _LARGE_LEDGER = 5_000, 300_000

HEAD = select(*events.c["position", "recorded_at"]).order_by(events.c.position.desc()).limit(1)
_OF_SOURCE = (events.c.namespace == bindparam("namespace"), events.c.source == bindparam("source"))
_WITH_IDS = select(events).where(*_OF_SOURCE, events.c.event_id.in_(bindparam("ids", expanding=True)))
_ANY_ID_BETWEEN = (
    select(events.c.event_id)
    .where(*_OF_SOURCE, events.c.event_id >= bindparam("first"), events.c.event_id <= bindparam("last"))
    .limit(1)
)
# As text, so that one statement, built once, serves both back ends.
_NEW_RELATIONS = text(
    "INSERT INTO relations (namespace, relation_key, relation, position) "
    "VALUES (:namespace, :relation_key, :relation, :position) ON CONFLICT DO NOTHING"
)
_NEW_PAIRINGS = text(
    "INSERT INTO pairings (namespace, name_ref, id_ref, name, entity_id, position) "
    "VALUES (:namespace, :name_ref, :id_ref, :name, :entity_id, :position) ON CONFLICT DO NOTHING"
)
_TALLY = text(
    "INSERT INTO tallies (namespace, source, hour, events) VALUES (:namespace, :source, :hour, :events) "
    "ON CONFLICT (namespace, source, hour) DO UPDATE SET events = tallies.events + excluded.events"
)
Identity = tuple[str, str, str | None]


class Outcome(NamedTuple):
    status: Literal["recorded", "embargoed", "duplicate", "conflict", "rejected"]
    position: int | None = None
    reason: str | None = None


def record(
    database: Database, items: Sequence[Submission | Rejection], entries: Sequence[str] | None = None
) -> list[Outcome]:
    """Append what is new and keep what is refused, in one transaction. `entries` are the items' stream ids."""
    with database.write(APPEND_LOCK) as connection:
        return record_in(database, connection, items, entries)


def record_in(
    database: Database,
    connection: Connection,
    items: Sequence[Submission | Rejection],
    entries: Sequence[str] | None = None,
) -> list[Outcome]:
    """`record`, for a caller that holds `APPEND_LOCK`."""
    submissions = [item for item in items if isinstance(item, Submission)]
    position, last_recorded_at = connection.execute(HEAD).first() or (0, 0)
    stamper = Stamper(connection, last_recorded_at, submissions)
    known = _already_recorded(connection, submissions)
    intake = Intake(connection, submissions, stamper.now)
    aliases = AliasCheck(database, connection, [submission.event for submission in submissions])
    new: list[Recorded] = []

    def objection_to(alias: Event) -> str | None:
        append(database, connection, new)
        new.clear()
        return aliases.objection(alias)

    refused = []
    outcomes = []
    for index, item in enumerate(items):
        if isinstance(item, Rejection):
            outcome = Outcome("rejected", None, item.reason)
        elif first := known.get(identity := (item.event.namespace, item.event.source, item.event.id)):
            outcome = compare(item.event, first)
        elif item.event.embargo_until and intake.must_wait(item):
            conflict = intake.hold(item)
            outcome = Outcome("conflict" if conflict else "embargoed", None, conflict)
        elif aliases.concerns(item.event) and (objection := objection_to(item.event)):
            outcome = Outcome("rejected", None, objection)
        else:
            position += 1
            known[identity] = to_recorded(stamper.checked(item), position, stamper.recorded_at)
            new.append(known[identity])
            outcome = Outcome("recorded", position)
        outcomes.append(outcome)
        if outcome.reason:
            rejection = item if isinstance(item, Rejection) else as_rejection(item, outcome.reason)
            refused.append(refusal_row(rejection, outcome.status, entries[index] if entries else None))
    append(database, connection, new)
    store_held(database, connection, intake.rows)
    store_refusals(database, connection, refused)
    return outcomes


def append(database: Database, connection: Connection, new: Sequence[Recorded]) -> None:
    """Write events and what is derived from them. The caller holds `APPEND_LOCK`."""
    if not new:
        return
    _, last_recorded_at = connection.execute(HEAD).first() or (0, 0)
    # In a ledger whose indexes have outgrown the cache, going by subject visits each page of the largest only once.
    is_worth_sorting = len(new) > _LARGE_BATCH and new[0].position > _LARGE_LEDGER
    database.bulk_insert(connection, events, sorted(new, key=_subject) if is_worth_sorting else new)
    note_steps(connection, last_recorded_at, new)
    for statement, rows in (
        (_NEW_RELATIONS, _first_uses(new)),
        (_NEW_PAIRINGS, _first_pairs(new)),
        (_TALLY, _counts(new)),
    ):
        if rows:
            connection.execute(statement, rows)


def _subject(event: Recorded) -> str:
    return event.subject_ref or ""


def _first_uses(new: Sequence[Recorded]) -> list[dict[str, Any]]:
    first = {(event.namespace, event.relation_key): event for event in reversed(new) if event.relation_key}
    return [event._asdict() for event in first.values()]


def _first_pairs(new: Sequence[Recorded]) -> list[dict[str, Any]]:
    first: dict[tuple[str, str, str], int] = {}
    for event in new:
        if event.subject_id or event.object_id:
            for name, entity_id in event.pairs():
                first.setdefault((event.namespace, name, entity_id), event.position)
    return [
        {"namespace": namespace, "name": name, "entity_id": entity_id, "position": position}
        | {"name_ref": refs.name_ref(name), "id_ref": refs.id_ref(entity_id)}
        for (namespace, name, entity_id), position in first.items()
    ]


def _counts(new: Sequence[Recorded]) -> list[dict[str, Any]]:
    counts = Counter((event.namespace, event.source, event.recorded_at // HOUR * HOUR) for event in new)
    return [dict(zip(tallies.c.keys(), (*group, count), strict=True)) for group, count in counts.items()]


def _already_recorded(connection: Connection, submissions: Sequence[Submission]) -> dict[Identity, Recorded]:
    ids_by_source = defaultdict(list)
    for event, _, _ in submissions:
        ids_by_source[event.namespace, event.source].append(event.id or "")
    known: dict[Identity, Recorded] = {}
    for (namespace, source), ids in ids_by_source.items():
        whose = {"namespace": namespace, "source": source}
        # New ids usually sort after all recorded ones, and then one probe clears the whole batch.
        if connection.execute(_ANY_ID_BETWEEN, whose | {"first": min(ids), "last": max(ids)}).first():
            for batch in batched(ids, 5_000):
                rows = connection.execute(_WITH_IDS, whose | {"ids": batch})
                known |= {(namespace, source, row.event_id): Recorded._make(row) for row in rows}
    return known


def compare(event: Event, first: Recorded) -> Outcome:
    """What becomes of an event whose identity is recorded already."""
    kept = first.as_written()
    if event.embargo_until:
        event = event._replace(embargo_until=None)
    # Sending an erased event again must not bring its content back, not even as a refusal.
    if event == kept or first.meta == ERASED_META:
        return Outcome("duplicate", first.position)
    differing = ", ".join(name for name, new, old in zip(Event._fields, event, kept, strict=True) if new != old)
    reason = f"id {event.id} of source {event.source} is already recorded with another {differing}; use a new id"
    return Outcome("conflict", first.position, reason)
