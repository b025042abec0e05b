"""The way in to the ledger: record events, take snapshots, follow the log."""

from collections.abc import Iterable, Sequence
from datetime import UTC, tzinfo
from functools import lru_cache, partial

from sqlalchemy import bindparam, func, select

from ripplewire.ledger.clock import Clock, Steps
from ripplewire.ledger.log import Features, Log
from ripplewire.ledger.recall import Recall
from ripplewire.ledger.receipts import annotate
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.recording import HEAD, record
from ripplewire.ledger.refusals import Refusals
from ripplewire.ledger.screening import screen
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, tallies
from ripplewire.storage.database import Database
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.moments import When, parse_moment
from ripplewire_producers.replies import Receipt
from ripplewire_producers.submissions import first_receipt, submit
from ripplewire_producers.text import check_storable

_BATCH = 2_000
_NAMESPACES_REMEMBERED = 256
_AFTER = (
    select(events).where(events.c.position > bindparam("after")).order_by(events.c.position).limit(bindparam("limit"))
)


def _features_at(database: Database, namespace: str, head: int) -> Features:
    return Log(database, namespace, head, Steps()).features


class Ledger:
    """Safe to share between threads."""

    def __init__(self, database: Database, zone: tzinfo = UTC) -> None:
        self.database = database
        self.zone = zone
        self.clock = Clock(database)
        self.recall = Recall(database)
        self.refusals = Refusals(database)
        # They can change only when the head moves.
        self._features = lru_cache(_NAMESPACES_REMEMBERED)(partial(_features_at, database))

    @classmethod
    def open(cls, url: str, zone: tzinfo = UTC) -> "Ledger":
        return cls(Database.open(url), zone)

    def record(self, raw_events: Iterable[object], sent_by: str | None = None) -> list[Receipt]:
        """Record events directly, with no queue. Returns once they are durable, with a receipt for each."""
        receipts = []
        for batch in batched(raw_events, _BATCH):
            items = [submit(raw, self.zone, sent_by) for raw in batch]
            for item, outcome in zip(items, record(self.database, items), strict=True):
                receipt = first_receipt(item)
                receipt.status, receipt.position, receipt.reason = outcome
                receipts.append(receipt)
        return receipts

    def explain(self, receipts: Sequence[Receipt]) -> None:
        """Say on their receipts which recorded events do nothing, or no longer hold."""
        for batch in batched((receipt for receipt in receipts if receipt.position and not receipt.refused), _BATCH):
            for namespace, screened in screen(self.database, {receipt.position or 0 for receipt in batch}).items():
                snapshot = self.snapshot(namespace)
                wanted = screened.worth_a_look(snapshot)
                annotate(snapshot, [receipt for receipt in batch if receipt.position in wanted])

    def head(self) -> int:
        """The last position. Positions count from 1 with no gaps, across all namespaces."""
        return int(self.database.value(HEAD) or 0)

    def position_at(self, known_at_micros: int) -> int:
        return self.clock.position_at(known_at_micros)

    def snapshot(
        self,
        namespace: str = DEFAULT,
        at: When | None = None,
        known_at: When | None = None,
        position: int | None = None,
        *,
        withdrawn: frozenset[int] = frozenset(),
    ) -> Snapshot:
        """`at` is what was true then; `known_at` or `position` keeps only what was recorded by then."""
        head, instant, steps = self.clock.present()
        if known_at is not None and position is not None:
            raise InvalidInput("position", "give known_at or position, not both")
        if known_at is not None:
            instant = parse_moment(known_at, self.zone, "known_at").micros
            position = self.position_at(instant)
        if position is not None and position < 0:
            raise InvalidInput("position", "must not be negative")
        if at is not None:
            instant = parse_moment(at, self.zone, "at").micros
        position = head if position is None else min(position, head)
        log = Log(self.database, check_storable("namespace", namespace), position, steps, withdrawn)
        log.features = self._features(namespace, head)
        return Snapshot(log, instant, self.zone)

    def after(self, position: int, limit: int = _BATCH) -> list[Recorded]:
        """The next events of all namespaces. A follower that passes the last position it saw misses none."""
        return [Recorded._make(row) for row in self.database.rows(_AFTER, {"after": position, "limit": limit})]

    def count(self, namespace: str | None = None) -> int:
        if namespace is None:
            return self.head()
        return int(self.database.value(select(func.sum(tallies.c.events)).where(tallies.c.namespace == namespace)) or 0)

    def namespaces(self) -> list[str]:
        return [row[0] for row in self.database.rows(select(tallies.c.namespace).distinct().order_by("namespace"))]
