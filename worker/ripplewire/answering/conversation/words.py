"""What a message's own words say: whether it asks, and what it leaves to earlier turns."""
# ruff: noqa: SIM905  (word lists read best as text)

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from ripplewire.answering.naming import Name
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue
from ripplewire.language.roles import is_a_sort, is_any_thing
from ripplewire.language.wording import AUXILIARIES, FORMS_OF_BE, PREPOSITIONS, QUESTION_WORDS

Gender = Literal["he", "she", "it", "they"]

_LEAD_IN = re.compile(
    r"(?i)\s*(?P<joiner>(?:(?:and|but|so|ok|okay|then|also|thanks|thank you|great|hi|hello|hey|sorry|actually|wait"
    r"|right(?=[,.!])|no(?=[,.!]))\b[ ,.!:]+)*)"
    r"(?P<about>(?:(?:what|how) about|i meant?|just(?= \S+$)|(?:who|what|where) (?:is|was) (?:it|that)"
    r"(?= (?:in|on|at|as of|during|last) ))\b ?)?"
)
_CHECKING = re.compile(r"(?i)(.+), (?:right|correct|isn't (?:it|he|she)|is that (?:right|correct|true))\?")
_PREAMBLE = re.compile(r"((?:I|We)\b[^?]*\w\w[.!]) ([A-Z][^.!?]*\?)")
_SECOND_QUESTION = re.compile(r"(?i)\?\s+\w.*\?|\band (?:who|what|where|when|how \w+) (?:is|was|are|were|does|did)\b")
_AMONG_THEM = re.compile(
    r"(?i)(?:which|how many)(?: ones?)? (?:is|was|are|were|has|have|had|does|do|did)\b|which ones?\b"
)
_THEN = re.compile(r"(?i) (?:(?:back )?then|at (?:that|the) time|(?:in )?(?:that|the same) (?:year|month|day))(?=\??$)")
_GENDERS: dict[Gender, str] = {"he": "he him his", "she": "she her", "it": "it its", "they": "they them their"}
_PRONOUNS = {word: gender for gender, words in _GENDERS.items() for word in words.split()}
_REQUEST = re.compile(r"(?i)(?:please,? )?(?:list|name|count|(?:tell|show|give) me (?:the|all|wh\w+|how|about))\b")
# Advice, opinions and explanations are for a model, whatever they name.
_OPEN_ENDED = re.compile(r"(?i)^(?:why|how (?:come|to|do|does|did|can))\b|\b(?:should|would|could)\b")
_SPEAKERS = frozenset("i you your my".split())
_WORDS_OF_TIME = frozenset("before after since during until while when".split())


class Opening(NamedTuple):
    rest: str
    is_joined: bool  # by "and", "so" or the like
    is_what_about: bool


class Pronoun(NamedTuple):
    """Any words that point to an earlier turn: "he", "there", "that company"."""

    gender: Gender
    words: str
    before: str
    after: str
    start: int

    def replaced_by(self, name: str) -> str:
        return f"{self.before}{name}{self.after}"


def opening_of(message: str) -> Opening:
    lead = _LEAD_IN.match(message)
    assert lead  # Every part of it is optional.
    rest = " ".join(message[lead.end() :].split())
    if claim := _CHECKING.fullmatch(rest):
        rest = f"Is it true that {claim[1]}?"
    return Opening(rest, bool(lead["joiner"]), bool(lead["about"]))


def preamble_and_question(message: str) -> tuple[str, str] | None:
    """Of a message such as "I am writing about Acme. Who runs it?"."""
    parts = _PREAMBLE.fullmatch(opening_of(message).rest)
    return (parts[1], parts[2]) if parts else None


def asks_twice(question: Question) -> bool:
    return bool(_SECOND_QUESTION.search(question.text))


def picks_among_the_unnamed(question: Question) -> bool:
    """As "which was founded first?" does, and "which firm was founded first?" does not."""
    return bool(_AMONG_THEM.match(question.text)) and " or " not in question.text


def without_then(question: Question) -> str | None:
    """None unless it ends by pointing to a time, as in "who was chair then?", and gives none itself."""
    then = _THEN.search(question.text)
    asks = question.text.endswith("?") or is_a_whole_question(question)
    gives_a_time = question.dates or any(token.word in _WORDS_OF_TIME | {"is", "are"} for token in question.tokens)
    return question.text[: then.start()] if then and asks and not gives_a_time else None


def says_which_sort(question: Question) -> bool:
    """As "which firm is oldest?" and "how many firms are there?" do, and "who is oldest?" does not."""
    return any(
        token.carries_meaning and question.word(index - 1) in ("which", "what", "many")
        for index, token in enumerate(question.tokens[1:], 1)
    )


def is_a_whole_question(question: Question) -> bool:
    words = [token.word for token in question.tokens]
    opens_as_one = bool(words) and (words[0] in AUXILIARIES or not QUESTION_WORDS.isdisjoint(words[:2]))
    asks_inside = question.text.endswith("?") and not (QUESTION_WORDS | AUXILIARIES).isdisjoint(words)
    return opens_as_one or asks_inside or question.is_yes_or_no or bool(_REQUEST.match(question.text))


def is_open_ended(question: Question) -> bool:
    if question.said(Cue.SOURCES) or _REQUEST.match(question.text):
        return False
    named = {index for name in question.names if name.sure for index in name.indexes}
    words = (token.word for index, token in enumerate(question.tokens) if index not in named)
    return bool(_OPEN_ENDED.search(question.text)) or not _SPEAKERS.isdisjoint(words)


def names_in(question: Question) -> list[Name]:
    """Those that are surely names or, in a message with none, those that may be. No two overlap."""
    kept: list[Name] = []
    likely = [name for name in question.names if name.sure] or question.names
    for name in sorted(likely, key=lambda name: name.first - name.last):
        if not any(map(name.overlaps, kept)):
            kept.append(name)
    return sorted(kept, key=lambda name: name.first)


def with_name_replaced(question: Question, name: Name, other: str) -> str:
    start = question.tokens[name.first].start
    end = start + len(name.text) if question.text.startswith(name.text, start) else question.tokens[name.last - 1].end
    return question.text[:start] + other + question.text[end:]


def other_words(question: Question, names: list[Name]) -> list[int]:
    """The tokens with a meaning that are no part of a name or a date."""
    taken = {index for name in names for index in name.indexes}
    taken.update(index for date in question.dates for index in question.indexes(date))
    return [index for index, token in enumerate(question.tokens) if token.carries_meaning and index not in taken]


def pronouns_in(question: Question) -> Iterator[Pronoun]:
    taken = {index for name in question.names if name.sure for index in name.indexes}
    taken.update(index for date in question.dates for index in question.indexes(date))
    for index, token in enumerate(question.tokens):
        if index in taken or not (found := _pronoun_at(question, index)):
            continue
        gender, length, prefix, suffix = found
        end = question.tokens[index + length - 1].end
        before, after = question.text[: token.start] + prefix, suffix + question.text[end:]
        yield Pronoun(gender, question.text[token.start : end], before, after, token.start)


def _points_at_a_noun(question: Question, index: int) -> bool:
    """As in "in that sector", and unlike "firms that own"."""
    has_a_noun = bool(question.word(index + 1)) and question.tokens[index + 1].carries_meaning
    return has_a_noun and (index == 0 or question.word(index - 1) in PREPOSITIONS | AUXILIARIES)


def _pronoun_at(question: Question, index: int) -> tuple[Gender, int, str, str] | None:
    """Its gender, how many tokens it has, and what goes before and after a name in its place."""
    previous, word, following, third = (question.word(index + step) for step in (-1, 0, 1, 2))
    if word in _PRONOUNS:
        has_a_noun = bool(following) and question.tokens[index + 1].carries_meaning and following not in _WORDS_OF_TIME
        is_possessive = word in ("his", "its", "their") or (word == "her" and has_a_noun)
        return _PRONOUNS[word], 1, "", "'s" if is_possessive else ""
    if word == "there":
        is_idle = following in AUXILIARIES or previous in FORMS_OF_BE | {"has", "have"}
        return None if is_idle else ("it", 1, "in ", "")
    if word in ("that", "this") and (is_a_sort(following) or following in ("person", "one")):
        return "they", 2, "", ""
    if word in ("that", "this", "those", "these") and _points_at_a_noun(question, index):
        return "they", 2, "", ""
    if word == "the" and is_any_thing(following) and not following.endswith("s") and not question.names:
        is_described = third in QUESTION_WORDS | PREPOSITIONS | {"that"}
        return None if is_described else ("it", 2, "", "")
    if word in ("those", "these") and (not following or previous in PREPOSITIONS | AUXILIARIES):
        return "they", 1, "", ""
    if word in ("that", "this") and (not following or previous in AUXILIARIES):
        return "it", 1, "", ""
    return None
