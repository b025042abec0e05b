"""Making a message whole from the turns before it. What cannot be made whole is said to be so."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice

from ripplewire.answering.conversation.referents import Referent, people_among, referents_for, written
from ripplewire.answering.conversation.routing import answered, relation_words, route
from ripplewire.answering.conversation.steps import step
from ripplewire.answering.conversation.turns import NOT_FOLLOWED, TAKEN_TO_MEAN, Desk, Turn, not_followed, taken_to_mean
from ripplewire.answering.conversation.words import (
    Opening,
    Pronoun,
    asks_twice,
    is_a_whole_question,
    is_open_ended,
    names_in,
    opening_of,
    other_words,
    picks_among_the_unnamed,
    preamble_and_question,
    pronouns_in,
    says_which_sort,
    with_name_replaced,
    without_then,
)
from ripplewire.answering.naming import Name
from ripplewire.answering.reading import Question, without_dates
from ripplewire.language.cues import BINDING, Cue
from ripplewire.language.wording import PREPOSITIONS, label_words, stem, tokenize
from ripplewire.ledger import refs

Earlier = Callable[[], Turn | None]

_PLAIN_QUESTION = re.compile(r"(?i)((?:who|what|where|when) (?:is|was|are|were)) the ([^?]+)\??")
_BARE_RELATION = re.compile(r"(?i)(?:which|what) (\w+(?: \w+)?)\??")
_ORDERS = (Cue.FIRST, Cue.LAST, Cue.PREVIOUS, Cue.NEXT, Cue.FORMER, Cue.EARLIER, Cue.LATER)
_OF_TIME = (*_ORDERS, Cue.BEFORE, Cue.AFTER, Cue.MEANWHILE, Cue.WHEN, Cue.DURATION)
_MENTIONS_READ = 200


def understand(message: str, earlier: Earlier, desk: Desk) -> Turn:
    if (parts := preamble_and_question(message)) and _only_sets_the_scene(scene := desk.read(parts[0])):
        names_something = any(name.stored for name in names_in(scene))
        return understand(parts[1], (lambda: Turn(scene.text)) if names_something else earlier, desk)
    opening = opening_of(message)
    question = desk.read(opening.rest)
    if is_open_ended(question) or not question.tokens:
        return Turn(question.text)
    is_whole = is_a_whole_question(question) and not opening.is_what_about
    if is_whole and asks_twice(question) and relation_words(question, desk):
        return not_followed(question.text, "it holds several questions; ask one at a time")
    if (undated := without_then(question)) and (previous := earlier()) and previous.outcome:
        return _at_the_same_time(undated, previous, desk)
    pronoun = _outside_pronoun(question, desk) if is_whole else None
    may_pick_among_answers = picks_among_the_unnamed(question)
    if is_whole and not pronoun and not may_pick_among_answers and any(name.sure for name in question.names):
        return route(opening.rest, desk)

    previous = earlier()
    if previous and (chosen := _chosen(question, previous)):
        return _asked(chosen, desk)
    if previous and (stepped := step(question, previous, desk)):
        return stepped
    if previous and previous.has_several_answers and may_pick_among_answers:
        return not_followed(question.text, "it seems to pick among the last answers; ask in full")
    if not is_whole:
        return _fragment(opening, previous, desk) or route(opening.rest, desk)
    if pronoun:
        return _with_a_pronoun(question, pronoun, previous, desk)
    if previous and previous.outcome and not any(name.sure for name in question.names):
        return _with_no_name(question, previous, desk)
    return route(opening.rest, desk)


def is_an_aside(turn: Turn, message: str, desk: Desk) -> bool:
    """Whether a follow-up looks past this turn, as it does past "thanks" and past one that led nowhere."""
    if turn.choices:
        return False
    question = desk.read(opening_of(message).rest)
    if question.dates or any(name.sure for name in question.names):
        return False
    if turn.answer:
        is_past_the_end = turn.is_a_step and turn.answer.status == "unknown"
        return is_past_the_end or (turn.answer.reason or "").startswith(NOT_FOLLOWED)
    return any(pronouns_in(question)) or len(other_words(question, [])) <= 1


def _at_the_same_time(undated: str, previous: Turn, desk: Desk) -> Turn:
    dates = "" if previous.is_a_step else _date_words(desk.read(previous.question))
    if not dates:
        return not_followed(undated, "the last question gave no date for it to point to; give the date")
    turn = understand(f"{undated}{dates}?", lambda: previous, desk)
    is_explained = turn.answer and any(note.startswith(TAKEN_TO_MEAN) for note in turn.answer.notes)
    return turn if is_explained else _showing_its_question(turn)


def _only_sets_the_scene(preamble: Question) -> bool:
    """A date or a condition there would be part of the question."""
    return not (preamble.dates or preamble.figures or preamble.said(*BINDING - {Cue.ABOUT}))


def _outside_pronoun(question: Question, desk: Desk) -> Pronoun | None:
    """The first that no earlier name of the same message can explain."""
    for pronoun in pronouns_in(question):
        names = [
            name.text for name in question.names if name.sure and question.tokens[name.first].start < pronoun.start
        ]
        if not names or pronoun.words.lower() in ("him", "them", "there"):
            return pronoun
        if pronoun.gender != "they":
            people = people_among([Referent(name, None, question.text, True) for name in names], desk)
            if len(people) == (len(names) if pronoun.gender == "it" else 0):
                return pronoun
    return None


def _chosen(reply: Question, previous: Turn) -> str | None:
    """The question that the user picked, if they were asked which was meant."""
    words = {token.word for token in reply.tokens if token.carries_meaning}
    labels = [label for label in previous.choices if words <= {token.word for token in tokenize(label)}]
    return previous.choices[labels[0]] if words and len(labels) == 1 else None


def _with_a_pronoun(question: Question, pronoun: Pronoun, previous: Turn | None, desk: Desk) -> Turn:
    referents = referents_for(pronoun.gender, previous, desk) if previous else []
    if previous and (value := _value_named(pronoun, previous)):
        referents = [one for one in referents if one.name == value]
    if not previous or not referents:
        has_only_the_model_spoken = previous and not previous.outcome
        is_small_talk = not previous and pronoun.gender == "it" and not relation_words(question, desk)
        if has_only_the_model_spoken or is_small_talk:
            return Turn(question.text)
        return not_followed(question.text, f'nothing before it says who or what "{pronoun.words}" is')
    if pronoun.gender == "they" and previous.has_several_answers:
        return not_followed(question.text, f'"{pronoun.words}" stands for several things; ask about one at a time')
    texts = {one.name: pronoun.replaced_by(written(one.name, one.id, desk)) for one in referents}
    if other := _outside_pronoun(desk.read(next(iter(texts.values()))), desk):
        return not_followed(question.text, f'it has both "{pronoun.words}" and "{other.words}"; name one of them')
    if pronoun.gender in ("it", "they"):
        return _by_trial(question.text, texts, desk)
    if len(texts) > 1:
        return _asking_which(question.text, texts)
    ((name, text),) = texts.items()
    return replace(_routed(text, desk), pronouns={**previous.pronouns, pronoun.gender: name})


def _value_named(pronoun: Pronoun, previous: Turn) -> str | None:
    """After a fact about a sector, "that sector" is its value."""
    hop, noun = previous.focus, stem(pronoun.words.split()[-1].lower())
    return hop.object if hop and noun in map(stem, label_words(hop.relation)) else None


def _with_no_name(question: Question, previous: Turn, desk: Desk) -> Turn:
    """Both "who is the chair?" and "which sector?" are about the thing at hand. "Which sector is largest?" is not."""
    plain = _PLAIN_QUESTION.fullmatch(question.text)
    is_qualified = any(token.word in PREPOSITIONS for token in question.tokens if not question.dates)
    is_compared = any(said.cue not in _ORDERS for said in question.said(*BINDING))
    if plain and not (is_qualified or is_compared or any(name.is_known for name in names_in(question))):
        return _about_the_same(plain[1], plain[2], previous, desk)
    if (bare := _BARE_RELATION.fullmatch(question.text)) and not question.cues:
        words = other_words(question, [])
        if words and words == relation_words(question, desk):
            return _about_the_same("What is", bare[1], previous, desk)
    if question.said(Cue.SAME, Cue.ALSO) and relation_words(question, desk):
        return not_followed(question.text, "it does not say what it compares with; ask in full")
    turn = route(question.text, desk)
    if turn.answer and turn.answer.query:
        if turn.answer.query.match and not (says_which_sort(question) or relation_words(question, desk)):
            return not_followed(question.text, "it does not say among what; ask in full")
        turn.answer.notes.insert(0, "Taken to be about no name that came before it.")
    if not turn.outcome and len(other_words(question, [])) <= 2 and question.cues:
        return not_followed(question.text, "ask it in full")
    return turn


def _fragment(opening: Opening, previous: Turn | None, desk: Desk) -> Turn | None:
    """Such as "what about Bolt?", "and in 2019?" and "and its chair?". None if it is no follow-up."""
    text = opening.rest.rstrip("?.! ")
    fragment = desk.read(f"For {text}")  # A first word's capital says nothing.
    names, pronoun = names_in(fragment), next(pronouns_in(fragment), None)
    if relation_words(fragment, desk):
        names = [name for name in names if name.sure]
    words = other_words(fragment, names)
    is_asked = opening.is_what_about or opening.rest.endswith("?")
    if not (is_asked or (opening.is_joined and len(words) <= 1)):
        return None
    if not (words or names or fragment.dates):
        return not_followed(text, "ask it in full") if fragment.cues and previous and previous.outcome else None
    if words and names:
        return _routed(f"What is {text}?", desk) if is_asked and relation_words(fragment, desk) else None
    if not previous or not previous.outcome:
        if any(name.stored for name in names) and not previous and not fragment.dates:
            return _routed(f"What is known about {text}?", desk)
        return None if previous or not fragment.cues else not_followed(text, "no answer came before it")
    if not words:
        return _with_other_terms(fragment, names, previous, desk)
    if any(said.cue not in _ORDERS for said in fragment.said(*BINDING)):
        return not_followed(text, "ask it in full")
    if pronoun:
        whole = desk.read(f"What is {text}?")
        return _with_a_pronoun(whole, next(pronouns_in(whole), pronoun), previous, desk)
    has_an_article = text.lower().startswith("the ")
    if has_an_article or opening.is_what_about or relation_words(fragment, desk) or (opening.is_joined and is_asked):
        return _about_the_same("What is", text[4:] if has_an_article else text, previous, desk)
    return None


def _about_the_same(asking: str, relation: str, previous: Turn, desk: Desk) -> Turn:
    """Another relation of what was talked about, at the time that was talked about unless it gives its own."""
    own, last = desk.read(f"{asking} the {relation}"), desk.read(previous.question)
    dates = _date_words(own) or _date_words(last)
    undated = without_dates(own, desk.snapshot, desk.directory).text
    texts = {
        one.name: f"{undated} of {written(one.name, one.id, desk)}{dates if one.is_given else _date_words(own)}?"
        for one in referents_for("they", previous, desk)
    }
    return _by_trial(own.text, texts, desk) if texts else not_followed(own.text, "it does not say of what")


def _with_other_terms(fragment: Question, names: Sequence[Name], previous: Turn, desk: Desk) -> Turn:
    """The last question again, about another thing or another time."""
    last, text = desk.read(previous.question), fragment.text.removeprefix("For ")
    if len(names) > 1:
        return not_followed(text, "it names several things; ask about one at a time")
    for name in names:
        places = [old for old in names_in(last) if _may_replace(name, old, desk)]
        holders = {index + 1 for said in last.said(Cue.BEFORE, Cue.AFTER, Cue.MEANWHILE) for index in said.indexes}
        is_tied = any(old.first in holders for old in names_in(last) if old not in places)
        if len(places) != 1 or is_tied:
            return not_followed(text, f'it is not clear what "{name.text}" stands in for in "{last.text}"')
        chosen_id = fragment.chosen_ids.get(name.text)
        last = desk.read(with_name_replaced(last, places[0], f"{name.text} ({chosen_id})" if chosen_id else name.text))
    whole = last.text
    if fragment.dates:
        if last.said(*_OF_TIME) and not last.dates:
            return not_followed(text, f'a date cannot be added to "{last.text}"')
        undated = without_dates(last, desk.snapshot, desk.directory)
        present = {undated.word(index) for said in undated.said(Cue.NOW) for index in said.indexes}
        kept = [word for word in undated.text.rstrip("?. ").split() if word.lower() not in present]
        whole = f"{' '.join(kept)}{_date_words(fragment)}?"
    for name_text, entity_id in last.chosen_ids.items():
        whole = whole.replace(name_text, f"{name_text} ({entity_id})", 1)
    return _asked(whole, desk)


def _may_replace(new: Name, old: Name, desk: Desk) -> bool:
    """Whether they are of one kind, as far as the ledger shows: on the same side of some relation."""
    return not (new.is_known and old.is_known) or bool(_roles(new, desk) & _roles(old, desk))


def _roles(name: Name, desk: Desk) -> set[tuple[str, str]]:
    snapshot = desk.snapshot
    linked = snapshot.identities.linked_to(map(refs.name_ref, (*name.stored, *name.places)))
    mentions = islice(snapshot.events_naming(linked, None), _MENTIONS_READ)
    as_subject = {("subject", key) for key in snapshot.log.relation_keys(linked)}
    return as_subject | {("object", event.relation_key or "") for event in mentions}


def _date_words(question: Question) -> str:
    parts = [(date, question.text[date.start : date.end]) for date in question.dates]
    bare = [(date, re.sub(r"(?i)^for ", "", words)) for date, words in parts]
    return "".join(
        f" {words}" if date.lead not in ("", "for") or date.is_relative else f" in {words}" for date, words in bare
    )


def _by_trial(message: str, texts: dict[str, str], desk: Desk) -> Turn:
    """Of things that the words fit alike, the one of which the ledger can answer the question."""
    if len(texts) > 1:
        statuses = {name: desk.ask_strictly(text).answer.status for name, text in texts.items()}
        known = {name: text for name, text in texts.items() if statuses[name] in ("answered", "vacant")}
        if len(known) > 1:
            return _asking_which(message, known)
        texts = known or texts
    return _routed(next(iter(texts.values())), desk)


def _asking_which(message: str, texts: dict[str, str]) -> Turn:
    return not_followed(message, f"it could be about {' or '.join(texts)}; say which", texts)


def _asked(text: str, desk: Desk) -> Turn:
    return _showing_its_question(answered(text, desk))


def _routed(text: str, desk: Desk) -> Turn:
    return _showing_its_question(route(text, desk))


def _showing_its_question(turn: Turn) -> Turn:
    return replace(turn, outcome=taken_to_mean(turn.outcome, turn.question)) if turn.outcome else turn
