"""Which names are alike. Pure.

No name is compared with all others. Each is filed under a few forms of itself, and only those under one form meet.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from ripplewire.language.spelling import Likeness, core_words, likeness
from ripplewire.language.wording import FUNCTION_WORDS, spoken

_LONGEST_NAME = 120  # characters; a longer value is a passage of text
_SHORTEST_MISSPELT = 6
# More names than this, a letter apart from each other, are a series of codes.
_LARGEST_CLUSTER = 4
_FIGURE = re.compile(r"\W*\d[\d.,:/-]*(?:\W|$)|\W+\w{0,3}\s*\d|[A-Z]{1,3}[+\-\u2212]$")
_FILLERS = frozenset({"a", "an", "the", "is", "was", "has", "its", "current"})


class Hint(NamedTuple):
    """`score` is how likely the pair is one with nothing else known, as judged on the tests' cases."""

    score: float
    reason: str
    needs_one_role: bool = False  # it counts only between entities that have a relation in common


SAME = Hint(0.9, "the names differ only in punctuation, accents, an article or a legal form")
SAME_WORDS = Hint(0.9, "the names differ only in separators, a plural or a small word")
REORDERED = Hint(0.8, "the same words in another order")
SLIP = Hint(0.7, "one letter is added, dropped or swapped")
MIDDLE_NAME = Hint(0.65, "one leaves out a middle name")
INITIALS = Hint(0.6, "one is the other's initials")
FIRST_INITIAL = Hint(0.55, "one shortens the first name to its initial")
SHORTENED = Hint(0.5, "one is the start of the other", needs_one_role=True)
ONE_LETTER = Hint(0.4, "one letter differs")

Alike = tuple[str, str, Hint]
Words = dict[str, list[str]]  # by name


def alike_entities(names: Iterable[str]) -> Iterator[Alike]:
    """Give the names in order of use: among many that are the same, each is paired with the first."""
    words = {name: core_words(name) for name in names if _is_a_name(name)}
    yield from _same(words, SAME)
    words = _one_of_each(words)
    for group in _filed(words, lambda its: [tuple(sorted(its))]):
        yield from ((a, b, REORDERED) for a, b in combinations(group[:_LARGEST_CLUSTER], 2) if ("," in a) != ("," in b))
    yield from _misspelt(words)
    yield from _short_forms(words, _without_middle_names, MIDDLE_NAME)
    yield from _short_forms(words, _with_first_initial, FIRST_INITIAL)
    yield from _short_forms(words, _openings, SHORTENED)
    yield from (alike for alike in _short_forms(words, _initials, INITIALS) if alike[0].split()[0].isupper())


def alike_relations(names: Iterable[str]) -> Iterator[Alike]:
    """The words "of" and "by" count, since they can turn a relation round."""
    words = {name: [_singular(word) for word in _relation_words(name)] for name in names}
    yield from _same(words, SAME_WORDS)
    words = _one_of_each(words)
    yield from (alike for alike in _misspelt(words) if alike[2] is SLIP)
    yield from _short_forms(words, _initials, INITIALS)


def _is_a_name(name: str) -> bool:
    """Signs and points matter in figures and ratings: -1.5% is not 15%, nor BB- BB. A semicolon makes a list."""
    if len(name) > _LONGEST_NAME or "; " in name:
        return False
    return any(map(str.isalpha, name)) and not _FIGURE.match(name)


def _relation_words(name: str) -> list[str]:
    words = re.findall(r"[\w%$€£#+]+", spoken(name).casefold())
    return [word for word in words if word not in _FILLERS] or words


def _singular(word: str) -> str:
    return re.sub(r"ies$", "y", word).removesuffix("s") if len(word) > 3 else word


def _filed(words: Words, forms: Callable[[list[str]], Iterable[Hashable]]) -> list[list[str]]:
    """Each group of names that have a form in common."""
    first: dict[Hashable, str] = {}
    groups: dict[Hashable, list[str]] = {}
    for name, its in words.items():
        for form in forms(its):
            if first.setdefault(form, name) != name:
                groups.setdefault(form, [first[form]]).append(name)
    return list(groups.values())


def _letters(words: list[str]) -> str:
    """Numbers stay apart: version 1 11 is not 11 1."""
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(words))


def _same(words: Words, hint: Hint) -> Iterator[Alike]:
    for first, *others in _filed(words, lambda its: [_letters(its)] if its else []):
        yield from ((first, other, hint) for other in others if _figures(first) == _figures(other))


def _figures(name: str) -> list[str]:
    return re.findall(r"\d+(?:\.\d+)*", name)


def _one_of_each(words: Words) -> Words:
    first: dict[str, str] = {}
    return {name: its for name, its in words.items() if its and first.setdefault(_letters(its), name) == name}


def _misspelt(words: Words) -> Iterator[Alike]:
    """Two names that are one edit apart are the same with at most a letter left out of each."""

    def less_a_letter(its: list[str]) -> set[str]:
        whole = "".join(its)
        shorter = (whole[:at] + whole[at + 1 :] for at, letter in enumerate(whole) if not letter.isdigit())
        return {whole, *shorter} if len(whole) >= _SHORTEST_MISSPELT - 1 else set()

    for group in _filed(words, less_a_letter):
        for a, b in combinations(group, 2) if len(group) <= _LARGEST_CLUSTER else ():
            differing = set(words[a]) ^ set(words[b])
            # "Class A" is not "Class B", nor "Vitamin" "Vitamin C".
            if max(map(len, differing), default=0) < 4 or max(len(a), len(b)) < _SHORTEST_MISSPELT:
                continue
            how = likeness(" ".join(words[a]), " ".join(words[b]))
            if how is Likeness.SLIP:
                yield a, b, SLIP
            elif how is Likeness.NEAR and len("".join(words[a])) == len("".join(words[b])):
                yield a, b, ONE_LETTER


def _short_forms(words: Words, shorten: Callable[[list[str]], Sequence[Sequence[str]]], hint: Hint) -> Iterator[Alike]:
    """The short name and the long one, where the short fits no other."""
    by_words = {tuple(its): name for name, its in words.items()}
    long_forms = defaultdict(list)
    for name, its in words.items():
        for form in shorten(its):
            if short := by_words.get(tuple(form)):
                long_forms[short].append(name)
    for short, (long, *rivals) in long_forms.items():
        if not rivals and likeness(short, long) is not Likeness.NUMBERED:
            yield short, long, hint


def _is_personal(words: list[str]) -> bool:
    return all(word.isalpha() and (len(word) == 1 or word not in FUNCTION_WORDS) for word in words)


def _without_middle_names(words: list[str]) -> list[list[str]]:
    return [[words[0], words[-1]]] if 3 <= len(words) <= 4 and _is_personal(words) else []


def _with_first_initial(words: list[str]) -> list[list[str]]:
    return [[words[0][0], words[-1]]] if 2 <= len(words) <= 3 and len(words[0]) > 1 and _is_personal(words) else []


def _openings(words: list[str]) -> list[list[str]]:
    return [words[:count] for count in range(1, len(words)) if words[count - 1] not in FUNCTION_WORDS]


def _initials(words: list[str]) -> list[list[str]]:
    initials = "".join(word[0] for word in words if word not in FUNCTION_WORDS)
    return [[initials]] if len(initials) > 1 and words[-1] not in FUNCTION_WORDS else []
