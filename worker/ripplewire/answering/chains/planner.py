"""From a question's words to ranked chains of relations. A plan holds no value of any fact, so it can be kept."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from ripplewire.answering import prompts
from ripplewire.answering.chains.graph import Graph, Step
from ripplewire.answering.chains.ranking import Fit
from ripplewire.answering.chains.search import Found, find_again, likely_starts, new_relations, search
from ripplewire.answering.dialogue import BadReply, sampled
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.naming import Name
from ripplewire.answering.prompts import Proposal
from ripplewire.language.cues import Cue
from ripplewire.language.mentions import Mention
from ripplewire.language.roles import Role, is_a_sort, is_idle
from ripplewire.language.wording import asked_by

_CANDIDATES_KEPT = 40
_ALREADY_KNOWN = 0.85
_INCOMPLETE = 5.0  # log odds against a chain that leaves out words which could change the answer; set by hand
_SURE = 0.35


class Candidate(BaseModel):
    start: str
    steps: tuple[Step, ...]
    score: float  # of the words alone
    left_out: list[str] = []  # words that could change the answer, and that it does not account for


class Plan(BaseModel):
    candidates: list[Candidate]  # none if the question is no chain
    proposals: list[Proposal] = []
    basis: str = ""  # a digest of what it was made from


class Planner:
    def __init__(self, inquiry: Inquiry, graph: Graph) -> None:
        self._inquiry = inquiry
        self._question = inquiry.question
        self._graph = graph

    def plan(self, earlier: Sequence[Proposal] = ()) -> Plan:
        """Ranks by words first, and asks the model only if that leaves doubt and it has made no `earlier` proposals."""
        proposals = list(earlier)
        found = self.rank(proposals)
        if not earlier and self._needs_model(found):
            try:
                proposals = self._propose()
            except BadReply:
                if not found or found[0].fit.unexplained(found[0].chain):
                    raise
            found = self.rank(proposals)
        kept = {
            *range(_CANDIDATES_KEPT // 2),
            *sorted(range(len(found)), key=lambda n: -found[n].words_score)[: _CANDIDATES_KEPT // 2],
        }
        return Plan(
            candidates=[self._candidate(one) for number, one in enumerate(found) if number in kept], proposals=proposals
        )

    def rank(self, proposals: Sequence[Proposal] = ()) -> list[Found]:
        vocabulary = self._inquiry.vocabulary()
        chains = [proposal.relations for proposal in proposals]
        # A relation that is neither stored nor demonstrated can come only from the question or from the model.
        named = {*new_relations(self._question, vocabulary), *(name for chain in chains for name in chain)}
        if new := sorted(name for name in named if vocabulary.meaning_of(name).max(initial=0) < _ALREADY_KNOWN):
            vocabulary = vocabulary.with_relations(new)
        copied = [mention for proposal in proposals if (mention := find_again(self._question, proposal.start))]
        found: list[Found] = []
        for start in likely_starts(self._question, vocabulary, copied):
            fit = Fit(self._question.tokens, self._roles(start), start, vocabulary, chains)
            found += search(start, fit, vocabulary, self._graph)
        return sorted((one for one in found if one.fit.has_a_reason(one.chain)), key=lambda one: -one.score)

    def _roles(self, start: Mention) -> list[Role]:
        return self._question.roles([Name(start.text, start.first, start.last)])

    def _needs_model(self, found: Sequence[Found]) -> bool:
        options = self._inquiry.options
        if options.planner == "words":
            return False
        if not found:
            return True
        best = found[0]
        if options.planner == "model" or options.samples > 1:
            return True
        tokens = self._question.tokens
        if (asked := asked_by(tokens)) is not None and not self._inquiry.vocabulary().knows(tokens[asked].word):
            return True
        sureness = 1 / sum(math.exp(one.score - best.score) for one in found)
        return sureness < _SURE or bool(best.fit.unexplained(best.chain))

    def _propose(self) -> list[Proposal]:
        inquiry = self._inquiry
        prompt = prompts.plan(self._question.text)
        return [
            inquiry.dialogue.ask(
                sampled(prompt, sample, inquiry.options.seed), prompts.parse_plan, "plan the chain", remember=True
            )
            for sample in range(inquiry.options.samples)
        ]

    def _candidate(self, found: Found) -> Candidate:
        left_out = self._left_out(found)
        score = round(found.words_score - (_INCOMPLETE if left_out else 0), 3)
        return Candidate(start=found.start.text, steps=found.steps, score=score, left_out=left_out)

    def _left_out(self, found: Found) -> list[str]:
        question, start = self._question, found.start
        unexplained = set(range(len(question.tokens))).difference(
            range(start.first, start.last), found.fit.explained(found.chain)
        )
        roles = self._roles(start)
        strange = found.fit.unexplained(found.chain)
        # "When" may ask for a date that is a value, and one explained word of a two-word cue excuses the other.
        excused = {
            index
            for said in question.cues
            if said.cue is Cue.WHEN or not unexplained.issuperset(said.indexes)
            for index in said.indexes
        }
        doubtful = question.binding - excused
        doubtful.update(
            index
            for name in question.names
            if name.sure and name.stored and not name.guessed and not start.overlaps(name)
            for index in name.indexes
        )
        doubtful.update(
            index
            for index, role in enumerate(roles)
            if role in (Role.LINK, Role.ASKED)
            and found.fit.word_at(index) in strange
            and not is_idle(question.word(index))
        )
        heads = (index for index, role in enumerate(roles) if role is Role.HEAD and not is_a_sort(question.word(index)))
        doubtful.update(
            index
            for index in heads
            if (word := found.fit.word_at(index)) in strange and self._inquiry.vocabulary().knows(word or "")
        )
        return question.phrases(sorted(index for index in doubtful & unexplained if roles[index] is not Role.LABEL))
