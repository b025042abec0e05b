"""Making, reading and deleting watches."""

import json
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, delete, func, insert, select

from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.words import in_words
from ripplewire.ledger.ledger import Ledger
from ripplewire.watching.changes import ChangeLog
from ripplewire.watching.schedule import FOLLOWED, LOCK
from ripplewire.watching.tables import changes, dependencies, watches
from ripplewire.watching.touches import BATCH, touched_watches
from ripplewire.webhooks.tables import subscriptions
from ripplewire.work.marks import Marks
from ripplewire_producers.errors import InvalidInput, NotFound
from ripplewire_producers.moments import SECOND, Moment, now_micros
from ripplewire_producers.replies import QuestionRequest
from ripplewire_producers.submissions import new_id
from ripplewire_producers.text import storable
from ripplewire_producers.watches import Watch, WatchChange, WatchRequest

_CHANGES_SHOWN = 100
_LONGEST_TITLE = 400  # characters, which is within the limit of a question
_OVERDUE = 10 * SECOND


class _Unfollowed(NamedTuple):
    """What the events that no worker has matched yet mean for the watches."""

    touched: Mapping[str, int]
    is_overdue: bool = False
    may_touch_any: bool = False


class Watches:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._database = ledger.database
        self.changes = ChangeLog(ledger.database)

    def create(self, requests: Sequence[QuestionRequest], created_by: str | None = None) -> list[str]:
        """Returns their ids. Each is first answered as of now, so an edit that beats the worker is still a change."""
        requests = [self._checked(request) for request in requests]
        now = self._ledger.snapshot()
        ids = [new_id() for _ in requests]
        start = {"position": now.position, "instant": now.at_micros, "touched_by": 0, "crashes": 0}
        made = {"created_at": now_micros(), "due_at": now_micros(), "created_by": created_by, **start}
        rows = [
            {"id": watch_id, "namespace": request.namespace, "ref": request.ref, "request": _stored(request), **made}
            for watch_id, request in zip(ids, requests, strict=True)
        ]
        with self._database.write() as connection:
            connection.execute(insert(watches), rows)
        return ids

    def get(self, watch_id: str) -> Watch:
        unfollowed = self._unfollowed()
        rows = self._database.rows(select(watches).where(watches.c.id == storable(watch_id)))
        if not rows:
            raise NotFound(f"there is no watch with the id {storable(watch_id)[:100]}")
        row = rows[0]
        latest = self.changes.newest(row.namespace, row.id, _CHANGES_SHOWN)
        # One may have been recorded since the row was read.
        return _as_watch(row, [change for change in latest[::-1] if change.position <= row.position], unfollowed)

    def newest(
        self, namespace: str, limit: int, before: str | None = None, ref: str | None = None, question: str | None = None
    ) -> list[Watch]:
        """Each with its latest change."""
        unfollowed = self._unfollowed()
        query = select(watches).where(watches.c.namespace == namespace)
        if ref:
            query = query.where(watches.c.ref == ref)
        if question:
            query = query.where(watches.c.request.icontains(f'"question": {json.dumps(question)}', autoescape=True))
        if before:
            query = query.where(watches.c.id < storable(before))
        rows = self._database.rows(query.order_by(watches.c.id.desc()).limit(limit))
        latest = {change.watch_id: [change] for change in self.changes.latest_of_each([row.id for row in rows])}
        return [_as_watch(row, latest.get(row.id, []), unfollowed) for row in rows]

    def delete(self, watch_id: str) -> None:
        with self._database.write(LOCK) as connection:
            delete_watches(connection, [storable(watch_id)])

    def count(self, namespace: str | None = None) -> int:
        query = select(func.count()).select_from(watches)
        return int(self._database.value(query.where(watches.c.namespace == namespace) if namespace else query))

    def _checked(self, request: QuestionRequest) -> QuestionRequest:
        """A query is run once, so that a mistake in it is reported to whoever made it."""
        if request.known_at is not None or request.position is not None:
            clock = "position" if request.known_at is None else "known_at"
            raise InvalidInput(clock, "would keep every later edit from the watch; ask a question instead")
        if not isinstance(request, WatchRequest) or not request.query:
            if not request.question:
                raise InvalidInput("question", "give a question or a query")
            return request
        if request.strategy or request.options:
            raise InvalidInput("strategy" if request.strategy else "options", "is for a question, not a query")
        run_query(self._ledger.snapshot(request.namespace, request.at), request.query)
        title = request.question or storable(in_words(request.query))[:_LONGEST_TITLE]
        return request.model_copy(update={"question": title})

    def _unfollowed(self) -> _Unfollowed:
        """Matched here, so that a watch read straight after an edit already says that it is stale."""
        followed, head = Marks(self._database).get(FOLLOWED), self._ledger.head()
        if followed >= head:
            return _Unfollowed({})
        is_overdue = self._ledger.after(followed, 1)[0].recorded_at < now_micros() - _OVERDUE
        if head - followed > BATCH:
            return _Unfollowed({}, is_overdue, may_touch_any=is_overdue)
        return _Unfollowed(touched_watches(self._ledger, followed, head), is_overdue)


def delete_watches(connection: Connection, watch_ids: Collection[str]) -> None:
    """With all that belongs to them."""
    for column in (watches.c.id, dependencies.c.watch_id, changes.c.watch_id, subscriptions.c.watch_id):
        connection.execute(delete(column.table).where(column.in_(watch_ids)))


def _stored(request: QuestionRequest) -> str:
    query = request.query if isinstance(request, WatchRequest) else None
    return json.dumps(request.model_dump() | {"query": query and query.written()})


def _as_watch(row: Row[*tuple[Any, ...]], latest: list[WatchChange], unfollowed: _Unfollowed) -> Watch:
    request = json.loads(row.request)
    answer = json.loads(row.answer) if row.answer else {"status": "running" if row.claim else "queued"}
    has_expired = row.expires_at is not None and row.expires_at <= now_micros()
    is_touched = unfollowed.may_touch_any or max(row.touched_by, unfollowed.touched.get(row.id, 0)) > row.position
    is_stale = bool(row.answer) and (is_touched or has_expired or row.trouble is not None)
    is_held_up = unfollowed.is_overdue and (is_stale or not row.answer)
    watch = Watch.model_validate(
        {"query": request.get("query")}
        | answer
        | {name: request[name] for name in ("question", "namespace", "strict", "at")}
        | {"id": row.id, "ref": row.ref, "created_at": Moment(row.created_at).text(), "created_by": row.created_by}
        | {"stale": is_stale, "changes": latest}
        | {"trouble": row.trouble or ("the watch workers are stopped, or behind the ledger" if is_held_up else None)}
    )
    watch.read_as = in_words(watch.query) if watch.query else None
    return watch
