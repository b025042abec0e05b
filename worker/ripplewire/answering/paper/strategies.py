"""RippleCOT as its paper describes it, and the baselines that change no weights.

In all of these the model, not code, decides what to make of a stored fact.
"""

import random
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ripplewire.answering import prompts
from ripplewire.answering.chains.graph import cite
from ripplewire.answering.demonstrations.demonstration import Demonstration, builtin
from ripplewire.answering.dialogue import BadReply, sampled
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.outcome import Outcome
from ripplewire.answering.paper import prompts as paper_prompts
from ripplewire.answering.paper.grounding import ground, holds_name, reads_near
from ripplewire.answering.paper.prompts import Reasoned
from ripplewire.index.search import search_facts
from ripplewire.language.direction import question_for, sentence
from ripplewire.language.wording import one_line, plain
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import Fact

Attempt = Callable[[int], tuple[Reasoned, list[Fact]]]

_MELLO_EXAMPLES = ("Port of Tema", "Lyon", "Spotify")


def choose_demonstrations(inquiry: Inquiry) -> list[Demonstration]:
    """A seeded draw of candidates, refined to those whose questions are nearest. The nearest comes last."""
    options = inquiry.options
    pool = inquiry.demonstrations()
    if not pool:
        raise InvalidInput(
            "options.demos", f"this namespace has no {options.demos} demonstrations; see `ripplewire demos`"
        )
    pool = [one for one in pool if len(one.hops) != 1] or pool  # one hop shows no ripple
    drawn = random.Random(options.seed).sample(pool, min(max(options.candidates, options.shots), len(pool)))
    drawn = [one for one in drawn if not (one.hops and holds_name(inquiry.asked, one.hops[0].subject))]
    if not options.refine:
        return drawn[: options.shots]
    cosines = inquiry.studies.embeddings.cosines([inquiry.asked], [one.question for one in drawn])[0]
    return [drawn[index] for index in np.argsort(-cosines, kind="stable")[: options.shots][::-1]]


def ripplecot(inquiry: Inquiry) -> Outcome:
    demonstrations = choose_demonstrations(inquiry)
    handed = inquiry.options.facts

    def think(facts: Sequence[str], sample: int) -> Reasoned:
        prompt = sampled(paper_prompts.ripplecot(demonstrations, facts, inquiry.asked), sample, inquiry.options.seed)
        return inquiry.dialogue.ask(prompt, paper_prompts.parse_reasoned, "reason")

    def attempt(sample: int) -> tuple[Reasoned, list[Fact]]:
        added: list[Fact] = []
        reasoned = think(handed or (), sample)
        while handed is None and len(added) < inquiry.options.rounds:
            thought = reasoned.thought or reasoned.answer
            nearest = [fact for fact in _nearest(inquiry, thought, len(added) + 1) if fact not in added][:1]
            if not nearest:
                break
            check = paper_prompts.contradiction(thought, _statement(nearest[0]))
            if not inquiry.dialogue.ask(check, paper_prompts.parse_contradiction, "check a fact"):
                break
            added += nearest
            reasoned = think([_statement(fact) for fact in added], sample)
        return reasoned, added

    return _vote(inquiry, attempt)


def ike(inquiry: Inquiry, step_by_step: bool = False) -> Outcome:
    handed = inquiry.options.facts
    facts = _nearest(inquiry, inquiry.asked, inquiry.options.rounds) if handed is None else []
    prompt = paper_prompts.imagine(handed or [_statement(fact) for fact in facts], inquiry.asked, step_by_step)
    parse = paper_prompts.parse_reasoned if step_by_step else paper_prompts.parse_bare
    return _vote(
        inquiry,
        lambda sample: (inquiry.dialogue.ask(sampled(prompt, sample, inquiry.options.seed), parse, "answer"), facts),
    )


def basecot(inquiry: Inquiry) -> Outcome:
    return ike(inquiry, step_by_step=True)


def mello(inquiry: Inquiry) -> Outcome:
    return _mello(inquiry, [one for one in builtin() if one.hops[0].subject in _MELLO_EXAMPLES], with_thoughts=False)


def mello_with_ripplecot(inquiry: Inquiry) -> Outcome:
    return _mello(inquiry, choose_demonstrations(inquiry), with_thoughts=True)


def _mello(inquiry: Inquiry, demonstrations: Sequence[Demonstration], with_thoughts: bool) -> Outcome:
    worked = [_as_mello(one, with_thoughts) for one in demonstrations]

    def attempt(sample: int) -> tuple[Reasoned, list[Fact]]:
        turns: list[tuple[str, str]] = []
        shown: list[Fact] = []
        request = f"Question: {one_line(inquiry.asked, 2000)}"
        while True:
            prompt = sampled(paper_prompts.mello(worked, turns, request), sample, inquiry.options.seed)
            said, turn = inquiry.dialogue.ask(prompt, paper_prompts.parse_mello, "take the next step")
            turns.append((request, said))
            if turn.subquestion is None:
                return Reasoned(" ".join(" ".join(said for _, said in turns).split()), turn.answer), shown
            if len(turns) > inquiry.options.rounds:
                raise BadReply(f"the model gave no final answer within {inquiry.options.rounds} subquestions")
            nearest = _nearest(inquiry, turn.subquestion, 1)
            shown += [fact for fact in nearest if fact not in shown]
            request = (
                f"Stored fact: {one_line(_statement(nearest[0]), paper_prompts.FACT_LENGTH) if nearest else 'none'}"
            )

    return _vote(inquiry, attempt)


def _as_mello(demonstration: Demonstration, with_thought: bool) -> list[tuple[str, str]]:
    """A demonstration as MeLLo's turns. It lacks the values from before its edits, so those guesses are blank."""
    turns, request, lead = [], f"Question: {one_line(demonstration.question, 2000)}", ""
    for hop in demonstration.hops:
        asked = one_line(hop.question or question_for(hop.subject, hop.relation, False))
        value = one_line(hop.object)
        turns.append((request, f"{lead}Subquestion: {asked}\nGuess: {prompts.UNKNOWN if hop.edited else value}"))
        unrelated = builtin()[len(turns)].new_facts[0]
        request = f"Stored fact: {one_line(hop.statement) if hop.edited else unrelated}"
        lead = f"The fact {'overrules' if hop.edited else 'does not contradict'} my guess, so: {value}\n"
    thought = f"Thought: {one_line(demonstration.thought, 800)}\n" if with_thought else ""
    return [*turns, (request, f"{lead}{thought}Final answer: {one_line(demonstration.answer)}")]


def _vote(inquiry: Inquiry, attempt: Attempt) -> Outcome:
    """Self-consistency: the commonest answer wins, and the earliest breaks a tie. A sample that fails has no vote."""
    attempts = []
    for sample in range(inquiry.options.samples):
        try:
            attempts.append(attempt(sample))
        except BadReply:
            if not attempts and sample == inquiry.options.samples - 1:
                raise
    winner = Counter(plain(reasoned.answer) for reasoned, _ in attempts).most_common(1)[0][0]
    reasoned, facts = next(one for one in attempts if plain(one[0].answer) == winner)
    answer = ground(inquiry, [cite(fact) for fact in facts], reasoned.thought, reasoned.answer)
    return Outcome(answer, reads_near(inquiry, [cite(fact) for _, facts in attempts for fact in facts]))


def _nearest(inquiry: Inquiry, query: str, limit: int) -> list[Fact]:
    return [hit.fact for hit in search_facts(inquiry.snapshot, inquiry.vectors, query[:1000], limit, by_words=False)]


def _statement(fact: Fact) -> str:
    return sentence(fact.subject, fact.relation, fact.object)
