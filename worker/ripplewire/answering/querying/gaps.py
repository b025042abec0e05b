"""Why a branch led nowhere: whether the ledger knows that there is nothing, or does not know."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ripplewire.answering.querying.citing import cite_each, hops_of, vacancy
from ripplewire.answering.querying.lookups import Lookups
from ripplewire.answering.querying.matching import Link, Miss
from ripplewire.answering.querying.tenures import History, Tenure
from ripplewire_producers.queries import Pattern, is_variable
from ripplewire_producers.replies import Hop, MissingHop

_MOST_EVIDENCE = 5
_MOST_RELATIONS_LISTED = 20

Kind = Literal[
    "missing",  # The ledger has no such key.
    "unrecorded",  # It has the key, and nothing about that time or that place in the line.
    "vacant",  # The key had no value then.
    "other",  # What the key has does not fit.
]


@dataclass
class Gap:
    kind: Kind
    miss: Miss
    pattern: Pattern

    @property
    def is_known(self) -> bool:
        return self.kind in ("vacant", "other")

    @property
    def is_hop(self) -> bool:
        """Whether the pattern was to lead from one side to the other, and not only to test a candidate."""
        ask = self.miss.ask
        return (ask.subject is None) != (ask.value is None) or not is_variable(self.pattern.subject)

    @property
    def missing(self) -> MissingHop | None:
        ask = self.miss.ask
        known = ask.subject or ask.value
        if self.is_known or not known or not ask.relation:
            return None
        return MissingHop(subject=known.name, relation=ask.relation.name)


def gap_of(miss: Miss, pattern: Pattern, lookups: Lookups) -> Gap:
    ask = miss.ask
    if ask.subject and miss.instead:
        return Gap("other", miss, pattern)
    lookups.spend(sum(len(history.tenures) for history in miss.histories))
    if ask.subject is None and ask.value and miss.histories:
        # Whether it was ever the value takes more than the instant that was asked about.
        sides = (None, ask.relation, ask.value)
        miss = miss._replace(histories=lookups.histories([sides], None).get(sides) or miss.histories)
    return Gap(_kind(miss), miss, pattern)


def reason_for(gap: Gap, lookups: Lookups) -> str:
    subject, relation, value, timing = gap.miss.ask
    label = repr(relation.name) if relation else "fact"
    key = label
    if subject:
        key += f" for {subject.name}"
    elif value:
        key += f" with the value {value.name}"
    if gap.kind == "missing":
        others = lookups.reader.relations_of(subject) if subject else []
        return f"the ledger has no {key}" + (f"; {subject.name} has {_listed(others)}" if subject and others else "")
    if gap.kind == "vacant":
        is_present = all(window.start == timing.now for window in timing.held_in)
        return f"every value of {key} has ended" if is_present and subject else f"there was no {key} at that time"
    if gap.kind == "other":
        return "nothing stored matches"
    tenures = _line(gap.miss)
    for side, holder in (("before", timing.before), ("after", timing.after)):
        if holder and not any(holder == (tenure.value if subject else tenure.subject) for tenure in tenures):
            return f"{holder.name} is not among the holders of {key}"
        if holder:
            return f"the ledger has no {key} that has begun {side} {holder.name}"
    if timing.order:
        return f"the ledger has no {timing.order} {key}"
    first = min((tenure.start for tenure in tenures), default=None)
    return f"the ledger has no {key} at that time" + (
        f"; the first is from {first.text(lookups.zone)}" if first else ""
    )


def evidence_for(gap: Gap, lookups: Lookups) -> list[Hop]:
    """The chain as far as it went, and then what the ledger has in place of what was asked for."""
    miss, reader = gap.miss, lookups.reader
    hops = hops_of([miss.match], reader)
    ask = miss.ask
    if not gap.is_known or not (ask.subject or ask.value):
        return hops
    inverse = ask.subject is None
    start = max((window.start for window in ask.timing.held_in), default=lookups.now)
    end = min((window.end for window in ask.timing.held_in), default=lookups.now + 1)
    own = [tenure for tenure in _line(miss) if tenure.value == ask.value]
    if inverse:
        subjects = {tenure.subject for tenure in own}
        histories = [history for history in miss.histories if history.subject in subjects][:_MOST_EVIDENCE]
        instead = [tenure for history in histories for tenure in history.tenures if tenure.overlaps(start, end)]
    else:
        histories, instead = list(miss.histories[:_MOST_EVIDENCE]), list(miss.instead)
    links = [Link(tenure, tenure.term_at(start), inverse, is_whole=False) for tenure in instead[:_MOST_EVIDENCE]]
    if not inverse or gap.kind == "other":
        links += [Link(tenure, tenure.terms[0], inverse, is_whole=True) for tenure in own[-_MOST_EVIDENCE:]]
    if not links and gap.kind == "other":
        links = [
            Link(tenure, tenure.term_at(start), inverse, is_whole=True) for tenure in _line(miss)[-_MOST_EVIDENCE:]
        ]
    empty = [history for history in histories if gap.kind == "vacant" and _is_vacant(history, start, end)]
    return hops + cite_each(links, reader) + [vacancy(history, end, lookups.zone, inverse) for history in empty]


def _kind(miss: Miss) -> Kind:
    subject, _, value, timing = miss.ask
    line = _line(miss)
    if not miss.histories or (subject is None and value and not line):
        return "missing"
    if subject is None and value is None:
        return "other"
    if subject:
        first_known = min(history.events[0].valid_from for history in miss.histories)
    else:
        first_known = min(tenure.start.micros for tenure in line)
    for window in timing.held_in:
        if window.start >= window.end:
            return "unrecorded"
        if window.end <= first_known:
            return "other" if subject and _has_a_stated_start(line, miss) else "unrecorded"
        if not any(tenure.overlaps(*window) for tenure in line):
            return "vacant"
    has_a_place = timing.order or timing.before or timing.after
    if (has_a_place and not miss.instead) or first_known > timing.now:
        return "unrecorded"
    return "other"


def _has_a_stated_start(line: Sequence[Tenure], miss: Miss) -> bool:
    """A fact that is dated from the day of its report may well have been so before."""
    first = next((tenure.terms[0] for tenure in line if tenure.value == miss.ask.value), None)
    return first is not None and first.valid_from != first.time


def _line(miss: Miss) -> list[Tenure]:
    subject, _, value, _ = miss.ask
    tenures = (tenure for history in miss.histories for tenure in history.tenures)
    return [tenure for tenure in tenures if subject or value is None or tenure.value == value]


def _is_vacant(history: History, start: int, end: int) -> bool:
    return history.events[0].valid_from < end and not any(tenure.overlaps(start, end) for tenure in history.tenures)


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _MOST_RELATIONS_LISTED
    return ", ".join(names[:_MOST_RELATIONS_LISTED]) + (f" and {more} more" if more > 0 else "")
