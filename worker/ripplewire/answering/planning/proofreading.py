"""What code can tell about a query that a model wrote: what to mend, what is wrong, and what is only doubtful."""

from collections.abc import Iterator, Sequence

from ripplewire.answering.naming import Name
from ripplewire.answering.planning.accounting import left_out
from ripplewire.answering.planning.surroundings import Side, Surroundings, opposite
from ripplewire.answering.querying.checking import check
from ripplewire.answering.reading import Question
from ripplewire.language.figures import is_date, is_figure, quantity
from ripplewire.language.wording import plain, spoken, stem
from ripplewire_producers.errors import AmbiguousName, InvalidInput
from ripplewire_producers.queries import Condition, Pattern, Query, is_variable, literal
from ripplewire_producers.text import match_key

_SIDES: tuple[Side, Side] = ("subject", "object")


class Proofreader:
    def __init__(self, question: Question, relations: Sequence[str], surroundings: Surroundings) -> None:
        self._question = question
        self._surroundings = surroundings
        self._relations = {match_key(spoken(relation)): relation for relation in relations}
        self._relations |= {match_key(relation): relation for relation in relations}

    def accepted(self, query: Query) -> Query:
        """In the ledger's spellings, and the right way round.

        Raises `InvalidInput` with what the model must mend, and `AmbiguousName` if it could only have guessed.
        """
        check(query)
        if strangers := [name for name in _names(query) if not self._is_in_the_question(name)]:
            raise InvalidInput(None, f"the question does not name {strangers[0]}; use a variable for it")
        give = query.wanted.model_copy(update={"of": self._spelt(query.wanted.of)}) if query.wanted.of else query.give
        mended = Query(
            match=tuple(self._with_ids(self._turned(self._respelt(pattern))) for pattern in query.match),
            where=tuple(map(self._respelt_condition, query.where)),
            give=query.give if isinstance(query.give, str) else give,
        )
        if missed := left_out(self._question, mended):
            raise InvalidInput(None, f"the query leaves out {', '.join(map(repr, missed))}")
        for name in self._question.names:
            if len(meanings := self._unsettled_meanings(name, mended)) > 1:
                raise AmbiguousName(name.text, [{"subject": meaning, "subject_id": ""} for meaning in meanings])
        return mended

    def doubt(self, query: Query) -> str | None:
        """A line that may be the wrong way round. Only the model can tell, so it is asked once."""
        for number, pattern in enumerate(query.match, 1):
            for side, name in _named_sides(pattern):
                if self._surroundings.only_plays_opposite(name, side, pattern.relation):
                    return (
                        f"the ledger has {name} only as the {opposite(side)} of {pattern.relation}. "
                        f"Turn line {number} round if the question means that; otherwise keep it"
                    )
        return None

    def _is_in_the_question(self, term: str) -> bool:
        question = self._question
        if any(match_key(term) in _keys(name.text, *name.stored, *name.places) for name in question.names):
            return True
        if is_date(term) and question.dates:
            return True  # `left_out` makes sure that it is the right one
        if quantity(term) and any(quantity(term) == quantity(figure.text) for figure in question.figures):
            return True
        said = set(map(stem, plain(question.text).split())) | {stem(token.word) for token in question.tokens}
        words = plain(term).split()
        return said.issuperset(map(stem, words)) if words else term in question.text

    def _unsettled_meanings(self, name: Name, query: Query) -> list[str]:
        """The stored names that would do as well where the query has one of them."""
        spellings = _keys(name.text, *name.stored)
        places = {condition.to for condition in query.where if condition.test == "in"}
        used = {match_key(term) for term in _names(query) if term not in places} & spellings
        if not used or used >= _keys(*name.stored):
            return []
        relations = [
            pattern.relation
            for pattern in query.match
            if not is_variable(pattern.relation) and not used.isdisjoint(map(match_key, _terms(pattern)))
        ]
        surroundings = self._surroundings
        return [
            meaning
            for meaning in name.stored
            if all(surroundings.has_relation(meaning, relation) for relation in relations)
        ]

    def _spelt(self, term: str | None) -> str | None:
        """The stored name, where the model copied the question's words for it."""
        for name in self._question.names:
            if term and len(name.stored) == 1 and match_key(term) in _keys(name.text):
                return literal(name.stored[0])
        return term

    def _respelt(self, pattern: Pattern) -> Pattern:
        keys = (match_key(pattern.relation), match_key(spoken(pattern.relation)))
        stored = [literal(self._relations[key]) for key in keys if key in self._relations]
        holders = {"before": self._spelt(pattern.time.before), "after": self._spelt(pattern.time.after)}
        return pattern.model_copy(
            update={
                "subject": self._spelt(pattern.subject),
                "relation": stored[0] if stored and not is_variable(pattern.relation) else pattern.relation,
                "object": self._spelt(pattern.object),
                "time": pattern.time.model_copy(update=holders),
            }
        )

    def _respelt_condition(self, condition: Condition) -> Condition:
        if condition.test == "in":
            return condition  # "Texas" must stay a part of names
        to = self._spelt(condition.to) if isinstance(condition.to, str) else tuple(map(self._spelt, condition.to))
        return condition.model_copy(update={"to": to})

    def _turned(self, pattern: Pattern) -> Pattern:
        named = list(_named_sides(pattern))
        if named and all(self._is_surely_opposite(name, side, pattern.relation) for side, name in named):
            return pattern.model_copy(update={"subject": pattern.object, "object": pattern.subject})
        return pattern

    def _is_surely_opposite(self, name: str, side: Side, relation: str) -> bool:
        surroundings = self._surroundings
        if surroundings.part(side, relation) in surroundings.of(name):
            return False
        if side == "subject" and is_figure(name) and surroundings.only_plays_opposite(name, side, relation):
            return True
        return surroundings.belongs_opposite(name, side, relation)

    def _with_ids(self, pattern: Pattern) -> Pattern:
        """Only the question chooses among namesakes."""
        chosen = {match_key(literal(name)): entity_id for name, entity_id in self._question.chosen_ids.items()}
        return pattern.model_copy(
            update={f"{side}_id": chosen.get(match_key(getattr(pattern, side))) for side in _SIDES}
        )


def _keys(*names: str) -> set[str]:
    return {match_key(literal(name)) for name in names}


def _named_sides(pattern: Pattern) -> Iterator[tuple[Side, str]]:
    if not is_variable(pattern.relation):
        for side in _SIDES:
            if not is_variable(term := getattr(pattern, side)):
                yield side, term.removeprefix("?")


def _terms(pattern: Pattern) -> list[str]:
    return [term for term in (pattern.subject, pattern.object, pattern.time.before, pattern.time.after) if term]


def _names(query: Query) -> list[str]:
    terms = [query.wanted.of, *(term for pattern in query.match for term in _terms(pattern))]
    for condition in query.where:
        terms += [condition.to] if isinstance(condition.to, str) else condition.to
    return [term for term in terms if term and not is_variable(term)]
