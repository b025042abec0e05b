"""Finds the event that crashes indexing every time, and leaves it out, so that it holds up no other."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager

import structlog

from ripplewire.ledger.recorded import Recorded
from ripplewire.work.marks import Marks
from ripplewire_producers.errors import Unavailable

log = structlog.get_logger()

MOST_CRASHES = 3


def parked_positions(marks: Marks, generation: int) -> list[int]:
    """A rebuild starts a new generation, and so tries them again."""
    return sorted(marks.starting_with(_name(generation, "parked.")).values())


class Parking:
    """A try is noted in SQL before it is made, and the note outlives a crash.

    Only a process's first batch, and those after trouble, are noted: whatever crashes every time will crash those too.
    """

    def __init__(self, marks: Marks) -> None:
        self._marks = marks
        self._is_wary = True

    def may_look_ahead(self, indexed: int, generation: int) -> bool:
        """Only once a batch has gone well, and `attempt` has been through the events of any look that crashed."""
        return not self._is_wary and self._marks.get(_name(generation, "ahead")) <= indexed

    def looking_ahead(self, until: int, generation: int) -> AbstractContextManager[None]:
        return self._noted(_name(generation, "ahead"), until)

    @contextmanager
    def attempt(self, run: Sequence[Recorded], generation: int) -> Iterator[Sequence[Recorded]]:
        """Gives the part of the run to index now: all of it, or after a crash its first event alone."""
        try:
            if not self._is_wary:
                yield run
            elif run[0].position <= self._marks.get(_name(generation, "suspect")) <= run[-1].position:
                with self._alone(run[0], generation):
                    yield run[:1]
            else:
                with self._noted(_name(generation, "suspect"), run[-1].position):
                    yield run
                self._is_wary = False
        except Unavailable:
            raise
        except Exception:
            self._is_wary = True
            raise

    @contextmanager
    def _alone(self, event: Recorded, generation: int) -> Iterator[None]:
        tries = _name(generation, f"tries.{event.position}")
        if (crashes := self._marks.get(tries)) >= MOST_CRASHES:
            self._marks.put(_name(generation, f"parked.{event.position}"), event.position)
            log.error("event left out of the index", position=event.position, event_id=event.event_id, crashes=crashes)
        with self._noted(tries, crashes + 1):
            yield

    @contextmanager
    def _noted(self, name: str, value: int) -> Iterator[None]:
        self._marks.put(name, value)
        try:
            yield
        except Unavailable:
            self._marks.remove(name)  # An outage is no fault of the events.
            raise
        self._marks.remove(name)


def _name(generation: int, what: str) -> str:
    return f"index.{generation}.{what}"
