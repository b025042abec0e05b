"""How well a chain of relations fits the words of a question. No I/O and no model."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ripplewire.answering.planning.lexicon import Matrix, head_words, is_telling
from ripplewire.answering.planning.vocabulary import Vocabulary, ramp
from ripplewire.language.direction import is_mutual, points_inverse
from ripplewire.language.mentions import Mention, capitals
from ripplewire.language.roles import Role, asking_word, is_a_place, is_any_thing, is_idle
from ripplewire.language.wording import QUESTION_WORDS, TELLING_QUESTION_WORDS, Token, asked_by, label_words, stem

Chains = NDArray[np.intp]  # one chain a row; a step is twice its relation's index, plus 1 if it is inverse

# Log odds, fitted on development questions. `Fit.features` and `name_features` say what each stands for.
WEIGHTS: Mapping[str, float] = {
    "explained": 0.32,
    "explained_in_order": 2.04,
    "needed": 1.64,
    "wrong_kind": -7.68,
    "asked_whole": 9.52,
    "asked_left_out": -8.00,
    "anchored": 0.81,
    "repeats_said": 5.41,
    "answer_kind": 0.67,
    "name_cut": -3.18,
    "name_lower": -1.82,
    "learnt": 1.90,
    "unanchored": -0.61,
    "name_covered": 1.71,
    "hops": -6.73,
    "repeats": -4.21,
    "unstored": -1.50,
    "follows": 1.09,
    "opens": 0.60,
    "ending": 0.37,
    "head_explained": 0.69,
    "demonstrated": 1.11,
    "inverse": -0.69,
    "against_wording": -6.00,
    "proposed": 2.00,
    "proposed_hops": 1.00,
    "name_capitals": 1.93,
    "name_strange": 2.91,
    "name_length": 1.15,
    "name_stored": 2.63,
    "name_quoted": 2.64,
    "name_common": -1.97,
    "kinds_join": 4.16,
    "kind_starts": 4.89,
    "kind_asked": 3.84,
    "links_left": -1.29,
    "phrase_split": -1.75,
    "too_many": -1.34,
}
_WEIGHTS = np.array(list(WEIGHTS.values()), np.float32)
# These judge a chain as finished, and say nothing of one that may go on.
_OF_AN_ENDING = ("wrong_kind", "asked_left_out", "answer_kind", "ending", "head_explained", "kind_asked")
_PREFIX_WEIGHTS = _WEIGHTS * [name not in _OF_AN_ENDING for name in WEIGHTS]
_NOUNS = (Role.LINK, Role.HEAD, Role.KIND, Role.ASKED)
_RELATIONS_TRIED = 24
_MOST_WORDS = 40
_NEARLY_ALL = 0.9
# A "deputy mayor" is not the mayor.
_QUALIFIERS = frozenset({"deputy", "vice", "assistant", "former", "previous", "ex", "next", "future", "shadow"})
_NO_RELATION = TELLING_QUESTION_WORDS | {"many", "much", "before", "after", "previous", "former"}


def name_features(mention: Mention, tokens: Sequence[Token], vocabulary: Vocabulary) -> dict[str, float]:
    """How much the stretch looks like the name that the chain starts from."""
    inside = range(mention.first, mention.last)
    # "CEO" is written in capitals, but is no name.
    abbreviated = [token.text.isupper() and vocabulary.knows(token.word) for token in tokens]
    capital = [is_capital and not short for is_capital, short in zip(capitals(tokens), abbreviated, strict=True)]
    strange = [index for index in inside if tokens[index].carries_meaning and not vocabulary.knows(tokens[index].word)]
    sure = mention.stored or mention.quoted
    return {
        "name_capitals": sum(capital[index] for index in inside),
        "name_strange": sum(sure or capital[index] for index in strange),
        "name_length": len(inside) * sure,
        "name_stored": mention.stored,
        "name_quoted": mention.quoted,
        "name_cut": sum(
            0 < index < len(tokens) and capital[index] and not mention.quoted
            for index in (mention.first - 1, mention.last)
        ),
        "name_lower": sum(not sure and not capital[index] and tokens[index].carries_meaning for index in inside)
        * any(capital),
        "name_common": not strange,
    }


def name_score(mention: Mention, tokens: Sequence[Token], vocabulary: Vocabulary) -> float:
    return sum(WEIGHTS[name] * value for name, value in name_features(mention, tokens, vocabulary).items())


class Fit:
    """Scores the chains that start from one mention."""

    def __init__(
        self,
        tokens: Sequence[Token],
        roles: Sequence[Role],
        start: Mention,
        vocabulary: Vocabulary,
        proposals: Sequence[Sequence[str]] = (),
    ) -> None:
        self._vocabulary = vocabulary
        self._meanings = [np.array([vocabulary.meaning_of(name) for name in chain]) for chain in proposals]
        self._proposals = [tuple(meanings.argmax(axis=1).tolist()) for meanings in self._meanings]
        self._name = name_features(start, tokens, vocabulary)
        masked = range(start.first, start.last)
        places = [index for index, token in enumerate(tokens) if is_telling(token) and index not in masked]
        places = sorted(sorted(places, key=lambda index: abs(index - start.first))[:_MOST_WORDS])
        self._places = places
        self.words = [vocabulary.usual_form(tokens[index].word) for index in places]
        self._evidence, self._covered = vocabulary.evidence(self.words)
        found = self._evidence
        self._gain: Matrix = np.maximum.reduce(
            [found.spelt * (0.5 + 0.5 * self._covered), 0.8 * found.similar, (found.learnt + found.sense) / 2]
        )
        # "Company" alone says nothing of `parent company`.
        vague = np.array([is_any_thing(word) for word in self.words], bool)
        self._gain[np.ix_(vague, _said_in_part(found.spelt, self._covered))] = 0
        asking = np.array([word in TELLING_QUESTION_WORDS for word in self.words], bool)
        self._gain[asking] *= 0.5
        asked = [index == asked_by(tokens) for index in places]
        for meanings in self._meanings:
            # If no word spells the model's last hop, it is the model's reading of the word that asks.
            unspoken = self._gain.max(axis=0, initial=0) < 0.4
            self._gain[asked] = np.maximum(self._gain[asked], 0.7 * meanings[-1] * unspoken)
        self._asked = self._gain[asked]
        # English names hops from the entity outwards, on either side: "the spouse of the CEO of X", "X's CEO's spouse".
        before = sum(index < start.first for index in places)
        self._left, self._right = self._gain[:before][::-1], self._gain[before:]
        unmasked = [token for index, token in enumerate(tokens) if index not in masked]
        head = [vocabulary.usual_form(word) for word in head_words(unmasked)]
        self._kind_words = head
        self._ending = vocabulary.endings([word for word in head if word not in TELLING_QUESTION_WORDS])
        self._kind = vocabulary.endings([word for word in head if word in TELLING_QUESTION_WORDS])
        self._head = self._gain[[self.words.index(word) for word in head if word in self.words]].max(axis=0, initial=0)
        self._start_kind = vocabulary.kinds.of([start.text])
        wanted = "" if (place := asking_word(tokens, roles)) is None else tokens[place].word
        self._asked_kind = vocabulary.kinds.asked_by(wanted)
        self._wants_a_place = wanted == "where" or is_a_place(wanted)
        self._links = self._gain[[roles[index] is Role.LINK and not is_idle(tokens[index].word) for index in places]]
        self._nouns = sum(roles[index] in _NOUNS for index in places)
        self._phrases = self._gain[_phrases(tokens, places)]
        self._wrong_kind = _wrong_kinds(tokens, vocabulary)
        rest = [
            "it" if index == start.first else token.word
            for index, token in enumerate(tokens)
            if index == start.first or index not in masked
        ]
        self._whole = vocabulary.asked_whole(" ".join(rest) + "?")
        self._votes = vocabulary.demonstrated_chains(self.words)
        self._inverse_cost, self._against = self._directions(tokens, places, start)
        stems = [stem(word) for word in self.words]
        twice = [stems.count(key) > 1 for key in stems]
        single = np.array([len(label_words(name)) == 1 for name in vocabulary.relations])
        self._said_twice = (self._gain[twice].max(axis=0, initial=0) > 0.7) & single

    def likely_relations(self) -> list[int]:
        promise = (
            self._gain.max(axis=0, initial=0) + 0.3 * self._covered + 0.5 * self._evidence.lift.max(axis=0, initial=0)
        )
        promise += self._whole
        promise[: self._vocabulary.stored] += 0.15
        named = {index for chain in (*self._votes, *self._proposals) for index in chain}
        return sorted(named.union(np.argsort(-promise, kind="stable")[:_RELATIONS_TRIED].tolist()))

    def may_invert(self, relation: int) -> bool:
        named = self._gain[:, relation].max(initial=0) > 0.3 or any(relation in chain for chain in self._proposals)
        return relation < self._vocabulary.stored and bool(named)

    def suggested_chains(self) -> list[tuple[int, ...]]:
        return [tuple(2 * index for index in chain) for chain in (*self._votes, *self._proposals)]

    def unexplained(self, chain: Sequence[int]) -> list[str]:
        """The words that matter and that no hop of the chain accounts for."""
        if len(chain) == 1 and self._whole[chain[0] // 2] > 0.5:
            return []
        lexicon = self._vocabulary.lexicon
        # In "which line does X operate", no relation is called "line": it is what kind of subject is wanted.
        excused = _NO_RELATION.union(self._kind_words if chain[-1] % 2 else ())
        explained = self._gain[:, [step // 2 for step in chain]].max(axis=1, initial=0)
        hinted = self._evidence.lift[:, [step // 2 for step in chain]].max(axis=1, initial=0)
        return [
            word
            for word, gain, lift, best in zip(self.words, explained, hinted, self._gain.max(axis=1), strict=True)
            if gain < 0.25 and lift < 0.15 and word not in excused and (best > 0.7 or stem(word) not in lexicon.row)
        ]

    def explained(self, chain: Sequence[int]) -> list[int]:
        """The tokens that point to some hop of the chain."""
        relations = [step // 2 for step in chain]
        gains, lifts = (table[:, relations].max(axis=1, initial=0) for table in (self._gain, self._evidence.lift))
        return [
            place for place, gain, lift in zip(self._places, gains, lifts, strict=True) if gain >= 0.25 or lift >= 0.15
        ]

    def word_at(self, index: int) -> str | None:
        return self.words[self._places.index(index)] if index in self._places else None

    def has_a_reason(self, chain: Sequence[int]) -> bool:
        """Whether any word of the question, or the model, points to any of the hops."""
        relations = np.array([chain]) // 2
        clues = (self._gain[:, relations], self._whole[relations], self._agreement(relations)[1])
        return any(clue.max(initial=0) > 0.15 for clue in clues)

    def scores(self, chains: Chains) -> tuple[Matrix, Matrix]:
        """Of each as the whole chain, and as the beginning of a longer one."""
        features = self.features(chains)
        return features @ _WEIGHTS, features @ _PREFIX_WEIGHTS

    def features(self, chains: Chains) -> Matrix:
        """One row for each chain, in the order of `WEIGHTS`. The chains have one length."""
        relations = chains // 2
        count, hops = relations.shape
        transitions = self._vocabulary.transitions
        forward = chains % 2 == 0
        keys = [tuple(chain) for chain in relations.tolist()]
        ordered = np.sort(relations, axis=1)
        loudest = self._gain.max(axis=0, initial=0)

        proposed, proposed_hops = self._agreement(relations)

        def best_for_each_word(table: Matrix) -> Matrix:
            return np.asarray(table[:, relations].max(axis=2).sum(axis=0), np.float32)

        columns = {
            "explained": best_for_each_word(self._gain),
            "explained_in_order": _in_order(self._left, relations) + _in_order(self._right, relations),
            "needed": ramp(_alone_explained(self._gain, relations), 0.2, 0.7).sum(axis=1),
            "wrong_kind": self._wrong_kinds(relations[:, -1]) * forward[:, -1],
            "asked_whole": self._whole[relations[:, 0]] * (hops == 1) * forward[:, 0],
            "asked_left_out": (self._asked[:, relations].max(axis=2) < 0.3).sum(axis=0),
            "anchored": _anchors(ramp(self._left, 0.1, 0.5), ramp(self._right, 0.1, 0.5), relations),
            "repeats_said": ((relations[:, 1:] == relations[:, :-1]) & self._said_twice[relations[:, 1:]]).any(axis=1),
            "answer_kind": self._kind[relations[:, -1]] * forward[:, -1],
            "learnt": best_for_each_word(self._evidence.learnt),
            "unanchored": (1 - loudest[relations] / 0.4).clip(0).sum(axis=1),
            "name_covered": self._covered[relations].sum(axis=1),
            "hops": hops,
            "repeats": ((ordered[:, 1:] == ordered[:, :-1]) & ~self._said_twice[ordered[:, 1:]]).sum(axis=1),
            "unstored": (relations >= self._vocabulary.stored).sum(axis=1),
            "follows": (transitions[relations[:, :-1], relations[:, 1:]] * (forward[:, :-1] & forward[:, 1:])).sum(
                axis=1
            ),
            "opens": transitions[-1, relations[:, 0]] * forward[:, 0],
            "ending": self._ending[relations[:, -1]] * forward[:, -1],
            "head_explained": self._head[relations[:, -1]],
            "demonstrated": np.log1p([4 * self._votes.get(key, 0.0) for key in keys]),
            "inverse": self._inverse_cost[chains].sum(axis=1),
            "against_wording": self._against[chains].sum(axis=1),
            "proposed": proposed,
            "proposed_hops": proposed_hops,
            "links_left": (1 - self._links[:, relations].max(axis=2)).sum(axis=0),
            "phrase_split": _won_by_splitting(self._phrases, relations),
            "too_many": max(0, hops - self._nouns),
            **self._kinds(chains),
            **self._name,
        }
        table = np.empty((count, len(WEIGHTS)), np.float32)
        for index, name in enumerate(WEIGHTS):
            table[:, index] = columns[name]
        return table

    def _wrong_kinds(self, last: Chains) -> Matrix:
        if not self._wants_a_place:
            return self._wrong_kind[last]
        people = {relation: self._vocabulary.kinds.holds_people(relation) for relation in set(last.tolist())}
        return np.maximum(self._wrong_kind[last], [people[relation] for relation in last], dtype=np.float32)

    def _kinds(self, chains: Chains) -> dict[str, Matrix]:
        """How like each hop's near end is to what comes before it, and the last far end to what is asked for."""
        used, places = np.unique(chains // 2, return_inverse=True)
        ends = self._vocabulary.kinds.ends(used.tolist()).reshape(2 * len(used), -1)
        near = 2 * places.reshape(chains.shape) + chains % 2
        far = near ^ 1
        return {
            "kind_starts": (ends @ self._start_kind)[near[:, 0]],
            "kinds_join": (ends @ ends.T)[far[:, :-1], near[:, 1:]].sum(axis=1),
            "kind_asked": (ends @ self._asked_kind)[far[:, -1]],
        }

    def _agreement(self, relations: Chains) -> tuple[Matrix, Matrix]:
        """With the model's proposals: as whole chains, and hop by hop in any order."""
        whole, hops = np.zeros((2, len(relations)), np.float32)
        for meanings in self._meanings:
            hops += meanings[:, relations].max(axis=2).sum(axis=0) / len(self._meanings)
            if len(meanings) == relations.shape[1]:
                whole += meanings[np.arange(len(meanings)), relations].min(axis=1) / len(self._meanings)
        return whole, hops

    def _directions(self, tokens: Sequence[Token], places: Sequence[int], start: Mention) -> tuple[Matrix, Matrix]:
        """For each step: how far it is inverse with no word to say so, and whether the wording points the other way."""
        names = self._vocabulary.relations
        unsaid = np.tile(np.array([0, 1], np.float32), len(names))
        against = np.zeros(2 * len(names), np.float32)
        for relation in map(int, np.flatnonzero(self._gain.max(axis=0, initial=0) > 0.3)):
            if is_mutual(names[relation]):
                unsaid[2 * relation + 1] = 0.3
                continue
            spelt = np.flatnonzero(self._evidence.spelt[:, relation]).tolist()
            rows = spelt if len(spelt) else [int(self._gain[:, relation].argmax())]
            cues = {points_inverse(names[relation], tokens, places[row], start.first) for row in rows} - {None}
            if len(cues) == 1:
                inverse = bool(cues.pop())
                # A mere synonym may point either way: "employs" and "works for".
                sureness = 1.0 if len(spelt) else 0.0 if inverse else 0.3
                against[2 * relation + (not inverse)] = sureness
                unsaid[2 * relation + 1] = 1 - inverse * (3 if len(spelt) else 0.5)
        for relation, name in enumerate(names):
            against[2 * relation : 2 * relation + 2] += bool(
                _QUALIFIERS.intersection(label_words(name)).difference(self.words)
            )
        return unsaid, against


def _said_in_part(spelt: Matrix, covered: Matrix) -> NDArray[np.bool_]:
    return np.asarray(spelt.any(axis=0) & (covered < _NEARLY_ALL))


def _wrong_kinds(tokens: Sequence[Token], vocabulary: Vocabulary) -> Matrix:
    """The relations whose values cannot answer the question's "who", "where" or "when"."""
    asking = next((token.word for token in tokens if token.word in QUESTION_WORDS), "")
    who, where = vocabulary.asked_with["who"], vocabulary.asked_with["where"]
    wrong = {
        "who": (vocabulary.numeric == 1) | ((where > 0.25) & (who < 0.05)),
        "where": (vocabulary.numeric == 1) | ((who > 0.4) & (where < 0.05)),
        "when": vocabulary.numeric == 0,
    }
    return np.asarray(wrong.get(asking.replace("whom", "who"), np.zeros(len(who))), np.float32)


def _phrases(tokens: Sequence[Token], places: Sequence[int]) -> NDArray[np.intp]:
    """Pairs of rows whose words name one thing between them: "government official", "chief of state"."""
    pairs = [
        (row, row + 1)
        for row, (first, last) in enumerate(pairwise(places))
        if [token.word for token in tokens[first + 1 : last]] in ([], ["of"]) and tokens[first].carries_meaning
    ]
    return np.array(pairs, np.intp).reshape(-1, 2)


def _won_by_splitting(phrases: Matrix, relations: Chains) -> Matrix:
    """How much more of the phrases is explained if their words may go to different hops."""
    gains = phrases[:, :, relations]
    return np.asarray((gains.max(axis=3).sum(axis=1) - gains.sum(axis=1).max(axis=2)).sum(axis=0), np.float32)


def _alone_explained(gain: Matrix, relations: Chains) -> Matrix:
    """For each hop, by how much it explains some word better than the chain's other hops do."""
    gains = gain[:, relations]
    padded = np.concatenate([gains, np.zeros((*gains.shape[:2], 1), np.float32)], axis=2)
    runner_up = np.sort(padded, axis=2)[:, :, -2:-1]
    return np.asarray((gains - runner_up).max(axis=0, initial=0), np.float32)


def _in_order(gain: Matrix, relations: Chains) -> Matrix:
    """The most that the hops can explain if each takes one stretch of these words, in turn."""
    running = np.vstack([np.zeros((1, gain.shape[1]), np.float32), gain.cumsum(axis=0)])
    best = np.zeros((len(running), len(relations)), np.float32)
    for hop in relations.T:
        best = running[:, hop] + np.maximum.accumulate(best - running[:, hop], axis=0)
    return np.asarray(best[-1], np.float32)


def _anchors(left: Matrix, right: Matrix, relations: Chains) -> Matrix:
    """The most that the hops can explain if each takes one word of its own, further out than the last on its side."""
    best = np.zeros((len(left) + 1, len(right) + 1, len(relations)), np.float32)
    for hop in relations.T:
        taken = best.copy()
        np.maximum(taken[1:], best[:-1] + left[:, None, hop], out=taken[1:])
        np.maximum(taken[:, 1:], best[:, :-1] + right[None, :, hop], out=taken[:, 1:])
        best = np.maximum.accumulate(np.maximum.accumulate(taken, axis=0), axis=1)
    return np.asarray(best[-1, -1], np.float32)
