"""The names and figures in a report, and the stored names that they can mean."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date

from ripplewire.extraction.kinds import CODE, FIGURES, Kind, kinds_of
from ripplewire.extraction.when import dates_in
from ripplewire.language.names import NameIndex
from ripplewire.language.spelling import core_words
from ripplewire.language.units import CURRENCIES, base_of
from ripplewire.language.wording import FUNCTION_WORDS, tokenize
from ripplewire.models.tagging import Tag

_LONGEST_NAME = 12  # tokens
_FIGURE = re.compile(
    r"(?<![\w.,:/-])(?:[A-Z]{0,2}[$€£¥₹₩₽] ?|[-−])?\d+(?:,\d{3})*(?:\.\d+)?"
    r"(?:[ -]?(?:thousand|million|billion|trillion|bn|mln)\b|[mk]\b)?(?:%| ?per ?cent\b| pct\b)?(?![\w:/]|[.,-]\d)"
)
_AFTER_A_REGION = re.compile(r"[.;)]|$|, (?!and |or )[a-z]| (?:from|to|on|in|by|at|next|last|this)\b")
_CODE = re.compile(rf"(?<![\w.+-]){CODE}(?![\w+-]|\.\w)")
_CAPITALS = re.compile(r"(?<![\w'’-])[^\W\d_a-z][\w&-]*(?: (?:& )?(?:[^\W\d_a-z][\w&-]*|\d{1,4}\b))*")


@dataclass(frozen=True)
class Mention:
    text: str  # in full, where the report has it in full elsewhere
    sentence: int
    start: int
    end: int
    kinds: frozenset[Kind]
    stored: tuple[str, ...] = ()  # the ledger's spellings: several if they all fit
    guessed: bool = False  # it is a short, informal or misspelt form of those, and may be another thing's name
    tagged: bool = False

    @property
    def is_figure(self) -> bool:
        return self.kinds <= FIGURES

    @property
    def is_name(self) -> bool:
        """Not a figure, nor common words that happen to be stored."""
        return self.tagged or (bool(self.stored) and Kind.WORDS not in self.kinds)

    def overlaps(self, other: "Mention") -> bool:
        return self.sentence == other.sentence and self.start < other.end and other.start < self.end

    def contains(self, other: "Mention") -> bool:
        return self.overlaps(other) and self.start <= other.start and other.end <= self.end


def find_mentions(
    sentences: Sequence[str], tags: Sequence[Sequence[Tag]], index: NameIndex, reported: date
) -> list[Mention]:
    found: list[Mention] = []
    for place, sentence in enumerate(sentences):
        here = _names(sentence, place, _mended(tags[place], sentence), index)
        for mention in _others(sentence, place, reported, here):
            if not any(map(mention.overlaps, here)):
                here.append(mention)
        found += sorted(here, key=lambda mention: mention.start)
    names = list({mention.text: mention for mention in found if mention.is_name}.values())
    return [_linked(mention, names, index) for mention in found]


def _mended(tags: Sequence[Tag], sentence: str) -> list[Tag]:
    """The tagger may break a person's name at an initial or a hyphen."""
    mended: list[Tag] = []
    for tag in tags:
        if tag.label == "PER" and (rest := re.match(r"(?:-[^\W\d_a-z]\w*)+", sentence[tag.end :])):
            tag = tag._replace(end=tag.end + rest.end())
        last = mended[-1] if mended and mended[-1].label == "PER" else None
        if last and (tag.start <= last.end or re.fullmatch(r"(?:[A-Z]\.? ?)+", sentence[last.start : tag.start])):
            mended[-1] = last._replace(end=max(last.end, tag.end))
        else:
            mended.append(tag)
    return mended


def _names(sentence: str, place: int, tags: Sequence[Tag], index: NameIndex) -> list[Mention]:
    """A stored name wins over a tagged one, unless it is only a part of it: "Apple Bank" is not Apple."""
    tagged = [mention for tag in tags if (mention := _tagged(sentence, place, tag))]
    names: list[Mention] = []
    for stored in _stored(sentence, place, tags, index):
        is_a_part = any(_is_a_part(stored, whole, sentence) for whole in tagged)
        if not is_a_part and not any(map(stored.overlaps, names)):
            names.append(stored)
    names += [mention for mention in tagged if not any(map(mention.overlaps, names))]
    return _with_regions(sorted(names, key=lambda name: name.start), sentence)


def _with_regions(names: Sequence[Mention], sentence: str) -> list[Mention]:
    """ "Austin, Texas" is one place, and "Austin, Dallas and Waco" are three."""
    joined: list[Mention] = []
    for name in names:
        town = joined[-1] if joined else None
        if town and _is_region_of(town, name, sentence) and not (joined[:-1] and joined[-2].end + 2 == town.start):
            if not town.stored:
                joined[-1] = replace(town, text=sentence[town.start : name.end], end=name.end)
        else:
            joined.append(name)
    return joined


def _is_region_of(town: Mention, name: Mention, sentence: str) -> bool:
    is_placed = Kind.PLACE in name.kinds and bool(town.kinds & {Kind.PLACE, Kind.ORGANISATION})
    return is_placed and sentence[town.end : name.start] == ", " and bool(_AFTER_A_REGION.match(sentence, name.end))


def to_the_end(mention: Mention, sentence: str) -> Mention:
    """With the one word that is left of the sentence, as in "Gaelic football." or "soca music."."""
    rest = re.fullmatch(r"( [a-z]+)\.?", sentence[mention.end :])
    if not rest or rest[1].strip() in FUNCTION_WORDS or rest[1].endswith(("ed", "ly")):
        return mention
    return replace(mention, text=mention.text + rest[1], end=mention.end + len(rest[1]))


def _tagged(sentence: str, place: int, tag: Tag) -> Mention | None:
    # The tagger leaves out the sign of "BB+", and may take in a possessive.
    sign = re.match(r"[+−-](?!\w)", sentence[tag.end :])
    text = re.sub(r"['’]s?$|[ ,-]+$", "", sentence[tag.start : tag.end]) + (sign[0] if sign else "")
    if text.lower() in FUNCTION_WORDS - {"us", "who"} or not re.search(r"\w", text):
        return None
    mention = Mention(text, place, tag.start, tag.start + len(text), kinds_of(text, tag.label), tagged=True)
    return to_the_end(mention, sentence) if mention.kinds == {Kind.NAME} and " " not in text else mention


def _stored(sentence: str, place: int, tags: Sequence[Tag], index: NameIndex) -> Iterator[Mention]:
    """Longest first."""
    tokens = tokenize(sentence)
    for length in range(min(_LONGEST_NAME, len(tokens)), 0, -1):
        for first, last in zip(tokens, tokens[length - 1 :], strict=False):
            if not (first.carries_meaning or first.text[0].isupper()) or last.word == "'s":
                continue
            if not last.carries_meaning and (last.text.islower() or last.start == 0):
                continue
            end = last.end + bool(re.match(r"[+−-](?!\w)", sentence[last.end :]))
            text = sentence[first.start : end]
            if same := same_names(text, index):
                label = next((tag.label for tag in reversed(tags) if tag.start < end and first.start < tag.end), None)
                yield Mention(text, place, first.start, end, kinds_of(text, label), same, tagged=bool(label))


def same_names(text: str, index: NameIndex) -> tuple[str, ...]:
    """The very spelling if it is stored, since "Rio Tinto plc" is not "Rio Tinto Ltd", nor the rating "A-" an "A"."""
    same = index.same(text)
    exact = [name for name in same if name.casefold().rstrip(".") == text.casefold().rstrip(".")]
    is_signed = text.endswith(("-", "−"))
    return tuple(exact or [name for name in same if name.endswith(("-", "−")) == is_signed])


def _is_a_part(stored: Mention, whole: Mention, sentence: str) -> bool:
    if not whole.contains(stored) or core_words(whole.text) == core_words(stored.text):
        return False
    # A sentence's first word has a capital anyway: "Rival Corsair Air said".
    follows_first_word = len(sentence[: stored.start].split()) == 1 and stored.end == whole.end
    return not (follows_first_word and " " in stored.text)


def _others(sentence: str, place: int, reported: date, names: Sequence[Mention]) -> Iterator[Mention]:
    """Dates, figures, codes, and the capitalised words that the tagger passed over."""
    for dated in dates_in(sentence, reported):
        yield Mention(dated.iso or dated.phrase, place, dated.start, dated.end, frozenset({Kind.DATE}))
    for match in _FIGURE.finditer(sentence):
        following = re.match(r" [\w/]+", sentence[match.end() :])
        word = following[0].strip() if following else ""
        has_unit = word.lower() in CURRENCIES or (word not in FUNCTION_WORDS and bool(word and base_of(word)))
        end = match.end() + (len(word) + 1 if has_unit else 0)
        text = re.sub(r" ?(?:per ?cent|pct)$", "%", sentence[match.start() : end])
        yield Mention(text, place, match.start(), end, kinds_of(text, None))
    titled = {name.start - 1 for name in names if Kind.PERSON in name.kinds}
    for match in (*_CODE.finditer(sentence), *_CAPITALS.finditer(sentence)):
        is_common = match.start() == 0 or match[0].lower() in FUNCTION_WORDS - {"a"}
        if not is_common and match.end() not in titled:
            yield Mention(match[0], place, match.start(), match.end(), kinds_of(match[0], None))


def _linked(mention: Mention, names: Sequence[Mention], index: NameIndex) -> Mention:
    """A short form means the report's own longer name before it means any of the ledger's."""
    if not mention.is_name:
        return mention
    fuller = {other.text: other for other in names if _is_short_for(mention, other)}
    if len(fuller) == 1 and (not mention.stored or Kind.PERSON in mention.kinds):
        (full,) = fuller.values()
        mention = replace(mention, text=full.text, kinds=full.kinds, stored=full.stored)
    if mention.stored or len(fuller) > 1:
        return mention
    return replace(mention, stored=tuple(index.fitting(mention.text)), guessed=True)


def _is_short_for(short: Mention, full: Mention) -> bool:
    if Kind.ORGANISATION in short.kinds & full.kinds and short.text == _initials(full.text):
        return True
    if short.text.casefold() not in full.text.casefold():
        return False
    ours, theirs = core_words(short.text), core_words(full.text)
    if not ours or len(ours) >= len(theirs):
        return False
    if Kind.PERSON in full.kinds:
        return ours == theirs[-len(ours) :] or (Kind.PERSON in short.kinds and ours == theirs[:1])
    return Kind.PLACE not in short.kinds | full.kinds and ours == theirs[: len(ours)]


def _initials(name: str) -> str | None:
    capitals = [word[0] for word in name.split() if word[0].isupper()]
    return "".join(capitals) if len(capitals) > 1 else None
