"""Pruning what would otherwise only grow. Each function deletes a bounded batch, and returns its size."""

from itertools import takewhile

import redis
from sqlalchemy import delete, func, select

from ripplewire.extraction.queue import LOCK as REVIEW_LOCK
from ripplewire.extraction.tables import evidence, proposals, reports
from ripplewire.ingest.consumer import GROUP
from ripplewire.ledger.tables import refusals
from ripplewire.storage.database import Database
from ripplewire.watching.changes import ChangeLog
from ripplewire.watching.tables import changes
from ripplewire_producers.moments import SECOND, now_micros, parse_moment
from ripplewire_producers.stream import STREAM

_BATCH = 1_000
_DEAD_AFTER_MS = 3_600_000
# One script, since deleting a consumer that has just been handed an entry would lose that entry.
_DELETE_IF_EMPTY_HANDED = """
if #redis.call('XPENDING', KEYS[1], ARGV[1], '-', '+', 1, ARGV[2]) > 0 then return 0 end
redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], ARGV[2])
return 1
"""


def forget_history(database: Database, days: float | None) -> int:
    if days is None:
        return 0
    before = max(0, now_micros() - int(days * 86_400 * SECOND))
    return sum(forget(database, before) for forget in (_forget_changes, _forget_refusals, _forget_proposals))


def forget_dead_consumers(client: redis.Redis, idle_ms: int = _DEAD_AFTER_MS) -> int:
    """Each start of an ingest worker leaves a name in Redis. A living one that is deleted returns by reading."""
    if not client.exists(STREAM) or not client.xinfo_groups(STREAM):
        return 0
    idle = [one["name"] for one in client.xinfo_consumers(STREAM, GROUP) if one["idle"] >= idle_ms]
    return sum(int(client.eval(_DELETE_IF_EMPTY_HANDED, 1, STREAM, GROUP, name)) for name in idle[:_BATCH])


def _forget_changes(database: Database, before: int) -> int:
    oldest = ChangeLog(database).oldest(_BATCH)
    old = list(takewhile(lambda change: parse_moment(change.changed_at).micros < before, oldest))
    if not old:
        return 0
    with database.write() as connection:
        return connection.execute(delete(changes).where(changes.c.number <= old[-1].number)).rowcount


def _forget_refusals(database: Database, before: int) -> int:
    """A parked event was accepted, and this is its only copy."""
    is_old = (refusals.c.refused_at < before) & (refusals.c.kind != "parked")
    numbers = [row.number for row in database.rows(select(refusals.c.number).where(is_old).limit(_BATCH))]
    if not numbers:
        return 0
    with database.write() as connection:
        return connection.execute(delete(refusals).where(is_old, refusals.c.number.in_(numbers))).rowcount


def _forget_proposals(database: Database, before: int) -> int:
    """One that no reviewer decided is as old as the reading of its report."""
    is_settled = (proposals.c.status != "pending") & proposals.c.unsent_since.is_(None)
    is_old = func.coalesce(proposals.c.reviewed_at, reports.c.due_at) < before
    old = select(proposals.c.id).join(reports).where(is_settled, is_old).limit(_BATCH)
    if not database.rows(old.limit(1)):
        return 0
    with database.write(REVIEW_LOCK) as connection:
        ids = connection.scalars(old).all()
        connection.execute(delete(evidence).where(evidence.c.proposal_id.in_(ids)))
        return connection.execute(delete(proposals).where(proposals.c.id.in_(ids))).rowcount
