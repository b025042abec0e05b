"""The rules of time: what a key's events say holds when. Pure; callers pass unretracted events in timeline order."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ripplewire.ledger.recorded import Order, Recorded
from ripplewire_producers.moments import Moment

# Says which entity an event's object is, so that values are compared as entities.
ValueOf = Callable[[Recorded], str]
Fate = Literal["superseded", "restated", "ended", "expired"]


@dataclass
class Span:
    """The time for which one `set` or `add` is the reason that its value holds."""

    event: Recorded
    until: Moment | None
    fate: Fate | None
    closed_by: Recorded | None = None

    @classmethod
    def begun_by(cls, event: Recorded) -> "Span":
        return cls(event, event.expiry, "expired" if event.expiry else None)

    def is_over_at(self, instant: int) -> bool:
        return self.until is not None and self.until.micros <= instant


class Timeline:
    """Folds one key's events. A span is final once it has left `open`."""

    def __init__(self, value_of: ValueOf) -> None:
        self._value_of = value_of
        self.open: dict[str, Span] = {}

    def apply(self, event: Recorded) -> Span | None:
        """Returns the span that the event begins, if it begins one."""
        value = self._value_of(event) if event.object_ref else None
        for replaced in list(self.open) if event.clears_key else [value] if value in self.open else []:
            span = self.open.pop(replaced)
            if not span.is_over_at(event.valid_from):
                span.until, span.closed_by = event.start, event
                span.fate = "ended" if event.op == "end" else "restated" if replaced == value else "superseded"
        if not event.states_a_value or value is None:
            return None
        self.open[value] = Span.begun_by(event)
        return self.open[value]

    def would_close(self, event: Recorded) -> list[Span]:
        """The spans that the event would cut short, if it were applied next."""
        values = self.open if event.clears_key else [self._value_of(event)]
        spans = (self.open[value] for value in values if value in self.open)
        return [span for span in spans if not span.is_over_at(event.valid_from)]

    def held_at(self, instant: int) -> dict[str, Span]:
        """By value. Every event up to `instant` must have been applied, and no later one."""
        return {value: span for value, span in self.open.items() if not span.is_over_at(instant)}

    def ends_of(self, values: Iterable[str], later: Iterable[Recorded]) -> dict[str, Moment | None]:
        """When each held value stops holding, through restatements and back-to-back terms. Applies `later`."""
        holding = {value: self.open[value] for value in values}
        ends: dict[str, Moment | None] = {}
        for instant, simultaneous in groupby(later, key=lambda event: event.valid_from):
            touched: set[str] = set()
            for event in simultaneous:
                touched.update(holding if event.clears_key else [self._value_of(event)])
                self.apply(event)
            for value in touched & holding.keys():
                span = holding[value]
                if value in self.open and not span.is_over_at(instant - 1):
                    holding[value] = self.open[value]
                else:
                    ends[value] = holding.pop(value).until
            if not holding:
                break
        return ends | {value: span.until for value, span in holding.items()}


def in_order(events: Iterable[Recorded]) -> list[Recorded]:
    return sorted(events, key=_order)


def past(timeline: Sequence[Recorded], start: Order, backwards: bool) -> Iterator[Recorded]:
    """The events that lie beyond `start`, nearest first."""
    if backwards:
        return (timeline[index] for index in reversed(range(bisect_left(timeline, start, key=_order))))
    return (timeline[index] for index in range(bisect_right(timeline, start, key=_order), len(timeline)))


def _order(event: Recorded) -> Order:
    return event.order


def rival_claims(winner: Recorded, simultaneous: Iterable[Recorded], value_of: ValueOf) -> list[Recorded]:
    """Other sources' last `set` from the winner's start, where it names another value."""
    last_word = {e.source: e for e in in_order(simultaneous) if e.op == "set" and e.source != winner.source}
    return [event for event in last_word.values() if value_of(event) != value_of(winner)]


def retractions_in_force(target_of: dict[int, int], withdrawn: frozenset[int] = frozenset()) -> set[int]:
    """Which retractions have effect. `target_of` maps each to its target, and includes those that target any of them.

    One is void if it is `withdrawn` or targeted by one in force. Settling from the outside in never reaches the
    members of a cycle, which leaves them without effect.
    """
    unsettled_attackers = dict.fromkeys(target_of, 0)
    for target in target_of.values():
        if target in unsettled_attackers:
            unsettled_attackers[target] += 1
    void, in_force = {retraction for retraction in target_of if retraction in withdrawn}, set()
    ready = [retraction for retraction, attackers in unsettled_attackers.items() if not attackers]
    while ready:
        retraction = ready.pop()
        target = target_of[retraction]
        if retraction not in void:
            in_force.add(retraction)
            void.add(target)
        if target in unsettled_attackers:
            unsettled_attackers[target] -= 1
            if not unsettled_attackers[target]:
                ready.append(target)
    return in_force
