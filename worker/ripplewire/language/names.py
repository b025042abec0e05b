"""Which of many stored names a short, informal or misspelt name can mean."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence

from rapidfuzz import fuzz, process
from rapidfuzz.distance import OSA, Prefix

from ripplewire.language.spelling import Likeness, core_words, likeness
from ripplewire.language.wording import FUNCTION_WORDS

_LONGEST_NAME = 120  # characters; a longer value is a passage of text
_SHORTEST_MISSPELT = 5
# "York" is not New York, nor "Sudan" South Sudan.
_DISTINGUISHING = frozenset({"new", "north", "south", "east", "west", "northern", "southern", "eastern", "western"})
_SUFFIXES = frozenset({"jr", "sr", "ii", "iii"})


class NameIndex:
    def __init__(self) -> None:
        self._known: set[str] = set()
        self._by_letters: dict[str, list[str]] = defaultdict(list)
        self._by_word: dict[str, list[str]] = defaultdict(list)
        self._by_initials: dict[str, list[str]] = defaultdict(list)
        self._by_region: dict[str, list[str]] = defaultdict(list)

    def add(self, name: str) -> None:
        if name in self._known or len(name) > _LONGEST_NAME or not any(map(str.isalpha, name)):
            return
        self._known.add(name)
        words = core_words(name)
        self._by_letters["".join(words)].append(name)
        for word in set(words):
            self._by_word[word].append(name)
        if len(telling := [word for word in words if word not in FUNCTION_WORDS]) > 1:
            self._by_initials["".join(word[0] for word in telling)].append(name)
        for part in name.split(", ") if ", " in name else ():
            self._by_region["".join(core_words(part))].append(name)

    def same(self, text: str) -> list[str]:
        """The names that differ from it only in case, accents, punctuation, an article or a legal form."""
        return list(self._by_letters.get("".join(core_words(text)), ()))

    def having_part(self, text: str) -> list[str]:
        """Names such as "Houston, Texas", for "Houston" and for "Texas"."""
        return list(self._by_region.get("".join(core_words(text)), ()))

    def fitting(self, text: str) -> list[str]:
        """The names that fit best. Only those from `same` are sure to mean the same thing."""
        if not (words := core_words(text)):
            return []
        return (
            self.same(text)
            or self._with_word(words[0], lambda name: _is_shortened(words, name))
            or self._with_word(words[-1], lambda name: _is_informal(words, name))
            or (list(self._by_initials.get(words[0], ())) if len(words) == 1 and text.isupper() else [])
            or self._misspelt(text, words)
        )

    def near(self, text: str, most: int) -> list[str]:
        """The names most like it, for a person to compare. None of them need mean the same thing."""
        words = core_words(text)
        sharing = {name: " ".join(core_words(name)) for word in words for name in self._by_word.get(word, ())[:1_000]}
        alike = process.extract(" ".join(words), sharing, scorer=fuzz.token_set_ratio, score_cutoff=80, limit=most)
        return list(dict.fromkeys([*self.fitting(text), *(name for _, _, name in alike)]))[:most]

    def _with_word(self, word: str, fits: Callable[[str], bool]) -> list[str]:
        return [name for name in self._by_word.get(word, ()) if fits(name)]

    def _misspelt(self, text: str, words: Sequence[str]) -> list[str]:
        strange = [word for word in words if word not in self._by_word]
        if len(strange) != 1 or len("".join(words)) < _SHORTEST_MISSPELT:
            return []
        near = process.extract(strange[0], self._by_word.keys(), scorer=OSA.distance, score_cutoff=1, limit=20)
        return [name for word, _, _ in near for name in self._by_word[word] if likeness(text, name) is Likeness.SLIP]


def _personal(name: str) -> list[str]:
    """Without a suffix such as "Jr.", a remark in brackets, or what follows a comma."""
    return [word for word in core_words(re.split(r",| \(", name)[0]) if word not in _SUFFIXES]


def _is_shortened(words: list[str], name: str) -> bool:
    """Its opening words ("Berkshire"), its surname ("Niccol"), or both without what lies between."""
    whole, personal = core_words(name), _personal(name)
    if not personal or _numbers(words) != _numbers(personal):
        return False
    if whole[: len(words)] == words:
        return words[-1] not in FUNCTION_WORDS | _DISTINGUISHING
    if words[-1] != personal[-1] or len(personal) > 4 or (FUNCTION_WORDS - {"a", "s"}).intersection(personal):
        return False
    remaining = iter(personal)
    return all(word in remaining for word in words) and not _DISTINGUISHING.intersection(personal).difference(words)


def _is_informal(words: list[str], name: str) -> bool:
    """The same surname, with a pet form or an initial for the first name, or with middle initials added."""
    personal = _personal(name)
    if len(words) < 2 or len(personal) < 2 or words[-1] != personal[-1] or any(len(word) > 1 for word in words[1:-1]):
        return False
    if words[1:-1] and personal[1:-1] and words[1:-1] != [word[0] for word in personal[1:-1]]:
        return False
    shared = Prefix.similarity(words[0], personal[0])
    return (shared >= 3 or shared == len(words[0])) and not _DISTINGUISHING.intersection((words[0], personal[0]))


def _numbers(words: Sequence[str]) -> list[str]:
    return [word for word in words if word.isdigit()]
