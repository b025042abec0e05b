"""A report as the judge is shown it. Pure."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import groupby, pairwise

from ripplewire.extraction.mentions import Mention
from ripplewire.models.judging import Claim

# Characters. An entailment model reads 512 tokens, and its time grows with their number.
_LONGEST_TEXT = 1_500
_LONGEST_PASSAGE = 400
# Sentences: a headline, a standfirst and an opening, which between them say what the news is.
_LEAD = 3


@dataclass(frozen=True)
class Story:
    sentences: Sequence[str]
    mentions: Sequence[Mention]
    reported: date
    has_paragraphs: bool = False

    @property
    def is_bare(self) -> bool:
        """One sentence with room for one fact, such as "Ada Berg plays curling"."""
        if len(self.sentences) != 1:
            return False
        things = [mention for mention in self.mentions if mention.is_name or mention.is_figure]
        gaps = [self.sentences[0][left.end : right.start] for left, right in pairwise(things)]
        # "Catherine of Siena" may be one name.
        return len(things) - gaps.count(" of ") <= 2

    @property
    def is_an_article(self) -> bool:
        """It goes on past its lead, so most of what it states is background."""
        return self.has_paragraphs and len(self.sentences) > _LEAD

    def claim_on_the_lead(self, statement: str) -> Claim:
        lead = self._joined(range(_LEAD), _LONGEST_TEXT, always=[0])
        return Claim(statement, lead, lead)

    def claim(self, statement: str, about: Sequence[int]) -> Claim:
        """`about` are the sentences that it rests on, the chief one first. Of a long report, those nearest are kept."""
        nearest = sorted(range(len(self.sentences)), key=lambda place: (abs(place - about[0]), place))
        passage = self._joined([*about, *nearest[:3]], _LONGEST_PASSAGE, always=about[:2])
        # A later sentence about the same names may deny it.
        names = {mention.text for mention in self.mentions_in(about[0]) if mention.is_name}
        returning = [mention.sentence for mention in self.mentions if mention.text in names]
        text = self._joined([*about, *nearest[:3], 0, *returning, *nearest], _LONGEST_TEXT, always=about[:1])
        return Claim(statement, text, passage)

    def mentions_in(self, sentence: int) -> list[Mention]:
        return self._by_sentence.get(sentence, [])

    @cached_property
    def _by_sentence(self) -> dict[int, list[Mention]]:
        return {place: list(own) for place, own in groupby(self.mentions, key=lambda mention: mention.sentence)}

    def wording(self, sentence: int, without: Iterable[Mention] = ()) -> str:
        """The sentence without its names and figures."""
        letters = list(self.sentences[sentence])
        named = (mention for mention in self.mentions_in(sentence) if mention.is_name or mention.is_figure)
        for mention in (*named, *without):
            if mention.sentence == sentence:
                letters[mention.start : mention.end] = " " * (mention.end - mention.start)
        return " ".join("".join(letters).split())

    def _joined(self, by_importance: Iterable[int], longest: int, always: Collection[int]) -> str:
        kept = set(always)
        length = sum(len(self.sentences[place]) for place in kept)
        for place in by_importance:
            if place not in kept and length + len(self.sentences[place]) <= longest:
                kept.add(place)
                length += len(self.sentences[place])
        return " ".join(_closed(self.sentences[place]) for place in sorted(kept))


def _closed(sentence: str) -> str:
    """A headline has no full stop, and would run on into the story."""
    return f"{sentence}." if sentence[-1].isalnum() else sentence
