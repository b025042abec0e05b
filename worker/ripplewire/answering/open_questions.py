"""Questions that are no single chain, such as comparisons: RippleCOT's prompt over the facts around what they name."""

from collections.abc import Sequence

import numpy as np

from ripplewire.answering.chains.graph import Graph, Step, Walk, cite
from ripplewire.answering.chains.ranking import Fit
from ripplewire.answering.chains.search import search, separate_names
from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire.answering.paper import prompts as paper_prompts
from ripplewire.answering.paper.grounding import ground, guessed, holds_name, reads_near
from ripplewire.answering.thought import state
from ripplewire.index.search import search_facts
from ripplewire.language.figures import is_date, is_figure, magnitudes, wants_greater
from ripplewire.language.mentions import Mention
from ripplewire.language.wording import AUXILIARIES, label_words, plain, stem
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.replies import Answer, Hop, MissingHop

_MOST_FACTS = 10
_FACTS_EACH = 3
_MOST_NAMES = 4
_RELEVANT = 0.45

_DEMONSTRATIONS = [
    Demonstration(new_facts=facts, question=question, thought=thought, answer=answer)
    for facts, question, thought, answer in (
        (
            (
                "The year built of Elm Bridge is 1931.",
                "The year built of Oak Bridge is 1887.",
            ),
            "Which is older, Elm Bridge or Oak Bridge?",
            "Elm Bridge: 1931. Oak Bridge: 1887. 1887 is earlier, so Oak Bridge is older.",
            "Oak Bridge",
        ),
        (
            ("The editor of the Echo is Ada Lim.", "The editor of the Post is Tom Reyes."),
            "Do the Echo and the Post have the same editor?",
            "The Echo: Ada Lim. The Post: Tom Reyes. They are different.",
            "no",
        ),
        (
            ("The campus of Hill College is Porto.",),
            "Is Hill College in Portugal?",
            "Hill College is in Porto. Porto is in Portugal.",
            "yes",
        ),
        (
            ("The height of Mount Arn is 900 m.", "The height of Mount Bel is 2,400 m."),
            "Is Mount Arn higher than Mount Bel?",
            "Mount Arn: 900. Mount Bel: 2,400. 900 is less than 2,400.",
            "no",
        ),
        (
            ("The seats of Rex Cinema is 640.", "The seats of Lux Cinema is 210."),
            "Which has more seats, Rex Cinema or Lux Cinema?",
            "Rex Cinema: 640. Lux Cinema: 210. 640 is more than 210.",
            "Rex Cinema",
        ),
    )
]


def answer_openly(inquiry: Inquiry, graph: Graph, walked: Walk | None = None) -> Outcome:
    names = sorted(separate_names(inquiry.question, inquiry.vocabulary())[:_MOST_NAMES], key=lambda name: name.first)
    try:
        hops, reads = _facts_beyond(graph, walked) if walked else _facts_around(inquiry, graph, names)
    except AmbiguousName as ambiguity:
        answer = Answer(status="ambiguous", candidates=ambiguity.candidates, reason=str(ambiguity))
        return Outcome(answer, reads_near(inquiry, ()))
    uncovered = [name.text for name in names if not any(_concerns(hop, name.text) for hop in hops)]
    if inquiry.strict and (uncovered or not hops):
        missing = MissingHop(subject=(uncovered or [inquiry.asked])[0], relation=hops[0].relation if hops else "answer")
        reason = f"the ledger has nothing to the point on {missing.subject}, and strict forbids the model's memory"
        return Outcome(Answer(status="unknown", hops=hops, missing=missing, reason=reason), reads)
    if not uncovered and (compared := _compare(inquiry, names, hops)):
        return Outcome(compared, reads)
    facts = [state(hop.model_copy(update={"origin": "ledger", "disputed_by": []})) for hop in hops]
    prompt = paper_prompts.ripplecot(_DEMONSTRATIONS, facts, inquiry.asked)
    thought, value = inquiry.dialogue.ask(prompt, paper_prompts.parse_reasoned, "reason", remember=True)
    verdict = plain(value).partition(" ")[0]
    if verdict in ("yes", "no") or any(holds_name(value, name.text) for name in names):
        # A verdict, or one of the things compared: it rests on all the facts shown, and on memory if some were lacking.
        value = verdict if verdict in ("yes", "no") else value
        hops += [guessed(inquiry, value)] * bool(uncovered or not hops)
        return Outcome(Answer(status="answered", answers=[value], thought=thought, hops=hops), reads)
    return Outcome(ground(inquiry, hops, thought, value), reads)


def _concerns(hop: Hop, name: str) -> bool:
    return plain(name) in (plain(hop.subject), plain(hop.object or ""))


def _facts_beyond(graph: Graph, walked: Walk) -> tuple[list[Hop], list[KeyRead]]:
    """A chain's hops, and what the ledger says of where it ended."""
    ends = [graph.entity(value) for value in walked.values[:_MOST_NAMES]]
    further = [cite(fact) for entity in ends for fact in graph.snapshot.read(entity).facts]
    return [*walked.hops, *further][:_MOST_FACTS], [KeyRead(entity.name, entity.id, None) for entity in ends]


def _facts_around(inquiry: Inquiry, graph: Graph, names: Sequence[Mention]) -> tuple[list[Hop], list[KeyRead]]:
    """For each name, the chain that the question's words point to; failing that, its most relevant facts."""
    if not names:
        found = search_facts(inquiry.snapshot, inquiry.vectors, inquiry.question.text, _MOST_FACTS)
        hops = [cite(hit.fact) for hit in found if hit.score >= _RELEVANT]
        return hops, reads_near(inquiry, hops)
    entities = [graph.entity(name.text) for name in names]
    reads = [KeyRead(entity.name, entity.id, None) for entity in entities]
    walks = [_named_chain(inquiry, graph, name, names) for name in names]
    reads += [
        KeyRead(start.name, start.id, step.relation, step.inverse) for walk in walks for start, step, _ in walk.legs
    ]
    own = [
        [hop for name in inquiry.snapshot.relations_of(one) for hop in graph.stored(one, Step(name)).hops]
        for one in entities
    ]
    hops = []
    for entity, walk, facts in zip(entities, walks, _comparable(inquiry, own), strict=True):
        if not walk.hops and not facts:
            reads.append(KeyRead(entity.name, entity.id, None, inverse=True))
            facts = [cite(fact, inverse=True) for fact in inquiry.snapshot.facts_naming(entity, limit=20)]
        hops += walk.hops or _most_relevant(inquiry, facts, _FACTS_EACH)
    return list({(hop.source, hop.event_id): hop for hop in hops}.values())[:_MOST_FACTS], reads


def _named_chain(inquiry: Inquiry, graph: Graph, name: Mention, names: Sequence[Mention]) -> Walk:
    vocabulary = inquiry.vocabulary()
    fit = Fit(inquiry.question.tokens, name, vocabulary, [other for other in names if other != name])
    best = max(search(name, fit, vocabulary, graph), key=lambda found: found.score, default=None)
    return graph.walk(name.text, best.steps) if best and fit.names_every_hop(best.chain) else Walk()


def _comparable(inquiry: Inquiry, own: Sequence[list[Hop]]) -> Sequence[list[Hop]]:
    """Things are compared by the relations that they share, and "more" or "older" by those that hold figures."""
    by_degree = any(wants_greater(token.word, of_dates=False) is not None for token in inquiry.question.tokens)
    relations = [{plain(hop.relation) for hop in hops if not by_degree or is_figure(hop.object or "")} for hops in own]
    shared = set.intersection(*relations)
    said = {stem(token.word) for token in inquiry.question.tokens}
    shared = {name for name in shared if said.intersection(map(stem, label_words(name)))} or shared
    return [[hop for hop in hops if plain(hop.relation) in shared] for hops in own] if shared and len(own) > 1 else own


def _compare(inquiry: Inquiry, names: Sequence[Mention], hops: list[Hop]) -> Answer | None:
    """Small models misjudge which of two figures is the greater, so code does it where the question is plainly that."""
    tokens = inquiry.question.tokens
    if len(names) != 2 or len(hops) != 2 or plain(hops[0].relation) != plain(hops[1].relation):
        return None
    values = [hop.object or "" for hop in hops]
    sizes = magnitudes(*values)
    wanted = {wants_greater(token.word, all(map(is_date, values))) for token in tokens} - {None}
    is_yes_or_no = tokens[0].word in AUXILIARIES and any(token.word == "than" for token in tokens)
    is_choice = not is_yes_or_no and tokens[0].word != "how" and any(token.word == "or" for token in tokens)
    if not sizes or sizes[0] == sizes[1] or len(wanted) != 1 or not (is_yes_or_no or is_choice):
        return None
    if any(token.word == "not" or token.word.endswith("n't") for token in tokens):
        return None
    first_wins = (sizes[0] > sizes[1]) == wanted.pop()
    value = ("no", "yes")[first_wins] if is_yes_or_no else hops[not first_wins].subject
    lesser, greater = values if sizes[0] < sizes[1] else values[::-1]
    thought = " ".join([*map(state, hops), f"{lesser} is less than {greater}."])
    return Answer(status="answered", answers=[value], thought=thought, hops=hops)


def _most_relevant(inquiry: Inquiry, hops: Sequence[Hop], limit: int) -> list[Hop]:
    cosines = inquiry.studies.embeddings.cosines([inquiry.question.text], [state(hop)[:300] for hop in hops[:200]])[0]
    return [hops[index] for index in sorted(np.argsort(-cosines, kind="stable")[:limit])]
