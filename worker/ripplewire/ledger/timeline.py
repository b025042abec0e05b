"""The rules of time: what a key's events say holds when. Pure; callers pass unretracted events in timeline order."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ripplewire.ledger.recorded import Recorded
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


def rival_claims(winner: Recorded, simultaneous: Iterable[Recorded], value_of: ValueOf) -> list[Recorded]:
    """Other sources' last `set` from the winner's start, where it names another value."""
    in_order = sorted(simultaneous, key=lambda event: event.order)
    last_word = {event.source: event for event in in_order if event.op == "set" and event.source != winner.source}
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
    void, in_force = set(withdrawn), set()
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
