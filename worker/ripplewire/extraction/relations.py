"""Which of the ledger's relations a sentence, or a model's word, may be about."""

from collections.abc import Sequence
from functools import cache

from ripplewire.extraction.statements import alternatives
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.wording import label_words, spoken, stem, tokenize
from ripplewire_producers.text import match_key


class Relations:
    """It only ranks them. The judge says which is meant."""

    def __init__(self, names: Sequence[str], embeddings: Embeddings) -> None:
        self._names = list(names)
        self._embeddings = embeddings
        self._by_key = {match_key(spoken(name)): name for name in names}
        self.cues = cache(self._cues)

    def named(self, written: str) -> str | None:
        return self._by_key.get(match_key(spoken(written)))

    def likeness(self, written: str) -> dict[str, float]:
        """From 0 to 1 for each relation, the most alike first."""
        cosines = self._embeddings.cosines([spoken(written)], [spoken(name) for name in self._names])[0]
        scores = {
            name: 1.0 if _is_another_name(written, name) else float(cosine)
            for name, cosine in zip(self._names, cosines, strict=True)
        }
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

    def _cues(self, wording: str) -> dict[str, float]:
        """How strongly the wording, as a whole and by its most telling word, suggests each relation."""
        words = list(dict.fromkeys(token.word for token in tokenize(wording) if token.carries_meaning))
        if not words or not self._names:
            return dict.fromkeys(self._names, 0.0)
        cosines = self._embeddings.cosines([wording, *words], [spoken(name) for name in self._names])
        stems = set(map(stem, words))
        cues = {}
        for name, column in zip(self._names, cosines.T, strict=True):
            names = map(label_words, alternatives(name))
            shared = max(sum(stem(word) in stems for word in own) / len(own) for own in names)
            cues[name] = 0.7 * max(float(column[1:].max()), shared) + 0.3 * float(column[0])
        return cues


def _is_another_name(written: str, name: str) -> bool:
    is_short = _abbreviates(label_words(written), name) or _abbreviates(label_words(name), written)
    return is_short or match_key(written) in map(match_key, alternatives(name))


def _abbreviates(short: Sequence[str], long: str) -> bool:
    """ "CEO" for "chief executive officer", and for "chief executive"."""
    initials = "".join(word[0] for word in label_words(long))
    return len(short) == 1 and len(initials) >= 2 and initials in (short[0], short[0].removesuffix("o"))
