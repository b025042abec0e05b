"""A fact or a change as an English sentence, for the judge. Pure."""

import re
from enum import Enum

from ripplewire.language.direction import Form, form_of
from ripplewire.language.spelling import core_words
from ripplewire.language.wording import AUXILIARIES, PREPOSITIONS, plain, spoken


class Mode(Enum):
    ARRIVES = "the value is new"
    LEAVES = "the value has ceased"
    HOLDS = "the value holds, new or not"
    STAYS = "the value goes on"


_ADVERBS = {Mode.ARRIVES: "now ", Mode.LEAVES: "no longer ", Mode.HOLDS: "", Mode.STAYS: "still "}
ANNOUNCEMENT = "This announces an appointment, a departure, a deal, a move or another lasting change."


def alternatives(relation: str) -> list[str]:
    """ "director / manager" and "religion or worldview" are each two names."""
    return [part for part in re.split(r" / |, | or ", spoken(relation)) if part] or [relation]


def label_in(relation: str, sentence: str) -> str:
    """The one of the relation's names that the sentence uses, or else the first. A judge doubts an "or"."""
    names = alternatives(relation)
    return next((name for name in names if name.lower() in sentence.lower()), names[0])


def statement(mode: Mode, subject: str, relation: str, value: str, is_many: bool = False) -> str:
    subject, value, adverb = _without_legal_form(subject), _without_legal_form(value), _ADVERBS[mode]
    words = re.sub(r"^(?:is|was) (?:an? |the )?|^has (?:an? )?(?=\S+$)", "", spoken(relation))
    form, first = form_of(words), words.split()[0]
    if form is Form.QUESTION:
        return f'For {subject}, the answer to "{words}" is {adverb}{value}.'
    if form is Form.NOUN:
        article = "a" if is_many else "the"
        role = f"{article} new {words}" if mode is Mode.ARRIVES else f"{adverb}{article} {words}"
        return f"{value} is {role} of {subject}."
    if form is Form.ROLE and not first.endswith("s"):
        role = f"a new {words}" if mode is Mode.ARRIVES else f"{adverb}a {words}"
        return f"{subject} is {role} {value}."
    if form is Form.VERB or first in AUXILIARIES or first.endswith("s"):
        return f"{subject} {adverb}{words} {value}."
    return f"{subject} is {adverb}{words} {value}."


def has_several(subject: str, relation: str) -> str:
    return f"{_without_legal_form(subject)} has more than one {spoken(relation)} at the same time."


def dated(mode: Mode, subject: str, relation: str, value: str, when: str) -> str:
    when = when[0].lower() + when[1:] if when.split()[0].lower() in PREPOSITIONS else when
    if form_of(relation) is not Form.NOUN:
        return f"{statement(mode, subject, relation, value).removesuffix('.').replace(' now ', ' ')} {when}."
    verb = "stops being" if mode is Mode.LEAVES else "becomes"
    return f"{_without_legal_form(value)} {verb} the {spoken(relation)} of {_without_legal_form(subject)} {when}."


def _without_legal_form(name: str) -> str:
    shorter = name.rpartition(" ")[0].rstrip(",")
    return shorter if shorter and core_words(name) == plain(shorter).split() else name
