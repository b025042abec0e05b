"""How two written names relate. This only nominates a link; `linking` decides."""
# ruff: noqa: SIM905  (word lists read best as text)

import re
from enum import Enum

from rapidfuzz.distance import OSA

from ripplewire.language.wording import FUNCTION_WORDS, plain

_LEGAL_FORMS = frozenset(
    "inc incorporated corp corporation co company ltd limited llc plc gmbh ag sa as asa ab oy nv bv spa".split()
)
_NUMBER = re.compile(r"\d+|\b(?:[ivx]{1,4}|jr|sr)\b")


class Likeness(Enum):
    SAME = "the same but for accents, punctuation, an article or a legal form"
    SHORTENED = "a shorter or longer form of it, or its initials"
    SLIP = "one letter dropped, added or swapped with the next"
    NEAR = "alike in letters or words, as different names often are"
    NUMBERED = "numbered differently"
    UNLIKE = "spelt differently"


def likeness(given: str, stored: str) -> Likeness:
    ours, theirs = core_words(given), core_words(stored)
    left, right = "".join(ours), "".join(theirs)
    if _NUMBER.findall(" ".join(ours)) != _NUMBER.findall(" ".join(theirs)):
        return Likeness.NUMBERED
    if left and left == right:
        return Likeness.SAME
    initials = "".join(word[0] for word in plain(stored).split() if word not in FUNCTION_WORDS)
    if (ours and set(ours) < set(theirs)) or (len(left) > 1 and left == initials):
        return Likeness.SHORTENED
    if theirs == ours[:-1] and given.split()[-1].islower() and stored.islower():
        return Likeness.SHORTENED  # "jazz music" for "jazz"
    distance = OSA.distance(left, right)
    substituted = len(left) == len(right) and sorted(left) != sorted(right)
    if distance == 1 and len(right) >= 5 and not substituted:
        return Likeness.SLIP
    if distance <= max(2, len(right) // 5) or set(ours) & set(theirs) - FUNCTION_WORDS:
        return Likeness.NEAR
    return Likeness.UNLIKE


def core_words(name: str) -> list[str]:
    """A name's plain words, less any legal form or trailing article: "Hershey Company (The)" is "hershey"."""
    words = plain(name).split()
    while len(words) > 1 and words[-1] in _LEGAL_FORMS | {"the", "and"}:
        words.pop()
    return words
