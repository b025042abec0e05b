"""How well a draft accounts for a question: each part needs a word, and each word a part. Lower costs are better."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise, product, takewhile
from typing import NamedTuple

from ripplewire.answering.naming import Name
from ripplewire.answering.planning.clues import FAINT, Clues
from ripplewire.answering.planning.drafts import Draft, Edge, Job
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.direction import is_mutual, points_inverse
from ripplewire.language.roles import Role, is_idle
from ripplewire.language.verbs import base_form
from ripplewire.language.wording import (
    FORMS_OF_BE,
    QUALIFIERS,
    QUESTION_WORDS,
    TELLING_QUESTION_WORDS,
    label_words,
    stem,
)
from ripplewire_producers.queries import is_variable

# All costs were set by hand on development questions. One unit is about one ordinary word left out.
_EACH_EDGE = {Job.HOP: 0.35, Job.RETURN: 0.35, Job.CONDITION: 0.2, Job.FIGURE: 0.3, Job.KIND: 0.5}
_UNWORDED = {Job.HOP: 1.6, Job.RETURN: 2.5, Job.CONDITION: 0.5, Job.FIGURE: 2.0, Job.KIND: 9.0}
_WEAK_WORD = 1.4
_NOT_STORED = 1.3
_UNNAMED_START = 0.6
_OUT_OF_ORDER = 1.5
_AGAINST_THE_WORDING = 3.0
_WRONG_KIND = 3.0
_NO_PLACE = 0.7
_HEAD_NOT_LAST = 1.0
_LABEL_AS_WORD = 0.3
_CUE_AS_WORD = 0.6
_APART = 0.04  # for each token between a cue and the word that it goes with
_LEFT_OUT = {
    Role.NONE: 0,
    Role.LABEL: 0.05,
    Role.HEAD: 0.3,
    Role.KIND: 0.25,
    Role.MODIFIER: 0.5,
    Role.OTHER: 0.8,
    Role.LINK: 2.0,
    Role.ASKED: 2.0,
}
_LOUD = 2.5  # for leaving out a word that means another relation
_UNUSED = 4.0  # a name, a date, a figure, or a cue that changes the answer
_STORED_WORD = 1.2  # an ordinary word that is also a stored name: "which STRIKERS"
_GUESSED_NAME = 0.3
_EXPLAINS = 0.55  # a word that points this strongly to a relation of the query is fully accounted for
_WORDS_TRIED = 3


class Omission(NamedTuple):
    place: int
    role: Role
    cost: float
    is_binding: bool  # no reading that leaves it out can be right


class Scored(NamedTuple):
    cost: float
    draft: Draft
    words: tuple[int | None, ...]  # each edge's word
    omissions: list[Omission]
    misfits: bool  # the wording plainly asks for a relation the other way round, or for another kind of value


class Scorer:
    def __init__(self, question: Question, survey: Survey, clues: Clues) -> None:
        self._question = question
        self._survey = survey
        self._clues = clues
        self._roots = [stem(base_form(token.word)) for token in question.tokens]
        self._roles = cache(question.roles)
        self._cued = {index for said in question.cues for index in said.indexes}
        self._binding = question.binding
        self._valued = {
            index
            for name in question.names
            if name.stored and not name.sure and not name.guessed
            for index in name.indexes
        }
        self._asking = next((token.word for token in question.tokens if token.word in QUESTION_WORDS), "")

    def rough_cost(self, draft: Draft) -> float:
        """For a draft that may yet use the other names and the cues."""
        later = self._cued.union(self._binding, *(name.indexes for name in self._question.names if name.is_known))
        return self._best(draft, later, is_whole=False).cost

    def score(self, draft: Draft) -> Scored:
        return self._best(draft, draft.claimed, is_whole=True)

    def _best(self, draft: Draft, excused: frozenset[int] | set[int], is_whole: bool) -> Scored:
        roles = self._roles(draft.names)
        named = {index for name in draft.names for index in name.indexes}
        fixed = draft.cost + sum(
            _EACH_EDGE[edge.job] + (_NOT_STORED + 0.4 * edge.step.inverse) * (edge.reached is None)
            for edge in draft.edges
        )
        fixed += sum(
            _GUESSED_NAME * (1 if name.sure else 2) for name in draft.names if name.guessed
        ) + _UNNAMED_START * (draft.start.things is None)
        kind_cost = self._kind_cost(draft) if is_whole else 0
        fixed += kind_cost
        # Of readings that tie, the one about the latest fact.
        fixed -= sum(edge.reached.latest for edge in draft.edges[:1] if edge.reached) / 1e18
        options = [self._options(draft, edge, named, roles) for edge in draft.edges]
        scored = []
        for choice in product(*options):
            words = tuple(word for word, _ in choice)
            if self._are_distinct(draft, words):
                omissions = list(self._omissions(draft, words, roles, excused | named))
                cost = fixed + sum(cost for _, cost in choice) + sum(omission.cost for omission in omissions)
                scored.append(
                    Scored(
                        cost + self._order_cost(draft, words, roles, is_whole),
                        draft,
                        words,
                        omissions,
                        kind_cost >= _WRONG_KIND
                        or any(cost >= _AGAINST_THE_WORDING for word, cost in choice if word is not None),
                    )
                )
        return min(scored, key=lambda one: one.cost)

    def _options(
        self, draft: Draft, edge: Edge, named: set[int], roles: Sequence[Role]
    ) -> list[tuple[int | None, float]]:
        unworded = _UNWORDED[edge.job] if edge.unworded is None else edge.unworded
        options: list[tuple[int | None, float]] = [(None, unworded if edge.reached else 9.0)]
        words = [
            word
            for word in self._clues.words_for(edge.relation)
            if word not in named and self._may_say(draft, edge, word, roles)
        ]
        for word in words[: _WORDS_TRIED - (len(draft.edges) > 3)]:
            cost = min(unworded, _WEAK_WORD * (1 - self._clues.gain(word, edge.relation)))
            cost += self._direction_cost(draft, edge, word, roles)
            if edge.beside is not None:
                cost += _APART * abs(word - edge.beside)
            if roles[word] is Role.LABEL:
                cost += _LABEL_AS_WORD
            if word in self._cued and word not in draft.claimed and not self._clues.is_spelt(word, edge.relation):
                cost += _CUE_AS_WORD
            options.append((word, cost))
        return options

    def _may_say(self, draft: Draft, edge: Edge, word: int, roles: Sequence[Role]) -> bool:
        if edge.before is not None and word > edge.before:
            return False
        if edge.job is Job.KIND:
            return roles[word] in (Role.HEAD, Role.KIND)
        return word not in self._binding or self._clues.gain(word, edge.relation) >= _EXPLAINS

    def _are_distinct(self, draft: Draft, words: Sequence[int | None]) -> bool:
        chosen = [word for word in words if word is not None]
        # "Release year" is one hop and not two, as is "country of origin".
        relations = {word: edge.relation for word, edge in zip(words, draft.edges, strict=True) if word is not None}
        following = {word: word + 1 + (self._question.word(word + 1) == "of") for word in chosen}
        return len(set(chosen)) == len(chosen) and all(relations.get(following[word]) != relations[word] for word in chosen)

    def _direction_cost(self, draft: Draft, edge: Edge, word: int, roles: Sequence[Role]) -> float:
        if edge.job is not Job.HOP or is_mutual(edge.relation):
            return 0.0
        if edge.near.things is None:
            # "Which SECTOR has most firms?" wants the value; "which firms got a new CEO?" wants its subject.
            wants_the_subject = Role.HEAD in roles[:word] and roles[word] is not Role.HEAD
            return 0.0 if wants_the_subject == edge.step.inverse else 1.0
        if not draft.names:
            return 0.0
        inverse = points_inverse(edge.relation, self._question.tokens, word, draft.names[0].first)
        if inverse is None or inverse == edge.step.inverse:
            return 0.1 * (inverse is None and edge.step.inverse)
        # Where only things of another kind have the relation that way round, the ledger has settled its direction.
        return (
            _AGAINST_THE_WORDING
            if self._survey.profile(edge.relation).links_peers and self._clues.is_spelt(word, edge.relation)
            else 0.6
        )

    def _order_cost(self, draft: Draft, words: Sequence[int | None], roles: Sequence[Role], is_whole: bool) -> float:
        """English names hops from the entity outwards, on either side, and the last is what it asks for."""
        hops = [
            (edge, word) for edge, word in zip(draft.edges, words, strict=True) if edge.job in (Job.HOP, Job.RETURN)
        ]
        cost = 0.0
        if draft.names and not self._question.is_yes_or_no:
            offsets = [word - draft.names[0].first for _, word in hops if word is not None]
            for side in ([-n for n in offsets if n < 0], [n for n in offsets if n > 0]):
                cost += _OUT_OF_ORDER * sum(later < earlier for earlier, later in pairwise(side))
        for edge, word in hops:
            if is_whole and is_variable(draft.end.term) and word is not None and roles[word] is Role.HEAD:
                # "Which SENATORS" are the values of `senator`; "which PLAYERS" may be at either end of `plays for`.
                named = [edge.object] if self._clues.names_a_relation(word) else [edge.object, edge.far]
                cost += 0 if draft.end in named else _HEAD_NOT_LAST * self._clues.gain(word, edge.relation)
        return cost

    def _kind_cost(self, draft: Draft) -> float:
        if draft.give or not draft.hops:
            return 0.0
        relation = draft.hops[-1].relation
        if draft.hops[-1].step.inverse:
            leads_from_a_place = self._question.word(0) == "where" and self._clues.gain(0, relation) >= FAINT
            return _WRONG_KIND if leads_from_a_place else 0.0
        if self._asking in ("who", "whom", "where") and self._survey.profile(relation).holds_figures:
            return _WRONG_KIND
        is_no_place = self._question.word(0) == "where" and self._clues.gain(
            0, relation
        ) < FAINT <= self._clues.loudness(0)
        return _NO_PLACE if is_no_place else 0.0

    def _omissions(
        self, draft: Draft, words: Sequence[int | None], roles: Sequence[Role], excused: frozenset[int] | set[int]
    ) -> Iterator[Omission]:
        if self._locates_the_last_hop(draft):
            yield Omission(0, Role.OTHER, _UNUSED / 2, True)
        unused = [name for name in self._question.names if name.sure and draft.can_use(name)]
        for index, role in enumerate(roles):
            is_binding = role is not Role.LABEL and (
                index in self._binding or any(_binds(name, index, role) for name in unused)
            )
            if index in excused or index in words or (role is Role.NONE and not is_binding and index not in self._cued):
                continue
            gain = max(
                (self._aside(index, role, draft, edge, word) for edge, word in zip(draft.edges, words, strict=True)),
                default=0.0,
            )
            if index in self._valued and role in (Role.HEAD, Role.MODIFIER, Role.OTHER) and gain < _EXPLAINS:
                yield Omission(index, role, _STORED_WORD, False)
                continue
            is_in_a_relation = any(
                self._clues.is_spelt(index, edge.relation) or self._question.word(index) in label_words(edge.relation)
                for edge in draft.edges
            )
            if is_in_a_relation and self._question.word(index) in QUALIFIERS:
                continue
            if is_binding and not is_in_a_relation:
                yield Omission(index, role, _UNUSED / (1 + (index - 1 in self._binding)), True)
                continue
            if index in self._cued and role is not Role.ASKED and index not in self._binding:
                yield Omission(index, Role.NONE, 0.3 * (not self._is_idle(index)), False)
                continue
            if (
                is_idle(self._question.word(index))
                and not self._clues.names_a_relation(index)
                and role is not Role.ASKED
            ):
                yield Omission(index, Role.NONE, 0.1 * (gain < FAINT), False)
                continue
            loudness = max(self._clues.loudness(index), 0.6 * self._clues.elsewhere(index))
            loud = max(0.0, loudness - 0.25 - gain) * (
                _LOUD if role not in (Role.LABEL, Role.KIND) else _LOUD / 2 if role is not Role.LABEL else 0.3
            )
            if cost := _LEFT_OUT[role] * max(0.0, 1 - gain / _EXPLAINS) + loud:
                yield Omission(index, role, cost, False)

    def _locates_the_last_hop(self, draft: Draft) -> bool:
        """ "Where is the club that…?" asks where the club is, and not for the club."""
        question = self._question
        if (
            not draft.hops
            or question.word(0) != "where"
            or question.word(1) not in FORMS_OF_BE
            or question.word(2) != "the"
        ):
            return False
        subject = takewhile(lambda index: question.tokens[index].carries_meaning, range(3, len(question.tokens)))
        relation = draft.hops[-1].relation
        return self._clues.gain(0, relation) < FAINT and any(
            self._clues.gain(index, relation) >= _EXPLAINS for index in subject
        )

    def _is_idle(self, index: int) -> bool:
        return any(index in said.indexes for said in self._question.said(Cue.NOW))

    def _aside(self, index: int, role: Role, draft: Draft, edge: Edge, word: int | None) -> float:
        """How far a word is accounted for by an edge that has another word already."""
        gain = self._clues.gain(index, edge.relation)
        if word is None or self._question.word(word) in TELLING_QUESTION_WORDS:
            return 0.0 if edge.job is Job.HOP and self._clues.is_spelt(index, edge.relation) else gain
        own_role = self._roles(draft.names)[word]
        names_its_kind = bool({role, own_role} & {Role.HEAD, Role.KIND})  # "which director directed"
        between = [self._question.tokens[place] for place in range(min(index, word) + 1, max(index, word))]
        if self._roots[index] == self._roots[word]:
            return gain if names_its_kind else 0.0
        is_adjacent = len(between) <= 2 and not any(token.text[0].isupper() for token in between)
        if gain > self._clues.gain(word, edge.relation) + FAINT and not (names_its_kind or is_adjacent):
            return 0.0  # The weaker word is then not this relation's.
        if role in (Role.LINK, Role.ASKED) and any(token.word in ("the", "'s") for token in between):
            # "The secretary of the CEO" is two hops, however alike its words.
            return gain if self._clues.is_spelt(index, edge.relation) else 0.0
        if is_adjacent or names_its_kind or role is Role.LABEL:
            return gain
        return 0.0 if own_role is Role.LINK else gain / 2


def _binds(name: Name, index: int, role: Role) -> bool:
    """Capitals that the ledger does not know may only describe what is asked for: "which NBA team"."""
    return index in name.indexes and role is not Role.NONE and (name.is_known or role not in (Role.MODIFIER, Role.HEAD))
