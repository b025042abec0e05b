"""An answer worker's side of the queue."""

import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import structlog

from ripplewire.models.base import ModelUnavailable
from ripplewire.questions.queue import LEASE, Claimed, QuestionQueue
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.replies import Answer, QuestionRequest

if TYPE_CHECKING:
    from ripplewire.answering.outcome import Outcome

log = structlog.get_logger()
RENEW_SECONDS = 2
# Calls to the model end at the question's deadline. A question that runs this much longer is stuck in something else.
_OVERRUN_SECONDS = 300


class Answerer:
    """Each thread that calls `drain` is one question in flight, which lets the model batch."""

    def __init__(
        self,
        queue: QuestionQueue,
        answer: Callable[[QuestionRequest], "Outcome"],
        question_timeout: float,
        outage_patience: float,
        stop: threading.Event,
    ) -> None:
        self._queue = queue
        self._answer = answer
        self._longest_try = question_timeout + _OVERRUN_SECONDS
        self._outage_patience = outage_patience
        self._stop = stop
        self._claiming = threading.Lock()
        self._in_flight: dict[str, Claimed] = {}
        self._swept_at = self._sweeping_since = -math.inf
        # Not a Celery task: leases must be renewed even while the broker is away.
        threading.Thread(target=self._renew_leases, name="question-leases", daemon=True).start()

    def drain(self) -> None:
        """Answer questions until none is due."""
        while not self._stop.is_set() and (claimed := self._claim()):
            try:
                with structlog.contextvars.bound_contextvars(question_id=claimed.id):
                    self._settle(claimed)
            finally:
                del self._in_flight[claimed.claim]

    def recover(self) -> None:
        """Take back the questions of dead workers. Call it every second or so.

        No lease can be renewed while the database is away, so after a gap the living first get time to renew theirs.
        """
        self._queue.due(1)  # Raises while the database is away.
        now = time.monotonic()
        if now - self._swept_at > LEASE / SECOND - 2 * RENEW_SECONDS:
            self._sweeping_since = now
        self._swept_at = now
        if now - self._sweeping_since > 2 * RENEW_SECONDS:
            self._queue.recover()

    def free_of(self, slots: int) -> int:
        return max(0, slots - len(self._in_flight))

    def release(self) -> None:
        self._queue.release(self._held())

    def _claim(self) -> Claimed | None:
        with self._claiming:
            claimed = self._queue.claim(accept_suspects=not any(other.is_suspect for other in self._held()))
            if claimed:
                self._in_flight[claimed.claim] = claimed
            return claimed

    def _settle(self, claimed: Claimed) -> None:
        reads = []
        try:
            outcome = self._answer(claimed.request)
            answer, reads = outcome.answer, [read._asdict() for read in outcome.reads]
        except (ModelUnavailable, Unavailable) as error:
            waited = (now_micros() - claimed.trouble_since) / SECOND if claimed.trouble_since else 0.0
            if waited < self._outage_patience or isinstance(error, DatabaseUnavailable):
                log.warning("question postponed", reason=str(error))
                trouble, pause = str(error), min(max(waited / 2, 1), 10)
                self._outlast_database(lambda: self._queue.postpone(claimed, trouble, pause))
                return
            answer = Answer(status="failed", reason=str(error))
        except RipplewireError as error:
            answer = Answer(status="failed", reason=str(error))
        except Exception as error:
            log.exception("question failed unexpectedly")
            answer = Answer(status="failed", reason=f"internal error: {type(error).__name__}: {error}")
        self._outlast_database(lambda: self._queue.finish(claimed, answer, reads))
        log.info("question finished", status=answer.status, reason=answer.reason, **answer.usage.model_dump())

    def _outlast_database(self, write: Callable[[], None]) -> None:
        while not self._stop.is_set():
            try:
                return write()
            except DatabaseUnavailable:
                time.sleep(0.5)
        return None

    def _held(self) -> list[Claimed]:
        return list(self._in_flight.values())

    def _renew_leases(self) -> None:
        while not self._stop.wait(RENEW_SECONDS):
            try:
                self._queue.renew(self._held())
                self._fail_the_stuck()
            except Exception as error:  # If this thread ended, every slow question would count as a crash.
                log.warning("cannot renew leases", reason=str(error))

    def _fail_the_stuck(self) -> None:
        """A thread cannot be stopped, but its question can still be given a final status."""
        for claimed in self._held():
            if time.monotonic() - claimed.began > self._longest_try:
                reason = f"it was still running after {self._longest_try:.0f} seconds"
                self._queue.finish(claimed, Answer(status="failed", reason=reason))
