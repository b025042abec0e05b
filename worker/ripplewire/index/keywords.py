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


def without_the_name(query: str, name: str) -> str | None:
    """What the query asks about the name. None if it does not have the name, or has nothing else."""
    own, tokens = set(words_of(name)), tokenize(query)
    rest = [token for token in tokens if plain(token.text) not in own and token.word != "'s"]
    has_both = own.intersection(words_of(query)) and any(token.carries_meaning for token in rest)
    return " ".join(token.text for token in rest) if has_both else None


def tied_with_the_best(query: str, hits: Hits) -> list[int]:
    """The places of the hits that have just the words of the query that the first has."""
    asked = set(words_of(query))
    shared = [asked.intersection(payload.get("words", ())) for payload, _ in hits[:RARE]]
    return [place for place, words in enumerate(shared) if words and words == shared[0]]


def _telling_words(text: str) -> Iterable[tuple[str, float]]:
    for token in tokenize(text):
        if token.carries_meaning and (word := plain(token.text)):
            yield word, _WORD if token.text.islower() else _NAME
