"""Which tenures of a line a pattern's `time` picks.

A line is the tenures that follow one another: a key's values, or the subjects that have had one object.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from ripplewire.answering.querying.calendar import Window, window_of
from ripplewire.answering.querying.tenures import Tenure, Thing
from ripplewire.ledger.log import LATEST
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.queries import Order, Time

_NEVER = Window(0, 0)


@dataclass(frozen=True)
class Timing:
    """A `Time` with its dates, holders and other patterns filled in."""

    now: int
    held_in: tuple[Window, ...] = ()
    began: Window | None = None
    ended: Window | None = None
    former: bool = False
    order: Order | None = None
    before: Thing | None = None
    after: Thing | None = None

    @property
    def looks_ahead(self) -> bool:
        windows = filter(None, (*self.held_in, self.began, self.ended))
        return self.order == "next" or any(window.end > self.now + 1 for window in windows)


def is_one_instant(time: Time) -> bool:
    return time == Time(at=time.at)


def timing_of(time: Time, now: int, zone: tzinfo, before: Thing | None, after: Thing | None) -> Timing:
    """Without the windows that `windows_from` adds."""
    held_in = []
    if time.at:
        held_in.append(Window.at(parse_moment(time.at, zone).micros))
    if time.during:
        held_in.append(window_of(time.during, now, zone))
    if time == Time():
        held_in.append(Window.at(now))
    began = window_of(time.began, now, zone) if time.began else None
    ended = window_of(time.ended, now, zone) if time.ended else None
    return Timing(now, tuple(held_in), began, ended, time.former, time.order, before, after)


def windows_from(time: Time, others: Mapping[int, Tenure], now: int) -> Iterator[Window]:
    """The times that other patterns' tenures set. One that still runs counts up to now."""
    if time.meanwhile is not None:
        other = others[time.meanwhile]
        end = other.end.micros if other.end else LATEST
        yield Window(other.start.micros, now + 1 if other.holds_at(now) else end)
    if time.when_began is not None:
        yield Window.at(others[time.when_began].start.micros)
    if time.when_ended is not None:
        other = others[time.when_ended]
        yield Window.at(other.end.micros) if other.end and not other.holds_at(now) else _NEVER


def pick(line: Sequence[Tenure], timing: Timing, holder: Callable[[Tenure], Thing]) -> list[Tenure]:
    """`line` is in order of start. `holder` gives the side that changes along it."""
    now, looks_ahead = timing.now, timing.looks_ahead
    picked = [
        tenure
        for tenure in line
        if (looks_ahead or tenure.start.micros <= now)
        and all(tenure.overlaps(*window) for window in timing.held_in)
        and (timing.began is None or timing.began.has(tenure.start))
        and (timing.ended is None or timing.ended.has(tenure.end))
    ]
    if timing.former or timing.order == "previous":
        present = {holder(tenure) for tenure in line if tenure.holds_at(now)}
        picked = [tenure for tenure in picked if tenure.is_over_at(now) and holder(tenure) not in present]
    for pivot, is_later in ((timing.before, False), (timing.after, True)):
        if pivot is not None:
            starts = _neighbouring_starts(line, pivot, is_later, holder)
            picked = [tenure for tenure in picked if tenure.start.micros in starts and holder(tenure) != pivot]
    return _in_place(picked, timing.order, now) if timing.order else picked


def _neighbouring_starts(
    line: Sequence[Tenure], pivot: Thing, is_later: bool, holder: Callable[[Tenure], Thing]
) -> set[int]:
    """For each of the pivot's tenures, the nearest start of someone else's on one side of it."""
    others = [tenure.start.micros for tenure in line if holder(tenure) != pivot]
    own = [tenure.start.micros for tenure in line if holder(tenure) == pivot]
    places = [bisect_right(others, start) if is_later else bisect_left(others, start) - 1 for start in own]
    return {others[place] for place in places if 0 <= place < len(others)}


def _in_place(tenures: list[Tenure], order: Order, now: int) -> list[Tenure]:
    """Ties give all."""
    if order == "next":
        tenures = [tenure for tenure in tenures if tenure.start.micros > now]
    if order == "previous":
        places = [tenure.end.micros if tenure.end else LATEST for tenure in tenures]
    else:
        places = [tenure.start.micros for tenure in tenures]
    wanted = min(places, default=None) if order in ("first", "next") else max(places, default=None)
    return [tenure for tenure, place in zip(tenures, places, strict=True) if place == wanted]
