"""A query as one plain English question."""

from ripplewire.answering.querying import shape
from ripplewire.language.wording import spoken
from ripplewire_producers.queries import Condition, Pattern, Period, Query, Time, is_variable

_LETTERS = "XYZWVUTSRQPONMLKJHGFEDCB"
_TESTS = {
    "=": "is",
    "!=": "is not",
    "<": "is less than",
    "<=": "is at most",
    ">": "is more than",
    ">=": "is at least",
    "in": "is in",
    "one of": "is",
}
_OF_A_TENURE = {
    "began": "When did it begin that",
    "ended": "When did it end that",
    "duration": "For how long was it so that",
    "sources": "Which sources say that",
}
_RANKINGS = {
    "commonest": "has the most matches",
    "rarest": "has the fewest matches",
    "longest": "held longest",
    "shortest": "held for the shortest time",
}


def in_words(query: Query) -> str:
    """Such as "What is the spouse of the CEO of Acme?". What cannot be nested so is said with letters."""
    wanted = query.wanted
    if wanted.kind == "about":
        return f"What is known about {shape.name_in(wanted.of or '')}?"
    if wanted.kind == "changes":
        about = f" about {shape.name_in(wanted.of)}" if wanted.of else ""
        return f"What changed{about}{' ' + _period(wanted.during) if wanted.during else ''}?"
    return _Teller(query).question()


class _Teller:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._letters: dict[str, str] = {}
        # A variable that one pattern leads to is called by that pattern: "the CEO of Acme".
        self._described: dict[str, int] = {}
        for index, pattern in enumerate(query.match):
            if self._describes_its_object(index):
                self._described[pattern.object] = index

    def question(self) -> str:
        wanted = self._query.wanted
        if wanted.kind in _OF_A_TENURE:
            index = wanted.pattern or 0
            return f"{_OF_A_TENURE[wanted.kind]} {self._clause(index)}{self._rest(', where', but=index)}?"
        if wanted.kind == "verdict":
            return f"Is it so that{self._rest('')}?"
        of = self._term(wanted.of or "")
        is_letter = wanted.of not in self._described
        if wanted.kind == "values":
            opening = f"For which {of} is it so that" if is_letter else f"What is {of}"
            return f"{opening}{self._rest('' if is_letter else ', where')}?"
        if wanted.kind == "count":
            opening = f"For how many {of} is it so that" if is_letter else f"How many are {of}"
            return f"{opening}{self._rest('' if is_letter else ', where')}?"
        ranking = _RANKINGS.get(wanted.kind) or f"has the {wanted.kind} value of {self._term(wanted.by or '')}"
        return f"Which {of} {ranking}{self._rest(', where')}?"

    def _describes_its_object(self, index: int) -> bool:
        query = self._query
        pattern, wanted = query.match[index], query.wanted
        variable = pattern.object
        if pattern.absent or not is_variable(variable) or is_variable(pattern.relation) or index == wanted.pattern:
            return False
        if variable in shape.bound_by(query.match[:index]) or variable == pattern.subject:
            return False
        if shape.runs_along_object(query, index) or any(index in shape.patterns_timed_by(one) for one in query.match):
            return False
        uses = [wanted.by, wanted.of]
        for one in query.match:
            uses += [one.subject, one.object, one.time.before, one.time.after]
        for condition in query.where:
            uses += shape.variables_tested(condition)
        is_ranked = variable == wanted.of and wanted.kind not in ("values", "count")
        has_holder = is_variable(pattern.time.before) or is_variable(pattern.time.after)
        return uses.count(variable) == 2 and not (is_ranked or has_holder or shape.patterns_timed_by(pattern))

    def _rest(self, lead: str, but: int | None = None) -> str:
        said = {but, *self._described.values()}
        clauses = [self._clause(index) for index in range(len(self._query.match)) if index not in said]
        clauses += map(self._condition, self._query.where)
        return f"{lead} {', and '.join(clauses)}" if clauses else ""

    def _clause(self, index: int, with_time: bool = True) -> str:
        pattern = self._query.match[index]
        verb = "is" if pattern.time == Time() or pattern.time.order == "next" else "was"
        if shape.runs_along_object(self._query, index) and pattern.time.order:
            subject, value = self._subject(pattern), self._object(pattern)
            clause = f"{subject} is the {pattern.time.order} whose {self._relation(pattern)} {verb} {value}"
        else:
            clause = f"{self._key(pattern)} {verb} {self._object(pattern)}"
        if with_time:
            clause += self._time(pattern.time)
        return f"it is not stored that {clause}" if pattern.absent else clause

    def _key(self, pattern: Pattern) -> str:
        words = ["the", pattern.time.order, "former" if pattern.time.former else None, self._relation(pattern)]
        relation = " ".join(filter(None, words))
        return f"{relation} of {self._subject(pattern)}"

    def _relation(self, pattern: Pattern) -> str:
        if is_variable(pattern.relation):
            return f"relation {self._term(pattern.relation)}"
        relation = spoken(shape.name_in(pattern.relation))
        return relation if " " not in relation else f'"{relation}"'

    def _subject(self, pattern: Pattern) -> str:
        return self._term(pattern.subject) + (f" ({pattern.subject_id})" if pattern.subject_id else "")

    def _object(self, pattern: Pattern) -> str:
        return self._term(pattern.object) + (f" ({pattern.object_id})" if pattern.object_id else "")

    def _term(self, term: str) -> str:
        if not is_variable(term):
            return shape.name_in(term)
        if term in self._described:
            pattern = self._query.match[self._described[term]]
            return self._key(pattern) + self._time(pattern.time)
        count = len(self._letters)
        return self._letters.setdefault(term, _LETTERS[count] if count < len(_LETTERS) else f"X{count}")

    def _time(self, time: Time) -> str:
        parts = []
        if time.at:
            parts.append(f"as of {time.at}")
        if time.during:
            parts.append(_period(time.during))
        if time.ever and time == Time(ever=True):
            parts.append("at any time")
        if time.began:
            parts.append(f"beginning {_period(time.began)}")
        if time.ended:
            parts.append(f"ending {_period(time.ended)}")
        if time.before:
            parts.append(f"just before {self._term(time.before)}")
        if time.after:
            parts.append(f"just after {self._term(time.after)}")
        for lead, index in (
            ("while", time.meanwhile),
            ("when it began that", time.when_began),
            ("when it ended that", time.when_ended),
        ):
            if index is not None:
                parts.append(f"{lead} {self._clause(index, with_time=False)}")
        return "".join(f" {part}" for part in parts)

    def _condition(self, condition: Condition) -> str:
        value = self._term(condition.value)
        return f"{value} {_TESTS[condition.test]} {' or '.join(map(self._term, shape.targets_of(condition)))}"


def _period(period: Period) -> str:
    if period.since and period.since == period.until:
        parts = [f"in {period.since}"]
    elif period.since and period.until:
        parts = [f"from {period.since} to {period.until}"]
    else:
        parts = [f"{lead} {date}" for lead, date in (("since", period.since), ("up to", period.until)) if date]
    parts += [f"{lead} {date}" for lead, date in (("after", period.after), ("before", period.before)) if date]
    return " and ".join(parts)
