"""Which of a key's events a higher-ranked source stops. Pure."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import groupby

from ripplewire.ledger import refs
from ripplewire.ledger.recorded import ERASED_OBJECT, Recorded
from ripplewire.ledger.timeline import Timeline, ValueOf


@dataclass
class Verdicts:
    """By position: what stopped each outranked event, and what each holder has stopped."""

    holder: dict[int, Recorded] = field(default_factory=dict)
    stopped: dict[int, list[Recorded]] = field(default_factory=lambda: defaultdict(list))


def judge(
    events: Iterable[Recorded],
    is_judged: Callable[[Recorded], bool],
    is_above: Callable[[Recorded], bool],
    value_of: ValueOf,
) -> Verdicts:
    """Finds the judged events that would replace or end a value which those above them hold at their start.

    Nothing of a lower rank changes what a higher one holds, so the events above are folded alone.
    """
    above, verdicts = Timeline(value_of), Verdicts()
    for _, group in groupby(events, key=lambda event: event.valid_from):
        simultaneous = list(group)
        for event in filter(is_above, simultaneous):
            above.apply(_with_a_value(event))
        for event in filter(is_judged, simultaneous):
            for span in above.would_close(_with_a_value(event)):
                verdicts.holder.setdefault(event.position, span.event)
                verdicts.stopped[span.event.position].append(event)
    return verdicts


def _with_a_value(event: Recorded) -> Recorded:
    """An erased value still stops what it stopped, or erasing it would make a rumour true."""
    is_erased = event.object == ERASED_OBJECT and event.object_ref is None
    return event.acting_as(object_ref=refs.name_ref(ERASED_OBJECT)) if is_erased else event
