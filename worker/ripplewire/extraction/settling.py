"""The judge's last questions about the changes that it accepted: does each replace or join, and from when?"""

from collections.abc import Callable, Iterator, Mapping, Sequence

from ripplewire.extraction.choosing import ACCEPTED, Edit, accepted, edits, needs_telling_apart, rival_relation
from ripplewire.extraction.dating import BORNE_OUT, Start, dates_to_judge, start_of
from ripplewire.extraction.findings import Finding, doubted
from ripplewire.extraction.holdings import Slot
from ripplewire.extraction.readings import PLAIN_CUE, Reading, Readings
from ripplewire.extraction.statements import Mode, dated, has_several, statement
from ripplewire.extraction.story import Story
from ripplewire.extraction.when import Dated
from ripplewire.models.judging import Claim

Weigh = Callable[[Sequence[Claim]], list[float]]


def settle(
    scores: Mapping[Reading, float], story: Story, readings: Readings, weigh: Weigh
) -> Iterator[tuple[Finding, Reading]]:
    found = accepted(scores)
    for edit in edits(found, scores, _joining(found, story, readings, weigh)):
        reading, slot = edit.reading, edit.reading.slot
        sentence = _fullest_sentence(reading, story)
        start = _start(edit, sentence, story, weigh)
        finding = Finding(
            op=edit.op,
            subject=slot.subject.name,
            subject_id=slot.subject.id,
            relation=slot.relation,
            object=reading.value,
            valid_from=start.valid_from,
            text=story.sentences[sentence],
            confidence=round(edit.score, 3),
        )
        is_inferred = not slot.is_stored and slot.profile.values and reading.cue < PLAIN_CUE
        inferred = "the report does not spell its relation out" if is_inferred else None
        rival = rival_relation(reading, scores)
        mistaken = rival and f"its relation may be {rival} instead"
        for doubt in filter(None, (*edit.doubts, reading.doubt, start.doubt, inferred, mistaken)):
            finding = doubted(finding, doubt)
        yield finding, reading


def _joining(found: Sequence[Reading], story: Story, readings: Readings, weigh: Weigh) -> set[Slot]:
    """A board with one stored member looks like a post with one holder, until the report says otherwise."""
    claims: dict[Slot, Claim] = {}
    for reading in found:
        if needs_telling_apart(reading, found):
            slot, subject = reading.slot, reading.slot.subject.name
            holders = [mention.sentence for mention in story.mentions if readings.held_value(mention, slot)]
            if holders:
                said = statement(Mode.STAYS, subject, reading.label, slot.held[0], is_many=True)
            else:
                said = has_several(subject, reading.label)
            claims.setdefault(slot, story.claim(said, [*holders[:1], *reading.sentences]))
    return {slot for slot, score in zip(claims, weigh(list(claims.values())), strict=True) if score >= ACCEPTED}


def _fullest_sentence(reading: Reading, story: Story) -> int:
    """The story's own sentence rather than its headline, which has no date and only half of each name."""
    place = reading.mention.sentence
    is_a_headline = story.sentences[place][-1].isalnum()
    later = (m.sentence for m in story.mentions if m.text == reading.mention.text and m.sentence > place)
    return next(later, place) if is_a_headline else place


def _start(edit: Edit, sentence: int, story: Story, weigh: Weigh) -> Start:
    """A successor's date is often given for the departure: "retires in June, and will be succeeded by"."""
    sides = [edit.reading, *filter(None, [edit.departure])]
    places = list(dict.fromkeys([sentence, *(side.mention.sentence for side in sides)]))
    dates = [date for date in dates_to_judge(story, places) if date.iso != edit.reading.value]
    judged = dict.fromkeys(dates, 0.0)
    for side in sides:
        if max(judged.values(), default=1) < BORNE_OUT:
            claims = [story.claim(_dated(side, date), [*places, *side.sentences]) for date in dates]
            judged = dict(zip(dates, weigh(claims), strict=True))
    return start_of(story, sentence, judged)


def _dated(reading: Reading, date: Dated) -> str:
    slot = reading.slot
    return dated(reading.mode, slot.subject.name, reading.label, reading.value, f"{date.lead}{date.phrase}")
