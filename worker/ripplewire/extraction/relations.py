"""Fitting the model's word for a relation to one that the ledger has."""

from collections.abc import Sequence

from ripplewire.answering.planning.vocabulary import same_root
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.wording import label_words, spoken
from ripplewire_producers.text import match_key

MOST_LISTED = 60
_ALIKE = 0.7
_RELATED = 0.4
# A word that makes another office of the same name: a vice president is no president.
_RANKS = frozenset({"vice", "deputy", "assistant", "associate", "acting", "interim", "shadow", "co", "former"})


class Relations:
    def __init__(self, names: Sequence[str], embeddings: Embeddings) -> None:
        self._names = list(names)
        self._embeddings = embeddings

    def listed_for(self, sentence: str) -> list[str]:
        """All of them, which keeps the prompt the same for every sentence; of very many, the nearest in meaning."""
        if len(self._names) <= MOST_LISTED:
            return self._names
        nearest = self._cosines(sentence)
        return sorted(self._names, key=lambda name: -nearest[name])[: MOST_LISTED // 4]

    def fit(self, written: str, wording: str = "") -> str | None:
        """`wording` is the sentence without its names, which decides where the model's word alone does not."""
        for name in self._names:
            if match_key(spoken(name)) == match_key(spoken(written)):
                return name
        words = label_words(written)
        peers = [name for name in self._names if _RANKS.intersection(words) == _RANKS.intersection(label_words(name))]
        if not peers:
            return None
        cosines = self._cosines(written)
        akin = [name for name in peers if _is_akin(words, label_words(name), cosines[name])]
        if wording.strip():
            akin = akin or [n for n in peers if cosines[n] >= _RELATED and _is_hinted(label_words(n), words, wording)]
            if len(akin) > 1:
                in_context = self._cosines(wording)
                cosines = {name: cosines[name] + in_context[name] for name in akin}
        return max(akin, key=lambda name: cosines[name], default=None)

    def _cosines(self, text: str) -> dict[str, float]:
        row = self._embeddings.cosines([spoken(text)], [spoken(name) for name in self._names])[0]
        return dict(zip(self._names, map(float, row), strict=True))


def _is_akin(words: Sequence[str], others: Sequence[str], cosine: float) -> bool:
    if _abbreviates(words, others) or _abbreviates(others, words):
        return True
    if _is_within(words, others) or _is_within(others, words):
        return cosine >= 0.5
    # The encoder finds opposites alike too ("place of birth", "place of death"), so partly equal names are distinct.
    return cosine >= _ALIKE and not _overlap(words, others)


def _is_hinted(name: Sequence[str], written: Sequence[str], wording: str) -> bool:
    """The model paraphrased, and the sentence has a word of the relation's own name."""
    return _overlap(name, label_words(wording)) and not _overlap(name, written)


def _overlap(words: Sequence[str], others: Sequence[str]) -> bool:
    return any(same_root(word, other) for word in words for other in others)


def _is_within(words: Sequence[str], others: Sequence[str]) -> bool:
    return all(any(same_root(word, other) for other in others) for word in words)


def _abbreviates(short: Sequence[str], long: Sequence[str]) -> bool:
    """ "CEO" for "chief executive officer", and for "chief executive"."""
    initials = "".join(word[0] for word in long)
    return (
        len(short) == 1 and len(long) >= 2 and len(short[0]) <= 4 and initials in (short[0], short[0].removesuffix("o"))
    )
