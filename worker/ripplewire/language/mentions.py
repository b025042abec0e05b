"""Where a question names an entity."""
# ruff: noqa: SIM905  (word lists read best as text)

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from ripplewire.language.wording import ARTICLES, AUXILIARIES, QUESTION_WORDS, Token

_LONGEST_NAME = 16
_QUOTED = re.compile(r"[\"“„«]([^\"“”„«»]+)[\"”“»]|(?<!\w)['‘](.+?)['’](?!\w)")
_JOINERS = frozenset("of the and de del della da di du la le van von der den al el bin ibn for in on to a 's".split())
_CLOSERS = ".!)?+#\"'”’"


class Stretch(Protocol):
    @property
    def first(self) -> int: ...

    @property
    def last(self) -> int: ...


@dataclass(frozen=True)
class Mention:
    text: str
    first: int  # token indexes; `last` is exclusive
    last: int
    stored: bool
    quoted: bool = False

    def overlaps(self, other: Stretch) -> bool:
        return self.first < other.last and other.first < self.last

    def contains(self, other: "Mention") -> bool:
        return self.first <= other.first and other.last <= self.last


def spans(question: str, tokens: Sequence[Token]) -> dict[str, tuple[int, int]]:
    """Every stretch of the question that could be a stored name, with and without the punctuation around it."""
    found: dict[str, tuple[int, int]] = {}
    for first, opening in enumerate(tokens):
        for last in range(first + 1, min(first + _LONGEST_NAME, len(tokens)) + 1):
            if not any(token.carries_meaning or (first and token.text[0].isupper()) for token in tokens[first:last]):
                continue
            end = tokens[last - 1].end
            marks = len(question[end : end + 2]) - len(question[end : end + 2].lstrip(_CLOSERS))
            marked = opening.start > 0 and question[opening.start - 1] in "(.'#@¡+-$"
            for start in range(opening.start - marked, opening.start + 1):
                for stop in range(end, end + marks + 1):
                    found.setdefault(question[start:stop], (first, last))
    return found


def stored_mentions(found: dict[str, tuple[int, int]], names: Collection[str]) -> list[Mention]:
    """The stored names in the question, less those that lie inside a longer one."""
    kept: list[Mention] = []
    for name in sorted(names, key=lambda name: (-len(name), name)):
        mention = Mention(name, *found[name], stored=True)
        if not any(other.contains(mention) for other in kept):
            kept.append(mention)
    return sorted(kept, key=lambda mention: mention.first)


def capitals(tokens: Sequence[Token]) -> list[bool]:
    """Which tokens are written as names are. None is, in a question that capitalises everything."""
    asking = [token for token in tokens[1:] if token.word in AUXILIARIES | ARTICLES]
    if asking and all(token.text[0].isupper() for token in asking) and not any(t.text.islower() for t in tokens):
        return [False] * len(tokens)
    return [
        token.word != "'s" and not token.text.islower() and bool(index or token.carries_meaning)
        for index, token in enumerate(tokens)
    ]


def quotations(question: str, tokens: Sequence[Token]) -> Iterator[Mention]:
    for match in _QUOTED.finditer(question):
        inside = [index for index, token in enumerate(tokens) if match.start() < token.start < match.end() - 1]
        if inside:
            yield Mention((match[1] or match[2]).strip(" ,?"), inside[0], inside[-1] + 1, stored=False, quoted=True)


def unstored_mentions(question: str, tokens: Sequence[Token], is_common: Callable[[str], bool]) -> Iterator[Mention]:
    """Stretches that look like names: quoted, capitalised, or made of words that questions do not use."""
    yield from quotations(question, tokens)
    capital = capitals(tokens)
    if tokens and (tokens[0].word in QUESTION_WORDS or is_common(tokens[0].word)):
        capital[0] = capital[0] and len(tokens) > 1 and capital[1]
    strange = [token.carries_meaning and not is_common(token.word) for token in tokens]
    for marked, joiners in ((capital, _JOINERS), (capital, frozenset[str]()), (strange, frozenset({"of"}))):
        for first, last in _runs(tokens, marked, joiners):
            text = question[tokens[first].start : tokens[last - 1].end]
            text += "." * ("." in tokens[last - 1].text and question[tokens[last - 1].end :].startswith("."))
            yield Mention(text + ")" * (text.count("(") > text.count(")")), first, last, stored=False)


def _runs(tokens: Sequence[Token], marked: Sequence[bool], joiners: Collection[str]) -> Iterator[tuple[int, int]]:
    first = last = None
    for index, token in enumerate(tokens):
        if marked[index]:
            first, last = index if first is None else first, index + 1
        elif first is not None and last is not None and token.word not in joiners:
            yield first, last
            first = last = None
    if first is not None and last is not None:
        yield first, last
