"""Answers the watches that are due, and records how their answers changed."""

import threading
from collections.abc import Callable

import structlog

from ripplewire.answering.outcome import Outcome
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.base import ModelUnavailable
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.watching.causes import cause_of, differ
from ripplewire.watching.dependencies import Basis, basis_of
from ripplewire.watching.replies import WatchChange
from ripplewire.watching.schedule import MOST_CRASHES, Claimed, Refreshed, Schedule
from ripplewire.watching.touches import BATCH, touched_watches
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.moments import Moment, now_micros
from ripplewire_producers.replies import Answer, QuestionRequest

log = structlog.get_logger()

Ask = Callable[[Snapshot, QuestionRequest], Outcome]


class Refresher:
    """Each thread that calls `drain` is one watch in flight, so one that waits for the model holds up no other."""

    def __init__(self, ledger: Ledger, schedule: Schedule, ask: Ask, stop: threading.Event) -> None:
        self._ledger = ledger
        self._schedule = schedule
        self._ask = ask
        self._stop = stop
        self._in_flight: dict[str, Claimed] = {}

    def drain(self) -> None:
        """Answer watches until none is due."""
        while not self._stop.is_set() and (claimed := self._schedule.claim()):
            self._in_flight[claimed.claim] = claimed
            try:
                with structlog.contextvars.bound_contextvars(watch_id=claimed.id):
                    self._refresh(claimed)
            except (ModelUnavailable, Unavailable) as error:
                self._postpone(claimed, str(error))
            finally:
                del self._in_flight[claimed.claim]

    def held(self) -> list[Claimed]:
        return list(self._in_flight.values())

    def _refresh(self, claimed: Claimed) -> None:
        request = claimed.request
        then = self._ledger.snapshot(request.namespace, position=claimed.position).moved_to(Moment(claimed.instant))
        now = self._ledger.snapshot(request.namespace, request.at)
        if claimed.answer is None:
            now = then.moved_to(request.at) if request.at else then
        answer, basis = self._answer(claimed, now)
        # The passing of time changes nothing about a fixed date.
        next_date = None if request.at else basis.next_date(now)
        known = self._schedule.dependencies_of(claimed)
        if added := basis.dependencies - known:
            self._schedule.depend_on(claimed, added)
        check_again = (bool(added) or claimed.answer is None) and not self._catch_up(claimed, now.position)
        # A failed answer may not have got as far as the keys that matter.
        obsolete = known - basis.dependencies if answer.status != "failed" else set()
        change = _change(claimed, answer, basis, then, now)
        refreshed = Refreshed(answer, now.position, now.at_micros, next_date and next_date[0], obsolete, change)
        self._schedule.finish(claimed, refreshed, check_again=check_again)
        if change:
            cause = change.cause
            log.info("watch changed", event_id=cause and cause.id, source=cause and cause.source)

    def _answer(self, claimed: Claimed, snapshot: Snapshot) -> tuple[Answer, Basis]:
        try:
            if claimed.crashes >= MOST_CRASHES:
                raise RipplewireError(f"parked: its worker crashed {MOST_CRASHES} times while answering it")
            answer, reads, _ = self._ask(snapshot, claimed.request)
            return answer, basis_of(snapshot, claimed.request.question, answer, reads)
        except (ModelUnavailable, Unavailable):
            raise
        except RipplewireError as error:
            reason = str(error)
        except Exception as error:
            log.exception("watch failed unexpectedly")
            reason = f"internal error: {type(error).__name__}: {error}"
        return Answer(status="failed", reason=reason, position=snapshot.position), Basis()

    def _catch_up(self, claimed: Claimed, position: int) -> bool:
        """Match the events that the followers passed before the watch had its new dependencies.

        False if there are so many that answering it once more is cheaper.
        """
        head = self._ledger.head()
        if head - position > BATCH:
            return False
        if head > position and (touched_by := touched_watches(self._ledger, position, head).get(claimed.id)):
            self._schedule.touch({claimed.id: touched_by})
        return True

    def _postpone(self, claimed: Claimed, trouble: str) -> None:
        """An outage is no fault of the watch, so it is handed back rather than left to count as a crash."""
        log.warning("watch postponed", watch_id=claimed.id, reason=trouble)
        while not self._stop.is_set():
            try:
                return self._schedule.postpone(claimed, trouble)
            except DatabaseUnavailable:
                self._stop.wait(0.5)
        return None


def _change(claimed: Claimed, new: Answer, basis: Basis, then: Snapshot, now: Snapshot) -> WatchChange | None:
    old = claimed.answer
    if old is None or not differ(old, new, now):
        return None
    cause = cause_of(old, new, basis, then, now, claimed.touched_by)
    return WatchChange(
        number=0,
        watch_id=claimed.id,
        namespace=now.namespace,
        question=claimed.request.question,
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
