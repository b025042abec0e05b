"""Counts what a read asks of the database."""

from contextlib import contextmanager


@contextmanager
def fetches(ledger):
    """The number of rows of each statement."""
    counts, rows = [], ledger.database.rows

    def counting(*arguments):
        found = rows(*arguments)
        counts.append(len(found))
        return found

    ledger.database.rows = counting
    try:
        yield counts
    finally:
        del ledger.database.rows
