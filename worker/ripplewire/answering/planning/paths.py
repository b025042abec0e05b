"""The ledger proposes: the ways that lead on from the things that a question names."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.naming import Name
from ripplewire.answering.planning.clues import Clues
from ripplewire.answering.planning.drafts import Draft, Edge, Job, Node
from ripplewire.answering.planning.scoring import Scorer
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.roles import Role, is_any_thing
from ripplewire_producers.queries import Condition, literal

_MOST_HOPS = 5
_ONLY_WAY = 0.8
_MOST_HOPS_UNNAMED = 2
_BEAM = 8  # paths of each length that are kept
_SETBACK = 1.2  # a hop that makes a path this much worse is not taken
_MOST_STARTS = 12
_RELATIONS_TRIED = 10
_SURELY_WORDED = 0.45  # a relation that the entity lacks is a rival only if a word points to it this strongly


class Paths:
    def __init__(self, question: Question, survey: Survey, clues: Clues, scorer: Scorer) -> None:
        self._question = question
        self._survey = survey
        self._clues = clues
        self._scorer = scorer
        self._worded = clues.worded(_RELATIONS_TRIED)

    def all(self) -> Iterator[Draft]:
        """Also those with no hop yet, which a condition may complete."""
        cost = self._scorer.rough_cost
        beam = list(self._starts())[:_MOST_STARTS]
        while beam:
            yield from beam
            growing = [draft for draft in beam if draft.is_stored and len(draft.edges) < self._most_hops(draft)]
            longer = [
                new
                for draft in growing
                for new in self._extended(draft)
                if not draft.edges or cost(new) < cost(draft) + _SETBACK
            ]
            longer.sort(key=cost)
            stored, lacking = [one for one in longer if one.is_stored], [one for one in longer if not one.is_stored]
            beam = stored[: _BEAM if beam[0].edges else 2 * _BEAM] + lacking[: _BEAM // 2]

    def _most_hops(self, draft: Draft) -> int:
        return _MOST_HOPS if draft.names else _MOST_HOPS_UNNAMED

    def _starts(self) -> Iterator[Draft]:
        anything = Node("?x", None)
        yield Draft(anything, anything)
        yield from self._listed()
        for name in sorted(self._question.names, key=lambda name: not name.sure):
            for meaning in name.stored:
                node = Node(literal(meaning), self._survey.named(meaning))
                yield Draft(node, node, names=(name,), meanings=(meaning,))
            if name.places:
                yield self._place(name)

    def _place(self, name: Name) -> Draft:
        node = Node("?x", frozenset().union(*map(self._survey.named, name.places)))
        within = Condition(value=node.term, test="in", to=literal(name.text))
        return Draft(node, node, names=(name,), meanings=(name.text,), where=(within,), cost=0.1)

    def _listed(self) -> Iterator[Draft]:
        """ "A or B", and "A, B and C". A name that the ledger lacks stays in, so that the answer says so."""
        question = self._question
        names = [name for name in question.names if len(name.stored) == 1 or (name.sure and not name.stored)]
        listed: list[Name] = []
        for left, right in pairwise(names):
            between = [question.word(index) for index in range(left.last, right.first)]
            if set(between) <= {"and", "or", "the", "of", "'s"} and (not between or {"and", "or"} & set(between)):
                listed = [*(listed or [left]), right]
                # "Both A and B", and "are A and B…?", are about all of them and not about any.
                is_about_all = question.word(listed[0].first - 1) == "both" or (
                    question.is_yes_or_no and "and" in between
                )
                if between and not is_about_all:
                    meanings = tuple(name.stored[0] if name.stored else name.text for name in listed)
                    node = Node("?x", frozenset().union(*map(self._survey.named, meanings)))
                    among = Condition(value=node.term, test="one of", to=tuple(map(literal, meanings)))
                    yield Draft(node, node, names=tuple(listed), meanings=meanings, where=(among,))
            else:
                listed = []

    def _extended(self, draft: Draft) -> Iterator[Draft]:
        near, hops = draft.end, draft.hops
        steps = dict.fromkeys(Step(relation, inverse) for relation in self._worded for inverse in (False, True))
        if near.things is not None and len(hops) < 2:
            steps.update(dict.fromkeys(self._survey.steps_from(near.things)))
        if hops:
            steps[Step(hops[-1].relation, not hops[-1].step.inverse)] = None
        is_a_value = bool(hops) and not hops[-1].step.inverse and self._survey.profile(hops[-1].relation).holds_figures
        for step in steps:
            returns = bool(hops) and step == Step(hops[-1].relation, not hops[-1].step.inverse)
            if (returns and (hops[-1].job is Job.RETURN or hops[-1].near.things is None)) or (
                is_a_value and not returns
            ):
                continue
            reached = self._survey.cross(near.things, step)
            if reached or self._clues.strength(step.relation) >= _SURELY_WORDED:
                far = draft.new_variable(reached.things if reached else frozenset())
                edge = Edge(near, step, far, Job.RETURN if returns else Job.HOP, reached)
                if not hops and reached and self._is_the_only_way(draft, step):
                    yield replace(draft.adding(replace(edge, unworded=_ONLY_WAY)), end=far)
                if returns and self._question.said(Cue.SAME, Cue.BEFORE, Cue.AFTER):
                    yield replace(draft.adding(replace(edge, unworded=0)), end=far)
                if self._clues.words_for(step.relation) or not any(map(self._is_unworded, hops)):
                    yield replace(draft.adding(edge), end=far)

    def _is_the_only_way(self, draft: Draft, step: Step) -> bool:
        """ "Firms in Omaha" and "Energy firms" need no word for the one relation that has such a value."""
        if not draft.names or not draft.start.things or not step.inverse:
            return False
        question, name = self._question, draft.names[0]
        roles = question.roles(draft.names)
        before = name.first - 1
        while before >= 0 and (roles[before] is Role.LABEL or question.word(before) == "the"):
            before -= 1
        is_placed = question.word(before) in ("in", "from", "at", "on", "are")
        is_placed |= question.word(name.last) == "'s" and is_any_thing(question.word(name.last + 1))
        is_placed |= Role.HEAD in roles[name.last : name.last + 1] or is_any_thing(question.word(name.last))
        is_placed |= any(role is Role.HEAD and is_any_thing(question.word(index)) for index, role in enumerate(roles))
        return is_placed and [way for way in self._survey.steps_from(draft.start.things) if way.inverse] == [step]

    def _is_unworded(self, edge: Edge) -> bool:
        return edge.unworded is None and not self._clues.words_for(edge.relation)
