"""Publishing the difference between a table and what its source last said.

The events go straight to the ledger. Were they to wait in the stream, a repeated run would not see them.
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from hashlib import sha256

from ripplewire.ingest.consumer import largest_batch
from ripplewire.ingest.snapshots.comparison import Comparison
from ripplewire.ingest.snapshots.last_word import said_about, subjects_of
from ripplewire.ingest.snapshots.table import MOST_LISTED, Table, read_snapshot
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recording import record
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.work.leases import Lease
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput, Unavailable
from ripplewire_producers.events import Event
from ripplewire_producers.moments import Moment, parse_moment
from ripplewire_producers.replies import Receipt
from ripplewire_producers.snapshots import Overridden, SnapshotRequest, TableDifference
from ripplewire_producers.sources.dates import iso_date
from ripplewire_producers.submissions import Submission, new_id

_SUBJECTS_AT_ONCE = 500
_LEASE_SECONDS = 30
_PATIENCE_SECONDS = 600


def publish_snapshot(
    ledger: Ledger, body: bytes, request: SnapshotRequest, sent_by: str | None = None
) -> TableDifference:
    """Raises `InvalidInput` on the field `force` where the difference has a `stop`."""
    start = None
    if request.valid_from:
        written = iso_date(request.valid_from, "valid_from", request.date_order, request.years_from)
        start = parse_moment(written, ledger.zone, "valid_from")
    table = read_snapshot(body, request, ledger.zone)
    with nullcontext(lambda: None) if request.dry_run else _turn(ledger, request) as keep_turn:
        now = ledger.snapshot(request.namespace)
        difference, events = _compare(now, table, request.source, start or Moment(now.at_micros), keep_turn)
        if request.dry_run:
            return difference
        if difference.stop and not request.force:
            raise InvalidInput("force", f"nothing was published, since {difference.stop}")
        del table
        stated = _record(ledger, _submissions(events, Moment(now.at_micros), sent_by), keep_turn)
    difference.overridden = _overridden(ledger, stated)
    difference.published = True
    return difference


def _compare(
    now: Snapshot, table: Table, source: str, start: Moment, keep_turn: Callable[[], None]
) -> tuple[TableDifference, list[Event]]:
    comparison = Comparison(table, source, start, now.zone, now.rules)
    known = subjects_of(now.log, source)
    for subject_refs in batched([*sorted(known - table.entities.keys()), *table.entities], _SUBJECTS_AT_ONCE):
        keep_turn()
        said = said_about(now.log, source, [ref for ref in subject_refs if ref in known])
        for ref in subject_refs:
            comparison.compare(ref, said.get(ref, []))
    difference = comparison.difference()
    if comparison.later_word and difference.events:
        later = comparison.later_word.text(now.zone)
        raise InvalidInput(
            "valid_from",
            f"{source} already has a word from {later}, and this table differs as of {difference.valid_from}; "
            "publish tables in the order of their dates, or first `ripplewire undo` the later ones",
        )
    return difference, comparison.events


def _submissions(events: Sequence[Event], now: Moment, sent_by: str | None) -> Iterator[Submission]:
    """All have one stamp, so they take effect together, and their ids keep them in order."""
    run = new_id()
    for number, event in enumerate(events, 1):
        # Left undated, a change is still read rightly if this clock turns out to be fast.
        valid_from = None if event.valid_from == now and event.op != "alias" else event.valid_from
        yield Submission(
            event._replace(id=f"{run}-{number:08d}", time=None, valid_from=valid_from), now.micros, sent_by
        )


def _record(
    ledger: Ledger, submissions: Iterable[Submission], keep_turn: Callable[[], None]
) -> list[tuple[Event, Receipt]]:
    """Returns the first few that state a value."""
    stated: list[tuple[Event, Receipt]] = []
    for items in batched(submissions, largest_batch(ledger.database)):
        keep_turn()
        for (event, *_), outcome in zip(items, record(ledger.database, items), strict=True):
            if len(stated) < MOST_LISTED and event.op in ("set", "add"):
                receipt = Receipt(source=event.source, id=event.id, status="recorded", position=outcome.position)
                stated.append((event, receipt))
    return stated


def _overridden(ledger: Ledger, stated: Sequence[tuple[Event, Receipt]]) -> list[Overridden]:
    ledger.explain([receipt for _, receipt in stated])
    return [
        Overridden(
            subject=event.subject or event.subject_id or "",
            relation=event.relation or "",
            object=event.object or event.object_id or "",
            receipt=receipt,
        )
        for event, receipt in stated
        if receipt.no_effect or (receipt.superseded_by and receipt.superseded_by.source != event.source)
    ]


@contextmanager
def _turn(ledger: Ledger, request: SnapshotRequest) -> Iterator[Callable[[], None]]:
    """One run at a time for each source, since a run that its user interrupted may still be going on here."""
    whose = sha256(f"{request.namespace}\0{request.source}".encode()).hexdigest()[:32]
    lease = Lease(ledger.database, f"snapshot.{whose}", new_id(), _LEASE_SECONDS)

    def keep() -> None:
        if not lease.hold():
            raise Unavailable(f"another snapshot of {request.source} is being published; repeat this one after it")

    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not lease.hold() and time.monotonic() < deadline:
        time.sleep(0.2)
    try:
        keep()
        yield keep
    finally:
        lease.release()
