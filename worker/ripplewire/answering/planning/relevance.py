"""For a question of one hop: whether a relation is the one that it asks for, judged on the sentence as a whole."""

from collections.abc import Sequence

from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.planning.clues import Clues
from ripplewire.answering.planning.drafts import Draft
from ripplewire.answering.reading import Question
from ripplewire.language.direction import question_for, sentence
from ripplewire.language.wording import one_line

# Stands for the entity, so that what a model knows of it, or a word in its name, sways nothing.
NOBODY = "Tarvo"
# Log odds, from a logistic regression on development questions: of the reranker's score, and of how far the relation
# trails the ledger's best by its words and by the encoder. Being on the same topic sways the reranker, so that is taken off.
_BASE, _RERANKED, _BY_WORDS, _BY_MEANING, _MERELY_ALIKE = 4.3, 0.52, 2.4, 9.7, -8.4


def odds_of(inquiry: Inquiry, clues: Clues, drafts: Sequence[Draft]) -> list[float]:
    """The drafts each have one hop, from the same name."""
    question, relations = inquiry.question, clues.relations
    asked = [question_for("it", relation, False) for relation in relations]
    cosines = dict(zip(relations, inquiry.studies.embeddings.cosines([masked(question, drafts[0], "it")], asked)[0], strict=True))
    nearest, strongest = max(cosines.values()), max(map(clues.strength, relations))
    reranked = inquiry.studies.reranker.relevance(masked(question, drafts[0], NOBODY), list(map(fact_of, drafts)))
    return [
        _BASE
        + _RERANKED * score
        + _BY_WORDS * (clues.strength(draft.edges[0].relation) - strongest)
        + _BY_MEANING * float(cosines[draft.edges[0].relation] - nearest)
        + _MERELY_ALIKE * float(cosines[draft.edges[0].relation])
        for draft, score in zip(drafts, reranked, strict=True)
    ]


def fact_of(draft: Draft) -> str:
    """A fact such as its hop would find."""
    edge = draft.edges[0]
    other = one_line(edge.reached.example if edge.reached else "someone", 100)
    return sentence(other, edge.relation, NOBODY) if edge.step.inverse else sentence(NOBODY, edge.relation, other)


def masked(question: Question, draft: Draft, stand_in: str) -> str:
    """The question without its dates, and with a stand-in for the name that the draft starts from."""
    tokens, name = question.tokens, draft.names[0]
    cuts = [(tokens[name.first].start, tokens[name.last - 1].end, stand_in), *((d.start, d.end, "") for d in question.dates)]
    text = question.text
    for start, end, replacement in sorted(cuts, reverse=True):
        text = text[:start] + replacement + text[end:]
    return " ".join(text.split())
