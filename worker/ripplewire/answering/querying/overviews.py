"""The two queries with no patterns: all that holds of an entity, and what changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ripplewire.answering.querying.calendar import Window, window_of
from ripplewire.answering.querying.citing import cite_each
from ripplewire.answering.querying.concluding import NOTHING_MATCHES, Conclusion
from ripplewire.answering.querying.giving import Item
from ripplewire.answering.querying.lookups import Lookups, Sides
from ripplewire.answering.querying.matching import Link, Match
from ripplewire.answering.querying.tenures import History, Tenure, Thing
from ripplewire.language.direction import sentence
from ripplewire.language.wording import spoken
from ripplewire.ledger.log import EARLIEST
from ripplewire_producers.moments import Moment
from ripplewire_producers.queries import Give

_MOST_EVIDENCE = 5


class _Change(NamedTuple):
    date: Moment
    history: History
    old: list[Tenure]
    new: list[Tenure]


def about(wanted: Give, lookups: Lookups) -> Conclusion:
    entity, now = lookups.named(wanted.of or "", wanted.of_id), lookups.now
    held = [tenure for tenure in _tenures_of(entity, lookups, now) if tenure.holds_at(now)]
    if held:
        links = [Link(tenure, tenure.term_at(now), tenure.subject != entity, is_whole=False) for tenure in held]
        return Conclusion("answered", [Item(_stated(link.tenure), [Match({}, {0: link})]) for link in links])
    ended = [tenure for tenure in _tenures_of(entity, lookups, None) if tenure.is_over_at(now)]
    if not ended:
        return Conclusion("unknown", reason=f"the ledger has nothing about {entity.name}")
    evidence = cite_each((_whole(tenure, entity) for tenure in ended[-_MOST_EVIDENCE:]), lookups.reader)
    return Conclusion("vacant", evidence=evidence, reason=f"every fact about {entity.name} has ended")


def changes(wanted: Give, lookups: Lookups) -> Conclusion:
    now = lookups.now
    window = window_of(wanted.during, now, lookups.zone) if wanted.during else Window(EARLIEST, now + 1)
    entity = lookups.named(wanted.of, wanted.of_id) if wanted.of else None
    histories = _histories_of(entity, lookups, None) if entity else lookups.dated_in(window)
    if entity and not histories:
        return Conclusion("unknown", reason=f"the ledger has nothing about {entity.name}")
    found = [
        change
        for history in histories
        for change in _changes_in(history, window)
        if entity is None or any(entity in (tenure.subject, tenure.value) for tenure in change.old + change.new)
    ]
    if not found:
        return Conclusion("unknown", reason=f"{NOTHING_MATCHES}: no change is stored for that time")
    items = []
    for change in sorted(found, key=lambda change: change.date.micros):
        links = [_whole(tenure, entity) for tenure in change.old + change.new]
        items.append(Item(_told(change, lookups), [Match({}, {0: link}) for link in links]))
    return Conclusion("answered", items)


def _histories_of(entity: Thing, lookups: Lookups, instant: int | None) -> list[History]:
    sides: list[Sides] = [(entity, None, None), (None, None, entity)]
    found = lookups.histories(sides, instant)
    # Where a relation has an inverse, the entity's own keys have said it all.
    inverse_of = lookups.reader.snapshot.rules.inverse_of
    own, naming = (found[side] for side in sides)
    return list(dict.fromkeys([*own, *(other for other in naming if not inverse_of(other.events[0].relation_key))]))


def _tenures_of(entity: Thing, lookups: Lookups, instant: int | None) -> list[Tenure]:
    tenures = (tenure for history in _histories_of(entity, lookups, instant) for tenure in history.tenures)
    return [tenure for tenure in tenures if entity in (tenure.subject, tenure.value)]


def _changes_in(history: History, window: Window) -> Iterator[_Change]:
    dates: dict[int, Moment] = {}
    old, new = defaultdict(list), defaultdict(list)
    for tenure in history.tenures:
        if tenure.end and window.has(tenure.end):
            dates.setdefault(tenure.end.micros, tenure.end)
            old[tenure.end.micros].append(tenure)
        if window.has(tenure.start):
            dates[tenure.start.micros] = tenure.start
            new[tenure.start.micros].append(tenure)
    return (_Change(date, history, old[instant], new[instant]) for instant, date in dates.items())


def _told(change: _Change, lookups: Lookups) -> str:
    key = f'"{spoken(change.history.relation.name)}" of {change.history.subject.name}'
    if change.old and change.new:
        what = f"changed from {_names(change.old)} to {_names(change.new)}"
    else:
        what = f"gained {_names(change.new)}" if change.new else f"lost {_names(change.old)}"
    return f"{change.date.text(lookups.zone)}: {key} {what}."


def _names(tenures: Sequence[Tenure]) -> str:
    return " and ".join(tenure.value.name for tenure in tenures)


def _stated(tenure: Tenure) -> str:
    return sentence(tenure.subject.name, tenure.relation.name, tenure.value.name)


def _whole(tenure: Tenure, entity: Thing | None) -> Link:
    return Link(tenure, tenure.terms[0], entity is not None and tenure.subject != entity, is_whole=True)
