"""How strongly each word of a question points to each of the ledger's relations."""

from collections.abc import Sequence

import numpy as np

from ripplewire.answering.planning.lexicon import Matrix
from ripplewire.answering.planning.vocabulary import Evidence, Vocabulary
from ripplewire.answering.reading import Question
from ripplewire.language.roles import is_a_place, is_any_thing, looks_like_a_verb
from ripplewire.language.verbs import base_form
from ripplewire.language.wording import QUALIFIERS, TELLING_QUESTION_WORDS, label_words, term_for
from ripplewire_producers.text import match_key

FAINT = 0.2  # a word that points less strongly than this is no word for the relation
CLEAR = 0.55  # and one that points this strongly is a clear word for it
_MOST_WORDS = 40
# These were set by hand, on development questions.
_ALL, _NEARLY_ALL = 0.97, 0.9  # of a relation's name that the question's words cover
_TAUGHT = 0.55  # how surely demonstrations must use a word for a relation
_SPOKEN_FOR = 0.3  # a noun that is one relation's name is hardly a synonym of another
_OFTEN = 0.25  # the share of a relation's demonstrations that ask "where", if it holds places
_WHERE_IS_A_PLACE = 0.4
_MOSTLY = 0.5


def _gains(evidence: Evidence, covered: Matrix) -> Matrix:
    kinds = [evidence.spelt * (0.6 + 0.4 * covered), 0.9 * evidence.alike, (evidence.learnt + evidence.sense) / 2]
    return np.asarray(np.maximum.reduce(kinds).clip(0, 1), np.float32)


def _holds_places(relation: str, vocabulary: Vocabulary) -> bool:
    is_asked_with_where = vocabulary.asked_with["where"][vocabulary.index[match_key(relation)]] > _OFTEN
    return bool(is_asked_with_where) or any(is_a_place(word) or word == "location" for word in label_words(relation))


def _fits_its_qualifier(question: Question, place: int, relation: str) -> bool:
    """ "President" after "vice" is a word for `vice president`, and otherwise is not."""
    if question.word(place) == term_for(relation):
        return question.word(place - 1) not in QUALIFIERS
    label = label_words(relation)
    wanted = QUALIFIERS.intersection(label)
    said = QUALIFIERS.intersection((question.word(place - 1), question.word(place)))
    return said == wanted and (question.word(place) not in wanted or len(label) == 1)


def _asks_who_and_not_when(word: str, relation: str, vocabulary: Vocabulary) -> bool:
    """A founder is not to be had from `founded`, where that holds years."""
    doer = word.removesuffix("s")
    names_the_doer = doer.endswith(("er", "or")) and f"{doer[:-2]}ed" in label_words(relation)
    return names_the_doer and bool(vocabulary.numeric[vocabulary.index[match_key(relation)]] > _MOSTLY)


def _telling_places(question: Question) -> list[int]:
    taken = {place for name in question.names if name.sure and name.stored for place in name.indexes}
    taken.update(place for date in question.dates for place in question.indexes(date))
    return [
        place
        for place, token in enumerate(question.tokens)
        if place not in taken and (token.carries_meaning or token.word in (*TELLING_QUESTION_WORDS, "name", "named"))
    ][:_MOST_WORDS]


class Clues:
    """Strengths run from 0 to 1. Words are given by their place in the question."""

    def __init__(self, question: Question, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.places = _telling_places(question)
        self.relations = vocabulary.relations[: vocabulary.stored]
        self._gains: dict[str, dict[int, float]] = {relation: {} for relation in self.relations}
        self._loudness: dict[int, float] = {}
        self._elsewhere: dict[int, float] = {}
        self._named: dict[int, list[str]] = {}
        self._naming: set[int] = set()
        self._spelt: set[tuple[int, str]] = set()
        self._taught: set[tuple[int, str]] = set()

        words = [vocabulary.usual_form(question.word(place)) for place in self.places]
        evidence, covered = vocabulary.evidence(words)
        gains = _gains(evidence, covered)
        # Demonstrations may use "written" for a language, and "write" for an author.
        if (bases := [base_form(word) for word in words]) != words:
            gains = np.maximum(gains, _gains(*vocabulary.evidence(bases)))
        self._said_in_full = {name for name, share in zip(self.relations, covered, strict=False) if share > _ALL}
        for row, place in enumerate(self.places):
            spelt = evidence.spelt[row]
            if is_any_thing(question.word(place)):  # "Company" alone says nothing of `parent company`.
                spelt = spelt * (covered > _NEARLY_ALL)
            self._named[place] = [vocabulary.relations[column] for column in np.flatnonzero(spelt * covered > _ALL)]
            if (spelt * covered)[: vocabulary.stored].max(initial=0) > _NEARLY_ALL:
                self._naming.add(place)
            for column, relation in enumerate(self.relations):
                if spelt[column]:
                    self._spelt.add((place, relation))
                if evidence.sense[row, column] > _TAUGHT:
                    self._taught.add((place, relation))
            self._weigh(question, vocabulary, place, gains[row], spelt)
        self._words = {
            relation: sorted((place for place in gains if gains[place] >= FAINT), key=gains.__getitem__, reverse=True)
            for relation, gains in self._gains.items()
        }

    def _weigh(self, question: Question, vocabulary: Vocabulary, place: int, gains: Matrix, spelt: Matrix) -> None:
        """Settles how strongly one word points to each relation."""
        word = question.word(place)
        if word in TELLING_QUESTION_WORDS:
            gains = gains * np.float32(0.5)
        if place in self._naming and not looks_like_a_verb(word):
            gains = gains * np.maximum(spelt, _SPOKEN_FOR)
        if is_any_thing(word):
            gains = gains * spelt
        for relation, gain in zip(self.relations, map(float, gains), strict=False):
            if not _fits_its_qualifier(question, place, relation) or _asks_who_and_not_when(word, relation, vocabulary):
                gain = 0.0
            if word == "where" and _holds_places(relation, vocabulary):
                gain = max(gain, _WHERE_IS_A_PLACE)
            self._gains[relation][place] = gain
        self._loudness[place] = max((self._gains[relation][place] for relation in self.relations), default=0.0)
        self._elsewhere[place] = 0.0 if is_any_thing(word) else float(gains[vocabulary.stored :].max(initial=0))

    def gain(self, place: int, relation: str) -> float:
        return self._gains[relation].get(place, 0.0)

    def is_spelt(self, place: int, relation: str) -> bool:
        """Whether the word is in the relation's name."""
        return (place, relation) in self._spelt

    def names_a_relation(self, place: int) -> bool:
        return place in self._naming

    def named_by(self, place: int) -> list[str]:
        """The relations, stored or only demonstrated, whose whole name the word is."""
        return self._named.get(place, [])

    def is_taught(self, place: int, relation: str) -> bool:
        """Whether demonstrations use the word for it."""
        return (place, relation) in self._taught

    def may_mean(self, place: int, relation: str) -> bool:
        return self.is_spelt(place, relation) or self.is_taught(place, relation) or self.gain(place, relation) >= CLEAR

    def holds_people(self, relation: str) -> bool:
        return self._vocabulary.kinds.holds_people(self._vocabulary.index[match_key(relation)])

    def is_said_in_full(self, relation: str) -> bool:
        return relation in self._said_in_full

    def loudness(self, place: int) -> float:
        """How strongly it points to any stored relation."""
        return self._loudness.get(place, 0.0)

    def elsewhere(self, place: int) -> float:
        """How strongly it points to a relation that only the demonstrations have."""
        return self._elsewhere.get(place, 0.0)

    def words_for(self, relation: str) -> list[int]:
        """Strongest first."""
        return self._words[relation]

    def strength(self, relation: str) -> float:
        return max(self._gains[relation].values(), default=0.0)

    def worded(self, most: int) -> Sequence[str]:
        """The relations that some word points to, likeliest first."""
        return [name for name in sorted(self.relations, key=self.strength, reverse=True)[:most] if self.words_for(name)]
