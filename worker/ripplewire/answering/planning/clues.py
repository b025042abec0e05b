"""How strongly each word of a question points to each of the ledger's relations."""

from collections.abc import Sequence

import numpy as np

from ripplewire.answering.planning.lexicon import Matrix
from ripplewire.answering.planning.vocabulary import Evidence, Vocabulary
from ripplewire.answering.reading import Question
from ripplewire.language.roles import is_a_place, is_any_thing, looks_like_a_verb
from ripplewire.language.verbs import base_form
from ripplewire.language.wording import QUALIFIERS, TELLING_QUESTION_WORDS, label_words
from ripplewire_producers.text import match_key

FAINT = 0.2  # a word that points less strongly than this is no word for the relation
CLEAR = 0.55  # and one that points this strongly is a clear word for it
_MOST_WORDS = 40
_OFTEN = 0.25
_TAUGHT = 0.55
_WHERE_IS_A_PLACE = 0.4


def _gains(evidence: Evidence, covered: Matrix) -> Matrix:
    kinds = [evidence.spelt * (0.6 + 0.4 * covered), 0.9 * evidence.alike, (evidence.learnt + evidence.sense) / 2]
    return np.asarray(np.maximum.reduce(kinds).clip(0, 1), np.float32)


def _holds_places(relation: str, vocabulary: Vocabulary) -> bool:
    is_asked_with_where = vocabulary.asked_with["where"][vocabulary.index[match_key(relation)]] > _OFTEN
    return bool(is_asked_with_where) or any(is_a_place(word) or word == "location" for word in label_words(relation))


class Clues:
    """Strengths run from 0 to 1. Words are given by their place in the question."""

    def __init__(self, question: Question, vocabulary: Vocabulary) -> None:
        tokens = question.tokens
        taken = {index for name in question.names if name.sure and name.stored for index in name.indexes}
        taken.update(index for date in question.dates for index in question.indexes(date))
        self.places = [
            index
            for index, token in enumerate(tokens)
            if index not in taken
            and (token.carries_meaning or token.word in TELLING_QUESTION_WORDS or token.word in ("name", "named"))
        ][:_MOST_WORDS]
        words = [vocabulary.usual_form(tokens[index].word) for index in self.places]
        evidence, covered = vocabulary.evidence(words)
        # Demonstrations may use "written" for a language, and "write" for an author.
        bases = [base_form(word) for word in words]
        gains = np.maximum(_gains(evidence, covered), _gains(*vocabulary.evidence(bases)) if bases != words else 0)
        gains[[word in TELLING_QUESTION_WORDS for word in words]] *= 0.5
        spelt = evidence.spelt[:, : vocabulary.stored] > 0
        whole = (spelt * covered[: vocabulary.stored]).max(axis=1, initial=0) > 0.9
        self._naming = {place for place, is_whole in zip(self.places, whole, strict=True) if is_whole}
        # A noun that is one relation's name is no synonym of another.
        nouns = whole & ~np.array([looks_like_a_verb(tokens[place].word) for place in self.places], bool)
        gains[nouns] *= np.maximum(evidence.spelt[nouns], 0.3)
        vague = [is_any_thing(word) for word in words]
        gains[vague] *= evidence.spelt[vague]
        for column, relation in enumerate(vocabulary.relations[: vocabulary.stored]):
            wanted = QUALIFIERS.intersection(label_words(relation))
            for row, place in enumerate(self.places):
                said = QUALIFIERS.intersection((question.word(place - 1), question.word(place)))
                gains[row, column] *= said == wanted and (
                    question.word(place) not in wanted or len(label_words(relation)) == 1
                )
                if question.word(place) == "where" and _holds_places(relation, vocabulary):
                    gains[row, column] = max(gains[row, column], _WHERE_IS_A_PLACE)
        self.relations = vocabulary.relations[: vocabulary.stored]
        self._said_in_full = {name for name, share in zip(self.relations, covered, strict=False) if share > 0.97}
        self._gains = {
            relation: {place: float(gain) for place, gain in zip(self.places, gains[:, column], strict=True)}
            for column, relation in enumerate(self.relations)
        }
        self._words = {
            relation: sorted((place for place in gains if gains[place] >= FAINT), key=gains.__getitem__, reverse=True)
            for relation, gains in self._gains.items()
        }
        self._spelt = {
            (self.places[row], self.relations[column])
            for row, column in np.argwhere(evidence.spelt[:, : vocabulary.stored])
        }
        self._named: dict[int, list[str]] = {}
        for row, column in np.argwhere(evidence.spelt * covered > 0.97):
            self._named.setdefault(self.places[row], []).append(vocabulary.relations[column])
        taught = evidence.sense[:, : vocabulary.stored] > _TAUGHT
        self._taught = {(self.places[row], self.relations[column]) for row, column in np.argwhere(taught)}
        gains[vague, vocabulary.stored :] = 0
        self._loudness = dict(
            zip(self.places, map(float, gains[:, : vocabulary.stored].max(axis=1, initial=0)), strict=True)
        )
        self._elsewhere = dict(
            zip(self.places, map(float, gains[:, vocabulary.stored :].max(axis=1, initial=0)), strict=True)
        )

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
