"""What part each word plays in a question, and so how much it matters if a reading leaves it out."""
# ruff: noqa: SIM905  (word lists read best as text)

from collections.abc import Collection, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby

from ripplewire.language.verbs import base_form
from ripplewire.language.wording import (
    ARTICLES,
    AUXILIARIES,
    FORMS_OF_BE,
    FORMS_OF_DO,
    PREPOSITIONS,
    QUESTION_WORDS,
    Token,
    stem,
)


class Role(Enum):
    NONE = auto()  # a function word, or part of a name or a date
    LABEL = auto()  # describes a thing that is also named: "the FILM Kim"
    HEAD = auto()  # the kind of thing that is asked for: "which COMPANY"
    KIND = auto()  # the kind of a thing on the way: "the COMPANY that"
    MODIFIER = auto()  # narrows a noun: "which FEMALE senators", "the DEPUTY mayor"
    LINK = auto()  # leads to another thing: "the RIVAL of", "Acme's RIVAL"
    ASKED = auto()  # the verb whose doer is asked for: "who APPOINTED the"
    OTHER = auto()


# Nouns that say what a thing is, and lead nowhere even before "of": "the city of Lyon", "what kind of".
_PLACES = frozenset("city town village country state nation island province region place".split())
_THINGS = frozenset(
    """list company firm business organisation organization film movie book novel song album painting
    thing""".split()
)
_BODIES = frozenset("team club party group band game show series".split())
_SORTS = _PLACES | _THINGS | {"kind", "type", "sort", "form"}
# These add nothing to what is asked: "who SERVED as mayor", "its MAIN office".
_IDLE = frozenset(
    map(
        stem,
        """serve hold get listed known considered recorded stored ledger located situated associated belong main primary
        principal official exact actual respective particular specific find remain use go come total date number value
        figure amount address symbol fall appear sit position role post title recognised recognized term
        tenure two""".split(),
    )
)
_OF_A_COUNTRY = ("an", "ish", "ese", "ch")
_OWNERS = frozenset({"'s", "its", "his", "her", "their", "whose"})
_RELATIVES = frozenset({"that", "which", "who", "whom", "whose", "where"})
_ASKERS = frozenset({"which", "what", "many"})
_HOW_MANY = ("how", "many")
_COMMANDS = frozenset({"name", "list", "show", "give", "find", "count", "identify", "state", "define"})
_NAMING = frozenset({"titled", "entitled", "named", "called", "known", "as", "better", "also"})


def is_a_sort(word: str) -> bool:
    return _singular(word) in _SORTS


def is_any_thing(word: str) -> bool:
    """Unlike "city", "company" and "film" hint at no relation."""
    return _singular(word) in _THINGS


def is_a_place(word: str) -> bool:
    return _singular(word) in _PLACES


def _singular(word: str) -> str:
    if word.endswith("ies") and word != "movies":
        return word[:-3] + "y"
    return word.removesuffix("es") if word.endswith("sses") else word if word.endswith("ss") else word.removesuffix("s")


def is_idle(word: str) -> bool:
    return stem(base_form(word)) in _IDLE


def looks_like_a_verb(word: str) -> bool:
    return (len(word) > 4 and word.endswith(("ed", "ing"))) or base_form(word) != word or word == "born"


def asking_word(tokens: Sequence[Token], roles: Sequence[Role]) -> int | None:
    """The word that says what kind of answer is wanted: "WHO", "which CITY", "what is the main LANGUAGE of"."""
    words = [token.word for token in tokens]
    first = next((index for index, word in enumerate(words) if word in QUESTION_WORDS), None)
    if first is None or words[first] not in ("what", "which"):
        return first
    for index in range(first + 1, len(words)):
        if roles[index] in (Role.HEAD, Role.KIND, Role.LINK):
            return None if words[index + 1 : index + 2] == ["'s"] else index
        if roles[index] is not Role.MODIFIER and words[index] not in {*FORMS_OF_BE, "the", "name", "of"}:
            break
    return None


def roles_of(text: str, tokens: Sequence[Token], named: Collection[int], dated: Collection[int]) -> list[Role]:
    sentence = _Sentence(text, tokens, named, dated)
    roles = [Role.NONE] * len(tokens)
    for run in sentence.runs():
        for index, role in zip(run, sentence.roles_in(run), strict=True):
            roles[index] = Role.KIND if role in (Role.OTHER, Role.MODIFIER) and is_a_sort(tokens[index].word) else role
    for index in sentence.labels():
        roles[index] = Role.LABEL
    return roles


class _Sentence:
    def __init__(self, text: str, tokens: Sequence[Token], named: Collection[int], dated: Collection[int]) -> None:
        self._text = text
        self._tokens = tokens
        self._named = named
        self._dated = dated

    def runs(self) -> Iterator[list[int]]:
        for is_content, group in groupby(range(len(self._tokens)), self._is_content):
            if is_content:
                yield list(group)

    def roles_in(self, run: list[int]) -> list[Role]:
        words = [self._word(index) for index in run]
        before, after = self._word(run[0] - 1), self._word(run[-1] + 1)
        is_asked_for = self._is_asked_for(run[0])
        takes_an_object = (
            after in ARTICLES or after == "NAME" or (before == "'s" and after in PREPOSITIONS - {"of", "in"})
        )
        # In "what does Acme's supplier USE?", the last word is the verb too.
        ends_the_question = after == "" or (after == "in" and self._word(run[-1] + 2) == "")
        asks_with_do = any(token.word in FORMS_OF_DO for token in self._tokens)
        takes_an_object |= before == "'s" and ends_the_question and asks_with_do
        if before == "who" and takes_an_object and len(run) == 1:
            return [Role.ASKED]
        if not (is_asked_for or before in ARTICLES | _OWNERS | {"NAME", "of", "all", "as"}):
            return [Role.OTHER] * len(run)
        verbs = (n for n, word in enumerate(words) if n and looks_like_a_verb(word))
        nouns = next(verbs, len(run) - (len(run) > 1 and takes_an_object))
        following = words[nouns] if nouns < len(run) else after
        if (
            before == "NAME"
            and not is_asked_for
            and self._follows_a_noun_phrase(run)
            and not looks_like_a_verb(words[0])
        ):
            return [*[Role.MODIFIER] * (nouns - 1), Role.LINK, *[Role.OTHER] * (len(run) - nouns)]
        if before == "NAME" and not is_asked_for and (looks_like_a_verb(words[0]) or following != "of"):
            return [Role.OTHER] * len(run)
        is_owned = before in _OWNERS or (following == "of" and not is_asked_for)
        if is_owned and (not is_a_sort(words[nouns - 1]) or (nouns > 1 and self._tokens[run[0]].text.islower())):
            noun = Role.LINK
        elif is_asked_for:
            noun = Role.HEAD
        else:
            is_described = following in _RELATIVES | PREPOSITIONS or nouns < len(run) or following == "NAME"
            noun = Role.KIND if is_described or is_a_sort(words[nouns - 1]) else Role.OTHER
        return [*[Role.MODIFIER] * (nouns - 1), noun, *[Role.OTHER] * (len(run) - nouns)]

    def _follows_a_noun_phrase(self, run: list[int]) -> bool:
        """ "The Acme FACTORY" is Acme's factory, but in "did the Acme WIN" the word is the verb."""
        start = run[0] - 1
        while start in self._named:
            start -= 1
        has_a_verb_to_come = any(
            self._word(index) in ("do", "does", "did", "that", "which") for index in range(1, start)
        )
        return self._word(start) == "the" and not has_a_verb_to_come and not is_a_sort(self._word(run[-1]))

    def labels(self) -> Iterator[int]:
        for index in self._named:
            if index - 1 not in self._named:
                yield from self._label_before(index)
                yield from self._label_after(index)

    def _label_before(self, name: int) -> list[int]:
        """ "The Italian football club X", "the magazine named X", "Scotland's X", "the island of X"."""
        end = name - 1
        while self._word(end) in _NAMING or (self._word(end) == "the" and self._word(end - 1) in _NAMING):
            end -= 1
        if self._word(end) == "of" and self._is_apposed(end - 1) and end == name - 1:
            end -= 1
        elif looks_like_a_verb(self._word(end)) and end == name - 1:
            return []
        start = end
        while (
            self._is_content(start) or self._word(start) == "'s" or (start > 0 and self._word(start) in ("show", "one"))
        ):
            start -= 1
        label = [index for index in range(start + 1, name) if self._is_content(index)]
        is_proper = all(self._tokens[index].text[0].isupper() for index in label)
        # "Did Polish composer X…" has no article.
        is_proper |= (
            bool(label) and self._tokens[label[0]].text.istitle() and self._word(label[0]).endswith(_OF_A_COUNTRY)
        )
        opens_a_phrase = start < 0 or self._word(start) in ARTICLES or (is_proper and self._word(start) not in _ASKERS)
        return label if opens_a_phrase and not self._is_asked_for(start + 1) else []

    def _is_apposed(self, noun: int) -> bool:
        """ "The French city of Lyon" is Lyon, but "the twin city of Lyon" and "the film of Misery" are other things."""
        is_narrowed = self._is_content(noun - 1) and self._tokens[noun - 1].text.islower()
        return is_a_sort(self._word(noun)) and not is_any_thing(self._word(noun)) and not is_narrowed

    def _label_after(self, name: int) -> list[int]:
        """ "The Oak United team", and a remark in brackets."""
        index = name
        while index in self._named:
            index += 1
        rest = self._text[self._tokens[index - 1].end :]
        if rest.startswith(" (") and ")" in rest:
            closing = self._tokens[index - 1].end + rest.index(")")
            return [
                n for n in range(index, len(self._tokens)) if self._tokens[n].end <= closing and self._is_content(n)
            ]
        is_a_label = self._word(name - 1) == "the" and (is_a_sort(self._word(index)) or self._word(index) in _BODIES)
        return [index] if is_a_label and not self._is_content(index + 1) else []

    def _is_asked_for(self, index: int) -> bool:
        """Whether it follows "which", "what kind of", "how many" or "list the", with only names between."""
        index -= 1
        while index in self._named:
            index -= 1
        if self._word(index) in _ASKERS:
            return not (self._word(index) == "which" and self._opens_a_clause(index))
        if self._word(index) == "of" and is_a_sort(self._word(index - 1)):
            return self._word(index - 2) in _ASKERS
        while self._word(index) in ARTICLES | {"all", "me", "every"}:
            index -= 1
        return index == 0 and self._word(0) in _COMMANDS

    def _opens_a_clause(self, which: int) -> bool:
        """ "The firm which employs…", in a question that has already asked "who"."""
        asked_earlier = any(self._word(n) in ("who", "what", "where", "when", "which") for n in range(which))
        return asked_earlier and self._word(which - 1) not in AUXILIARIES

    def _is_content(self, index: int) -> bool:
        is_free = 0 <= index < len(self._tokens) and index not in self._named and index not in self._dated
        asks = (index == 0 and self._word(0) in _COMMANDS) or (self._word(index - 1), self._word(index)) == _HOW_MANY
        return is_free and self._tokens[index].carries_meaning and not asks

    def _word(self, index: int) -> str:
        if not 0 <= index < len(self._tokens):
            return ""
        return "NAME" if index in self._named else "DATE" if index in self._dated else self._tokens[index].word
