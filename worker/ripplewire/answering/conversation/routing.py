"""Whether a whole message is the ledger's to answer, or the model's."""

from ripplewire.answering.conversation.turns import Desk, Turn
from ripplewire.answering.conversation.words import (
    is_a_whole_question,
    is_open_ended,
    names_in,
    other_words,
    with_name_replaced,
)
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.wording import TELLING_QUESTION_WORDS, label_words, stem
from ripplewire.ledger import refs
from ripplewire_producers.replies import Answer


def route(text: str, desk: Desk) -> Turn:
    """A question about what the ledger keeps stays with it, even if it has no answer."""
    question = desk.read(text)
    if is_open_ended(question) or not (is_a_whole_question(question) or _is_only_a_lookup(question, desk)):
        return Turn(text)
    answer = desk.ask_strictly(text).answer
    if answer.status in ("unknown", "failed") and not _is_the_ledgers(question, answer, desk):
        return Turn(text)
    return answered(text, desk)


def answered(text: str, desk: Desk) -> Turn:
    """Only where the ledger lacks a hop may the model's memory fill it, if the user allows that."""
    outcome = desk.ask_strictly(text)
    if outcome.answer.missing and outcome.answer.status == "unknown":
        outcome = desk.ask(text)
    return Turn(text, outcome, choices=_choices(desk.read(text), outcome.answer) if outcome.answer.candidates else {})


def relation_words(question: Question, desk: Desk) -> list[int]:
    stored = {stem(word) for relation in desk.snapshot.relations() for word in label_words(relation)}
    sure = [name for name in question.names if name.sure]
    return [index for index in other_words(question, sure) if stem(question.word(index)) in stored]


def _is_only_a_lookup(question: Question, desk: Desk) -> bool:
    """As in a search box: "Acme CEO in 2019"."""
    names, words = names_in(question), set(relation_words(question, desk))
    cued = {index for said in question.cues for index in said.indexes}
    has_a_verb = any(token.word in ("is", "was", "are") for token in question.tokens)
    return bool(names and words) and set(other_words(question, names)) <= words | cued and not has_a_verb


def _is_the_ledgers(question: Question, answer: Answer, desk: Desk) -> bool:
    names = names_in(question)
    is_about_ours = any(name.is_known and (name.sure or _has_facts(name.stored, desk)) for name in names)
    has_our_relation = bool(relation_words(question, desk))
    if is_about_ours:
        opening = {token.word for token in question.tokens[:2]}
        asks_for_a_fact = bool(opening & {"which", *TELLING_QUESTION_WORDS} or question.said(Cue.COUNT, Cue.DURATION))
        return has_our_relation or asks_for_a_fact or question.is_yes_or_no or bool(answer.query or answer.missing)
    if not names:
        # "What is a CEO?" wants a definition.
        is_a_definition = question.word(0) == "what" and question.word(2) in ("a", "an")
        return (has_our_relation and not is_a_definition) or bool(answer.query and not answer.missing)
    stored = set(map(refs.relation_key, desk.snapshot.relations()))
    return has_our_relation or bool(answer.missing and refs.relation_key(answer.missing.relation) in stored)


def _has_facts(names: tuple[str, ...], desk: Desk) -> bool:
    """A common word may happen to be a stored value, such as a ticker."""
    linked = desk.snapshot.identities.linked_to(map(refs.name_ref, names))
    return bool(linked and desk.snapshot.log.relation_keys(linked))


def _choices(question: Question, answer: Answer) -> dict[str, str]:
    spellings = {candidate["subject"] for candidate in answer.candidates}
    labels = [f"{one['subject']} ({one['subject_id']})".removesuffix(" ()") for one in answer.candidates]
    for name in question.names:
        if spellings.intersection(name.stored):
            return {label: with_name_replaced(question, name, label) for label in labels}
    return {}
