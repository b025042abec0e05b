"""From a question's words to ranked chains of relations. A plan holds no value of any fact, so it can be kept."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from ripplewire.answering import prompts
from ripplewire.answering.chains.graph import Graph, Step
from ripplewire.answering.chains.ranking import Fit
from ripplewire.answering.chains.search import Found, find_again, likely_starts, new_relations, search, separate_names
from ripplewire.answering.dialogue import BadReply, sampled
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.planning.vocabulary import Vocabulary
from ripplewire.answering.prompts import Proposal
from ripplewire.language.mentions import Mention
from ripplewire.language.wording import asked_by, label_words

_CANDIDATES_KEPT = 40
_ALREADY_KNOWN = 0.85
_SURE = 0.35
_SHIFTS = {"previous": "previous", "preceding": "previous", "prior": "previous", "former": "former", "ex": "former"}


class Candidate(BaseModel):
    start: str
    steps: tuple[Step, ...]
    score: float  # of the words alone
    claimed: str | None = None  # the value that a yes-or-no question puts forward
    contained: bool = False  # whether the claim is "in" that value, which a more exact value need not contradict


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
        if self._question.shape == "verify":
            found = found if found and not found[0].fit.unexplained(found[0].chain) else []
        elif not earlier and self._needs_model(found):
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
        for start, other in self._starts(vocabulary, copied):
            fit = Fit(self._question.tokens, start, vocabulary, [other] if other else [], chains)
            found += (one._replace(other=other) for one in search(start, fit, vocabulary, self._graph))
        return sorted((one for one in found if one.fit.has_a_reason(one.chain)), key=lambda one: -one.score)

    def _starts(self, vocabulary: Vocabulary, copied: Sequence[Mention]) -> list[tuple[Mention, Mention | None]]:
        """Each mention that the chain may start from, with the value that the question compares its end to."""
        question = self._question
        if question.shape == "verify":
            names = separate_names(question, vocabulary)
            return [(names[0], names[1]), (names[1], names[0])] if len(names) == 2 else []
        starts = likely_starts(question, vocabulary, copied)
        pivots = [m for m in question.stored if m.first and question.tokens[m.first - 1].word in ("before", "after")]
        others = [start for start in starts if pivots and not start.overlaps(pivots[0])]
        return [(start, pivots[0]) for start in others] or [(start, None) for start in starts]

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
        candidate = Candidate(start=found.start.text, steps=found.steps, score=round(found.words_score, 3))
        lead = self._question.tokens[found.other.first - 1].word if found.other else ""
        if found.other and self._question.shape == "verify":
            candidate.claimed, candidate.contained = (
                found.other.text,
                lead in ("in", "from", "within", "at", "on", "a", "an"),
            )
        elif found.other:
            candidate.steps = _shifted(found.steps, len(found.steps) - 1, lead, found.other.text)
        for row, word in enumerate(found.fit.words[:-1]):
            if word in _SHIFTS and not any(word in label_words(step.relation) for step in found.steps):
                hop = found.fit.hop_named_by(row + 1, found.chain)
                candidate.steps = _shifted(candidate.steps, hop, _SHIFTS[word])
        return candidate


def _shifted(steps: tuple[Step, ...], hop: int, shift: str, pivot: str | None = None) -> tuple[Step, ...]:
    return tuple(
        Step(step.relation, False, shift, pivot) if number == hop and not step.inverse else step
        for number, step in enumerate(steps)
    )
