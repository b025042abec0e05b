"""A worker's side of a `LeasedQueue`: it claims items, keeps their leases, and settles each try."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import structlog

from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.work.quarantine import LAST_TRY, MOST_CRASHES, Quarantine
from ripplewire.work.queue import Item, LeasedQueue
from ripplewire_producers.errors import RipplewireError, Unavailable
from ripplewire_producers.submissions import new_id

log = structlog.get_logger()

# Calls to the model end at their deadline. A try that runs this much longer is stuck in something else.
OVERRUN_SECONDS = 300.0

# One slot in this many is kept for urgent items.
_ONE_KEPT_IN = 8

Write = Callable[[], None]


@dataclass(frozen=True)
class Kind:
    """One kind of queued work.

    `attempt` does an item's work, and returns the write that finishes it, which is repeated until the database takes
    it. If `attempt` raises `Unavailable`, the item is postponed. If it raises anything else, `fail` records why.
    """

    name: str
    queue: LeasedQueue
    attempt: Callable[[Item], Write]
    fail: Callable[[Item, str], None]
    slots: int  # items in flight at once, which lets the model batch
    model_seconds: float  # the longest that one try may wait for the model
    outage_patience: float = math.inf  # seconds after which an item stops waiting for the model or the index


@dataclass
class _Try:
    item: Item
    began: float = field(default_factory=time.monotonic)
    is_writing: bool = False  # its work is over, and it waits only for the database
    is_stuck: bool = False


class Runner:
    def __init__(self, kind: Kind, quarantine: Quarantine, stop: threading.Event) -> None:
        self.kind = kind
        self._queue = kind.queue
        self._quarantine = quarantine
        self._stop = stop
        self._slots = threading.Semaphore(kind.slots)
        self._tries: dict[str, _Try] = {}

    def drain(self) -> None:
        """Work on one item after another until none is due. Returns at once if every slot is taken."""
        if not self._slots.acquire(blocking=False):
            return
        try:
            while current := self._claim():
                with structlog.contextvars.bound_contextvars(**{f"{self.kind.name}_id": current.item.id}):
                    self._run(current)
        except Exception:
            log.exception("cannot settle an item", kind=self.kind.name)
        finally:
            self._slots.release()

    def sweep(self) -> None:
        """Start the items that no wake-up has: it was lost, or their time came later. Never waits for one."""
        self._fail_the_stuck()
        name, slots = self.kind.name, self.kind.slots
        if self.slots()["stuck"] == slots:
            self._quarantine.needing_room.discard(name)
            raise RipplewireError(f"all of this worker's slots are held by a stuck {name}; restart it")
        free = slots - len(self._tries)
        upcoming = self._queue.crashes_of_next(max(free, 1))
        if upcoming and upcoming[0] == LAST_TRY:
            self._quarantine.needing_room.add(name)
        else:
            self._quarantine.needing_room.discard(name)
        for _ in range(min(free, len(upcoming))):
            threading.Thread(target=self.drain, name=name, daemon=True).start()

    def tend_leases(self) -> None:
        """Call it every `RENEW_SECONDS`, from a thread that nothing else can hold up."""
        self._queue.renew([current.item for current in self._in_flight() if not current.is_stuck])
        self._queue.recover()

    def slots(self) -> dict[str, int]:
        tries = self._in_flight()
        return {"slots": self.kind.slots, "busy": len(tries), "stuck": sum(current.is_stuck for current in tries)}

    def release(self) -> None:
        """Hand back what is in flight, once `stop` is set."""
        with self._quarantine.lock:
            self._queue.release(list(self._tries))

    def _claim(self) -> _Try | None:
        claim, quarantine = new_id(), self._quarantine
        try:
            with quarantine.lock:
                barred = quarantine.barred_crashes(self.kind.name)
                if self._stop.is_set() or barred is None:
                    return None
                if not (item := self._queue.claim(claim, barred, only_urgent=self._has_only_kept_slots())):
                    return None
                quarantine.running[claim] = item.crashes
                self._tries[claim] = _Try(item)
                return self._tries[claim]
        except DatabaseUnavailable:
            # The claim may have been committed just as the database went, and its lease would lapse like a crash.
            self._outlast_database(partial(self._queue.release, [claim]))
            return None

    def _has_only_kept_slots(self) -> bool:
        unhurried = sum(
            not self._queue.is_urgent(current.item) for current in self._in_flight() if not current.is_stuck
        )
        usable = self.kind.slots - self.slots()["stuck"]
        return unhurried >= usable - usable // _ONE_KEPT_IN

    def _run(self, current: _Try) -> None:
        item = current.item
        try:
            if item.crashes >= MOST_CRASHES:
                raise RipplewireError(f"parked: its worker crashed {MOST_CRASHES} times while working on it")
            self._write(current, self.kind.attempt(item))
        except Exception as error:
            self._write(current, self._after_error(item, error))
        finally:
            del self._tries[item.claim]
            self._quarantine.running.pop(item.claim, None)

    def _after_error(self, item: Item, error: Exception) -> Write:
        """The rule for outages: the item waits, and nothing is held against it."""
        reason = str(error)
        is_patient = self._queue.seconds_waited(item) < self.kind.outage_patience
        if isinstance(error, DatabaseUnavailable) or (isinstance(error, Unavailable) and is_patient):
            log.warning(f"{self.kind.name} postponed", reason=reason)
            return partial(self._queue.postpone, item, reason)
        if isinstance(error, RipplewireError):
            log.warning(f"{self.kind.name} failed", reason=reason)
            return partial(self.kind.fail, item, reason)
        log.error(f"{self.kind.name} failed unexpectedly", exc_info=error)
        return partial(self.kind.fail, item, f"internal error: {type(error).__name__}: {reason}")

    def _write(self, current: _Try, write: Write) -> None:
        current.is_writing = True
        self._outlast_database(write)

    def _outlast_database(self, write: Write) -> None:
        while True:
            try:
                return write()
            except DatabaseUnavailable:
                time.sleep(0.5)

    def _fail_the_stuck(self) -> None:
        """A thread cannot be stopped, and keeps its slot, but its item can still be given a final status."""
        longest = self.kind.model_seconds + OVERRUN_SECONDS
        for current in self._in_flight():
            if time.monotonic() - current.began > longest and not current.is_writing and not current.is_stuck:
                self.kind.fail(current.item, f"it was still running after {longest:.0f} seconds")
                log.error(f"{self.kind.name} stuck", id=current.item.id)
                current.is_stuck = True
                self._quarantine.running.pop(current.item.claim, None)

    def _in_flight(self) -> list[_Try]:
        return list(self._tries.values())
