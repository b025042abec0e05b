"""Follows the ledger, and makes the watches that it touches due."""

import time

from ripplewire.ledger.ledger import Ledger
from ripplewire.watching.schedule import FOLLOWED, Schedule
from ripplewire.watching.tables import dependencies
from ripplewire.watching.touches import BATCH, touched_watches
from ripplewire.work.marks import Marks

_SAVE_SECONDS = 2


class Follower:
    """Every watch worker runs one. Matching an event twice is harmless, so none waits for another or for a lease."""

    def __init__(self, ledger: Ledger, schedule: Schedule) -> None:
        self._ledger = ledger
        self._schedule = schedule
        self._marks = Marks(ledger.database)
        self._position = 0
        self._next_save = 0.0

    def step(self) -> bool:
        """Match the next batch of events, and say whether more are waiting."""
        saved, head = self._marks.get(FOLLOWED), self._ledger.head()
        start = min(max(self._position, saved), head)
        until, touched = head, {}
        if start < head and self._ledger.database.rows(dependencies.select().limit(1)):
            until = min(head, start + BATCH)
            touched = touched_watches(self._ledger, start, until)
        # Saving the mark takes a turn from ingest on SQLite, so it is done only now and then.
        if touched or (until > saved and time.monotonic() >= self._next_save):
            self._schedule.touch(touched, until)
            self._next_save = time.monotonic() + _SAVE_SECONDS
        self._position = until
        return until < head
