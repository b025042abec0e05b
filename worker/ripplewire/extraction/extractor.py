"""From a report's text to proposed events. The ledger and a language model propose, and a judge decides."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from time import monotonic

from ripplewire.answering.directory import Directory
from ripplewire.extraction import prompt
from ripplewire.extraction.choosing import ACCEPTED, accepted
from ripplewire.extraction.findings import Extraction
from ripplewire.extraction.holdings import Holdings
from ripplewire.extraction.kinds import Kind
from ripplewire.extraction.mentions import Mention, find_mentions
from ripplewire.extraction.novelty import Novelty
from ripplewire.extraction.profiles import Profiler
from ripplewire.extraction.readings import FAINT_CUE, PLAIN_CUE, Reading, Readings
from ripplewire.extraction.relations import Relations
from ripplewire.extraction.sentences import paragraphs_of, sentences_of
from ripplewire.extraction.settling import settle
from ripplewire.extraction.statements import ANNOUNCEMENT, Mode, statement
from ripplewire.extraction.story import Story
from ripplewire.extraction.suggestions import Suggestions, Unfounded, locate
from ripplewire.index.embeddings import Embeddings
from ripplewire.language.direction import Form, form_of
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.asking import whole_reply
from ripplewire.models.base import LanguageModel, Prompt
from ripplewire.models.judging import Claim, Judge
from ripplewire.models.tagging import Tagger
from ripplewire_producers.moments import Moment, to_datetime

# The most readings that are judged for each passage of a report, in the first round and in each later one.
_CHANGES = 16
_AFTERTHOUGHTS = 6
_LIKELIEST = 2
_ANNOUNCED = 0.5
_LONGEST_SENTENCE = 1_200


@dataclass(frozen=True)
class Models:
    judge: Judge
    tagger: Tagger
    language: LanguageModel
    embeddings: Embeddings
    seconds: float  # for one call


class Extractor:
    """Safe to share between threads."""

    def __init__(self, models: Models, directory: Directory) -> None:
        self.models = models
        self.directory = directory
        self.profiler = Profiler(models.tagger)
        self.is_lasting = lru_cache(maxsize=10_000)(self._is_lasting)

    def extract(self, text: str, reported: Moment, snapshot: Snapshot) -> Extraction:
        """Raises `ModelError` if any call fails, so that a report is never half read."""
        sentences = sentences_of(unicodedata.normalize("NFC", text))
        legible = [sentence for sentence in sentences if len(sentence) <= _LONGEST_SENTENCE]
        story = self._story(legible, reported, snapshot, has_paragraphs=len(paragraphs_of(text)) > 1)
        extraction = _Report(self, story, Holdings(snapshot, reported, self.profiler)).read()
        too_long = f"it is longer than {_LONGEST_SENTENCE:,} characters"
        extraction.skipped += [(sentence, too_long) for sentence in sentences if sentence not in legible]
        return extraction

    def weigh(self, claims: Sequence[Claim]) -> list[float]:
        return self.models.judge.weigh(claims, monotonic() + self.models.seconds) if claims else []

    def ask(self, asked: Prompt) -> str:
        return whole_reply(self.models.language, asked, monotonic() + self.models.seconds)

    def _story(self, sentences: list[str], reported: Moment, snapshot: Snapshot, has_paragraphs: bool) -> Story:
        day = to_datetime(reported.micros).astimezone(snapshot.zone).date()
        tags = self.models.tagger.tag(sentences)
        with self.directory.names(snapshot) as index:
            mentions = find_mentions(sentences, tags, index, day)
        return Story(sentences, _standing(mentions, snapshot), day, has_paragraphs)

    def _is_lasting(self, relation: str) -> bool:
        return prompt.is_lasting(self.ask(prompt.attribute_prompt(relation)))


class _Report:
    """The reading of one report, in three rounds. Each takes up only what those before it left unexplained."""

    def __init__(self, extractor: Extractor, story: Story, holdings: Holdings) -> None:
        self._extractor = extractor
        self._story = story
        self._holdings = holdings
        self._relations = Relations(holdings.relations, extractor.models.embeddings)
        self._readings = Readings(story, holdings, self._relations)
        self._holders = self._readings.holders()
        self._passages = list(_passages(story.sentences))
        self._scores: dict[Reading, float] = {}
        self._reasons: dict[int, str] = {}  # why a sentence gave nothing

    def read(self) -> Extraction:
        self._judge(self._readings.changes(), _CHANGES)
        if self._story.is_bare:
            # The model's word for the relation tells near synonyms apart, and one short sentence costs it little.
            self._judge(self._readings.afterthoughts(self._unexplained()), _AFTERTHOUGHTS)
            self._consult_the_model()
            self._judge(self._new_keys(), _AFTERTHOUGHTS)
        else:
            self._judge([*self._readings.afterthoughts(self._unexplained()), *self._new_keys()], _AFTERTHOUGHTS)
            self._consult_the_model()
        novelty = Novelty(self._holdings, self._relations, self._extractor.directory)
        findings = []
        for finding, reading in settle(self._scores, self._story, self._readings, self._extractor.weigh):
            if self._holdings.is_foreseen(reading.slot, reading.value, ends=finding.op == "end"):
                self._reasons[reading.mention.sentence] = "the ledger already has this change"
            else:
                findings.append(novelty.noted(finding))
        used = {finding.text for finding in findings}
        skipped = [(text, self._reason(place)) for place, text in enumerate(self._story.sentences) if text not in used]
        return Extraction(findings, skipped)

    def _new_keys(self) -> Iterator[Reading]:
        found = accepted(self._scores)
        if not (found and self._story.is_bare):
            faintest = PLAIN_CUE if found or self._is_commentary else FAINT_CUE
            yield from self._readings.new_keys(self._unexplained(), faintest)

    def _consult_the_model(self) -> None:
        for passage in self._passages:
            loose = self._loose_ends(passage)
            background = [place for place in loose if not self._wordy_keys(place) and self._is_commentary]
            self._reasons |= dict.fromkeys(background, "it changes no stored fact, and the article announces no change")
            if wanted := [place for place in loose if place not in background]:
                self._ask_the_model(wanted)

    @cached_property
    def _is_commentary(self) -> bool:
        """An article whose lead announces no change. The model would find chatter in it, and take long to do so."""
        if not self._story.is_an_article:
            return False
        (score,) = self._extractor.weigh([self._story.claim_on_the_lead(ANNOUNCEMENT)])
        return score < _ANNOUNCED

    def _wordy_keys(self, place: int) -> int:
        """How many keys the sentence may give a value in common words, such as an outlook. No list holds those."""
        changed = {reading.slot for reading in accepted(self._scores) if reading.mode is not Mode.LEAVES}
        wordy = (slot for slot in self._readings.slots.keys() - changed if Kind.WORDS in slot.profile.values)
        return sum(self._readings.cue(slot.relation, place) >= PLAIN_CUE for slot in wordy)

    def _judge(self, readings: Iterable[Reading], most: int) -> None:
        """The most promising of each passage, each statement once."""
        judged = {reading.statement for reading in self._scores}
        ranked: dict[str, Reading] = {}
        for reading in sorted(readings, key=lambda reading: -reading.promise):
            if reading.statement not in judged:
                ranked.setdefault(reading.statement, reading)
        chosen = []
        for passage in self._passages:
            chosen += [reading for reading in ranked.values() if reading.mention.sentence in passage][:most]
        scores = self._extractor.weigh([reading.claim(self._story) for reading in chosen])
        self._scores.update(zip(chosen, scores, strict=True))

    def _unexplained(self) -> list[Mention]:
        found = accepted(self._scores)
        used = {name for reading in found for name in (reading.value, reading.mention.text, reading.slot.subject.name)}
        used |= self._holders
        used |= {word for reading in found for word in reading.slot.relation.split()}  # "ambassador to France"
        return [mention for mention in self._story.mentions if used.isdisjoint((mention.text, *mention.stored))]

    def _loose_ends(self, passage: list[int]) -> list[int]:
        """A sentence's place, once for each fact that it may still hold. The model is slow, and asked for no more."""
        found = [reading for reading in accepted(self._scores) if reading.mention.sentence in passage]
        if self._story.is_bare:
            return [] if any(reading.mode is not Mode.LEAVES for reading in found) else passage
        places = [place for place in passage for _ in range(self._wordy_keys(place))]
        names = [mention for mention in self._story.mentions if mention.is_name and mention.sentence <= passage[-1]]
        spoken_for = {reading.mention.sentence for reading in found}
        seen = set()
        for mention in self._unexplained():
            is_open = mention.sentence in passage and mention.sentence not in spoken_for and mention.text not in seen
            is_a_value = mention.is_name or (mention.is_figure and Kind.DATE not in mention.kinds and not found)
            earlier = [name for name in names if (name.sentence, name.start) < (mention.sentence, mention.start)]
            if is_open and is_a_value and any(self._may_relate(name, mention) for name in earlier[-3:]):
                places.append(mention.sentence)
            seen.add(mention.text)
        return places

    def _may_relate(self, name: Mention, other: Mention) -> bool:
        return name.text != other.text and not self._readings.are_related(name, other)

    def _ask_the_model(self, loose: list[int]) -> None:
        # A sentence that opens with no name may lean on the one before for its subject.
        leaning = [place for place in loose if place and not any(m.start == 0 for m in self._story.mentions_in(place))]
        passage = sorted({*loose, *(place - 1 for place in leaning)})
        text = " ".join(self._story.sentences[place] for place in passage)
        reply = self._extractor.ask(prompt.facts_prompt(text, most=len(loose) + (len(passage) > len(set(loose)))))
        triples = prompt.triples_in(reply)
        if triples is None:
            self._reasons |= dict.fromkeys(passage, f"the model's reply could not be read: {reply[:100]!r}")
        for triple in triples or []:
            try:
                self._try(triple, passage)
            except Unfounded as error:
                places = [place for place in passage if triple.object in self._story.sentences[place]] or passage
                self._reasons[places[0]] = f"dropped {' > '.join(triple)[:200]}: {error}"

    def _try(self, triple: prompt.Triple, passage: list[int]) -> None:
        snapshot = self._holdings.snapshot
        with self._extractor.directory.names(snapshot) as index:
            located = [locate(name, self._story, passage, index) for name in (triple.subject, triple.object)]
        named, value = _standing(located, snapshot)
        if self._relates(named, value):
            return
        suggestions = Suggestions(self._story, self._holdings, self._relations, self._readings)
        suggestions.check(named, value)
        is_stored = suggestions.is_stored(triple.relation)
        relation = triple.relation.lower()
        is_lasting = is_stored or self._extractor.is_lasting(relation) or self._is_taken_up(relation, named, value)
        if is_lasting or self._story.is_bare:
            readings = list(suggestions.in_ledger_terms(triple.relation, named, value))
            self._judge(readings, _LIKELIEST)
            if not self._relates(named, value):
                self._judge(readings, _AFTERTHOUGHTS - _LIKELIEST)
        if is_lasting and not is_stored and not self._relates(named, value):
            self._judge([suggestions.under_a_new_relation(triple.relation, named, value)], 1)
        if not self._relates(named, value):
            raise Unfounded("the report does not bear it out" if is_lasting else "it is a passing matter")

    def _is_taken_up(self, relation: str, named: Mention, value: Mention) -> bool:
        """A small model calls "auditor" a passing matter. But a role that the report gives a new holder is a post."""
        is_a_role = form_of(relation) is Form.NOUN and relation in self._story.wording(value.sentence).lower()
        if not (is_a_role and named.is_name and value.is_name):
            return False
        said = statement(Mode.ARRIVES, named.text, relation, value.text)
        return self._extractor.weigh([self._story.claim(said, [value.sentence, named.sentence])])[0] >= ACCEPTED

    def _relates(self, named: Mention, value: Mention) -> bool:
        """Whether an accepted reading already does, either way round."""
        ours, theirs = {named.text, *named.stored}, {value.text, *value.stored}
        pairs = [(reading.slot.subject.name, reading.value) for reading in accepted(self._scores)]
        return any((left in ours and right in theirs) or (left in theirs and right in ours) for left, right in pairs)

    def _reason(self, sentence: int) -> str:
        if sentence in self._reasons:
            return self._reasons[sentence]
        mentions = self._story.mentions_in(sentence)
        for mention in mentions:
            if mention.is_name and mention.stored and not self._readings.subjects(mention):
                meanings = [subject for name in mention.stored[:5] for subject in self._holdings.namesakes(name)]
                listed = ", ".join(subject.id or subject.name for subject in meanings[:5])
                return f'"{mention.text}" fits several entities: {listed}'
        own = [reading for reading in self._scores if reading.mention.sentence == sentence]
        if own and self._scores[best := max(own, key=self._scores.__getitem__)] >= 0.5:
            if any(reading.slot == best.slot for reading in accepted(self._scores)):
                return "its change is proposed from another sentence"
            return f'the judge was unsure ({self._scores[best]:.2f}) that "{best.statement}"'
        return "it reports no change of a lasting fact"


def _standing(mentions: Sequence[Mention], snapshot: Snapshot) -> list[Mention]:
    """The directory also lists retracted names, and several names of one entity."""
    known = snapshot.known_names({name for mention in mentions for name in mention.stored})
    checked = []
    for mention in mentions:
        entities = {snapshot.identities.key_of(name, None): name for name in reversed(mention.stored) if name in known}
        checked.append(replace(mention, stored=tuple(reversed(entities.values()))))
    return checked


def _passages(sentences: Sequence[str]) -> Iterator[list[int]]:
    passage: list[int] = []
    for place, sentence in enumerate(sentences):
        if passage and sum(len(sentences[other]) + 1 for other in passage) + len(sentence) > prompt.LONGEST_PASSAGE:
            yield passage
            passage = []
        passage.append(place)
    if passage:
        yield passage
