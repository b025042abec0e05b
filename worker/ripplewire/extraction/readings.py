"""The ledger proposes: each change that a report could mean for the things that it names."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations

from ripplewire.extraction.holdings import Holdings, Slot, Subject
from ripplewire.extraction.kinds import FIGURES, Fit, Kind, fit
from ripplewire.extraction.mentions import Mention
from ripplewire.extraction.relations import Relations
from ripplewire.extraction.statements import Mode, label_in, statement
from ripplewire.extraction.story import Story
from ripplewire.extraction.when import speaks_of_the_future
from ripplewire.language.spelling import Likeness, likeness
from ripplewire.models.judging import Claim

_MOST_MEANINGS = 3
_REACH = 6  # sentences between a value and the nearest mention of its subject or holder
# Cues, as `Relations.cues` scores them. Below the first, the tuning sentences never meant the relation; from the second
# up, they spelt it out.
FAINT_CUE = 0.33
PLAIN_CUE = 0.55
_RELATIONS_A_SENTENCE = 3


@dataclass(frozen=True)
class Reading:
    mode: Mode
    slot: Slot
    label: str  # the relation, as the judge is told it
    value: str
    mention: Mention  # of the value
    sentences: tuple[int, ...]  # the value's, then those that name the subject or its holder
    cue: float  # how strongly that sentence suggests the relation
    promise: float  # readings are judged in this order, and it settles ties
    doubt: str | None = None
    is_bare: bool = False  # the report says nothing else

    @property
    def statement(self) -> str:
        return statement(self.mode, self.slot.subject.name, self.label, self.value, self.slot.is_many)

    def claim(self, story: Story) -> Claim:
        return story.claim(self.statement, self.sentences)


class Readings:
    def __init__(self, story: Story, holdings: Holdings, relations: Relations) -> None:
        self._story = story
        self._holdings = holdings
        self._relations = relations
        self.subjects = cache(self._subjects)
        self._cues = cache(lambda sentence: relations.cues(story.wording(sentence)))
        # The stored keys that the report touches, each with the mentions of its subject or its holder.
        self.slots: dict[Slot, list[Mention]] = {}
        for mention in story.mentions:
            for slot in self._slots_touched_by(mention):
                self.slots.setdefault(slot, []).append(mention)

    def changes(self) -> Iterator[Reading]:
        """A new value of the usual kind for a stored key, or the end of one that it holds."""
        for slot, anchors in self.slots.items():
            for mention in _within_reach(self._story.mentions, anchors):
                if held := self.held_value(mention, slot):
                    if not slot.profile.values <= FIGURES:
                        yield self._reading(Mode.LEAVES, slot, held, mention, anchors, bonus=0.2)
                elif self._fit(mention, slot) is Fit.SAME:
                    yield from self.of_value(Mode.ARRIVES, slot, mention, anchors)

    def holders(self) -> set[str]:
        """The names that the report gives beside a subject whose values they already are."""
        return {
            mention.text
            for slot, anchors in self.slots.items()
            for mention in _within_reach(self._story.mentions, anchors)
            if self.held_value(mention, slot) and any(anchor.text != mention.text for anchor in anchors)
        }

    def afterthoughts(self, unexplained: Sequence[Mention]) -> Iterator[Reading]:
        """For what `changes` did not explain: a value of another kind, or a plain statement."""
        for slot, anchors in self.slots.items():
            for mention in _within_reach(unexplained, anchors):
                fitting, cue = self._fit(mention, slot), self.cue(slot.relation, mention.sentence)
                if fitting is Fit.NEAR or (fitting is Fit.UNUSUAL and cue >= FAINT_CUE):
                    yield from self.of_value(Mode.ARRIVES, slot, mention, anchors)
                if fitting and self.may_state_plainly(slot, mention, cue):
                    yield from self.of_value(Mode.HOLDS, slot, mention, anchors)

    def new_keys(self, unexplained: Sequence[Mention], faintest: float) -> Iterator[Reading]:
        """A stored relation between two things of one sentence. `faintest` is the least cue that it needs."""
        loose = set(unexplained)
        for sentence in sorted({mention.sentence for mention in loose}):
            distinct = {mention.text: mention for mention in reversed(self._story.mentions_in(sentence))}
            for subject, value in permutations(reversed(distinct.values()), 2):
                if subject.is_name and (subject in loose or value in loose):
                    yield from self._on_new_keys(subject, value, faintest)

    def may_state_plainly(self, slot: Slot, mention: Mention, cue: float) -> bool:
        """Whether a value may replace the held one though the report speaks of no change.

        Neither "Nebraska-based Acme" nor "its 300 employees in Lund" replaces anything. So unless the value is a
        person, the report must say nothing else.
        """
        if not slot.held:
            return cue >= FAINT_CUE
        if slot.is_many:
            return cue >= PLAIN_CUE
        is_bare = self._story.is_bare and mention.end >= self._story.sentences[0].rfind(" ")
        is_meant = (is_bare and cue >= FAINT_CUE) or (Kind.PERSON in mention.kinds and cue >= PLAIN_CUE)
        return is_meant and not any(self.held_value(other, slot) for other in self._story.mentions)

    def of_value(
        self, mode: Mode, slot: Slot, mention: Mention, anchors: Sequence[Mention], bonus: float = 0.0
    ) -> Iterator[Reading]:
        """One reading for each thing that the mention can mean. The ledger's own names come first."""
        if self.held_value(mention, slot) or mention.text in (anchor.text for anchor in anchors):
            return
        bonus += 0.1 * self._fit(mention, slot)
        meanings = [name for name in mention.stored if self._can_mean(mention, name, slot)][:_MOST_MEANINGS]
        for name in meanings:
            if not self._holdings.is_same(name, slot.subject.name):
                doubt = _doubt_about(mention, name) if len(meanings) == 1 else f'"{mention.text}" fits several names'
                yield self._reading(mode, slot, name, mention, anchors, bonus + 0.05, doubt)
        if mention.guessed or not mention.stored:
            yield self._reading(mode, slot, mention.text, mention, anchors, bonus)

    def _subjects(self, mention: Mention) -> list[Subject]:
        """Of several that fit, only one whose stored values the report also names."""
        fitting = [subject for name in mention.stored for subject in self._holdings.namesakes(name)]
        if len(fitting) <= 1:
            return fitting
        known = [subject for subject in fitting[:12] if self._holdings.slots_of(subject)]
        if len(known) > 1 or (mention.guessed and len(fitting) > _MOST_MEANINGS):
            known = [subject for subject in known if self._has_a_named_value(subject, mention)]
        return known if len(known) == 1 else []

    def subject_or_new(self, mention: Mention) -> Subject | None:
        """None for a name that fits several stored ones."""
        if Kind.PLACE in mention.kinds and mention.guessed:
            return Subject(mention.text)
        subjects = self.subjects(mention)
        return subjects[0] if subjects else None if mention.stored else Subject(mention.text)

    def are_related(self, first: Mention, second: Mention) -> bool:
        """Whether the ledger holds one as a value of the other."""
        return any(
            self.held_value(value, slot)
            for named, value in ((first, second), (second, first))
            for subject in self.subjects(named)
            for slot in self._holdings.slots_of(subject)
        )

    def held_value(self, mention: Mention, slot: Slot) -> str | None:
        held = (self._holdings.restated(name, slot) for name in (mention.text, *mention.stored[:12]))
        return next(filter(None, held), None)

    def cue(self, relation: str, sentence: int) -> float:
        return self._cues(sentence).get(relation, 0.0)

    def mode_for_a_new_key(self, mention: Mention, relation: str) -> Mode:
        """An article's background counts only where it spells out a relation that the ledger keeps."""
        must_be_news = self._story.is_an_article and self.cue(relation, mention.sentence) < PLAIN_CUE
        is_announced = speaks_of_the_future(self._story.sentences[mention.sentence])
        return Mode.ARRIVES if must_be_news or is_announced else Mode.HOLDS

    def _on_new_keys(self, subject_mention: Mention, mention: Mention, faintest: float) -> Iterator[Reading]:
        subject = self.subject_or_new(subject_mention)
        if not subject or self.are_related(subject_mention, mention):
            return
        cues = self._cues(mention.sentence)
        # A key that the subject has was tried already. A fainter relation would only be another name for it.
        own = [slot for slot in self._holdings.slots_of(subject) if self._fit(mention, slot) >= Fit.NEAR]
        faintest = max([faintest, *(cues.get(slot.relation, 0.0) for slot in own)])
        found = 0
        for relation in sorted(cues, key=lambda relation: -cues[relation])[: 3 * _RELATIONS_A_SENTENCE]:
            if cues[relation] < faintest or found == _RELATIONS_A_SENTENCE:
                break
            slot = self._holdings.slot(subject, relation)
            subject_fit = fit(subject_mention.kinds, slot.profile.subjects)
            if not slot.is_stored and self._may_pair(subject_mention, mention, slot):
                found += 1
                # A subject usually comes before its value.
                bonus = 0.05 * (subject_fit - Fit.SAME) - 0.05 * (subject_mention.start > mention.start) - 0.1
                mode = self.mode_for_a_new_key(mention, relation)
                yield from self.of_value(mode, slot, mention, [subject_mention], bonus)

    def _may_pair(self, named: Mention, value: Mention, slot: Slot) -> bool:
        """The judge takes almost any two names that stand together for related, so a busy report needs a close fit."""
        subject_fit, value_fit = fit(named.kinds, slot.profile.subjects), self._fit(value, slot)
        if min(subject_fit, value_fit) < Fit.NEAR:
            return False
        if self._story.is_bare:
            return True
        is_in_range = not slot.profile.is_categorical or self._is_a_value(value, slot)
        is_known = bool(self._holdings.slots_of(slot.subject))
        return (is_known or subject_fit is value_fit is Fit.SAME) and is_in_range

    def _slots_touched_by(self, mention: Mention) -> Iterable[Slot]:
        is_common = not mention.is_name and not any(map(str.islower, mention.stored))
        if mention.is_figure or is_common:
            return []
        slots = [slot for subject in self.subjects(mention) for slot in self._holdings.slots_of(subject)]
        # "Britain's Keir Starmer resigned" names the United Kingdom only through its holder.
        if Kind.PERSON in mention.kinds and len(mention.stored) == 1:
            slots += self._holdings.slots_held_by(mention.stored[0])
        return slots

    def _has_a_named_value(self, subject: Subject, mention: Mention) -> bool:
        others = [other for other in self._story.mentions if other.text != mention.text]
        return any(self.held_value(other, slot) for slot in self._holdings.slots_of(subject) for other in others)

    def _fit(self, mention: Mention, slot: Slot) -> Fit:
        if not mention.is_name and self._relations.named(mention.text):  # "CEO" is no ticker.
            return Fit.NONE
        fitting = fit(mention.kinds, slot.profile.values)
        if fitting is not Fit.SAME and not mention.guessed and self._is_a_value(mention, slot):
            return Fit.SAME
        if mention.tagged and mention.kinds == {Kind.NAME} and slot.profile.values == {Kind.PERSON}:
            return Fit.NONE  # "American" is no president.
        is_common = Kind.WORDS in mention.kinds and bool(mention.stored)
        if is_common and not self._is_a_value(mention, slot):
            return min(fitting, Fit.UNUSUAL)
        is_only_capitals = not mention.is_name and mention.kinds == {Kind.NAME}
        return min(fitting, Fit.NEAR) if is_only_capitals else fitting

    def _is_a_value(self, mention: Mention, slot: Slot) -> bool:
        return any(self._holdings.is_a_value(name, slot.relation) for name in mention.stored[:_MOST_MEANINGS])

    def _can_mean(self, mention: Mention, name: str, slot: Slot) -> bool:
        """As a value, "Denver" may be "Denver, Colorado", but the Denver Broncos only where teams are the values."""
        if not mention.guessed:
            return True
        is_loose = Kind.PLACE in mention.kinds or Kind.CODE in mention.kinds or len(mention.stored) > 1
        return not is_loose or name.startswith(f"{mention.text}, ") or self._holdings.is_a_value(name, slot.relation)

    def _reading(
        self,
        mode: Mode,
        slot: Slot,
        value: str,
        mention: Mention,
        anchors: Sequence[Mention],
        bonus: float = 0.0,
        doubt: str | None = None,
    ) -> Reading:
        nearest = sorted(anchors, key=lambda anchor: abs(anchor.sentence - mention.sentence))
        naming = [anchor for anchor in nearest if slot.subject.name in (anchor.text, *anchor.stored)]
        sentences = dict.fromkeys(place.sentence for place in (mention, *naming[:1], nearest[0]))
        distance = min(abs(nearest[0].sentence - mention.sentence), 3)
        cue = self.cue(slot.relation, mention.sentence)
        promise = cue + bonus - 0.05 * distance - 0.15 * (not naming)
        if naming and all(anchor.guessed for anchor in naming):
            doubt = doubt or _doubt_about(naming[0], slot.subject.name)
        label = label_in(slot.relation, self._story.sentences[mention.sentence])
        return Reading(mode, slot, label, value, mention, tuple(sentences), cue, promise, doubt, self._story.is_bare)


def _within_reach(mentions: Iterable[Mention], anchors: Iterable[Mention]) -> list[Mention]:
    near = {anchor.sentence + step for anchor in anchors for step in range(-_REACH, _REACH + 1)}
    return [mention for mention in mentions if mention.sentence in near]


def _doubt_about(mention: Mention, stored: str) -> str | None:
    is_plain = not mention.guessed or likeness(mention.text, stored) in (Likeness.SAME, Likeness.SHORTENED)
    is_adjective = mention.text.startswith(stored) and " " not in mention.text  # "Karelian"
    return None if is_plain or is_adjective or mention.text == stored else f'it takes "{mention.text}" for {stored}'
