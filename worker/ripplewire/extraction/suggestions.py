"""The language model proposes: facts whose subject, relation or value the ledger could not have listed."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ripplewire.extraction.holdings import Holdings, Slot
from ripplewire.extraction.kinds import Fit, Kind, fit, kinds_of
from ripplewire.extraction.mentions import Mention, same_names, to_the_end
from ripplewire.extraction.readings import Reading, Readings
from ripplewire.extraction.relations import Relations
from ripplewire.extraction.statements import Mode
from ripplewire.extraction.story import Story
from ripplewire.language.names import NameIndex
from ripplewire.language.wording import FUNCTION_WORDS, label_words, plain, stem, tokenize

_NEAREST = 3
# From this likeness up, a relation of the ledger is tried. From the next, the model's word is only another name for it.
_RELATED = 0.45
_SYNONYM = 0.85
_LONGEST_RELATION = 4  # words
_LONGEST_PHRASE = 4
_LONGEST_PARTICLE = 3  # letters


class Unfounded(Exception):
    """The text does not bear the model's statement out."""


def locate(name: str, story: Story, sentences: list[int], index: NameIndex) -> Mention:
    """The model can propose nothing that the report does not name."""
    wanted = plain(name)
    if not wanted or wanted in FUNCTION_WORDS - {"us"} | {"none", "unknown"}:
        raise Unfounded(f"{name} is no name")
    nearby_first = sorted(story.mentions, key=lambda mention: mention.sentence not in sentences)
    for mention in nearby_first:
        written = story.sentences[mention.sentence][mention.start : mention.end]
        if wanted in (plain(mention.text), plain(written)):
            return mention
    for place in sentences:
        sentence = story.sentences[place]
        tokens = tokenize(sentence)
        for first, opening in enumerate(tokens):
            for closing in tokens[first : first + len(tokenize(name))]:
                if plain(text := sentence[opening.start : closing.end]) == wanted and opening.text != "the":
                    return _around(Mention(text, place, opening.start, closing.end, frozenset()), story, index)
    raise Unfounded(f"the text does not name {name}")


def _around(found: Mention, story: Story, index: NameIndex) -> Mention:
    """A piece of a name means the whole name, and a person's title is no part of one."""
    inside = [mention for mention in story.mentions if mention.is_name and mention.overlaps(found)]
    for mention in inside:
        is_titled = Kind.PERSON in mention.kinds and mention.end == found.end and len(inside) == 1
        if mention.contains(found) or (is_titled and mention.stored):
            return mention
    if not inside and story.is_bare:
        found = to_the_end(found, story.sentences[found.sentence])
    if not story.is_bare and _has_common_words(found.text):
        inside = []  # "Glee actor" is no name, though it has one in it.
    kinds = inside[0].kinds if inside and not found.text.islower() else kinds_of(found.text, None)
    return replace(found, kinds=kinds, stored=same_names(found.text, index), tagged=bool(inside))


class Suggestions:
    def __init__(self, story: Story, holdings: Holdings, relations: Relations, readings: Readings) -> None:
        self._story = story
        self._holdings = holdings
        self._relations = relations
        self._readings = readings

    def check(self, named: Mention, value: Mention) -> None:
        """A small model turns any commentary into three columns, and a judge is lax about nonsense."""
        if self._readings.are_related(named, value):
            raise Unfounded("the ledger already relates the two")
        if named.is_figure or not (named.is_name or named.stored or (self._story.is_bare and _is_a_term(named))):
            raise Unfounded("it is no fact about a named thing")
        if not (value.is_name or value.is_figure or value.stored or _is_a_term(value)):
            raise Unfounded("its value is only a phrase of the text")

    def is_stored(self, written: str) -> bool:
        """Whether the model's word is one of the ledger's relations, or only another name for one."""
        return max(self._relations.likeness(written).values(), default=0) >= _SYNONYM

    def in_ledger_terms(self, written: str, first: Mention, second: Mention) -> Iterator[Reading]:
        """The relations nearest to the model's word and to the sentence. Two names are tried either way round."""
        likeness = self._relations.likeness(written)
        cues = self._relations.cues(self._story.wording(second.sentence, without=(first, second)))
        ranked = sorted(likeness, key=lambda relation: -likeness[relation] - cues[relation])
        related = [relation for relation in ranked if max(likeness[relation], cues[relation]) >= _RELATED]
        for relation in related[:_NEAREST]:
            readings = list(self._on(relation, first, second, 0.5 * likeness[relation]))
            if first.is_name and second.is_name:
                readings += self._on(relation, second, first, 0.5 * likeness[relation] - 0.2)
            yield from (replace(reading, cue=max(reading.cue, likeness[relation])) for reading in readings)

    def under_a_new_relation(self, written: str, named: Mention, value: Mention) -> Reading:
        relation = " ".join(written.split())
        if len(relation.split()) > _LONGEST_RELATION or not re.fullmatch(r"[^\W\d_]+(?:[ '’/_-][^\W\d_]+)*", relation):
            raise Unfounded("that is no relation")
        if not (subject := self._readings.subject_or_new(named)):
            raise Unfounded(f"{named.text} fits several names")
        is_loose = not (named.is_name and (value.is_name or value.is_figure or self._story.is_bare))
        if is_loose or set(map(stem, label_words(relation))) >= set(map(stem, label_words(value.text))):
            raise Unfounded("it relates no two named things, and its relation is new")
        mode = self._readings.mode_for_a_new_key(value, relation)
        if reading := next(self._readings.of_value(mode, Slot(subject, relation), value, [named]), None):
            return reading
        raise Unfounded("it says nothing")

    def _on(self, relation: str, named: Mention, value: Mention, bonus: float) -> Iterator[Reading]:
        if not (subject := self._readings.subject_or_new(named)):
            return
        slot = self._holdings.slot(subject, relation)
        if not fit(value.kinds, slot.profile.values):
            return
        if slot.is_stored:
            yield from self._readings.of_value(Mode.ARRIVES, slot, value, [named], bonus)
            if self._readings.may_state_plainly(slot, value, self._readings.cue(relation, value.sentence) + bonus):
                yield from self._readings.of_value(Mode.HOLDS, slot, value, [named], bonus)
        elif self._story.is_bare or fit(named.kinds, slot.profile.subjects) >= Fit.NEAR:
            mode = self._readings.mode_for_a_new_key(value, relation)
            yield from self._readings.of_value(mode, slot, value, [named], bonus)


def _has_common_words(text: str) -> bool:
    """Particles, as in "Ursula von der Leyen", do not count."""
    first, *_ = words = text.split()
    common = (word for word in words if word.islower() and word not in FUNCTION_WORDS and len(word) > _LONGEST_PARTICLE)
    return any(common) or first.islower() or words[-1].islower()


def _is_a_term(mention: Mention) -> bool:
    """Such as "roller derby", and unlike "to appoint", "denied" or "fired 200 workers"."""
    first, *_ = words = mention.text.split()
    if not mention.text.islower():
        return mention.text[0].isupper() and (len(words) <= _LONGEST_PHRASE or not words[-1].islower())
    is_a_clause = first in FUNCTION_WORDS or words[-1] in FUNCTION_WORDS or (first.endswith("ed") and len(first) > 4)
    return len(words) <= _LONGEST_PHRASE and not is_a_clause and not any(map(str.isdigit, mention.text))
