"""Joins a query's patterns, and keeps a note of each branch that led nowhere."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from math import prod
from operator import attrgetter
from typing import NamedTuple

from ripplewire.answering.querying import limits, shape
from ripplewire.answering.querying.conditions import Doubt, figure_of, passes, places_around, same
from ripplewire.answering.querying.lookups import Lookups
from ripplewire.answering.querying.tenures import History, Tenure, Thing
from ripplewire.answering.querying.timing import Timing, is_one_instant, pick, timing_of, windows_from
from ripplewire.ledger.recorded import Recorded
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.queries import Condition, Pattern, Query, is_variable


class Link(NamedTuple):
    """The tenure that a pattern matched."""

    tenure: Tenure
    term: Recorded  # the one to cite
    inverse: bool
    is_whole: bool  # False where only one instant was asked about


class Match(NamedTuple):
    values: Mapping[str, Thing]
    links: Mapping[int, Link]  # by pattern, in the order of joining


class Ask(NamedTuple):
    """A pattern with what one match has filled in. None stands for a side that is still open."""

    subject: Thing | None
    relation: Thing | None
    value: Thing | None
    timing: Timing


class Miss(NamedTuple):
    """A match that one pattern could not extend."""

    match: Match
    pattern: int
    ask: Ask
    histories: Sequence[History]
    instead: Sequence[Tenure]  # what held at the asked time


class Failure(NamedTuple):
    """A match that a condition or an absent pattern ruled out, or could not judge."""

    match: Match
    doubt: Doubt | None = None


@dataclass
class Matches:
    found: list[Match] = field(default_factory=list)
    misses: list[Miss] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    compared: dict[Thing, None] = field(default_factory=dict)  # the values that were read as figures, in order


def find_matches(query: Query, lookups: Lookups) -> Matches:
    return _Matcher(query, lookups).run()


class _Check(NamedTuple):
    """A condition, with what it tests against looked up once."""

    condition: Condition
    variables: Sequence[str]
    named: Collection[Thing]
    figures: list[Thing]  # those of `named` that another spelling can equal


class _Picked:
    """The tenures that a time picks from some histories."""

    def __init__(self, histories: Sequence[History], tenures: list[Tenure]) -> None:
        self.histories, self.tenures = histories, tenures

    @cached_property
    def by_value(self) -> Mapping[Thing, list[Tenure]]:
        return _grouped(self.tenures, attrgetter("value"))


class _Matcher:
    def __init__(self, query: Query, lookups: Lookups) -> None:
        self._query, self._lookups = query, lookups
        self._result = Matches()
        self._untested = list(query.where)
        self._measured = {index for pattern in query.match for index in shape.patterns_timed_by(pattern)}
        if query.wanted.pattern is not None:
            self._measured.add(query.wanted.pattern)

    def run(self) -> Matches:
        starts = shape.starting_names(self._query)
        named = [dict.fromkeys(self._lookups.named(name) for name in names) for names in starts.values()]
        _check_size(prod(map(len, named)))
        matches = [Match(dict(zip(starts, things, strict=True)), {}) for things in product(*named)]
        known = set(starts)
        for index in shape.join_order(self._query):
            pattern = self._query.match[index]
            checks = self._take_checks(known | shape.variables_of(pattern))
            if pattern.absent:
                matches = self._without(index, matches, checks)
            else:
                known |= shape.variables_of(pattern)
                matches = self._passing(self._extended(index, matches), checks)
        self._result.found = matches
        return self._result

    def _take_checks(self, known: set[str]) -> list[_Check]:
        ready = [condition for condition in self._untested if shape.variables_tested(condition) <= known]
        self._untested = [condition for condition in self._untested if condition not in ready]
        return [self._resolved(condition) for condition in ready]

    def _extended(self, index: int, matches: Sequence[Match]) -> list[Match]:
        extended: list[Match] = []
        for longer, miss in self._extensions(index, matches):
            extended += longer
            _check_size(len(extended))
            if not longer:
                self._result.misses.append(miss)
        return extended

    def _passing(self, matches: Sequence[Match], checks: Sequence[_Check]) -> list[Match]:
        placed = [check.condition.value for check in checks if check.condition.test == "in"]
        places = {match.values[variable].name for variable in placed for match in matches}
        self._lookups.reader.preload(part for place in places for part in places_around(place))
        passing = []
        for match in matches:
            result = self._meets(match, checks)
            if result is True:
                passing.append(match)
            else:
                self._result.failures.append(Failure(match, result or None))
        return passing

    def _without(self, index: int, matches: Sequence[Match], checks: Sequence[_Check]) -> list[Match]:
        kept, tried = [], 0
        is_named = not is_variable(self._query.match[index].subject)
        for longer, miss in self._extensions(index, matches):
            tried += len(longer)
            _check_size(tried)
            results = [(self._meets(match, checks), match) for match in longer]
            if present := next((match for result, match in results if result is True), None):
                self._result.failures.append(Failure(present))
            elif doubt := next((result for result, _ in results if isinstance(result, Doubt)), None):
                self._result.failures.append(Failure(miss.match, doubt))
            elif not miss.histories and (is_named or not self._lookups.has_relation(miss.ask.relation)):
                self._result.misses.append(miss)  # Knowing nothing of a thing is not knowing that it is absent.
            else:
                kept.append(miss.match)
        return kept

    def _extensions(self, index: int, matches: Sequence[Match]) -> Iterator[tuple[list[Match], Miss]]:
        """For each match, all that the pattern extends it to, and the miss that it is if there are none."""
        pattern = self._query.match[index]
        is_whole = index in self._measured or not is_one_instant(pattern.time)
        instant = None if is_whole else self._instant_of(pattern)
        asks = self._asks(pattern, matches)
        is_figure = bool(asks) and not is_variable(pattern.object) and _is_figure(asks[0].value)
        histories_of = self._lookups.histories({ask[:3] for ask in asks}, instant, is_figure)
        along_object = shape.runs_along_object(self._query, index)
        picks: dict[Ask, _Picked] = {}
        for match, ask in zip(matches, asks, strict=True):
            # What a key held does not depend on the value that is looked for in it.
            source = ask._replace(value=None) if ask.subject and not along_object else ask
            if source not in picks:
                histories = histories_of[ask[:3]]
                if ask.subject and along_object:
                    histories = self._lookups.histories([(None, *ask[1:3])], None, is_figure)[None, *ask[1:3]]
                self._lookups.spend(sum(len(history.tenures) for history in histories))
                picks[source] = _Picked(histories, _pick(histories, ask, along_object, is_figure))
            picked = picks[source]
            tenures = self._with_value(match, picked, ask.value, is_figure)
            links = (Link(one, _term_to_cite(one, ask.timing), _is_inverse(ask), is_whole) for one in tenures)
            longer = [one for link in links if (one := _joined(match, index, pattern, link))]
            yield longer, Miss(match, index, ask, histories_of[ask[:3]], picked.tenures)

    def _with_value(self, match: Match, picked: _Picked, value: Thing | None, is_figure: bool) -> list[Tenure]:
        if value is None:
            return picked.tenures
        if not is_figure:
            return picked.by_value.get(value, [])
        self._lookups.spend(len(picked.tenures))
        results = [(same(tenure.value, value, is_bound=True), tenure) for tenure in picked.tenures]
        self._result.compared |= dict.fromkeys(tenure.value for result, tenure in results if result is True)
        self._result.failures += [Failure(match, result) for result, _ in results if isinstance(result, Doubt)]
        return [tenure for result, tenure in results if result is True]

    def _asks(self, pattern: Pattern, matches: Sequence[Match]) -> list[Ask]:
        lookups, time = self._lookups, pattern.time
        timings: dict[tuple[Thing | None, Thing | None], Timing] = {}
        asks = []
        for match in matches:
            holders = self._term(match, time.before), self._term(match, time.after)
            if holders not in timings:
                timings[holders] = timing_of(time, lookups.now, lookups.zone, *holders)
            timing = timings[holders]
            if shape.patterns_timed_by(pattern):
                others = {number: link.tenure for number, link in match.links.items()}
                timing = replace(timing, held_in=(*timing.held_in, *windows_from(time, others, lookups.now)))
            subject = self._term(match, pattern.subject, pattern.subject_id)
            relation = self._relation(match, pattern.relation)
            asks.append(Ask(subject, relation, self._term(match, pattern.object, pattern.object_id), timing))
        return asks

    def _term(self, match: Match, term: str | None, entity_id: str | None = None) -> Thing | None:
        if term is None:
            return None
        return match.values.get(term) if is_variable(term) else self._lookups.named(term, entity_id)

    def _relation(self, match: Match, term: str) -> Thing | None:
        return match.values.get(term) if is_variable(term) else self._lookups.relation(term)

    def _instant_of(self, pattern: Pattern) -> int:
        return parse_moment(pattern.time.at, self._lookups.zone).micros if pattern.time.at else self._lookups.now

    def _meets(self, match: Match, checks: Sequence[_Check]) -> bool | Doubt:
        """One condition that fails settles it, whatever is in doubt."""
        results = [self._test(match, check) for check in checks]
        if any(result is False for result in results):
            return False
        return next((result for result in results if isinstance(result, Doubt)), True)

    def _test(self, match: Match, check: _Check) -> bool | Doubt:
        condition = check.condition
        value = match.values[condition.value]
        results = [self._passes(value, condition, match.values[name], is_bound=False) for name in check.variables]
        if condition.test != "one of":
            named = list(check.named)
        elif value in check.named:
            named = [value]
        else:
            named = check.figures if figure_of(value) else []
            self._lookups.spend(len(named))
        results += [self._passes(value, condition, target, is_bound=True) for target in named]
        if any(result is True for result in results):
            return True
        return next((result for result in results if isinstance(result, Doubt)), False)

    def _passes(self, value: Thing, condition: Condition, target: Thing, is_bound: bool) -> bool | Doubt:
        result = passes(value, condition.test, target, is_bound, self._lookups.place)
        if figure_of(target) and (result is True or not is_bound):
            self._result.compared |= dict.fromkeys([value] if is_bound else [value, target])
        return result

    def _resolved(self, condition: Condition) -> _Check:
        is_relation = any(pattern.relation == condition.value for pattern in self._query.match)
        find = self._lookups.relation if is_relation else self._lookups.named
        terms = shape.targets_of(condition)
        named = dict.fromkeys(find(term) for term in terms if not is_variable(term))
        return _Check(condition, list(filter(is_variable, terms)), named, list(filter(figure_of, named)))


def _pick(histories: Sequence[History], ask: Ask, along_object: bool, is_figure: bool) -> list[Tenure]:
    if not along_object:
        return [tenure for one in histories for tenure in pick(one.tenures, ask.timing, attrgetter("value"))]
    value = ask.value
    assert value is not None
    tenures = [
        tenure
        for history in histories
        for tenure in history.tenures
        if tenure.value == value or (is_figure and same(tenure.value, value, is_bound=True) is True)
    ]
    lines = _grouped(sorted(tenures, key=lambda tenure: tenure.start.micros), attrgetter("relation"))
    return [tenure for line in lines.values() for tenure in pick(line, ask.timing, attrgetter("subject"))]


def _joined(match: Match, index: int, pattern: Pattern, link: Link) -> Match | None:
    """None if a variable would stand for two things."""
    values = dict(match.values)
    tenure = link.tenure
    sides = ((pattern.subject, tenure.subject), (pattern.relation, tenure.relation), (pattern.object, tenure.value))
    for term, thing in sides:
        if is_variable(term):
            if values.get(term, thing) != thing:
                return None
            values[term] = thing
    return Match(values, {**match.links, index: link})


def _term_to_cite(tenure: Tenure, timing: Timing) -> Recorded:
    return tenure.term_at(max((window.start for window in timing.held_in), default=tenure.start.micros))


def _is_inverse(ask: Ask) -> bool:
    return ask.subject is None and ask.value is not None


def _is_figure(value: Thing | None) -> bool:
    return value is not None and figure_of(value) is not None


def _grouped(tenures: Iterable[Tenure], side: Callable[[Tenure], Thing]) -> dict[Thing, list[Tenure]]:
    groups = defaultdict(list)
    for tenure in tenures:
        groups[side(tenure)].append(tenure)
    return groups


def _check_size(matches: int) -> None:
    if matches > limits.MOST_MATCHES:
        raise limits.TooMuchWork(limits.MOST_MATCHES, "matches")
