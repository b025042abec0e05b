"""Finding the names in a text, and the stored names that they can mean. Needs no model and no encoder."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from ripplewire.answering.directory import Directory
from ripplewire.language.figures import is_figure
from ripplewire.language.mentions import Mention, capitals, quotations, spans, stored_mentions
from ripplewire.language.names import NameIndex
from ripplewire.language.roles import is_a_sort
from ripplewire.language.spelling import core_words
from ripplewire.language.wording import Token, label_words, stem, tokenize
from ripplewire.ledger import refs
from ripplewire.ledger.snapshot import Snapshot

__all__ = ["Directory", "Name", "link_names"]

_LONGEST_GUESS = 8  # tokens
_MOST_MEANINGS = 12
_OFFICER = re.compile(r"(?:C[A-Z]{1,2}O|[ES]?VP)s?")  # in capitals, but no name


@dataclass(frozen=True)
class Name:
    text: str
    first: int  # token indexes; `last` is exclusive
    last: int
    stored: tuple[str, ...] = ()  # the ledger's spellings: none if it lacks the name, several if they all fit
    sure: bool = True  # False for words that may just happen to be a stored name
    guessed: bool = False  # True if it is a short, informal or misspelt form, which may be another thing's name
    places: tuple[str, ...] = ()  # some names that it is a part of, as "Texas" is of "Houston, Texas"

    @property
    def indexes(self) -> range:
        return range(self.first, self.last)

    @property
    def is_known(self) -> bool:
        return bool(self.stored or self.places)

    def overlaps(self, other: "Name") -> bool:
        return self.first < other.last and other.first < self.last


def link_names(text: str, snapshot: Snapshot, directory: Directory, skipped: Collection[int] = ()) -> list[Name]:
    """In the order of the text. Unsure ones may overlap others. Capitals among the `skipped` tokens begin no name."""
    tokens = tokenize(text)
    found = spans(text, tokens)
    spellings = snapshot.known_names(found)
    common = {stem(word) for relation in snapshot.relations() for word in label_words(relation)}
    finder = _Finder(text, tokens, common, skipped)
    exact = [
        finder.name(mention.first, mention.last, text=mention.text, stored=(spellings[mention.text],))
        for mention in stored_mentions(found, spellings)
        if not _is_only_a_value(mention, skipped, snapshot)
    ]
    with directory.names(snapshot) as index:
        names = finder.all_names(exact, index)
        names = [replace(name, places=tuple(index.having_part(name.text)[:_MOST_MEANINGS])) for name in names]
    names = [name if name in exact else _checked(name, snapshot) for name in names]
    return sorted((name for name in names if name.sure or name.is_known), key=lambda name: (name.first, -name.last))


def _is_only_a_value(mention: Mention, skipped: Collection[int], snapshot: Snapshot) -> bool:
    """A figure or a date is a name only if the ledger has facts about it, as it may about the film "1917"."""
    if not is_figure(mention.text) and not all(index in skipped for index in range(mention.first, mention.last)):
        return False
    return not snapshot.relation_keys([refs.name_ref(mention.text)])


def _checked(name: Name, snapshot: Snapshot) -> Name:
    """Keeps the meanings that stand at the snapshot's position, and one name for each entity."""
    standing = snapshot.known_names([*name.stored, *name.places])
    entities: dict[str, str] = {}
    for stored in name.stored:
        if stored in standing:
            entities.setdefault(snapshot.identities.key_of(stored, None), stored)
    return replace(name, stored=tuple(entities.values()), places=tuple(filter(standing.__contains__, name.places)))


class _Finder:
    def __init__(self, text: str, tokens: Sequence[Token], common: Collection[str], skipped: Collection[int]) -> None:
        self._text = text
        self._tokens = tokens
        self._skipped = skipped
        self._common = [stem(token.word) in common or bool(_OFFICER.fullmatch(token.text)) for token in tokens]
        written = capitals(tokens)
        self._capital = [
            written[index]
            and any(map(str.isalpha, token.text))
            and index not in skipped
            and (token.text != "I" or (index > 1 and written[index - 1]))  # "Edward I"
            for index, token in enumerate(tokens)
        ]
        self._has_capitals = any(self._is_proper(index) for index in range(1, len(tokens)))

    def name(self, first: int, last: int, text: str | None = None, stored: Sequence[str] = ()) -> Name:
        meaningful = [i for i in range(first, last) if self._tokens[i].carries_meaning and not self._common[i]]
        sure = len(meaningful) > 1 or any(self._is_proper(index) for index in range(max(first, 1), last))
        sure |= bool(stored) and first == 0 and self._is_proper(0) and self._tokens[0].carries_meaning
        return Name(text or self._stretch(first, last), first, last, tuple(stored[:_MOST_MEANINGS]), sure)

    def all_names(self, exact: Sequence[Name], index: NameIndex) -> list[Name]:
        names = list(exact)
        for name in self._respelt(index):
            if not any(other.overlaps(name) and not _is_inside(other, name) for other in names):
                names = [other for other in names if not other.overlaps(name)] + [name]
        names += self._plurals(names, index)
        for first, last in self._capital_runs():
            names = self._with_run(first, last, names, index)
        if not self._has_capitals:
            names += self._guesses(names, index)
        for title in quotations(self._text, self._tokens):
            names = self._with_title(title, names, index)
        return names

    def _with_title(self, title: Mention, names: list[Name], index: NameIndex) -> list[Name]:
        """What is quoted is one name, whatever names lie inside it."""
        whole = Name(title.text, title.first, title.last)
        is_a_name = not title.text.islower() and not all(self._common[title.first : title.last])
        is_a_figure = is_figure(title.text) and title.first in self._skipped
        if not is_a_name or is_a_figure or any(name.first <= title.first and title.last <= name.last for name in names):
            return names
        fitting = tuple(index.fitting(title.text)[:_MOST_MEANINGS])
        others = [name for name in names if not name.overlaps(whole)]
        return [*others, replace(whole, stored=fitting, guessed=bool(fitting))]

    def _respelt(self, index: NameIndex) -> Iterator[Name]:
        """Stored names that are written with other accents, punctuation or legal form; longest first."""
        for first, last in self._stretches(2 * _LONGEST_GUESS):
            is_a_prefix = self._text[self._tokens[last - 1].end :].startswith("-")  # "co-wrote" has no legal form
            is_a_kind = (
                last - first > 1
                and not self._capital[last - 1]
                and is_a_sort(self._tokens[last - 1].word)
                and self._has_capitals
            )
            if not (is_a_prefix or is_a_kind) and (same := index.same(self._stretch(first, last))):
                yield self.name(first, last, stored=same)

    def _plurals(self, names: Sequence[Name], index: NameIndex) -> list[Name]:
        """ "Strikers", where "Striker" is a value."""
        plurals: list[Name] = []
        for first, last in self._stretches(2):
            name, word = self.name(first, last), self._tokens[last - 1].word
            is_free = (
                not any(map(name.overlaps, [*names, *plurals])) and not self._common[last - 1] and not is_a_sort(word)
            )
            singulars = (
                [name.text[:-1], name.text[:-3] + "y"] if is_free and len(word) > 4 and word.endswith("s") else []
            )
            if same := [stored for singular in singulars for stored in index.same(singular)]:
                plurals.append(replace(name, stored=tuple(same)))
        return plurals

    def _with_run(self, first: int, last: int, names: list[Name], index: NameIndex) -> list[Name]:
        """A run of capitals is one name, unless stored names and titles make it up: "Acme Steel" is not Acme."""
        run = self.name(first, last)
        inside = [name for name in names if name.overlaps(run)]
        named = {place for name in inside for place in name.indexes}
        rest = [place for place in run.indexes if place not in named and self._is_proper(place)]
        if not rest:
            return names
        if any(name.first < first or name.last > last for name in inside):
            return [*names, self.name(rest[0], rest[-1] + 1)]
        others = [name for name in names if name not in inside]
        start = min([rest[0], *named])
        following = self._tokens[last : last + 2]
        if len(following) == 2 and following[0].word == "of" and self._capital[last + 1] and not inside:
            return [*names, self.name(start, last)]  # "University" is not short for a name, in "University of Oxford".
        # Leading words may be a title, and trailing ones a relation: "Senator Bernie Sanders", "the Apple CEO".
        end = max([rest[-1], *named]) + 1
        for opening, closing in dict.fromkeys([(first, last), (start, last), (start, end), (start + 1, end)]):
            is_a_title_dropped = opening > start
            if is_a_title_dropped and (inside or closing - opening < 2):
                continue
            if fitting := index.fitting(self._stretch(opening, closing)):
                return [*others, replace(self.name(opening, closing, stored=fitting), guessed=True)]
        if inside and rest[-1] < inside[-1].first and len(core_words(inside[-1].text)) > 1:
            return [*names, self.name(rest[0], rest[-1] + 1)]
        return [*others, self.name(start, last)]

    def _guesses(self, names: Sequence[Name], index: NameIndex) -> list[Name]:
        """With no capitals to go by, any words may be a short name."""
        guesses: list[Name] = []
        for first, last in self._stretches(3):
            guess = replace(self.name(first, last), sure=False, guessed=True)
            is_free = (
                not any(map(guess.overlaps, [*names, *guesses]))
                and not all(self._common[first:last])
                and not any(is_a_sort(token.word) for token in self._tokens[first:last])
            )
            if is_free and (fitting := index.fitting(guess.text)):
                guesses.append(replace(guess, stored=tuple(fitting[:_MOST_MEANINGS])))
        return guesses

    def _capital_runs(self) -> Iterator[tuple[int, int]]:
        first = None
        for place, token in enumerate([*self._tokens, None]):
            is_capital = token is not None and self._capital[place]
            if first is not None and not (token and self._continues(place, is_capital)):
                yield first, place
                first = None
            if first is None and is_capital:
                first = place

    def _continues(self, place: int, is_capital: bool) -> bool:
        token, previous = self._tokens[place], self._tokens[place - 1]
        gap = self._text[previous.end : token.start].strip()
        is_joined = gap in ("", "-", "&") or (gap == "." and len(previous.text) <= 3)
        return is_joined and (is_capital or (token.text.isdigit() and place not in self._skipped))

    def _stretches(self, longest: int) -> Iterator[tuple[int, int]]:
        tokens = self._tokens
        for length in range(min(longest, len(tokens)), 0, -1):
            for first in range(len(tokens) - length + 1):
                ends = (first, first + length - 1)
                if all(
                    (tokens[end].carries_meaning or self._capital[end]) and end not in self._skipped for end in ends
                ):
                    yield first, first + length

    def _is_proper(self, place: int) -> bool:
        return self._capital[place] and not self._common[place]

    def _stretch(self, first: int, last: int) -> str:
        return self._text[self._tokens[first].start : self._tokens[last - 1].end] if first < last else ""


def _is_inside(name: Name, other: Name) -> bool:
    return (
        other.first <= name.first and name.last <= other.last and (name.first, name.last) != (other.first, other.last)
    )
