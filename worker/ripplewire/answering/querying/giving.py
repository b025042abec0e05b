"""What a query's matches come to."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from ripplewire.answering.querying.calendar import duration, end_of, length_of, so_far
from ripplewire.answering.querying.lookups import Lookups
from ripplewire.answering.querying.matching import Match
from ripplewire.answering.querying.tenures import Tenure, Thing
from ripplewire.language.figures import on_one_scale, quantity
from ripplewire_producers.moments import Moment
from ripplewire_producers.queries import Give

T = TypeVar("T", bound=Hashable)


class Item(NamedTuple):
    """One answer, and the matches that support it."""

    text: str
    matches: Sequence[Match]


@dataclass
class Given:
    items: list[Item] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    reason: str | None = None  # why there are no items
    not_figures: list[Thing] = field(default_factory=list)


def give(wanted: Give, matches: Sequence[Match], lookups: Lookups) -> Given:
    """There is at least one match. A count is given as the values that it counts."""
    of, index = wanted.of or "", wanted.pattern or 0
    match wanted.kind:
        case "verdict":
            return Given([Item("yes", matches[:1])])
        case "began" | "ended":
            return _dates(wanted.kind, _by_tenure(matches, index), lookups)
        case "duration":
            return _durations(_by_tenure(matches, index), lookups)
        case "sources":
            return _sources(matches, index, lookups.now)
        case "highest" | "lowest":
            return _by_figure(matches, of, wanted.by or "", wanted.kind == "highest")
        case "commonest" | "rarest":
            return _by_frequency(matches, of, wanted.kind == "commonest")
        case "longest" | "shortest":
            return _by_length(matches, of, index, wanted.kind == "longest", lookups)
    return Given(_values(matches, of))


def _values(matches: Iterable[Match], of: str) -> list[Item]:
    return [Item(value.name, own) for value, own in _grouped(matches, lambda match: match.values[of]).items()]


def _dates(kind: str, tenures: dict[Tenure, list[Match]], lookups: Lookups) -> Given:
    given = Given()
    by_date: dict[str, list[Match]] = defaultdict(list)
    running = []
    for tenure, matches in tenures.items():
        date = tenure.start if kind == "began" else tenure.end
        if date is None or (kind == "ended" and tenure.holds_at(lookups.now)):
            running.append(tenure)
        else:
            by_date[date.text(lookups.zone)] += matches
    given.items = [Item(date, matches) for date, matches in sorted(by_date.items())]
    if running:
        first = running[0]
        state = "still holds" if first.holds_at(lookups.now) else "has not begun"
        until = f", and is due to end on {first.end.text(lookups.zone)}" if first.end else ""
        given.reason = f"{_named(first)} {state}{until}"
        given.notes.append(f"{given.reason}.")
    if kind == "began" and any(tenure.terms[0].valid_from_precision is None for tenure in tenures):
        given.notes.append("Where a source gave no start, the date is that of its report.")
    return given


def _durations(tenures: dict[Tenure, list[Match]], lookups: Lookups) -> Given:
    given = Given(reason="it has not begun, and has no end")
    for tenure, matches in tenures.items():
        if end := _measured_to(tenure, lookups):
            given.items.append(Item(duration(tenure.start, end, lookups.zone), matches))
    if any(tenure.holds_at(lookups.now) for tenure in tenures):
        given.notes.append("What still holds is counted up to now.")
    return given


def _sources(matches: Iterable[Match], index: int, now: int) -> Given:
    by_source: dict[str, list[Match]] = defaultdict(list)
    for match in matches:
        link = match.links[index]
        stated = [term for term in link.tenure.terms if term.valid_from <= now] or link.tenure.terms
        for source, term in {term.source: term for term in stated}.items():
            by_source[source].append(match._replace(links={**match.links, index: link._replace(term=term)}))
    return Given([Item(source, own) for source, own in by_source.items()])


def _by_figure(matches: Sequence[Match], of: str, by: str, wants_highest: bool) -> Given:
    read = {value: quantity(value.name) for value in (match.values[by] for match in matches)}
    figures = {value: figure for value, figure in read.items() if figure}
    given = Given(not_figures=[value for value in read if value not in figures])
    if not figures:
        given.reason = f"{given.not_figures[0].name!r} is not a figure or a date"
        return given
    ranges = on_one_scale(list(figures.values()))
    if ranges is None:
        first, *rest = figures
        other = next((value for value in rest if not on_one_scale([figures[first], figures[value]])), rest[-1])
        given.reason = f"{first.name!r} and {other.name!r} are in units that cannot be converted"
        return given
    # A year ties with a day in it.
    highest, lowest = max(one.low for one in ranges), min(one.high for one in ranges)
    winners = {
        value
        for value, one in zip(figures, ranges, strict=True)
        if (one.high >= highest if wants_highest else one.low <= lowest)
    }
    given.items = _values((match for match in matches if match.values[by] in winners), of)
    return given


def _by_frequency(matches: Sequence[Match], of: str, wants_most: bool) -> Given:
    """Counts the different values of the other variables; where there are none, the tenures."""
    items = _values(matches, of)
    counts = [
        len({frozenset(match.values.items()) for match in item.matches})
        if len(matches[0].values) > 1
        else len(item.matches)
        for item in items
    ]
    best = max(counts) if wants_most else min(counts)
    winners = [item for item, count in zip(items, counts, strict=True) if count == best]
    return Given(winners, [f"The {'most' if wants_most else 'fewest'} is {best:,}, among {len(items):,}."])


def _by_length(matches: Sequence[Match], of: str, index: int, wants_longest: bool, lookups: Lookups) -> Given:
    tenures = _by_tenure(matches, index)
    ends = {tenure: end for tenure in tenures if (end := _measured_to(tenure, lookups))}
    if not ends:
        return Given(reason="it has not begun, and has no end")
    if any(tenure.holds_at(lookups.now) for tenure in ends):
        lookups.may_change_at(end_of(Moment(lookups.now, "day"), lookups.zone))
    lengths = {tenure: length_of(tenure.start, end, lookups.zone) for tenure, end in ends.items()}
    best = max(lengths.values()) if wants_longest else min(lengths.values())
    winners = [tenure for tenure, length in lengths.items() if length == best]
    lasted = duration(winners[0].start, ends[winners[0]], lookups.zone)
    note = f"It has lasted {lasted} so far." if winners[0].holds_at(lookups.now) else f"It lasted {lasted}."
    return Given(_values((match for tenure in winners for match in tenures[tenure]), of), [note])


def _measured_to(tenure: Tenure, lookups: Lookups) -> Moment | None:
    if not tenure.holds_at(lookups.now):
        return tenure.end
    end = so_far(tenure.start, lookups.now)
    lookups.may_change_at(end_of(end, lookups.zone))
    return end


def _by_tenure(matches: Iterable[Match], index: int) -> dict[Tenure, list[Match]]:
    return _grouped(matches, lambda match: match.links[index].tenure)


def _grouped(matches: Iterable[Match], by: Callable[[Match], T]) -> dict[T, list[Match]]:
    groups = defaultdict(list)
    for match in matches:
        groups[by(match)].append(match)
    return groups


def _named(tenure: Tenure) -> str:
    return f"{tenure.value.name} as {tenure.relation.name!r} of {tenure.subject.name}"
