"""How well a draft accounts for a question: each part needs a word, and each word a part. Lower costs are better."""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.naming import Name
from ripplewire.answering.planning.clues import CLEAR, FAINT, Clues
from ripplewire.answering.planning.drafts import Draft, Edge, Job
from ripplewire.answering.planning.omissions import Omission, Omissions
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.reading import Question
from ripplewire.language.direction import Form, form_of, is_mutual, points_inverse
from ripplewire.language.roles import Role, asking_word, is_a_place, is_any_thing
from ripplewire.language.wording import QUESTION_WORDS, label_words
from ripplewire_producers.queries import Time, is_variable, literal

# All costs were set by hand, on development questions. One unit is about one ordinary word left out.
_EACH_EDGE = {Job.HOP: 0.35, Job.RETURN: 0.35, Job.CONDITION: 0.2, Job.FIGURE: 0.3, Job.KIND: 0.5}
_NEVER = 9.0
_UNWORDED = {Job.HOP: 1.6, Job.RETURN: 2.5, Job.CONDITION: 0.5, Job.FIGURE: 2.0, Job.KIND: _NEVER}
_WEAK_WORD = 1.4
_LABEL_AS_WORD = 0.3
_CUE_AS_WORD = 0.6
_VALUE_AS_WORD = 1.2  # "goalkeeper" is a stored value, and hardly a way to say `manager`
_APART = 0.04  # for each token between a cue and the word that it goes with
_NOT_STORED, _NOT_STORED_INVERSE = 1.3, 1.7
_UNNAMED_START = 0.6
_GUESSED_NAME, _GUESSED_WORD = 0.3, 0.6
_OUT_OF_ORDER = 1.5
_HEAD_NOT_LAST = 1.0
_UNSAID_INVERSE, _OTHER_END, _AGAINST_A_HINT = 0.1, 1.0, 0.6
_NO_PLACE = 0.7
_MISFIT = 3.0  # the wording plainly asks for a relation the other way round, or for another kind of value
_LATENESS = 1e-18  # for each microsecond: of readings that tie, the one about the latest fact
_WORDS_TRIED = 3
_ALIGNMENTS_KEPT = 4


class Scored(NamedTuple):
    cost: float
    draft: Draft
    words: tuple[int | None, ...]  # each edge's word
    omissions: list[Omission]
    misfits: bool


class _Alignment(NamedTuple):
    cost: float = 0.0
    words: tuple[int | None, ...] = ()
    misfits: bool = False


class Scorer:
    def __init__(self, question: Question, survey: Survey, clues: Clues) -> None:
        self._question = question
        self._survey = survey
        self._clues = clues
        self._omissions = Omissions(question, clues)
        self._cued = {place for said in question.cues for place in said.indexes}
        self._for_later = self._cued.union(
            question.binding, *(name.indexes for name in question.names if name.is_known)
        )
        self._values = {place for name in question.names if name.stored and not name.guessed for place in name.indexes}
        self._asking = next((token.word for token in question.tokens if token.word in QUESTION_WORDS), "")
        self._against = cache(self._against_the_wording)
        self.score = cache(self._whole)
        self.rough_cost = cache(self._rough)

    def _rough(self, draft: Draft) -> float:
        """For a draft that may yet use the other names and the cues."""
        return self._best(draft, self._for_later, is_whole=False).cost

    def _whole(self, draft: Draft) -> Scored:
        scored, kind_cost = self._best(draft, draft.claimed, is_whole=True), self._kind_cost(draft)
        return scored._replace(cost=scored.cost + kind_cost, misfits=scored.misfits or kind_cost >= _MISFIT)

    def _best(self, draft: Draft, excused: Collection[int], is_whole: bool) -> Scored:
        named = {place for name in draft.names for place in name.indexes}
        own_cost, scored = _own_cost(draft), []
        for alignment in self._alignments(draft, named):
            omissions = list(self._omissions.of(draft, alignment.words, named.union(excused)))
            cost = own_cost + alignment.cost + sum(omission.cost for omission in omissions)
            cost += self._head_cost(draft, alignment.words) if is_whole else 0
            scored.append(Scored(cost, draft, alignment.words, omissions, alignment.misfits))
        return min(scored, key=lambda one: one.cost)

    def _alignments(self, draft: Draft, named: set[int]) -> list[_Alignment]:
        """The best few ways to give each edge a word of its own."""
        beam = [_Alignment()]
        for edge in draft.edges:
            options = self._options(draft, edge, named)
            longer = [
                _Alignment(
                    so_far.cost + cost + self._order_cost(draft, so_far.words, edge, word),
                    (*so_far.words, word),
                    so_far.misfits or (word is not None and cost >= _MISFIT),
                )
                for so_far in beam
                for word, cost in options
                if word is None or self._is_free(draft, so_far.words, edge, word)
            ]
            beam = sorted(longer, key=lambda alignment: alignment.cost)[:_ALIGNMENTS_KEPT]
        return beam

    def _options(self, draft: Draft, edge: Edge, named: set[int]) -> list[tuple[int | None, float]]:
        clues, roles = self._clues, self._question.roles(draft.names)
        unworded = _UNWORDED[edge.job] if edge.unworded is None else edge.unworded
        options: list[tuple[int | None, float]] = [(None, unworded if edge.reached else _NEVER)]
        words = [
            word
            for word in clues.words_for(edge.relation)
            if word not in named and self._may_say(edge, word, roles[word])
        ]
        for word in words[: _WORDS_TRIED + (len(draft.edges) > 2)]:
            cost = min(unworded, _WEAK_WORD * (1 - clues.gain(word, edge.relation)))
            cost += self._direction_cost(draft, edge, word, roles)
            if edge.beside is not None:
                cost += _APART * abs(word - edge.beside)
            if roles[word] is Role.LABEL:
                cost += _LABEL_AS_WORD
            if word in self._cued and word not in draft.claimed and not clues.is_spelt(word, edge.relation):
                cost += _CUE_AS_WORD
            if word in self._values and clues.gain(word, edge.relation) < CLEAR:
                cost += _VALUE_AS_WORD
            options.append((word, cost))
        return options

    def _may_say(self, edge: Edge, word: int, role: Role) -> bool:
        if edge.before is not None and word > edge.before:
            return False
        if is_any_thing(self._question.word(word)) and len(label_words(edge.relation)) > 1:
            return False
        if edge.job is Job.RETURN and edge.unworded is not None:
            return self._clues.is_spelt(word, edge.relation) or not self._clues.names_a_relation(word)
        if edge.job is Job.KIND:
            return role in (Role.HEAD, Role.KIND)
        return word not in self._question.binding or self._clues.gain(word, edge.relation) >= CLEAR

    def _is_free(self, draft: Draft, taken: Sequence[int | None], edge: Edge, word: int) -> bool:
        if word in taken:
            return False
        roles = self._question.roles(draft.names)
        for other, own in zip(draft.edges, taken, strict=False):
            if own is not None and other.relation == edge.relation:
                # "Release year" is one hop and not two, as are "country of origin" and "the seat of the government".
                first, last = sorted((own, word))
                is_one_phrase = last - first == 1 or (last - first == 2 and self._question.word(first + 1) == "of")
                has_a_verb = not {roles[own], roles[word]}.isdisjoint((Role.OTHER, Role.ASKED))
                is_said_twice = self._clues.is_spelt(own, edge.relation) and self._clues.is_spelt(word, edge.relation)
                if is_one_phrase or (edge.job is Job.RETURN and not has_a_verb and not is_said_twice):
                    return False
        return True

    def _direction_cost(self, draft: Draft, edge: Edge, word: int, roles: Sequence[Role]) -> float:
        if edge.job not in (Job.HOP, Job.CONDITION) or is_mutual(edge.relation):
            return 0.0
        if owner := self._owner_at_the_far_end(draft, edge, word):
            return self._against(Step(edge.relation, not edge.step.inverse), word, owner.first)
        if edge.job is Job.CONDITION:
            return 0.0
        if edge.near.things is None:
            # "Which SECTOR has most firms?" wants the value; "which firms got a new CEO?" wants its subject.
            wants_the_subject = Role.HEAD in roles[:word] and roles[word] is not Role.HEAD
            return 0.0 if wants_the_subject == edge.step.inverse else _OTHER_END
        return self._against(edge.step, word, draft.names[0].first) if draft.names else 0.0

    def _owner_at_the_far_end(self, draft: Draft, edge: Edge, word: int) -> Name | None:
        """ "Acme's parent" and "the parent of Acme" lead from Acme, whichever name the path starts from."""
        for name, meaning in zip(draft.names, draft.meanings, strict=True):
            between = range(name.last, word) if name.first < word else range(word + 1, name.first)
            joining = [self._question.word(place) for place in between]
            is_its_own = joining == ["'s"] if name.first < word else joining in (["of"], ["of", "the"])
            if is_its_own and edge.far.term == literal(meaning):
                return name
        return None

    def _against_the_wording(self, step: Step, word: int, start: int) -> float:
        inverse = points_inverse(step.relation, self._question.tokens, word, start)
        if inverse is None:
            return _UNSAID_INVERSE if step.inverse else 0.0
        if inverse == step.inverse:
            return 0.0
        # Where subjects and values are of different kinds, the ledger has settled the direction.
        is_plain = self._survey.profile(step.relation).links_peers and self._clues.is_spelt(word, step.relation)
        is_plain |= word == 1 and self._asking == "who" and self._clues.is_spelt(word, step.relation)
        return _MISFIT if is_plain else _AGAINST_A_HINT

    def _order_cost(self, draft: Draft, earlier: Sequence[int | None], edge: Edge, word: int | None) -> float:
        """English names hops from the entity outwards, on either side: "the spouse of X's CEO"."""
        if word is None or not draft.names or self._question.is_yes_or_no or edge.job not in (Job.HOP, Job.RETURN):
            return 0.0
        start = draft.names[0].first
        if word > start and self._question.word(word - 1) == "'s" and any(self._is_of(place) for place in earlier):
            return _OUT_OF_ORDER
        same_side = [place for place in (*earlier, word) if place is not None and (place < start) == (word < start)]
        return sum(
            _OUT_OF_ORDER for inner, outer in pairwise(same_side[-2:]) if abs(outer - start) < abs(inner - start)
        )

    def _is_of(self, word: int | None) -> bool:
        return word is not None and self._question.word(word + 1) == "of"

    def _head_cost(self, draft: Draft, words: Sequence[int | None]) -> float:
        """ "Which SENATORS" are the values of `senator`; "which PLAYERS" may be at either end of `plays for`."""
        roles, cost = self._question.roles(draft.names), 0.0
        for edge, word in zip(draft.hops, words, strict=False):
            is_the_answer = word is not None and (self._opens_with(word, edge) or self._is_chosen_from(word, draft))
            if is_the_answer and draft.give is None and draft.end != edge.object:
                cost += _MISFIT
            if word is not None and roles[word] is Role.HEAD and is_variable(draft.end.term):
                named = [edge.object] if self._clues.names_a_relation(word) else [edge.object, edge.far]
                cost += 0 if draft.end in named else _HEAD_NOT_LAST * self._clues.gain(word, edge.relation)
        return cost

    def _opens_with(self, word: int, edge: Edge) -> bool:
        """ "Who are the WRITERS…?" asks for that relation's values."""
        opening = [self._question.word(place) for place in range(word)]
        names_its_values = form_of(edge.relation) in (Form.NOUN, Form.PASSIVE) and not is_mutual(edge.relation)
        is_the_answer = (
            opening in (["who", "is", "the"], ["who", "are", "the"]) and self._question.word(word + 1) != "'s"
        )
        return is_the_answer and names_its_values and self._clues.names_a_relation(word)

    def _is_chosen_from(self, word: int, draft: Draft) -> bool:
        """ "Which of Acme's SUBSIDIARIES…?" asks for some of them."""
        question, roles = self._question, self._question.roles(draft.names)
        is_a_choice = question.word(0) in ("which", "who") and question.word(1) == "of"
        return is_a_choice and roles[word] is Role.LINK and Role.LINK not in roles[:word]

    def _kind_cost(self, draft: Draft) -> float:
        """Whether "who", "where" or "how" suits the last hop."""
        if not draft.hops:
            return 0.0
        last = draft.hops[-1]
        if draft.give:
            return _MISFIT if draft.give.kind == "count" and self._counts_something_else(draft, last) else 0.0
        asks_where = self._question.word(0) == "where"
        holds_places = asks_where and self._clues.gain(0, last.relation) >= FAINT
        if last.step.inverse:
            return _MISFIT if holds_places else 0.0
        if self._asks_for_a_place(draft) and self._clues.holds_people(last.relation):
            return _MISFIT
        profile = self._survey.profile(last.relation)
        if (self._asking in ("who", "whom", "where") and profile.holds_figures) or (
            self._asking == "how" and profile.holds_dates
        ):
            return _MISFIT
        return _NO_PLACE if asks_where and not holds_places and self._clues.loudness(0) >= FAINT else 0.0

    def _counts_something_else(self, draft: Draft, last: Edge) -> bool:
        """ "How many GOALS" is no count of `position`, which is always one, nor of the stadiums in "X's stadium"."""
        if last.step.inverse or draft.end != last.far:
            return False
        roles = self._question.roles(draft.names)
        counted = [place for place, role in enumerate(roles) if role is Role.HEAD]
        if not counted or any(self._clues.is_spelt(place, last.relation) for place in counted):
            return False
        is_owned = any(role is Role.LINK and self._clues.is_spelt(n, last.relation) for n, role in enumerate(roles))
        is_always_one = last.time == Time() and not self._survey.profile(last.relation).holds_several
        return is_always_one or (is_owned and all(self._clues.gain(n, last.relation) < FAINT for n in counted))

    def _asks_for_a_place(self, draft: Draft) -> bool:
        question, roles = self._question, self._question.roles(draft.names)
        if draft.end != draft.hops[-1].object or question.is_yes_or_no:
            return False
        place = asking_word(question.tokens, roles)
        return place is not None and (self._asking == "where" or is_a_place(question.word(place)))


def _own_cost(draft: Draft) -> float:
    """Whatever the question's words."""
    cost = draft.cost + (_UNNAMED_START if draft.start.things is None else 0)
    cost += sum(_GUESSED_NAME if name.sure else _GUESSED_WORD for name in draft.names if name.guessed)
    for edge in draft.edges:
        cost += _EACH_EDGE[edge.job]
        if edge.reached is None:
            cost += _NOT_STORED_INVERSE if edge.step.inverse else _NOT_STORED
    return cost - sum(_LATENESS * edge.reached.latest for edge in draft.edges[:1] if edge.reached)
