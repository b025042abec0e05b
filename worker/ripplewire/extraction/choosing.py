"""From the readings that the judge accepts to one consistent set of edits. Pure."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ripplewire.extraction.holdings import Slot
from ripplewire.extraction.kinds import Kind
from ripplewire.extraction.readings import PLAIN_CUE, Reading
from ripplewire.extraction.statements import Mode

# On the tuning reports, the default judge gave true changes 0.9 or more, and denials, talks and bids under 0.1.
ACCEPTED = 0.85
# The judge is less sure of a stiff wording, such as "football is the sport of the Lisbon derby", even where the report
# spells the relation out.
_ACCEPTED_IF_SPELT_OUT = 0.6
# How much a reading's promise counts against the judge's score, which hardly tells near synonyms apart.
_WEIGHT_OF_PROMISE = 0.15


@dataclass(frozen=True)
class Edit:
    op: str
    reading: Reading
    score: float
    doubts: tuple[str, ...] = ()
    departure: Reading | None = None  # of the value that it replaces, whose sentence may carry the date


def accepted(scores: Mapping[Reading, float]) -> list[Reading]:
    """Best first, and one for each thing that the report says: a name has one meaning, and two names one relation."""
    vacated = {reading.slot for reading, score in scores.items() if reading.mode is Mode.LEAVES and score >= ACCEPTED}
    ranked = sorted(
        (reading for reading, score in scores.items() if score >= _bar(reading, vacated)),
        key=lambda r: (not r.slot.is_stored, r.mode is Mode.HOLDS, -scores[r] - _WEIGHT_OF_PROMISE * r.promise),
    )
    kept: list[Reading] = []
    for reading in ranked:
        rivals = [other for other in kept if _says_the_same(reading, other)]
        # "Chairman and chief executive" changes two keys to one value, and spells both out.
        is_a_second_post = reading.slot.is_stored and reading.mode is Mode.ARRIVES and reading.cue >= PLAIN_CUE
        if not rivals or (is_a_second_post and all(other.slot != reading.slot for other in rivals)):
            kept.append(reading)
    return kept


def _bar(reading: Reading, vacated: Collection[Slot]) -> float:
    is_the_only_fact = reading.mode is Mode.HOLDS and reading.is_bare
    # The judge doubts that one who "will become mayor" is the new mayor, yet is sure that the old one goes.
    is_a_successor = reading.mode is Mode.ARRIVES and reading.slot in vacated
    return _ACCEPTED_IF_SPELT_OUT if (is_the_only_fact or is_a_successor) and reading.cue >= PLAIN_CUE else ACCEPTED


def needs_telling_apart(reading: Reading, readings: Sequence[Reading]) -> bool:
    """Whether it is still open if the value replaces the held one, or joins it."""
    slot = reading.slot
    has_left = any(other.slot == slot and other.mode is Mode.LEAVES for other in readings)
    is_open = bool(slot.held) and not (slot.is_many or slot.profile.is_ruled or has_left)
    return is_open and reading.mode is not Mode.LEAVES and not reading.mention.is_figure


def edits(readings: Sequence[Reading], scores: Mapping[Reading, float], joining: Collection[Slot]) -> list[Edit]:
    """`joining` are the keys whose new value stands beside the one that they hold."""
    by_slot = defaultdict(list)
    for reading in readings:
        by_slot[reading.slot].append(reading)
    found = [edit for slot, own in by_slot.items() for edit in _of_slot(own, scores, slot.is_many or slot in joining)]
    return sorted(found, key=lambda edit: (edit.reading.mention.sentence, edit.reading.mention.start))


def _of_slot(readings: Sequence[Reading], scores: Mapping[Reading, float], is_many: bool) -> list[Edit]:
    leaving = [reading for reading in readings if reading.mode is Mode.LEAVES]
    coming = [reading for reading in readings if reading.mode is not Mode.LEAVES]
    ends = [Edit("end", reading, scores[reading]) for reading in leaving]
    if not coming:
        return ends
    best, *others = coming
    are_side_by_side = others and not (best.slot.held or best.slot.profile.is_ruled or best.mention.is_figure)
    if is_many or are_side_by_side:
        several = () if is_many else ("the report gives this relation several values",)
        return [Edit("add", reading, scores[reading], several) for reading in coming] + ends
    doubts = tuple(f"the report may also mean {other.value}" for other in others[:1])
    if best.mode is Mode.HOLDS and best.slot.held and not leaving:
        doubts += ("the report states it, but not as a change",)
    return [Edit("set", best, scores[best], doubts, departure=next(iter(leaving), None))]


def _says_the_same(reading: Reading, other: Reading) -> bool:
    if Mode.LEAVES in (reading.mode, other.mode):
        return (reading.mode, reading.slot, reading.value) == (other.mode, other.slot, other.value)
    ours, theirs = ({r.value, r.mention.text, *r.mention.stored} for r in (reading, other))
    is_reversed = reading.slot.subject.name in theirs and other.slot.subject.name in ours
    return is_reversed or (_may_share_a_subject(reading, other) and not ours.isdisjoint(theirs))


def _may_share_a_subject(reading: Reading, other: Reading) -> bool:
    """Beside a stored post that a person takes up, "chair of the Board" is only another name for it."""
    is_one_post = reading.slot.relation == other.slot.relation and Kind.PERSON in reading.mention.kinds
    return reading.slot.subject == other.slot.subject or (
        is_one_post and reading.slot.is_stored != other.slot.is_stored
    )


def rival_relation(reading: Reading, scores: Mapping[Reading, float]) -> str | None:
    """Another stored key that the judge would give the same value, where the report spells neither out."""
    if reading.mode is Mode.LEAVES or reading.cue >= PLAIN_CUE:
        return None
    believed = (other for other, score in scores.items() if score >= ACCEPTED and other.slot.is_stored)
    rivals = (other for other in believed if other.slot != reading.slot and _says_the_same(reading, other))
    return next((other.slot.relation for other in rivals if other.slot.subject == reading.slot.subject), None)
