"""The model writes the query, code checks it, and an error goes back once."""

from collections.abc import Sequence
from typing import NamedTuple

from ripplewire.answering.demonstrations.shapes import Shape, Shapes, builtin_shapes, chain_shapes, mask
from ripplewire.answering.dialogue import BadReply
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.planning import notation
from ripplewire.answering.planning.briefing import Material, brief, with_complaint
from ripplewire.answering.planning.proofreading import Proofreader
from ripplewire.answering.planning.surroundings import Sample, Surroundings, opposite
from ripplewire.answering.querying.words import in_words
from ripplewire.language.wording import spoken
from ripplewire.models.base import Prompt
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.queries import Query

# How much of each kind is offered to the prompt, which takes what it has room for. These bound its cost; none is tuned.
_PROPOSALS = 4
_SHAPES = 8
_CHAINS = 2
_MEANINGS = 3  # of one name
_OWN_FACTS = 20
_NEIGHBOURS = 10
_NEIGHBOURS_FACTS = 12
_OTHER_FACTS = 8
_OTHER_RELATIONS = 60


class Written(NamedTuple):
    query: Query | None
    trouble: str | None = None  # why there is no query
    declined: bool = False  # the model says that the question cannot be put as a query


def write_query(inquiry: Inquiry, proposals: Sequence[Query] = ()) -> Written:
    """`proposals` are queries that the ledger can answer, best first. Makes at most two calls.

    Raises `ModelUnavailable` in an outage, and `AmbiguousName` if the model chose among names that fit equally.
    """
    surroundings = Surroundings(inquiry.snapshot)
    proofreader = Proofreader(inquiry.question, inquiry.relations, surroundings)
    try:
        return _in_two_tries(inquiry, brief(_material(inquiry, proposals, surroundings)), proofreader)
    except (InvalidInput, BadReply) as error:
        return Written(None, str(error))


def _in_two_tries(inquiry: Inquiry, prompt: Prompt, proofreader: Proofreader) -> Written:
    reply = _ask(inquiry, prompt)
    first = _read(reply, proofreader)
    complaint = proofreader.doubt(first.query) if first.query else first.trouble
    if first.declined or complaint is None:
        return first
    try:
        second = _read(_ask(inquiry, with_complaint(prompt, reply, complaint)), proofreader)
    except BadReply:
        return first
    return second if second.query or not first.query else first


def _ask(inquiry: Inquiry, prompt: Prompt) -> str:
    return inquiry.dialogue.ask(prompt, str, "write the query", remember=True, constrained=True, tries=1)


def _read(reply: str, proofreader: Proofreader) -> Written:
    if notation.declines(reply):
        return Written(None, "the model says that no query can ask this", declined=True)
    try:
        return Written(proofreader.accepted(notation.parse(reply)))
    except InvalidInput as error:
        return Written(None, str(error))


def _material(inquiry: Inquiry, proposals: Sequence[Query], surroundings: Surroundings) -> Material:
    names = sorted(inquiry.question.names, key=lambda name: not name.sure)
    meanings = [meaning for name in names for meaning in (*name.stored[:_MEANINGS], *name.places[:1])]
    far_ends = {
        sample: getattr(sample, opposite(part.side))
        for meaning in meanings
        for part, sample in surroundings.of(meaning).items()
    }
    own = _nearest_facts(inquiry, list(far_ends))[:_OWN_FACTS]

    shown = {fact.relation for fact in own}
    beyond = {
        sample.relation: sample
        for fact in own[:_NEIGHBOURS]
        for sample in surroundings.of(far_ends[fact]).values()
        if sample.relation not in shown
    }
    facts = [*own, *_nearest_facts(inquiry, list(beyond.values()))[:_NEIGHBOURS_FACTS]]

    shown = {fact.relation for fact in facts}
    others = _nearest(inquiry, [relation for relation in inquiry.relations if relation not in shown])[:_OTHER_RELATIONS]
    other_facts = [
        Sample(fact.subject, relation, fact.object)
        for relation in others[:_OTHER_FACTS]
        for fact in inquiry.snapshot.sample(relation, 1)
    ]
    return Material(inquiry.question, facts, other_facts, others, _shapes(inquiry, proposals))


def _nearest(inquiry: Inquiry, relations: Sequence[str]) -> list[str]:
    nearness = inquiry.studies.embeddings.cosines([inquiry.question.text], list(map(spoken, relations)))[0]
    return [relations[index] for index in (-nearness).argsort(kind="stable")]


def _nearest_facts(inquiry: Inquiry, facts: Sequence[Sample]) -> list[Sample]:
    order = _nearest(inquiry, sorted({fact.relation for fact in facts}))
    return sorted(facts, key=lambda fact: order.index(fact.relation))


def _shapes(inquiry: Inquiry, proposals: Sequence[Query]) -> list[Shape]:
    """The ledger's own proposals in English, as in TARGA, then the nearest of the pools."""
    question, studies = inquiry.question, inquiry.studies
    names = [name for name in question.names if name.sure or not name.guessed]
    masked = mask(question.text, [(question.tokens[n.first].start, question.tokens[n.last - 1].end) for n in names])
    builtin = studies.shapes.get("shapes", lambda: Shapes(builtin_shapes(), studies.embeddings))
    chains = studies.shapes.get(
        inquiry.pool_version, lambda: Shapes(chain_shapes(inquiry.demonstrations()), studies.embeddings)
    )
    composed = [Shape(in_words(query), "", query) for query in proposals[:_PROPOSALS]]
    return [*composed, *builtin.nearest(masked, _SHAPES), *chains.nearest(masked, _CHAINS)]
