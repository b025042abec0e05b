"""A relation's name of several words, such as "parent company", is one noun wherever a question says it in full."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache

from ripplewire.answering.reading import Question
from ripplewire.language.direction import Form, form_of
from ripplewire.language.wording import Token, spoken, stem, term_for, tokenize


def with_terms(question: Question, relations: Sequence[str]) -> Question:
    """The same question, with one token for each such name. No word of it is then left to say something else."""
    taken = {place for name in question.names if name.sure for place in name.indexes}
    taken.update(place for date in question.dates for place in question.indexes(date))
    terms: dict[int, tuple[range, str]] = {}
    for places, relation in sorted(_said(question.tokens, relations), key=lambda said: -len(said[0])):
        if taken.isdisjoint(places):
            taken.update(places)
            terms[places.start] = places, relation
    if not terms:
        return question
    inside = {place for places, _ in terms.values() for place in places}
    kept = [place for place in range(len(question.tokens)) if place in terms or place not in inside]
    tokens = [_joined(question, *terms[place]) if place in terms else question.tokens[place] for place in kept]
    moved = {old: new for new, old in enumerate([*kept, len(question.tokens)])}
    names = [
        replace(name, first=moved[name.first], last=moved[name.last])
        for name in question.names
        if inside.isdisjoint(name.indexes)
    ]
    stored = [
        replace(mention, first=moved[mention.first], last=moved[mention.last])
        for mention in question.stored
        if inside.isdisjoint(range(mention.first, mention.last))
    ]
    return replace(question, tokens=tokens, names=names, stored=stored)


def _said(tokens: Sequence[Token], relations: Sequence[str]) -> Iterator[tuple[range, str]]:
    stems = tuple(stem(token.word) for token in tokens)
    for relation in relations:
        if len(wanted := _stems(relation)) > 1 and form_of(relation) is Form.NOUN:
            starts = (first for first in range(len(stems)) if stems[first : first + len(wanted)] == wanted)
            for first in starts:
                # "Which TEAM LEADS the league?" has a verb in it.
                last = first + len(wanted)
                if not _is_a_clause(tokens, first, last):
                    yield range(first, last), relation


def _is_a_clause(tokens: Sequence[Token], first: int, last: int) -> bool:
    following = tokens[last].text if last < len(tokens) else ""
    is_asked = first > 0 and tokens[first - 1].word in ("which", "what")
    return is_asked and (following in ("the", "a", "an") or following[:1].isupper())


@lru_cache(maxsize=16_384)
def _stems(relation: str) -> tuple[str, ...]:
    return tuple(stem(token.word) for token in tokenize(spoken(relation)))


def _joined(question: Question, places: range, relation: str) -> Token:
    start, end = question.tokens[places[0]].start, question.tokens[places[-1]].end
    return Token(question.text[start:end], term_for(relation), start, end)
