"""Whom or what a pronoun can stand for."""

from collections.abc import Sequence
from typing import NamedTuple

from ripplewire.answering.conversation.turns import Desk, Turn
from ripplewire.answering.conversation.words import Gender, names_in
from ripplewire.answering.querying.executor import run_query
from ripplewire.language.direction import sentence
from ripplewire.language.figures import is_figure
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.queries import Give, Query, is_variable, literal

_MOST_REFERENTS = 6


class Referent(NamedTuple):
    name: str
    id: str | None
    context: str  # a sentence that has the name
    is_given: bool  # The user named it.


def referents_for(gender: Gender, previous: Turn, desk: Desk) -> list[Referent]:
    """From the latest turn that has any. Those that the user named come first."""
    found: list[Referent] = []
    for turn in previous.and_earlier():
        mentioned = _mentioned(turn, desk)
        people = people_among(mentioned, desk)
        answer = turn.answer
        if gender in ("he", "she"):
            if people:
                return _narrowed(people, gender, turn)
            # Otherwise "he" is someone whom the turn asked for, and we cannot say who.
            if not answer or answer.status != "answered" or "who" in turn.question.lower().split():
                return []
        else:
            fitting = [one for one in mentioned if gender == "they" or one not in people]
            found += (one for one in fitting if one.name not in [other.name for other in found])
            # Someone who was only called "he" has not changed the subject.
            if not answer or any(one.is_given and one.name not in turn.pronouns.values() for one in fitting):
                break
    return sorted(found, key=lambda one: not one.is_given)[:_MOST_REFERENTS]


def people_among(referents: Sequence[Referent], desk: Desk) -> list[Referent]:
    """The ledger has no types, so the tagger that finds names in news judges each in its sentence."""
    people = []
    for referent in referents:
        start, tags = referent.context.find(referent.name), desk.tags_of(referent.context)
        labels = {tag.label for tag in tags if tag.start < start + len(referent.name) and start < tag.end}
        if labels == {"PER"}:
            people.append(referent)
    return people


def written(name: str, entity_id: str | None, desk: Desk) -> str:
    """As a question must name it: with its id, if it has namesakes."""
    try:
        desk.snapshot.entity(name)
    except AmbiguousName:
        return f"{name} ({entity_id})" if entity_id else name
    return name


def _mentioned(turn: Turn, desk: Desk) -> list[Referent]:
    answer = turn.answer
    query = answer.query if answer else None
    given = []
    if query:
        terms = [(pattern.subject, pattern.subject_id) for pattern in query.match]
        terms += [(pattern.object, pattern.object_id) for pattern in query.match]
        terms += [(query.wanted.of or "?", query.wanted.of_id)]
        given = [(name, entity_id) for name, entity_id in terms if not is_variable(name)]
    if not given:
        names = [name for name in names_in(desk.read(turn.question)) if answer or name.stored]
        given = [(name.stored[0] if len(name.stored) == 1 else name.text, None) for name in names]
    found = {
        name: Referent(name, entity_id, _a_sentence_with(name, entity_id, desk), True) for name, entity_id in given
    }
    in_context: dict[str, Referent] = {}
    for hop in answer.hops if answer else ():
        context = sentence(hop.subject, hop.relation, hop.object or "nobody")
        for name, entity_id in ((hop.subject, hop.subject_id), (hop.object, hop.object_id)):
            # An overview is about its one entity, whatever else it lists.
            if name and (name in found or (query and query.match)):
                in_context.setdefault(name, Referent(name, entity_id, context, name in found))
    return [one for one in (found | in_context).values() if not is_figure(one.name)][: 2 * _MOST_REFERENTS]


def _a_sentence_with(name: str, entity_id: str | None, desk: Desk) -> str:
    """Given a bare name, the tagger takes many firms for people."""
    about = Query(give=Give(kind="about", of=literal(name), of_id=entity_id))
    for hop in run_query(desk.snapshot, about, limit=1).answer.hops:
        if name in (context := sentence(hop.subject, hop.relation, hop.object or "nobody")):
            return context
    return f"This is about {name}."


def _narrowed(people: list[Referent], gender: Gender, turn: Turn) -> list[Referent]:
    """Once "he" has meant someone, it goes on doing so, and "she" does not. A holder gives way to their successor."""
    if turn.claim:
        people = [person for person in people if person.is_given] or people
    patterns = turn.answer.query.match if turn.answer and turn.answer.query else ()
    holders = {holder for pattern in patterns for holder in (pattern.time.before, pattern.time.after)}
    people = [person for person in people if person.name not in holders] or people
    if same := [person for person in people if turn.pronouns.get(gender) == person.name]:
        return same
    return [person for person in people if person.name not in turn.pronouns.values()][:_MOST_REFERENTS]
