"""Whether a query uses what a question plainly says. It knows nothing of which words mean which relation."""

from collections.abc import Iterator

from ripplewire.answering.naming import Name
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.dates import DateWords, first_day, last_day
from ripplewire.language.figures import quantity
from ripplewire.language.roles import Role
from ripplewire.language.wording import plain
from ripplewire_producers.queries import Query, Time, is_variable


def left_out(question: Question, query: Query) -> list[str]:
    """The stored names, dates, figures and negations that the query does not use, in the question's own words."""
    terms = list(_terms(query))
    used = [name for name in question.names if _is_used(name, terms)]
    roles = question.roles(used)
    relations = " ".join(plain(pattern.relation) for pattern in query.match)

    def matters(indexes: list[int] | range) -> bool:
        is_a_label = all(roles[index] in (Role.LABEL, Role.NONE) for index in indexes)
        return not is_a_label and plain(question.words_at(indexes)) not in relations

    names = [
        name.text for name in question.names if name.sure and name.stored and name not in used and matters(name.indexes)
    ]
    named = {index for name in used for index in name.indexes}
    dates = [
        question.text[date.start : date.end]
        for date in question.dates
        if not _is_dated(date, terms) and named.isdisjoint(question.indexes(date))
    ]
    amounts = [quantity(term) for term in terms]
    figures = [
        figure.text
        for figure in question.figures
        if quantity(figure.text) not in amounts and matters(question.indexes(figure))
    ]
    negates = any(pattern.absent or pattern.time.former for pattern in query.match) or bool(query.where)
    negations = [
        question.words_at(said.indexes) for said in question.said(Cue.NOT) if not negates and matters(said.indexes)
    ]
    return [*names, *dates, *figures, *negations]


def _is_used(name: Name, terms: list[str]) -> bool:
    spellings = {plain(spelling) for spelling in (name.text, *name.stored, *name.places)}
    return any(plain(term) in spellings or f" {plain(name.text)} " in f" {plain(term)} " for term in terms)


def _is_dated(date: DateWords, terms: list[str]) -> bool:
    """Each end of its period must be in the query, to the day or as coarsely as it was written."""
    ends = set(date.period.model_dump(exclude_none=True).values())
    return all(any(_falls_in(term, end) for term in terms) for end in ends)


def _falls_in(term: str, end: str) -> bool:
    try:
        return first_day(term) <= last_day(end) and first_day(end) <= last_day(term)
    except (ValueError, OverflowError):
        return False


def _terms(query: Query) -> Iterator[str]:
    """Every name, figure and date in it."""
    terms: list[str | None] = [query.wanted.of]
    for pattern in query.match:
        terms += [pattern.subject, pattern.object, *_time_terms(pattern.time)]
    for condition in query.where:
        terms += [condition.to] if isinstance(condition.to, str) else condition.to
    terms += _time_terms(Time(during=query.wanted.during))
    return (term for term in terms if term and not is_variable(term))


def _time_terms(time: Time) -> list[str | None]:
    periods = filter(None, (time.during, time.began, time.ended))
    return [time.at, time.before, time.after, *(end for period in periods for end in period.model_dump().values())]
