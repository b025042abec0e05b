"""Listing, releasing and dropping what is under embargo.

Whatever ends an embargo deletes its row in the transaction that acts on it, so it ends once and in one way.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from typing import Any

import structlog
from sqlalchemy import ColumnElement, Connection, Row, delete, func, select, tuple_

from ripplewire.extraction.queue import LOCK as REPORTS_LOCK
from ripplewire.extraction.queue import ReportQueue
from ripplewire.ledger.cursors import check_page_size
from ripplewire.ledger.desk_tables import embargoes
from ripplewire.ledger.embargo import held_event
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recording import APPEND_LOCK, record_in
from ripplewire.work.marks import Marks, marks
from ripplewire_producers.desk import Embargoed, Embargoes
from ripplewire_producers.errors import BacklogFull, InvalidInput, NotFound
from ripplewire_producers.events import event_fields
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.submissions import Submission, next_stamp
from ripplewire_producers.text import check_storable, storable

log = structlog.get_logger()

_BATCH = 5_000
_LOOK_EVERY = SECOND // 10
_LAST_STAMP = "embargo.stamp"
_ORDER = (embargoes.c.until, embargoes.c.id)
_FIRST_UNTIL = select(func.min(embargoes.c.until))


class EmbargoDesk:
    def __init__(self, ledger: Ledger) -> None:
        self._database = ledger.database
        self._zone = ledger.zone
        self._nothing_due = range(0)  # instants

    def page(self, namespace: str, source: str | None = None, limit: int = 100, cursor: str | None = None) -> Embargoes:
        check_page_size(limit)
        wanted = _selected(namespace, None, source)
        query = select(embargoes).where(wanted).order_by(*_ORDER).limit(limit + 1)
        if cursor:
            until, _, last_id = storable(cursor).partition("-")
            if not until.isdecimal() or len(until) > 18:
                raise InvalidInput("cursor", "is not the `next` of a page of embargoes")
            query = query.where(tuple_(*_ORDER) > (int(until), last_id))
        rows = self._database.rows(query)
        return Embargoes(
            embargoes=[_as_reply(row, self._zone) for row in rows[:limit]],
            total=self._database.value(select(func.count()).select_from(embargoes).where(wanted)),
            next=f"{rows[limit - 1].until}-{rows[limit - 1].id}" if len(rows) > limit else None,
        )

    def release(self, namespace: str, ids: Sequence[str] | None = None, source: str | None = None) -> int:
        """Record or queue them now, and return how many there were."""
        return self._release_all(self._chosen(namespace, ids, source))

    def drop(self, namespace: str, ids: Sequence[str] | None = None, source: str | None = None) -> int:
        chosen = self._chosen(namespace, ids, source)
        with self._database.write() as connection:
            dropped = connection.execute(delete(embargoes).where(chosen)).rowcount
        log.info("embargoed items dropped", namespace=namespace, count=dropped)
        return dropped

    def release_due(self) -> int:
        """Cheap enough to call before every read. It may take `_LOOK_EVERY` to notice a new embargo."""
        now = now_micros()
        if now in self._nothing_due:
            return 0
        first = self._database.value(_FIRST_UNTIL) or now + _LOOK_EVERY
        self._nothing_due = range(now, min(first, now + _LOOK_EVERY))
        if first <= now:
            with suppress(BacklogFull):  # Reports stay here until their queue has room.
                return self._release_all(embargoes.c.until <= now)
        return 0

    def _chosen(self, namespace: str, ids: Sequence[str] | None, source: str | None) -> ColumnElement[bool]:
        if isinstance(ids, str) or bool(ids) == bool(source):
            raise InvalidInput("ids", "give either a list of ids or a source")
        chosen = _selected(namespace, ids, source)
        found = select(embargoes.c.id).where(chosen).limit(len(ids) if ids else 1)
        held = {row.id for row in self._database.rows(found)}
        if missing := [one for one in ids or () if one not in held]:
            raise NotFound(f"nothing with the id {storable(missing[0])[:100]} is under embargo; nothing was changed")
        if not held:
            raise NotFound(f"the source {source} has nothing under embargo in the namespace {namespace}")
        return chosen

    def _release_all(self, chosen: ColumnElement[bool]) -> int:
        released = 0
        for kind, lock, act in (("event", APPEND_LOCK, self._record), ("report", REPORTS_LOCK, self._queue)):
            batch = select(embargoes.c.id).where(chosen, embargoes.c.kind == kind).order_by(*_ORDER).limit(_BATCH)
            while self._database.rows(batch.limit(1)):
                with self._database.write(lock) as connection:
                    taken = connection.execute(delete(embargoes).where(embargoes.c.id.in_(batch)).returning(embargoes))
                    rows = sorted(taken, key=lambda row: (row.until, row.id))
                    act(connection, rows)
                released += len(rows)
                log.info("embargo ended", kind=kind, count=len(rows))
        return released

    def _record(self, connection: Connection, rows: Sequence[Row[Any]]) -> None:
        """An undated event is dated at its embargo, however late this runs, and after those sent before it."""
        last = connection.scalar(select(marks.c.value).where(marks.c.name == _LAST_STAMP)) or 0
        now, submissions = now_micros(), []
        for row in rows:
            event = held_event(row.body)
            if row.until > now:
                stamp = next_stamp()
            else:
                stamp = last = last + 1 if row.until <= last < row.until + SECOND else row.until
            if event.valid_to and not (event.time or event.valid_from):
                stamp = min(stamp, event.valid_to.micros - 1)
            submissions.append(Submission(event, stamp, row.sent_by))
        Marks(self._database).set(connection, _LAST_STAMP, last)
        record_in(self._database, connection, submissions)

    def _queue(self, connection: Connection, rows: Sequence[Row[Any]]) -> None:
        for row in rows:
            request = ReportRequest.model_validate_json(row.body)
            request.time = request.time or Moment(min(row.until, now_micros())).text()
            ReportQueue(self._database, self._zone).submit_in(connection, request, row.sent_by, row.id)


def _selected(namespace: str, ids: Sequence[str] | None, source: str | None) -> ColumnElement[bool]:
    selected = embargoes.c.namespace == check_storable("namespace", namespace)
    if ids:
        selected &= embargoes.c.id.in_([storable(one) for one in ids])
    if source:
        selected &= embargoes.c.source == check_storable("source", source)
    return selected


def _as_reply(row: Row[Any], zone: tzinfo) -> Embargoed:
    if row.kind == "event":
        event = held_event(row.body)
        dates = {name: part.text(zone) for name, part in event._asdict().items() if isinstance(part, Moment)}
        content = event_fields(event) | dates
    else:
        content = json.loads(row.body)
    times = {"embargo_until": Moment(row.until).text(), "sent_at": Moment(row.sent_at).text()}
    return Embargoed.model_validate(row._asdict() | times | {"content": content})
