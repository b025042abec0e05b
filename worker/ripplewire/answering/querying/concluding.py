"""From matches to a status: what can be answered, and what the ledger does not know enough to say."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ripplewire.answering.querying import shape
from ripplewire.answering.querying.citing import hops_of
from ripplewire.answering.querying.conditions import Doubt, figure_of, same
from ripplewire.answering.querying.gaps import Gap, evidence_for, gap_of, reason_for
from ripplewire.answering.querying.giving import Item, give
from ripplewire.answering.querying.lookups import Lookups
from ripplewire.answering.querying.matching import Match, Matches
from ripplewire.language.figures import quantity
from ripplewire_producers.queries import Query, is_variable
from ripplewire_producers.replies import Hop, MissingHop, QuestionStatus

NOTHING_MATCHES = "nothing stored matches"
_EXTREMES = ("highest", "lowest", "commonest", "rarest", "longest", "shortest")
# How many dead ends are cited for a `no`, and how many readings of odd figures are spelled out.
_MOST_SHOWN = 5


@dataclass
class Conclusion:
    status: QuestionStatus
    items: list[Item] = field(default_factory=list)
    evidence: list[Hop] = field(default_factory=list)  # cited beside the items' own matches
    notes: list[str] = field(default_factory=list)
    reason: str | None = None
    missing: MissingHop | None = None


def conclude(query: Query, matches: Matches, lookups: Lookups) -> Conclusion:
    return _Judge(query, matches, lookups).conclusion()


class _Judge:
    def __init__(self, query: Query, matches: Matches, lookups: Lookups) -> None:
        self._query, self._matches, self._lookups = query, matches, lookups
        self._wanted = query.wanted
        self._doubted = [(failure.match, failure.doubt) for failure in matches.failures if failure.doubt]

    @cached_property
    def _gaps(self) -> list[Gap]:
        return [gap_of(miss, self._query.match[miss.pattern], self._lookups) for miss in self._matches.misses]

    def conclusion(self) -> Conclusion:
        if self._wanted.kind == "verdict":
            result = self._given() if self._matches.found else self._denial()
        else:
            result = self._unsound_comparison() or (self._given() if self._matches.found else self._nothing())
        result.notes += self._readings(result)
        return result

    def _given(self) -> Conclusion:
        found, wanted = self._matches.found, self._wanted
        given = give(wanted, found, self._lookups)
        is_among_named = wanted.kind in _EXTREMES and wanted.of in shape.names_listed(self._query)
        if is_among_named and given.not_figures:
            given.items, given.reason = [], f"{given.not_figures[0].name!r} is not a figure or a date"
        if not given.items:
            return Conclusion("unknown", evidence=self._cited(found[:_MOST_SHOWN]), reason=given.reason)
        result = Conclusion("answered", given.items, notes=given.notes)
        if is_among_named:
            rivals = {match.values[wanted.of or ""]: match for match in reversed(found)}
            result.evidence = self._cited(list(rivals.values())[::-1])
        if wanted.kind != "verdict":
            unread = [Doubt(f"{value.name!r} is not a figure or a date") for value in given.not_figures]
            self._add_what_was_left_out(result, unread)
        return result

    def _add_what_was_left_out(self, result: Conclusion, unread: Sequence[Doubt] = ()) -> None:
        if doubts := [*unread, *(doubt for _, doubt in self._doubted)]:
            result.notes.append(f"{len(doubts):,} could not be compared: {doubts[0].reason}.")
        lacking = [gap for gap in self._gaps if gap.kind == "missing" and gap.miss.match.values]
        if lacking:
            result.notes.append(f"{len(lacking):,} could not be followed: {reason_for(lacking[0], self._lookups)}.")
        result.missing = next((gap.missing for gap in lacking if gap.is_hop), None)

    def _denial(self) -> Conclusion:
        """`no` takes a ledger that knows about every branch."""
        if self._doubted:
            return self._in_doubt(*self._doubted[0])
        for gap in self._gaps:
            if not gap.is_known or (gap.kind == "vacant" and gap.pattern.object in self._compared_variables):
                return self._stopped_at(gap)
        evidence = self._cited([failure.match for failure in self._matches.failures[:_MOST_SHOWN]])
        for gap in self._gaps[:_MOST_SHOWN]:
            evidence += evidence_for(gap, self._lookups)
        branches = len(self._gaps) + len(self._matches.failures)
        notes = [f"None of {branches:,} candidates fits; a few are cited."] if branches > _MOST_SHOWN else []
        return Conclusion("answered", [Item("no", ())], evidence, notes)

    def _unsound_comparison(self) -> Conclusion | None:
        """Units that do not convert spoil any comparison. Among named things, so does one that lacks its figure."""
        listed = shape.names_listed(self._query)
        is_among_named = bool(shape.starting_names(self._query)) and bool(self._compared_variables)
        for match, doubt in self._doubted:
            if doubt.is_of_units or is_among_named:
                return self._in_doubt(match, doubt)
        of = self._wanted.of or ""
        is_ranking_named = self._wanted.kind in _EXTREMES and of in listed
        if not (is_among_named or is_ranking_named):
            return None
        ranked = {match.values[of] for match in self._matches.found} if is_ranking_named else set()
        for gap in self._gaps:
            if gap.kind != "other" and gap.is_hop and gap.miss.match.values.get(of) not in ranked:
                return self._stopped_at(gap)
        for name in listed[of] if is_ranking_named else ():
            named = self._lookups.named(name)
            if not any(same(value, named, is_bound=True) is True for value in ranked):
                return Conclusion("unknown", reason=f"{NOTHING_MATCHES} for {named.name}, so it cannot be compared")
        return None

    def _nothing(self) -> Conclusion:
        gaps, failures = self._gaps, self._matches.failures
        if self._doubted and len(self._doubted) == len(failures):
            return self._in_doubt(*self._doubted[0])
        # The last pattern that any branch reached says most about why.
        furthest = [gap for gap in gaps if gap.miss.pattern == gaps[-1].miss.pattern]
        all_ended_there = not failures or (bool(furthest) and len(failures[-1].match.links) <= _depth(furthest[0]))
        dead_hops = furthest if all_ended_there and all(gap.is_hop and gap.kind != "other" for gap in furthest) else []
        unknown = next((gap for gap in dead_hops if not gap.is_known), None)
        if self._wanted.kind == "count" and all(_allows_zero(gap, self._wanted.of) for gap in dead_hops):
            return self._zero(unknown)
        if unknown:
            return self._stopped_at(unknown)
        if dead_hops and all(gap.miss.ask.subject is None or gap.miss.ask.value is None for gap in dead_hops):
            result = Conclusion("vacant", reason=reason_for(dead_hops[0], self._lookups))
            result.evidence = [hop for gap in dead_hops[:_MOST_SHOWN] for hop in evidence_for(gap, self._lookups)]
            self._add_what_was_left_out(result)
            return result
        result = Conclusion("unknown", reason=self._not_stored() or NOTHING_MATCHES)
        if len(gaps) == 1 and not failures:
            result.evidence = evidence_for(gaps[0], self._lookups)
        self._add_what_was_left_out(result)
        return result

    def _zero(self, unknown: Gap | None) -> Conclusion:
        if reason := self._not_stored():
            return Conclusion("unknown", reason=reason, missing=unknown.missing if unknown else None)
        result = Conclusion("answered", notes=[f"{NOTHING_MATCHES.capitalize()}."])
        vacant = [gap for gap in self._gaps if gap.kind == "vacant" and gap.is_hop]
        result.evidence = [hop for gap in vacant[:_MOST_SHOWN] for hop in evidence_for(gap, self._lookups)]
        self._add_what_was_left_out(result)
        return result

    def _not_stored(self) -> str | None:
        """Says which of the patterns' relations or names the ledger has never heard of."""
        lookups = self._lookups
        for pattern in self._query.match:
            if not is_variable(pattern.relation) and not lookups.has_relation(lookups.relation(pattern.relation)):
                return f"the ledger has no relation {shape.name_in(pattern.relation)!r}"
            for term, entity_id in ((pattern.subject, pattern.subject_id), (pattern.object, pattern.object_id)):
                named = None if is_variable(term) or pattern.absent else lookups.named(term, entity_id)
                if named and not named.id and not figure_of(named) and not lookups.has_name(named):
                    return f"{NOTHING_MATCHES}: the ledger does not have the name {named.name!r}"
        return None

    def _stopped_at(self, gap: Gap) -> Conclusion:
        evidence, reason = evidence_for(gap, self._lookups), reason_for(gap, self._lookups)
        return Conclusion("unknown", evidence=evidence, reason=reason, missing=gap.missing)

    def _in_doubt(self, match: Match, doubt: Doubt) -> Conclusion:
        return Conclusion("unknown", evidence=self._cited([match]), reason=doubt.reason)

    def _cited(self, matches: Sequence[Match]) -> list[Hop]:
        return hops_of(matches, self._lookups.reader)

    @cached_property
    def _compared_variables(self) -> set[str]:
        """Those that must have a value for a condition to be true or false."""
        return {
            variable
            for condition in self._query.where
            if condition.test in shape.COMPARISONS or any(map(is_variable, shape.targets_of(condition)))
            for variable in shape.variables_tested(condition)
        }

    def _readings(self, result: Conclusion) -> list[str]:
        """How values with several figures were read, those behind the answers first."""
        values = list(self._matches.compared)
        if by := self._wanted.by:
            deciding = [match for item in result.items for match in item.matches]
            values = [match.values[by] for match in (*deciding, *self._matches.found)] + values
        readings = {value.name: quantity(value.name) for value in values}
        odd = [f'"{name}" as {figure.read_as}' for name, figure in readings.items() if figure and figure.read_as]
        if not odd:
            return []
        more = f", and {len(odd) - _MOST_SHOWN:,} more likewise" if len(odd) > _MOST_SHOWN else ""
        return [f"A value with several figures is read as its first: {', '.join(odd[:_MOST_SHOWN])}{more}."]


def _depth(gap: Gap) -> int:
    return len(gap.miss.match.links)


def _allows_zero(gap: Gap, counted: str | None) -> bool:
    """That no subject has a stored value is a count of 0, and so is a vacancy.

    A subject's key that is not stored gives no count, nor does a chain that breaks before it reaches what is counted.
    """
    is_known = gap.is_known or (gap.kind == "missing" and gap.miss.ask.subject is None)
    return is_known and (counted in shape.variables_of(gap.pattern) or counted in gap.miss.match.values)
