"""Finding that the ledger does hold a hop, under another name for its entity or its relation."""

import re
from collections.abc import Mapping, Sequence

from ripplewire.answering import prompts
from ripplewire.answering.chains.graph import Graph, Step
from ripplewire.answering.inquiry import Inquiry
from ripplewire.language.direction import question_for
from ripplewire.language.spelling import Likeness, likeness
from ripplewire.language.wording import asks_with_a_verb, plain, spoken, tokenize
from ripplewire.ledger.identity import Entity
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.text import match_key

_NAMES_SEARCHED = 20
_NAMES_CHECKED = 3
_CLOSE_IN_MEANING = 0.62
_CLOSE_FOR_NEAR_SPELLINGS = 0.8
_CLOSE_RELATION = 0.4
_VERY_CLOSE_RELATION = 0.6
_CLOSE_QUESTION = 0.45
_SURELY_ITS_VERB = 0.55
_RELATIONS_OFFERED = 8


def other_names(inquiry: Inquiry, graph: Graph, entity: Entity, step: Step) -> list[str]:
    """The stored names that mean this entity and have this hop.

    Vector search nominates them. Being alike is never enough: unless the two are one name written two ways, the model
    must agree too, and it is asked in a more doubting way the likelier the two are to be different things.
    """
    snapshot = inquiry.snapshot
    is_stored = entity.id is not None or bool(snapshot.known_names([entity.name]))
    town, comma, _ = entity.name.partition(", ")
    nearest = inquiry.vectors.nearest_names(entity.name, snapshot.namespace, _NAMES_SEARCHED)
    nominated = []
    for name, cosine in nearest:
        how = likeness(entity.name, name)
        if comma and likeness(town, name) is Likeness.SAME:
            how = Likeness.SHORTENED
        plausible = {
            Likeness.NUMBERED: False,
            Likeness.NEAR: cosine >= _CLOSE_FOR_NEAR_SPELLINGS,
            Likeness.UNLIKE: cosine >= _CLOSE_IN_MEANING,
        }.get(how, True)
        # Two names that the ledger keeps apart stay apart, and ids are never merged.
        allowed = not is_stored or (how is Likeness.SAME and entity.id is None)
        if plausible and allowed and match_key(name) != match_key(entity.name) and _has_hop(graph, name, step):
            nominated.append((name, how))
    for best in (Likeness.SAME, Likeness.SLIP, Likeness.SHORTENED):
        if any(how is best for _, how in nominated):
            nominated = [(name, how) for name, how in nominated if how is best]
            break
    else:
        nominated = nominated[:1]
    return [
        name
        for name, how in nominated[:_NAMES_CHECKED]
        if how is Likeness.SAME or _model_agrees(inquiry, entity.name, name, how)
    ]


def _has_hop(graph: Graph, name: str, step: Step) -> bool:
    try:
        return graph.stored(graph.entity(name), step).state != "missing"
    except AmbiguousName:
        return True


def _model_agrees(inquiry: Inquiry, given: str, stored: str, how: Likeness) -> bool:
    prompt = prompts.same_entity(given, stored, doubting=how is Likeness.NEAR)
    return inquiry.dialogue.ask(prompt, prompts.parse_verdict, "compare two names", remember=True)


def other_relation(inquiry: Inquiry, graph: Graph, entity: Entity, step: Step, wording: str | None) -> str | None:
    """The entity's stored relation that means the one wanted, as "married to" means "spouse".

    `wording` is how the question asks for this hop, with "it" for the entity, where that can be told.
    """
    if step.inverse or not graph.relation_keys(entity):
        return None
    vocabulary = inquiry.vocabulary()
    own = [name for name in inquiry.snapshot.relations_of(entity) if not vocabulary.are_apart(step.relation, name)]
    # Two names that are both in use are likelier to be two relations.
    is_in_use = match_key(step.relation) in map(match_key, inquiry.relations)
    if not own:
        return None
    by_verb = wording is not None and asks_with_a_verb(tokenize(wording))
    cosine, nearest = _nearest(inquiry, spoken(step.relation), {spoken(name): name for name in own})
    if cosine >= _CLOSE_RELATION + 0.2 * is_in_use and _model_equates(inquiry, step.relation, nearest):
        # A small model calls "email" and "phone" the same, so nouns that are only fairly close need a second opinion.
        question = question_for(entity.name, step.relation, False)
        if by_verb or cosine >= _VERY_CLOSE_RELATION or _model_chooses(inquiry, question, nearest, own):
            return nearest
    if wording is None or is_in_use:
        return None
    cosine, nearest = _nearest(inquiry, wording, {question_for("it", name, False): name for name in own})
    # A verb says what a relation's holder does. A like noun may be someone else, as a mother is to a father.
    if by_verb and cosine >= _SURELY_ITS_VERB:
        return nearest
    question = re.sub(r"\bit\b", lambda _: entity.name, wording)
    return nearest if cosine >= _CLOSE_QUESTION and _model_chooses(inquiry, question, nearest, own) else None


def _nearest(inquiry: Inquiry, text: str, relations_by_text: Mapping[str, str]) -> tuple[float, str]:
    cosines = inquiry.studies.embeddings.cosines([text], list(relations_by_text))[0]
    return max(zip(map(float, cosines), relations_by_text.values(), strict=True))


def _model_equates(inquiry: Inquiry, relation: str, other: str) -> bool:
    prompt = prompts.same_relation(relation, other)
    return inquiry.dialogue.ask(prompt, prompts.parse_verdict, "compare two relations", remember=True)


def _model_chooses(inquiry: Inquiry, question: str, relation: str, own: Sequence[str]) -> bool:
    rivals = [name for name in own if name != relation][: _RELATIONS_OFFERED - 1]
    prompt = prompts.which_relation(question, sorted([relation, *rivals]))
    choice = inquiry.dialogue.ask(prompt, prompts.first_line, "choose a relation", remember=True)
    return plain(choice) == plain(spoken(relation))
