from sqlalchemy import update

from ripplewire.work.queue import SIGHTINGS


def lapse(database, queue, item):
    """As if its worker had stopped renewing its lease a while ago."""
    with database.write() as connection:
        connection.execute(update(queue.table).where(queue.table.c.id == item.id).values(due_at=0))


def crash(database, queue, item):
    """As if its worker had died, and another had noticed."""
    lapse(database, queue, item)
    for _ in range(SIGHTINGS):
        queue.recover()
