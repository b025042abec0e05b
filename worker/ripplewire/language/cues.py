"""The words for the query language's own parts, as a relation's name is the word for it.

A cue only lets a reading be proposed. The same word may turn out to be part of a relation: "first name".
"""

from collections.abc import Collection, Sequence
from enum import StrEnum, auto
from typing import NamedTuple

from ripplewire.language.verbs import base_form
from ripplewire.language.wording import Token, stem


class Cue(StrEnum):
    COUNT = auto()
    WHEN = auto()
    DURATION = auto()
    SOURCES = auto()
    ABOUT = auto()
    CHANGES = auto()
    BEGAN = auto()
    ENDED = auto()
    NOW = auto()
    EVER = auto()
    FORMER = auto()
    FIRST = auto()
    LAST = auto()
    PREVIOUS = auto()
    NEXT = auto()
    BEFORE = auto()
    AFTER = auto()
    MEANWHILE = auto()
    SAME = auto()
    ALSO = auto()
    MORE = auto()
    LESS = auto()
    AT_LEAST = auto()
    AT_MOST = auto()
    OLDER = auto()
    NEWER = auto()
    EARLIER = auto()
    LATER = auto()
    LONGER = auto()
    SHORTER = auto()
    NOT = auto()
    EXCEPT = auto()
    BEYOND = auto()  # what no query can say


# Leaving one of these out would answer a different question.
BINDING = frozenset(Cue) - {
    Cue.NOW,
    Cue.EVER,
    Cue.ALSO,
    Cue.CHANGES,
    Cue.BEGAN,
    Cue.SOURCES,
    Cue.MEANWHILE,
    Cue.WHEN,
}

# A phrase that ends in * matches any form of its first word.
_PHRASES = {
    Cue.COUNT: "how many, number of, count, count of, total number of",
    Cue.WHEN: """when, since when, until when, till when, what date, which date, what day, which day, what year,
        which year, what month, which month, start date, end date""",
    Cue.DURATION: """how long, how many years, how many months, how many days, how much time, length of, duration,
        for how long""",
    Cue.SOURCES: """source, sources, who reported, who says, who said, who told, how do we know, how do you know,
        according to whom, evidence, where did we get, where did we learn""",
    Cue.ABOUT: "about, describe, profile, everything, details, facts, information, info, background, summarise",
    Cue.CHANGES: "change*, happen*, new, update*, news, edits, different",
    Cue.BEGAN: """become*, became, begin*, start*, join*, take over*, take office*, take up*, take charge*, assume*,
        appoint*, elect*, add*, hire*, enter*, sworn in, inaugurated, promoted, arrive*, sign*, since, new, get a new*,
        come to power*, move*, switch*, change*""",
    Cue.ENDED: """leave*, left, leave office*, left office, stop*, end*, cease*, resign*, quit*, step down*,
        stand down*, retire*, drop*, drop out*, remove*, fire*, sack*, oust*, dismiss*, exit*, depart*, finish*, lose*,
        until, till, expire*, delisted, kicked out, fall out*, fell out, taken out, give up*""",
    Cue.NOW: "now, current, currently, still, present, presently, today, at the moment, nowadays, these days, sitting",
    Cue.EVER: """ever, all, every, history, over the years, over time, so far, to date, at any time, at some point,
        once, all time, past and present, in total, altogether""",
    Cue.FORMER: "former, formerly, ex, past, used to, use to, no longer, previously, earlier, in the past",
    Cue.FIRST: "first, original, originally, initially, initial, earliest, inaugural, at first",
    Cue.LAST: "last, latest, most recent, most recently, newest, final",
    Cue.PREVIOUS: "previous, previously, prior, old, preceding, last, before, before that, outgoing, predecessor",
    Cue.NEXT: "next, incoming, upcoming, future, will, going to, designate",
    Cue.BEFORE: "before, prior to, precede*, predecessor*, ahead of, come before*",
    Cue.AFTER: "after, succeed*, successor*, replace*, replacement, follow*, take over from*, come after*, take over*",
    Cue.MEANWHILE: "when, while, whilst, during, under, at the time, at the same time as, alongside",
    Cue.SAME: "same, share*, co, together, in common, alongside, fellow",
    Cue.ALSO: "also, other, too, else, both, as well",
    Cue.MORE: """more, most, higher, highest, greater, greatest, larger, largest, bigger, biggest, over, above,
        exceed*, top, maximum, most common, most frequent, commonest, taller, tallest, heavier, heaviest""",
    Cue.LESS: """less, least, fewer, fewest, lower, lowest, smaller, smallest, under, below, minimum, least common,
        rarest, cheaper, cheapest""",
    Cue.AT_LEAST: "at least, or more, no fewer than, no less than",
    Cue.AT_MOST: "at most, or fewer, or less, no more than, up to",
    Cue.OLDER: "older, oldest, eldest",
    Cue.NEWER: "younger, youngest, newer, newest",
    Cue.EARLIER: "earlier, earliest, first, before",
    Cue.LATER: "later, latest, last, most recently, more recently, most recent, after",
    Cue.LONGER: "longer, longest, longest time, longest serving",
    Cue.SHORTER: "shorter, shortest, shortest time, briefest",
    Cue.NOT: """not, never, no, without, outside, non, neither,
        nor, isn't, aren't, wasn't, weren't, doesn't, don't, didn't, hasn't, haven't""",
    Cue.EXCEPT: "except, excluding, other than, apart from, aside from, besides",
    Cue.BEYOND: """why, how come, should, would, could, might, second, third, fourth, fifth, penultimate, average, mean,
        median, sum, combined, percentage, proportion, difference, how often, how many times, twice, if, unless""",
}


class Said(NamedTuple):
    cue: Cue
    first: int  # token indexes; `last` is exclusive
    last: int

    @property
    def indexes(self) -> range:
        return range(self.first, self.last)

    def is_superlative(self, tokens: Sequence[Token]) -> bool:
        words = [tokens[index].word for index in self.indexes]
        is_of_a_pair = self.first > 0 and tokens[self.first - 1].word == "the"  # "the younger of the two"
        return is_of_a_pair or any(word.endswith("st") or word in ("top", "maximum", "minimum") for word in words)

    def is_of_number(self, tokens: Sequence[Token]) -> bool:
        """ "Most" and "fewest" can count things; "highest" cannot, unless it is the highest number of them."""
        words = {token.word for token in tokens[self.first : self.last + 1]}
        return not words.isdisjoint(
            ("most", "more", "least", "less", "fewer", "fewest", "commonest", "rarest", "number")
        )


def _root(word: str) -> str:
    return stem(base_form(word))


_NOUN_ENDINGS = ("ment", "ments", "ion", "ions", "ure")  # A department has not departed.
_TABLE = [
    (cue, phrase.rstrip("*").split(), _root(phrase.rstrip("*").split()[0]), phrase.endswith("*"))
    for cue, phrases in _PHRASES.items()
    for phrase in phrases.split(",")
]


def find_cues(tokens: Sequence[Token], taken: Collection[int] = ()) -> list[Said]:
    """Outside the `taken` tokens. A phrase inside a longer one is dropped: "no" in "no longer"."""
    words = ["" if index in taken else token.word.replace("’", "'") for index, token in enumerate(tokens)]
    roots = list(map(_root, words))
    found = [
        Said(cue, first, first + len(phrase))
        for first, word in enumerate(words)
        for cue, phrase, root, inflects in _TABLE
        if (word == phrase[0] or (inflects and roots[first] == root and not word.endswith(_NOUN_ENDINGS)))
        and words[first + 1 : first + len(phrase)] == phrase[1:]
    ]
    return [said for said in dict.fromkeys(found) if not any(_hides(other, said) for other in found)]


def _hides(longer: Said, said: Said) -> bool:
    is_inside = longer.first <= said.first and said.last <= longer.last and len(longer.indexes) > len(said.indexes)
    # "Until when" asks for a date and also says which; "how many years" may count.
    return is_inside and not (longer.cue is Cue.WHEN and said.cue in (Cue.BEGAN, Cue.ENDED)) and said.cue != Cue.COUNT
