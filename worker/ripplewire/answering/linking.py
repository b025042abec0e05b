"""Finding that the ledger does hold a hop, under another name for its entity or its relation."""

from ripplewire.answering import prompts
from ripplewire.answering.graph import Graph, Step
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.spelling import Likeness, likeness
from ripplewire.answering.wording import spoken
from ripplewire.ledger.identity import Entity
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.text import match_key

_NAMES_SEARCHED = 20
_NAMES_CHECKED = 3
_CLOSE_IN_MEANING = 0.62
_CLOSE_FOR_NEAR_SPELLINGS = 0.8
_CLOSE_RELATION = 0.4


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


def other_relation(inquiry: Inquiry, graph: Graph, entity: Entity, step: Step) -> str | None:
    """The entity's stored relation that means the one wanted, as "married to" means "spouse"."""
    if step.inverse or not graph.relation_keys(entity):
        return None
    vocabulary = inquiry.vocabulary()
    own = [name for name in inquiry.snapshot.relations_of(entity) if not vocabulary.are_apart(step.relation, name)]
    closeness = inquiry.studies.embeddings.cosines([spoken(step.relation)], [spoken(name) for name in own])[0]
    # Two names that are both in use are likelier to be two relations.
    needed = _CLOSE_RELATION + 0.2 * (match_key(step.relation) in map(match_key, inquiry.relations))
    for cosine, name in sorted(zip(closeness, own, strict=True), reverse=True)[:1]:
        prompt = prompts.same_relation(step.relation, name)
        if cosine >= needed and inquiry.dialogue.ask(
            prompt, prompts.parse_verdict, "compare two relations", remember=True
        ):
            return name
    return None
