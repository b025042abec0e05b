"""When a change takes effect. Code lists the dates near it, and the judge says which is the change's own. Pure."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from typing import NamedTuple

from ripplewire.extraction.story import Story
from ripplewire.extraction.when import Dated, dates_in, speaks_of_taking_effect, speaks_of_the_future

# A date this recent needs no judge: were it only the day of the announcement, little would be lost.
_RECENT = timedelta(days=7)
_MOST_DATES = 3
BORNE_OUT = 0.5
# The judge is lax about dates, so it is not offered one from an aside: "who joined in 2001", "its editor since 2016".
_ASIDE = re.compile(r"(?:\b(?:who|which|whose|had|after)\b[^,]*|, [^,]*\b(?:since|from) |\buntil )$")


class Start(NamedTuple):
    valid_from: str | None
    doubt: str | None = None


def dates_to_judge(story: Story, sentences: Sequence[int]) -> list[Dated]:
    """Those of the change's own sentences, and any date to come in one such as "She starts on 1 June" soon after."""
    own = [
        dated
        for place in sentences
        for dated in _dates(story, place)
        if _is_ahead(dated, story.reported) or not _ASIDE.search(story.sentences[place], 0, dated.start)
    ]
    if any(_is_recent(dated, story.reported) for dated in own):
        own = [dated for dated in own if _is_ahead(dated, story.reported)]
    after = range(min(sentences) + 1, min(max(sentences) + 3, len(story.sentences)))
    following = [
        dated
        for place in after
        if speaks_of_taking_effect(story.sentences[place])
        for dated in _dates(story, place)
        if _is_ahead(dated, story.reported)
    ]
    found = {dated.iso: dated for dated in reversed(own + following) if not _is_recent(dated, story.reported)}
    return [dated for dated in reversed(found.values()) if dated.iso][:_MOST_DATES]


def start_of(story: Story, sentence: int, judged: dict[Dated, float]) -> Start:
    reported, own = story.reported, _dates(story, sentence)
    is_announced = speaks_of_the_future(story.sentences[sentence])
    best = max(judged, key=judged.__getitem__, default=None)
    if best and judged[best] >= BORNE_OUT:
        if not _is_underway(best, reported):
            is_old = int((best.iso or "")[:4]) < reported.year - 1
            return Start(best.iso, "it dates from long before the report" if is_old else None)
        return Start(None, f'its date is unclear: the report says "{best.lead}{best.phrase}"' if is_announced else None)
    if is_announced:
        # Holding a change back is safer than applying it early.
        ahead = [dated for dated in judged if _is_ahead(dated, reported) and "until" not in dated.lead]
        if soonest := min(ahead, key=lambda dated: dated.iso or "", default=None):
            return Start(soonest.iso, f'its date is a guess: the report says "{soonest.lead}{soonest.phrase}"')
        if not any("immediate" in text for text in story.sentences):
            return Start(None, "the report speaks of the future and gives no date, so it would apply at once")
    if unclear := next((dated for dated in own if not dated.iso and dated.phrase[0].isdigit()), None):
        return Start(None, f'its date is unclear: the report says "{unclear.phrase}"')
    recent = [dated.iso for dated in own if _is_recent(dated, reported) and not _is_underway(dated, reported)]
    is_alone = len({dated.iso for dated in own if _is_recent(dated, reported)}) == 1
    return Start(recent[0] if recent and is_alone else None)


def _dates(story: Story, sentence: int) -> list[Dated]:
    names = [mention for mention in story.mentions_in(sentence) if mention.is_name]
    return [
        dated
        for dated in dates_in(story.sentences[sentence], story.reported)
        if not any(name.start < dated.end and dated.start < name.end for name in names)
    ]


def _is_ahead(dated: Dated, reported: date) -> bool:
    return (dated.iso or "") > reported.isoformat()


def _is_underway(dated: Dated, reported: date) -> bool:
    """The report's own day, month or year. Its start could precede the value that the change replaces."""
    return dated.iso is not None and reported.isoformat().startswith(dated.iso)


def _is_recent(dated: Dated, reported: date) -> bool:
    is_a_day = len(dated.iso or "") == len("2025-03-01")
    return is_a_day and (reported - _RECENT).isoformat() <= (dated.iso or "") <= reported.isoformat()
