"""Joining a search by words to the search by meaning, which hardly tells one rare name from another. No I/O."""

from collections.abc import Callable, Iterable

from ripplewire.index.store import Payload
from ripplewire.language.wording import plain, tokenize

Hits = list[tuple[Payload, float]]

RARE = 32  # A word that this many facts have is left to the encoder.
_MOST_ASKED, _MOST_KEPT = 6, 24
# What having a rare word weighs, where the cosine weighs 1. A word in lower case may be no name.
_NAME, _WORD = 0.6, 0.35


def words_of(*names: str) -> list[str]:
    return list(dict.fromkeys(word for name in names for word, _ in _telling_words(name)))[:_MOST_KEPT]


def joined(query: str, nearest: Hits, nearest_with: Callable[[str], Hits]) -> Hits:
    """Best first. `nearest_with` gives up to `RARE` of the nearest that have a word."""
    hits = {payload["position"]: (payload, score) for payload, score in nearest}
    whole = 1.0
    for word, weight in sorted(dict(_telling_words(query)).items(), key=lambda item: -item[1])[:_MOST_ASKED]:
        if having := nearest_with(word):
            gain = weight * (1 - len(having) / RARE)
            whole += gain
            for payload, cosine in having:
                _, score = hits.get(payload["position"], (payload, cosine))
                hits[payload["position"]] = payload, score + gain
    return sorted(((payload, score / whole) for payload, score in hits.values()), key=lambda hit: -hit[1])


def _telling_words(text: str) -> Iterable[tuple[str, float]]:
    for token in tokenize(text):
        if token.carries_meaning and (word := plain(token.text)):
            yield word, _WORD if token.text.islower() else _NAME
