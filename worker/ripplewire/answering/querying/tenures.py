"""A key's events as tenures. A tenure is one value's unbroken holding, however many terms and restatements it took."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.timeline import Span, Timeline, ValueOf
from ripplewire_producers.moments import Moment


@dataclass(frozen=True)
class Thing:
    """An entity, a value or a relation. Two are equal if they are the same one, under whatever names."""

    key: str
    name: str = field(compare=False)
    id: str | None = field(default=None, compare=False)


@dataclass(frozen=True, eq=False)
class Tenure:
    subject: Thing
    relation: Thing
    value: Thing
    start: Moment
    end: Moment | None
    terms: Sequence[Recorded]  # the events that state it, in order

    def overlaps(self, start: int, end: int) -> bool:
        """Whether it holds at any instant from `start` up to, and not at, `end`."""
        return start < end and self.start.micros < end and not self.is_over_at(start)

    def holds_at(self, instant: int) -> bool:
        return self.overlaps(instant, instant + 1)

    def is_over_at(self, instant: int) -> bool:
        return self.end is not None and self.end.micros <= instant

    def term_at(self, instant: int) -> Recorded:
        """The event that is the reason for it then; the first one, if it had not begun."""
        return next((term for term in reversed(self.terms) if term.valid_from <= instant), self.terms[0])


@dataclass(frozen=True, eq=False)
class History:
    """One key's unretracted events and its tenures, both in order. It has at least one event.

    Where only one instant was asked about, it may have no more than what decides that instant, and the next event.
    """

    subject: Thing
    relation: Thing
    events: Sequence[Recorded]
    tenures: Sequence[Tenure]

    def next_date(self, now: int) -> int | None:
        """When something next starts or ends."""
        dates = (date for event in self.events for date in (event.valid_from, event.valid_to))
        return min((date for date in dates if date is not None and date > now), default=None)


# Makes a tenure from its terms and its end.
Builder = Callable[[Sequence[Recorded], Moment | None], Tenure]


def all_tenures(events: Iterable[Recorded], value_of: ValueOf, build: Builder) -> list[Tenure]:
    timeline = Timeline(value_of)
    spans = [span for event in events if (span := timeline.apply(event))]
    runs: list[list[Span]] = []
    latest_run: dict[str, list[Span]] = {}
    for span in spans:
        value = value_of(span.event)
        if value in latest_run and not latest_run[value][-1].is_over_at(span.event.valid_from - 1):
            latest_run[value].append(span)
        else:
            latest_run[value] = [span]
            runs.append(latest_run[value])
    tenures = []
    for run in runs:
        # A term that was replaced at the instant when it began never held.
        if terms := [span.event for span in run if not run[-1].is_over_at(span.event.valid_from)]:
            tenures.append(build(terms, run[-1].until))
    return tenures


def tenures_at(
    instant: int, deciding: Iterable[Recorded], later: Iterable[Recorded], value_of: ValueOf, build: Builder
) -> list[Tenure]:
    """Those that hold at `instant`, each from its latest term. Reads `later` only until they have ended."""
    timeline = Timeline(value_of)
    for event in deciding:
        timeline.apply(event)
    held = timeline.held_at(instant)
    ends = timeline.ends_of(held, later) if held else {}
    return [build([span.event], ends[value]) for value, span in held.items()]
