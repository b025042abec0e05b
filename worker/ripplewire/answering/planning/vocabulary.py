"""The relations that a plan may use, and how strongly a word points to each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ripplewire.answering.planning.kinds import Kinds
from ripplewire.answering.planning.lexicon import SAMPLED, Lexicon, Matrix, Pair, share_of_figures
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.direction import Form, form_of
from ripplewire.language.verbs import base_form
from ripplewire.language.wording import FUNCTION_WORDS, TELLING_QUESTION_WORDS, label_words, spoken, stem, term_for
from ripplewire_producers.text import match_key

_SAME_RELATION = 0.7


def ramp(values: Matrix, low: float, high: float) -> Matrix:
    return np.clip((values - low) / (high - low), 0, 1).astype(np.float32)


@lru_cache(maxsize=200_000)
def same_root(word: str, other: str) -> bool:
    """Whether two words are forms of one: "owns" and "owner", "won" and "winner", "wrote" and "songwriter"."""
    short, long = sorted((stem(base_form(word)), stem(base_form(other))), key=len)
    is_compound = (
        len(short) >= 5 and len(word) - len(short) >= 4 and word.removesuffix("s").endswith((f"{short}r", f"{short}er"))
    )
    return (
        short == long
        or is_compound
        or (len(short) >= 3 and long.startswith(short) and long[len(short) :] in _AGENT_ENDINGS)
    )


_AGENT_ENDINGS = frozenset({"r", "er", "or", "ner", "ter", "ership", "ship", "i", "ion"})


def _asks_beyond(question: str, relation: str) -> bool:
    """Asking for "the age of the author of it" is very like "the author of it", and needs one more hop."""
    _, *phrases = re.split(r"\b(?:is|are|was|were|of) (?=the )", relation.casefold().rstrip("? "))
    nested = re.search(rf"(\w+) (?:of|in) {re.escape(phrases[-1])}\b", question) if phrases else None
    return nested is not None and nested[1] not in FUNCTION_WORDS and nested[1] not in label_words(relation)


def _initials(words: Sequence[str]) -> str:
    return "".join(word[0] for word in words) if len(words) > 2 else ""


@dataclass(frozen=True)
class Evidence:
    """One row for each word and one column for each relation, from 0 to about 1."""

    spelt: Matrix  # the word is in the relation's name
    similar: Matrix  # the encoder finds them alike
    alike: Matrix  # the same, even where the word has a known meaning of its own
    learnt: Matrix  # demonstrations use the word for it
    sense: Matrix
    lift: Matrix


class Vocabulary:
    """The ledger's relations, then those that only demonstrations or the model name."""

    def __init__(
        self,
        stored: Mapping[str, Sequence[Pair]],
        lexicon: Lexicon,
        embeddings: Embeddings,
        proposed: Sequence[str] = (),
    ) -> None:
        """`stored` gives each of the ledger's relations with a few of its facts."""
        self.lexicon = lexicon
        self._stored = stored
        self.stored = len(stored)
        self._embeddings = embeddings
        taken = {match_key(relation) for relation in stored}
        kinship = self._kinship(list(stored))
        numeric = [share_of_figures(pairs) for pairs in stored.values()]
        kinship *= abs(np.array(numeric)[:, None] - lexicon.numeric) < 0.9
        absorbed = kinship.max(axis=0, initial=0) >= _SAME_RELATION
        others = [
            name for name, gone in zip(lexicon.relations, absorbed, strict=True) if not gone and name not in taken
        ]
        others += [name for name in proposed if match_key(name) not in taken and match_key(name) not in others]
        self.relations = [*stored, *others]
        theirs = [lexicon.numeric[lexicon.column[name]] if name in lexicon.column else 0.5 for name in others]
        self.numeric = np.array([*numeric, *theirs], np.float32)
        self.index = {match_key(relation): index for index, relation in enumerate(self.relations)}
        # How far each relation inherits what the demonstrations show about each of theirs.
        self._inherits = np.vstack([kinship, self._kinship(others, exactly=True)])
        self._shares = self._inherits / self._inherits.sum(axis=1, keepdims=True).clip(1)
        self._labels = [label_words(relation) for relation in self.relations]
        self._name_words = sorted({word for words in self._labels for word in words})
        place = {word: index for index, word in enumerate(self._name_words)}
        self._named = np.zeros((len(self._name_words), len(self.relations)), np.float32)
        for column, words in enumerate(self._labels):
            self._named[[place[word] for word in words], column] = 1
        self._weights = self._named / np.sqrt(self._named[:, : self.stored].sum(axis=1, keepdims=True).clip(1))
        self._weights /= self._weights.sum(axis=0).clip(1e-6)
        self._name_stems = {stem(word) for word in self._name_words}
        self._terms = {term_for(name): index for index, name in enumerate(stored)}
        self._teaching = np.flatnonzero(lexicon.strength.max(axis=1, initial=0) > 0.3)
        self._questions = [index for index, name in enumerate(stored) if form_of(name) is Form.QUESTION]
        self.asked_with = {word: self._shares @ lexicon.share_asked_with(word) for word in ("who", "where")}
        self.transitions = self._transitions()
        self.kinds = Kinds(self._pairs_of, lexicon, embeddings)

    def with_relations(self, proposed: Sequence[str]) -> "Vocabulary":
        return Vocabulary(self._stored, self.lexicon, self._embeddings, proposed)

    def knows(self, word: str) -> bool:
        """Whether the word is one that questions use for relations, as opposed to part of a name."""
        return self._knows_form(self.usual_form(word))

    def usual_form(self, word: str) -> str:
        """Reads "ran" as "run", unless demonstrations or relations use "ran" itself."""
        return word if self._knows_form(word) else base_form(word)

    def _pairs_of(self, index: int) -> Sequence[Pair]:
        name = self.relations[index]
        return self._stored.get(name) or self.lexicon.pairs.get(match_key(name), [])[:SAMPLED]

    def _knows_form(self, word: str) -> bool:
        row = self.lexicon.row.get(stem(word))
        return stem(word) in self._name_stems or (row is not None and self.lexicon.uses[row] > 0.5)

    def evidence(self, words: Sequence[str]) -> tuple[Evidence, Matrix]:
        """Also returns how much of each relation's name the words cover."""
        roots = np.array([[same_root(word, other) for other in self._name_words] for word in words], np.float32)
        roots = roots.reshape(len(words), len(self._name_words))
        alike = np.maximum(roots, ramp(self._embeddings.cosines(words, self._name_words), 0.4, 1.0))
        whole = ramp(self._embeddings.cosines(words, [spoken(name) for name in self.relations]), 0.3, 0.9)
        spelt = (roots @ self._named).clip(0, 1)
        similar = np.maximum(whole, (alike[:, :, None] * self._named).max(axis=1, initial=0))
        covered = alike.max(axis=0, initial=0) @ self._weights
        for column, label in enumerate(self._labels):
            for rows in self._abbreviations(words, label):
                spelt[rows, column] = covered[column] = 1
        for row, word in enumerate(words):
            if " " in word and (term := self._terms.get(word)) is not None:
                spelt[row, term] = covered[term] = 1
        similar[[word in TELLING_QUESTION_WORDS for word in words]] = 0
        stands_for = self._stand_ins(words)
        tables = (self.lexicon.strength, self.lexicon.sense, self.lexicon.lift)
        learnt, sense, lift = (self._inherit(_through(stands_for, table)) for table in tables)
        # A word with a known meaning does not point to what is merely like it: "mother" is no clue to "father".
        known = np.maximum(spelt * covered, learnt).max(axis=1, keepdims=True, initial=0)
        demonstrated = self._inherits.max(axis=1, initial=0).clip(0.4, 1)
        doubted = similar * np.maximum(spelt, 1 - known * demonstrated)
        return Evidence(spelt, doubted, similar, learnt, sense, lift), covered

    def endings(self, head: Sequence[str]) -> Matrix:
        """For each relation, the log odds that these head words add to its being the last hop."""
        table = self.lexicon.ending
        usual = (table.sum(axis=0) + 1) / (table.sum() + len(self.lexicon.relations) + 1)
        odds = np.zeros(len(usual), np.float32)
        for row in (self.lexicon.row[stem(word)] for word in head if stem(word) in self.lexicon.row):
            odds += np.log((table[row] + 8 * usual) / (table[row].sum() + 8) / usual).clip(-3, 3)
        return np.asarray(self._shares @ odds, np.float32)

    def demonstrated_chains(self, words: Sequence[str]) -> dict[tuple[int, ...], float]:
        """Votes for whole chains, from the demonstrations that are worded most like this."""
        votes: dict[tuple[int, ...], float] = {}
        for chain, cosine in self.lexicon.nearest_chains(words):
            ours = tuple(int(self._inherits[:, column].argmax()) for column in chain)
            votes[ours] = votes.get(ours, 0.0) + cosine**3
        return votes

    def meaning_of(self, name: str) -> Matrix:
        """How nearly each relation is the one that the model calls `name`."""
        alike = ramp(
            self._embeddings.cosines([spoken(name)], [spoken(other) for other in self.relations])[0], 0.5, 0.95
        )
        meaning = np.maximum(0.9 * alike, _through(self._inherits, self._kinship([name]).T)[:, 0])
        if (index := self.index.get(match_key(name))) is not None:
            meaning[index] = 1
        return np.asarray(meaning.clip(0, 1), np.float32)

    def asked_whole(self, question: str) -> Matrix:
        """For relations that are named by a question, how nearly it is this one."""
        scores = np.zeros(len(self.relations), np.float32)
        names = [self.relations[index] for index in self._questions]
        if names and not any(_asks_beyond(question, name) for name in names):
            cosines = self._embeddings.cosines([question], names)[0]
            scores[self._questions] = ramp(cosines, 0.2, 0.6) * ramp(cosines - cosines.max(), -0.3, 0)
        return scores

    def are_apart(self, relation: str, other: str) -> bool:
        """Whether the demonstrations show these to be two relations, as "author" and "publisher" are."""
        left, right = (
            self._kinship([name])[0] if (index := self.index.get(match_key(name))) is None else self._inherits[index]
            for name in (relation, other)
        )
        known = min(left.max(initial=0), right.max(initial=0)) >= _SAME_RELATION
        return bool(known and not (left * right).any() and self.lexicon.apart[left.argmax(), right.argmax()])

    @staticmethod
    def _abbreviations(words: Sequence[str], label: Sequence[str]) -> list[list[int]]:
        """Rows that spell the name by its initials ("CEO"), or spell out a name that is initials."""
        if len(label) > 1:
            return [[row] for row, word in enumerate(words) if word == _initials(label)]
        size = len(label[0])
        starts = range(len(words) - size + 1) if 3 <= size <= 4 else ()
        return [list(range(at, at + size)) for at in starts if _initials(words[at : at + size]) == label[0]]

    def _stand_ins(self, words: Sequence[str]) -> Matrix:
        """For each word, the demonstrations' words that can speak for it: itself, or else its near synonyms."""
        lexicon = self.lexicon
        weights = np.zeros((len(words), len(lexicon.words)), np.float32)
        rows = [lexicon.row.get(stem(word)) for word in words]
        if rare := [index for index, row in enumerate(rows) if row is None or lexicon.uses[row] < 3]:
            teaching = [lexicon.words[row] for row in self._teaching]
            cosines = self._embeddings.cosines([words[index] for index in rare], teaching)
            weights[np.ix_(np.array(rare), self._teaching)] = 0.8 * ramp(cosines, 0.55, 0.9)
        for index, row in enumerate(rows):
            if row is not None:
                weights[index, row] = 1
        return weights

    def _inherit(self, table: Matrix) -> Matrix:
        return _through(self._inherits, table.T).T

    def _kinship(self, names: Sequence[str], exactly: bool = False) -> Matrix:
        """How surely each name means each of the demonstrations' relations."""
        lexicon = self.lexicon
        kinship = np.zeros((len(names), len(lexicon.relations)), np.float32)
        if not exactly:
            kinship = ramp(self._embeddings.cosines([spoken(name) for name in names], lexicon.relations), 0.6, 0.9)
            for index, name in enumerate(names):
                kinship[index] = 1 - (1 - kinship[index]) * (1 - lexicon.asked_as(name))
            # A relation of the pool goes to the names that fit it best, so "father" does not inherit from "mother".
            for index, name in enumerate(names):
                if (column := lexicon.column.get(match_key(name))) is not None:
                    kinship[index] *= (kinship[index] >= _SAME_RELATION) & ~lexicon.apart[column]
                    kinship[index, column] = 1.01
            kinship *= kinship >= kinship.max(axis=0, initial=0) - 0.15
            kinship *= kinship >= np.maximum(0.3, kinship.max(axis=1, keepdims=True, initial=0) - 0.25)
        for index, name in enumerate(names):
            if (column := lexicon.column.get(match_key(name))) is not None:
                kinship[index, column] = 1
        return kinship

    def _transitions(self) -> Matrix:
        """The log odds of one relation following another; 0 where the demonstrations say nothing."""
        size = len(self.relations)
        inherits = np.zeros((size + 1, len(self.lexicon.relations) + 1), np.float32)
        inherits[:-1, :-1], inherits[-1, -1] = self._inherits**2, 1
        counts = inherits @ self.lexicon.transitions @ inherits.T
        expected = counts.sum(axis=1, keepdims=True) * counts.sum(axis=0) / max(counts.sum(), 1)
        return np.asarray(np.log((counts + 0.5) / (expected + 0.5)).clip(-4, 3), np.float32)


def _through(weights: Matrix, table: Matrix) -> Matrix:
    """Like `weights @ table`, with the best term in place of the sum."""
    result = np.zeros((len(weights), table.shape[1]), np.float32)
    rows, columns = np.nonzero(weights)
    np.maximum.at(result, rows, weights[rows, columns][:, None] * table[columns])
    return result
