"""For a question of one hop: whether a relation is the one that it asks for, judged on the sentence as a whole."""

from collections.abc import Iterator, Sequence
from operator import mul
from typing import NamedTuple

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.planning.clues import Clues
from ripplewire.answering.planning.drafts import Draft
from ripplewire.answering.planning.scoring import Scored
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.reading import Question
from ripplewire.language.direction import question_for, sentence
from ripplewire.language.wording import one_line

# Stands for the entity, so that what a model knows of it, or a word in its name, sways nothing.
NOBODY = "Tarvo"
_OTHERS_WEIGHED = 3


class Signs(NamedTuple):
    always: float
    reranked: float  # the reranker's score for a fact of the relation
    outranked: float  # how far it trails the reranker's best, among relations that the entity has or lacks
    worded: float  # how strongly any word points to it
    alike: float  # the encoder's cosine; with the rest known, being on the same topic counts against it
    less_alike: float  # how far that trails the ledger's best relation
    fits_the_period: float


# Log odds, from a logistic regression on development questions. The last is set by hand: the fit trusted it more.
WEIGHTS = Signs(always=1.7, reranked=0.15, outranked=0.54, worded=5.0, alike=-6.2, less_alike=5.0, fits_the_period=4.5)


def odds_of(inquiry: Inquiry, clues: Clues, survey: Survey, rivals: Sequence[Scored]) -> list[float]:
    """The rivals each have one hop, from the same name."""
    return [sum(map(mul, WEIGHTS, signs)) for signs in signs_of(inquiry, clues, survey, rivals)]


def signs_of(inquiry: Inquiry, clues: Clues, survey: Survey, rivals: Sequence[Scored]) -> Iterator[Signs]:
    question, first = inquiry.question, rivals[0].draft
    asked = [question_for("it", relation, False) for relation in clues.relations]
    nearness = inquiry.studies.embeddings.cosines([masked(question, first, "it")], asked)[0]
    cosines = dict(zip(clues.relations, map(float, nearness), strict=True))
    nearest = sorted(cosines, key=lambda relation: -cosines[relation] - clues.strength(relation) / 3)[:_OTHERS_WEIGHED]
    others = [
        sentence(NOBODY, relation, one_line(found.example, 100))
        for relation in nearest
        if (found := survey.cross(None, Step(relation)))
    ]
    facts = [fact_of(rival.draft) for rival in rivals]
    scores = inquiry.studies.reranker.relevance(masked(question, first, NOBODY), facts + others)
    for rival, score in zip(rivals, scores, strict=False):
        edge = rival.draft.edges[0]
        cosine = cosines[edge.relation]
        yield Signs(
            always=1,
            reranked=score,
            outranked=score - max(scores),
            worded=clues.strength(edge.relation),
            alike=cosine,
            less_alike=cosine - max(cosines.values()),
            fits_the_period=edge.fits_its_period,
        )


def fact_of(draft: Draft) -> str:
    """A fact such as its hop would find."""
    edge = draft.edges[0]
    other = one_line(edge.reached.example if edge.reached else "someone", 100)
    return sentence(other, edge.relation, NOBODY) if edge.step.inverse else sentence(NOBODY, edge.relation, other)


def masked(question: Question, draft: Draft, stand_in: str) -> str:
    """The question without its dates, and with a stand-in for the name that the draft starts from."""
    tokens, name = question.tokens, draft.names[0]
    cuts = [
        (tokens[name.first].start, tokens[name.last - 1].end, stand_in),
        *((d.start, d.end, "") for d in question.dates),
    ]
    text = question.text
    for start, end, replacement in sorted(cuts, reverse=True):
        text = text[:start] + replacement + text[end:]
    return " ".join(text.split())
