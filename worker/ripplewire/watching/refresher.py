"""Answers a watch again, and works out how its answer changed."""

import json
from collections.abc import Callable

import structlog

from ripplewire.answering.outcome import Outcome
from ripplewire.answering.querying.executor import run_query
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.watching.causes import cause_of, differ
from ripplewire.watching.dependencies import Basis, basis_of
from ripplewire.watching.schedule import Refreshed, Schedule
from ripplewire.watching.touches import BATCH, touched_watches
from ripplewire.work.queue import Item
from ripplewire.work.runner import Write
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, QuestionRequest
from ripplewire_producers.watches import WatchChange, WatchRequest

log = structlog.get_logger()

Ask = Callable[[Snapshot, QuestionRequest], Outcome]


class Refresher:
    """The `attempt` and `fail` of watches; see `Kind`."""

    def __init__(self, ledger: Ledger, schedule: Schedule, ask: Ask) -> None:
        self._ledger = ledger
        self._schedule = schedule
        self._ask = ask

    def attempt(self, watch: Item) -> Write:
        request = request_of(watch)
        then, now = self._snapshots(watch)
        outcome = _run(now, request.query) if request.query else self._ask(now, request)
        basis = basis_of(now, None if request.query else request.question, outcome)
        return self._prepare(watch, outcome.answer, basis, then, now)

    def fail(self, watch: Item, reason: str) -> None:
        """A failure is an answer too, so that whoever follows the watch hears of it."""
        then, now = self._snapshots(watch)
        write = self._prepare(watch, Answer(status="failed", reason=reason, position=now.position), Basis(), then, now)
        write()

    def _snapshots(self, watch: Item) -> tuple[Snapshot, Snapshot]:
        """Those of its last answer and of its next. The first answer is as of when the watch was made."""
        at = request_of(watch).at
        then = self._ledger.snapshot(watch.namespace, position=watch.position).moved_to(Moment(watch.instant))
        if watch.answer:
            return then, self._ledger.snapshot(watch.namespace, at)
        return then, then.moved_to(at) if at else then

    def _prepare(self, watch: Item, answer: Answer, basis: Basis, then: Snapshot, now: Snapshot) -> Write:
        # The passing of time changes nothing about a fixed date.
        expires_at = None if request_of(watch).at else basis.expires_at(now)
        known = self._schedule.dependencies_of(watch)
        if added := basis.dependencies - known:
            self._schedule.depend_on(watch, added)
        check_again = (bool(added) or not watch.answer) and not self._catch_up(watch, now.position)
        # A failed answer may not have got as far as the keys that matter.
        obsolete = known - basis.dependencies if answer.status != "failed" else set()
        change = _change(watch, answer, basis, then, now)
        refreshed = Refreshed(answer, now.position, now.at_micros, expires_at, obsolete, change)

        def write() -> None:
            self._schedule.finish(watch, refreshed, check_again=check_again)
            if change:
                cause = change.cause
                log.info("watch changed", event_id=cause and cause.id, source=cause and cause.source)

        return write

    def _catch_up(self, watch: Item, position: int) -> bool:
        """Match the events that the followers passed before the watch had its new dependencies.

        False if there are so many that answering it once more is cheaper.
        """
        head = self._ledger.head()
        if head - position > BATCH:
            return False
        if head > position and (touched_by := touched_watches(self._ledger, position, head).get(watch.id)):
            self._schedule.touch({watch.id: touched_by})
        return True


def request_of(watch: Item) -> WatchRequest:
    return WatchRequest.model_validate(json.loads(watch.request))


def _run(snapshot: Snapshot, query: Query) -> Outcome:
    try:
        return run_query(snapshot, query)
    except InvalidInput as error:  # The ledger has grown past what one query may read.
        return Outcome(Answer(status="failed", reason=str(error), query=query, position=snapshot.position), [])


def _change(watch: Item, new: Answer, basis: Basis, then: Snapshot, now: Snapshot) -> WatchChange | None:
    if not watch.answer:
        return None
    old = Answer.model_validate(json.loads(watch.answer))
    if not differ(old, new, now):
        return None
    cause = cause_of(old, new, basis, then, now, watch.touched_by, watch.expires_at)
    return WatchChange(
        number=0,
        watch_id=watch.id,
        namespace=now.namespace,
        question=request_of(watch).question,
        ref=watch.ref,
        changed_at=Moment(now_micros()).text(),
        position=now.position,
        old=old.answer,
        new=new.answer,
        old_status=old.status,
        new_status=new.status,
        old_hops=old.hops,
        new_hops=new.hops,
        trigger=cause.trigger,
        cause=cause.event and cause.event.as_reply(now.zone),
    )
