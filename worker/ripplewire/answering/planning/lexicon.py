"""What a pool of demonstrations shows about how people ask for relations. Learnt when the pool is first used."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ripplewire.answering.demonstrations.demonstration import DemoHop, Demonstration, builtin
from ripplewire.language.figures import is_a_measure
from ripplewire.language.wording import (
    QUESTION_WORDS,
    TELLING_QUESTION_WORDS,
    Token,
    label_words,
    stem,
    tokenize,
)
from ripplewire_producers.text import match_key

Matrix = NDArray[np.float32]
Pair = tuple[str, str]  # a subject and its value

_ALIGNMENT_ROUNDS = 8
_OWN_NAME_PULL = 6.0  # a relation's own words are drawn to it, which settles relations that always occur together
_BACKGROUND_PULL = 1.5
_DOUBT, _DOUBT_IN_A_CHAIN = 0.3, 1.0
_EXAMPLES = 4
SAMPLED = 12  # how many names show a kind


class Example(NamedTuple):
    words: tuple[str, ...]
    head: tuple[str, ...]
    chain: tuple[str, ...]
    answer: str


def is_telling(token: Token) -> bool:
    return token.carries_meaning or token.word in TELLING_QUESTION_WORDS


def share_of_figures(pairs: Sequence[Pair]) -> float:
    return sum(is_a_measure(value) for _, value in pairs) / len(pairs) if pairs else 0.5


def head_words(tokens: Sequence[Token]) -> list[str]:
    """The words that say what kind of answer is wanted: "which CITY", "WHO is the OWNER"."""
    first = next((index for index, token in enumerate(tokens) if token.word in QUESTION_WORDS), 0)
    return [token.word for token in tokens[first:] if is_telling(token)][:2]


def _example(question: str, hops: Sequence[DemoHop]) -> Example:
    tokens = tokenize(question.casefold().replace(hops[0].subject.casefold(), " "))
    words = tuple(token.word for token in tokens if is_telling(token))
    return Example(words, tuple(head_words(tokens)), tuple(match_key(hop.relation) for hop in hops), hops[-1].object)


def _examples(pool: Sequence[Demonstration]) -> Iterator[Example]:
    for demonstration in pool:
        if not demonstration.hops:
            continue
        for question in demonstration.questions:
            yield _example(question, demonstration.hops)
        for hop in demonstration.hops:
            if hop.question:
                yield _example(hop.question, [hop])


def _true_hops(pool: Sequence[Demonstration]) -> dict[str, list[DemoHop]]:
    hops = dict.fromkeys(
        hop for one in pool for hop in one.hops if not hop.edited and hop.subject in (hop.question or "")
    )
    by_value: dict[tuple[str, str], list[DemoHop]] = {}
    for hop in hops:
        by_value.setdefault((match_key(hop.relation), hop.object), []).append(hop)
    by_relation: dict[str, list[DemoHop]] = {}
    for (relation, _), alike in sorted(by_value.items(), key=lambda item: -len(item[1])):
        by_relation.setdefault(relation, []).append(alike[0])
    return by_relation


def _answers_by_head(examples: Sequence[Example]) -> dict[str, list[str]]:
    answers: dict[str, dict[str, None]] = {}
    for example in examples:
        if example.head:
            answers.setdefault(stem(example.head[0]), {})[example.answer] = None
    return {word: list(names)[: 2 * SAMPLED] for word, names in answers.items()}


class Lexicon:
    """Rows are word stems and columns are the pool's relations."""

    def __init__(self, pool: Sequence[Demonstration]) -> None:
        examples = list({(one.words, one.head, one.chain): one for one in _examples(pool)}.values())
        self.relations = sorted({relation for example in examples for relation in example.chain})
        self.column = {relation: index for index, relation in enumerate(self.relations)}
        spellings: dict[str, str] = {}
        for word, _ in Counter(word for example in examples for word in example.words).most_common():
            spellings.setdefault(stem(word), word)
        self.words = list(spellings.values())
        self.row = {key: index for index, key in enumerate(spellings)}
        self.chains = [tuple(self.column[relation] for relation in example.chain) for example in examples]
        bags = [sorted({self.row[stem(word)] for word in example.words}) for example in examples]

        aligned = self._align(bags)
        self.uses: Matrix = aligned.sum(axis=1)
        # How surely a word stands for a relation, and how much likelier the word is with it than without.
        # A rare word in a long chain may stand for any of its hops, or for none.
        doubt = np.full(len(self.words), _DOUBT_IN_A_CHAIN, np.float32)
        doubt[[row for bag, chain in zip(bags, self.chains, strict=True) if len(chain) == 1 for row in bag]] = _DOUBT
        self.strength: Matrix = aligned[:, :-1] / (self.uses + doubt)[:, None]
        # The same, without blaming a word for having several senses: "born" stands for a place and for a date.
        leading = aligned[:, :-1].max(axis=1, keepdims=True, initial=1e-6)
        self.sense: Matrix = self.strength.sum(axis=1, keepdims=True) * (aligned[:, :-1] / leading) ** 0.7
        self.lift = self._lift(aligned)
        self.ending = self._endings(examples)
        self.transitions = self._transitions()
        # One source does not give one relation two names, but the built-in pool and an import may.
        ours = {match_key(hop.relation) for one in builtin() for hop in one.hops}
        theirs = {match_key(hop.relation) for one in set(pool).difference(builtin()) for hop in one.hops}
        sources = np.array([[name in ours, name in theirs] for name in self.relations], np.float32).reshape(-1, 2)
        self._builtin: Lexicon | None = Lexicon(builtin()) if theirs and ours <= self.column.keys() else None
        self.apart = sources @ sources.T > 0
        self.pairs: dict[str, list[Pair]] = {name: [] for name in self.relations}
        for hop in (hop for one in pool for hop in one.hops):
            self.pairs[match_key(hop.relation)].append((hop.subject, hop.object))
        self.numeric = np.array([share_of_figures(pairs) for pairs in self.pairs.values()], np.float32)
        self.usual_names = [name for pairs in self.pairs.values() for pair in pairs[:2] for name in pair][:400]
        self.answers_to = _answers_by_head(examples)
        self._true_hops = _true_hops(pool)
        self._rarity = np.log((len(bags) + 1) / (self.uses + 0.5))
        self._postings: dict[int, list[int]] = {}
        for number, bag in enumerate(bags):
            for row in bag:
                self._postings.setdefault(row, []).append(number)
        self._norms = np.array([np.linalg.norm(self._rarity[bag]) + 1e-6 for bag in bags])

    def asked_as(self, name: str) -> Matrix:
        """Read a relation's name as a question: "married to" asks for what the demonstrations call "spouse"."""
        words = label_words(name)
        rows = [self.row[stem(word)] for word in words if stem(word) in self.row]
        # Words that point to one relation count for more than words such as "country", which point to many.
        weights = self.strength[rows].max(axis=1, initial=0) ** 2
        unknown = 0.15 * (len(words) - len(rows))
        asked = np.asarray(weights @ self.sense[rows] / (weights.sum() + unknown + 0.03), np.float32)
        if self._builtin:
            # A large import takes the words for its own relations, which would hide the built-in ones' meanings.
            columns = [self.column[relation] for relation in self._builtin.relations]
            asked[columns] = np.maximum(asked[columns], self._builtin.asked_as(name))
        return asked

    def share_asked_with(self, word: str) -> Matrix:
        """For each relation, the share of the questions ending in it that ask "who", or "where"."""
        asked = self.ending[self.row[word]] if word in self.row else np.zeros(len(self.relations), np.float32)
        shares = np.asarray(asked / (self.transitions[:-1, -1] + 0.5), np.float32)
        if self._builtin:
            shares[[self.column[relation] for relation in self._builtin.relations]] = self._builtin.share_asked_with(
                word
            )
        return shares

    def examples_of(self, relation: str, unless_about: str) -> list[DemoHop]:
        """Unedited hops that come with their own question: one for each of the relation's commonest values."""
        hops = self._true_hops.get(match_key(relation), [])
        return [hop for hop in hops if match_key(hop.subject) != match_key(unless_about)][:_EXAMPLES]

    def nearest_chains(self, words: Sequence[str], limit: int = 12) -> list[tuple[tuple[int, ...], float]]:
        """The chains of the most similarly worded questions, each with its cosine."""
        stems = {stem(word) for word in words}
        rows = sorted(self.row[key] for key in stems if key in self.row)
        if not rows:
            return []
        overlap = np.zeros(len(self.chains))
        for row in rows:
            overlap[self._postings[row]] += self._rarity[row] ** 2
        unseen = (len(stems) - len(rows)) * self._rarity.max() ** 2
        cosines = overlap / self._norms / np.sqrt((self._rarity[rows] ** 2).sum() + unseen + 1e-6)
        return [(self.chains[n], float(cosines[n])) for n in np.argsort(-cosines, kind="stable")[:limit] if cosines[n]]

    def _align(self, bags: Sequence[Sequence[int]]) -> Matrix:
        """Expected counts of each word standing for each relation, or for none (the last column): IBM Model 1."""
        background = len(self.relations)
        shape = (len(self.words), background + 1)
        links = [
            (example, row, column)
            for example, (bag, chain) in enumerate(zip(bags, self.chains, strict=True))
            for row in bag
            for column in {*chain, background}
        ]
        if not links:
            return np.zeros(shape, np.float32)
        example, row, column = np.array(links).T
        occurrence = np.unique(example * shape[0] + row, return_inverse=True)[1]
        pull = np.ones(shape)
        pull[:, background] = _BACKGROUND_PULL
        for index, relation in enumerate(self.relations):
            pull[[self.row[stem(word)] for word in label_words(relation) if stem(word) in self.row], index] = (
                _OWN_NAME_PULL
            )
        chance = np.ones(shape)
        for _ in range(_ALIGNMENT_ROUNDS):
            weight = (chance * pull)[row, column]
            share = weight / np.bincount(occurrence, weight)[occurrence]
            counts = np.bincount(row * shape[1] + column, share, shape[0] * shape[1]).reshape(shape)
            chance = counts / (counts.sum(axis=0) + 5.0)
        return counts.astype(np.float32)

    def _lift(self, aligned: Matrix) -> Matrix:
        occurrences = np.bincount([column for chain in self.chains for column in chain], minlength=len(self.relations))
        with_relation = aligned[:, :-1] / (occurrences + 2.0)
        without = (aligned[:, -1:] + 0.1 * self.uses[:, None] + 1.0) / (len(self.chains) + 1.0)
        lift: Matrix = (np.log1p(with_relation / without) / 5).astype(np.float32)
        return lift

    def _endings(self, examples: Sequence[Example]) -> Matrix:
        """Counts of each relation being the last hop when the word heads the question."""
        counts = np.zeros((len(self.words), len(self.relations)), np.float32)
        for example, chain in zip(examples, self.chains, strict=True):
            counts[[self.row[stem(word)] for word in example.head], chain[-1]] += 1
        return counts

    def _transitions(self) -> Matrix:
        """Counts of one relation following another. The last row and column stand for a chain's two ends."""
        edge = len(self.relations)
        counts = np.zeros((edge + 1, edge + 1), np.float32)
        for chain in self.chains:
            for before, after in zip((edge, *chain), (*chain, edge), strict=True):
                counts[before, after] += 1
        return counts
