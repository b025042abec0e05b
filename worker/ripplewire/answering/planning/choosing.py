"""Choosing among the ledger's readings of a question, or declining to."""

from collections.abc import Sequence
from dataclasses import replace

from pydantic import BaseModel

from ripplewire.answering import prompts
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.planning import relevance
from ripplewire.answering.planning.clues import Clues
from ripplewire.answering.planning.doubts import Audit
from ripplewire.answering.planning.drafts import Job
from ripplewire.answering.planning.proposing import propose
from ripplewire.answering.planning.scoring import Scored
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.planning.terms import with_terms
from ripplewire.language.cues import Cue
from ripplewire.language.direction import Form, form_of
from ripplewire.language.roles import Role, is_idle
from ripplewire.language.spelling import Likeness, likeness
from ripplewire.language.wording import spoken
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.queries import Query, is_variable
from ripplewire_producers.text import match_key

_RIVALS_WEIGHED = 6
_READINGS_KEPT = 30
_TIED = 0.02
_FAR_BEHIND = 3.0
# Log odds that a relation is the one asked for. Between these two, the language model decides.
_UNLIKELY, _LIKELY = -0.1, 2.0
_CERTAIN = 3.5


class Choice(BaseModel):
    """It holds no value of any fact, so it can be kept."""

    query: Query | None = None  # the best reading, even if there are doubts
    not_understood: list[str] = []
    doubted: dict[str, list[str]] = {}  # by `outline`, the words that other readings leave out
    wanted: list[list[str]] = []  # for each noun that was not understood, the stored relations that it could mean
    is_sure: bool = False
    is_spelt: bool = False  # the question says each of the query's relations by name
    is_the_models: bool = False  # a model wrote it, or declined to
    restrictions: list[str] = []  # words that the query does not apply, which is harmless only for a single answer
    notes: list[str] = []
    nearest: Query | None = None  # the closest that the ledger can answer
    rejected: list[str] = []  # relations of the named entity that were judged not to be the one asked for


def outline(query: Query) -> str:
    """Where it starts, and its relations."""
    names = [term for pattern in query.match[:1] for term in (pattern.subject, pattern.object) if not is_variable(term)]
    return " > ".join(map(match_key, [*names, *(pattern.relation for pattern in query.match)]))


class Chooser:
    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        vocabulary = inquiry.vocabulary()
        self._question = with_terms(inquiry.question, vocabulary.relations[: vocabulary.stored])
        self._clues = Clues(self._question, vocabulary)
        # A relation that is itself a question is matched as a whole, by the chains, and not word by word.
        worded = [relation for relation in inquiry.relations if form_of(relation) is not Form.QUESTION]
        self._survey = Survey(inquiry.snapshot, worded)
        self._readings = propose(self._question, self._survey, self._clues)

    def queries(self, most: int) -> list[Query]:
        """The likeliest that the ledger can answer."""
        return [self._query(scored) for scored in self._readings if scored.draft.is_stored][:most]

    def choose(self) -> Choice:
        """Raises `AmbiguousName`."""
        question = self._question
        if not self._readings:
            meaningful = [index for index, token in enumerate(question.tokens) if token.carries_meaning]
            return Choice(not_understood=question.phrases(meaningful) or [question.text])
        best = self._readings[0]
        rejected: list[str] = []
        is_sure = best.draft.is_stored and self._audit(best).is_evident()
        if not is_sure and best.draft.is_stored and not best.draft.is_one_hop:
            is_sure = self._audit(best).holds_together()
        if is_sure and not best.draft.is_one_hop and (others := self._other_nouns(best)):
            return Choice(
                query=self._query(best),
                not_understood=question.phrases(others),
                doubted=self._doubted(),
                wanted=self._wanted(best, others),
            )
        # A longer reading that is stored and plainly worded shows that one hop is too few, whatever else it lacks.
        if not is_sure and not (len(best.draft.hops) > 1 and best.draft.is_stored and self._is_spelt(best)):
            judged, rejected = self._judge_one_hop(best)
            best, is_sure = judged or best, judged is not None
        doubts = self._doubts(best)
        not_understood = question.phrases(doubts)
        if not is_sure and not not_understood and best.draft.is_stored:
            doubts = self._audit(best).weak_words()
            not_understood = question.phrases(doubts) or [question.text]
        if is_sure and (not_understood := self._unconfirmed_names(best)):
            is_sure = False
        return Choice(
            query=self._query(best),
            doubted=self._doubted() if not is_sure or len(best.draft.edges) > 2 else {},
            not_understood=not_understood,
            wanted=self._wanted(best, doubts),
            is_sure=is_sure,
            is_spelt=self._is_spelt(best),
            restrictions=question.phrases(self._audit(best).restrictions()),
            notes=self._notes(best),
            nearest=next(iter(self.queries(1)), None),
            rejected=rejected,
        )

    def _is_spelt(self, scored: Scored) -> bool:
        worded = zip(scored.draft.edges, scored.words, strict=True)
        return all(word is not None and self._clues.is_spelt(word, edge.relation) for edge, word in worded)

    def _wanted(self, scored: Scored, doubts: Sequence[int]) -> list[list[str]]:
        question, clues = self._question, self._clues
        roles = question.roles(scored.draft.names)
        nouns = [place for place in doubts if roles[place] is Role.LINK and not is_idle(question.word(place))]
        return [[relation for relation in clues.relations if clues.may_mean(noun, relation)] for noun in nouns]

    def _doubted(self) -> dict[str, list[str]]:
        doubts: dict[str, list[str]] = {}
        for scored in self._readings[:_READINGS_KEPT]:
            if scored.draft.is_stored:
                doubts.setdefault(
                    outline(self._query(scored)), self._question.phrases(self._audit(scored).grave_doubts())
                )
        return {key: words for key, words in doubts.items() if words}

    def _judge_one_hop(self, best: Scored) -> tuple[Scored | None, list[str]]:
        by_step: dict[object, Scored] = {}
        for scored in self._readings:
            is_a_rival = scored.draft.is_one_hop and scored.draft.is_stored and scored.cost < best.cost + _FAR_BEHIND
            if is_a_rival and not self._doubts(scored) and not scored.misfits:
                by_step.setdefault((scored.draft.start, scored.draft.edges[0].step), scored)
        if not (rivals := list(by_step.values())[:_RIVALS_WEIGHED]):
            return None, []
        rivals = [rival for rival in rivals if rival.draft.names == rivals[0].draft.names]
        odds = relevance.odds_of(replace(self._inquiry, question=self._question), self._clues, self._survey, rivals)
        chance, winner = max(zip(odds, rivals, strict=True), key=lambda pair: pair[0])
        is_certain = chance >= _CERTAIN or winner.draft.edges[0].fits_its_period
        if not is_certain and self._names_another(winner):
            return None, [rival.draft.edges[0].relation for rival in rivals]
        is_likely = chance >= _LIKELY or (chance >= _UNLIKELY and self._model_agrees(winner))
        if is_likely and (is_certain or self._is_the_same_noun(winner)):
            return winner, []
        return None, [rival.draft.edges[0].relation for rival in rivals]

    def _names_another(self, scored: Scored) -> bool:
        """Whether the question's own word is a relation that is known to be a different one, as "mother" is."""
        clues, relation = self._clues, scored.draft.edges[0].relation
        roles = self._question.roles(scored.draft.names)
        words = [place for place in clues.places if roles[place] not in (Role.NONE, Role.LABEL, Role.KIND)]
        if any(clues.is_spelt(place, relation) or clues.is_taught(place, relation) for place in words):
            return False
        vocabulary = self._inquiry.vocabulary()
        return any(vocabulary.are_apart(other, relation) for place in words for other in clues.named_by(place))

    def _is_the_same_noun(self, scored: Scored) -> bool:
        """A dentist is very like a doctor, so "the dentist of X" needs more than likeness to be read as `doctor`."""
        question, relation = self._question, scored.draft.edges[0].relation
        roles = question.roles(scored.draft.names)
        # "How many NURSES" is no more `beds` than that.
        is_an_amount = question.said(Cue.COUNT) and self._survey.profile(relation).holds_figures
        naming = (Role.LINK, Role.HEAD) if is_an_amount else (Role.LINK,)
        nouns = [index for index, role in enumerate(roles) if role in naming and not is_idle(question.word(index))]
        return len(nouns) != 1 or self._means(nouns[0], relation, roles)

    def _other_nouns(self, scored: Scored) -> list[int]:
        """In a longer reading, the nouns that are only like the relations that it takes them for."""
        roles = self._question.roles(scored.draft.names)
        return [
            word
            for edge, word in zip(scored.draft.edges, scored.words, strict=True)
            if word is not None and roles[word] is Role.LINK and not self._means(word, edge.relation, roles)
        ]

    def _means(self, noun: int, relation: str, roles: Sequence[Role]) -> bool:
        question, clues = self._question, self._clues
        if clues.is_spelt(noun, relation) or clues.is_taught(noun, relation) or is_idle(question.word(noun)):
            return True
        first = noun
        while roles[first - 1] is Role.MODIFIER:
            first -= 1
        prompt = prompts.same_relation(question.words_at([first, noun]), relation)
        return self._inquiry.dialogue.ask(prompt, prompts.parse_verdict, "compare two relations", remember=True)

    def _model_agrees(self, scored: Scored) -> bool:
        if self._inquiry.options.planner == "words":
            return False
        asked = relevance.masked(self._question, scored.draft, relevance.NOBODY)
        prompt = prompts.answers_it(asked, relevance.fact_of(scored.draft))
        return self._inquiry.dialogue.ask(prompt, prompts.parse_verdict, "judge a fact", remember=True)

    def _unconfirmed_names(self, scored: Scored) -> list[str]:
        unconfirmed = []
        for name, meaning in zip(scored.draft.names, scored.draft.meanings, strict=True):
            rivals = {
                other.draft.meanings[other.draft.names.index(name)]
                for other in self._readings
                if other.cost <= scored.cost + _TIED and name in other.draft.names and other.draft.is_stored
            }
            if len(name.stored) > 1 and len(rivals := rivals.intersection(name.stored)) > 1:
                raise AmbiguousName(name.text, [{"subject": rival, "subject_id": ""} for rival in sorted(rivals)])
            if name.guessed and meaning in name.stored and meaning not in name.places:
                prompt = prompts.same_entity(name.text, meaning, doubting=False)
                if not self._inquiry.dialogue.ask(prompt, prompts.parse_verdict, "compare two names", remember=True):
                    unconfirmed.append(name.text)
        return unconfirmed

    def _notes(self, scored: Scored) -> list[str]:
        draft, question = scored.draft, self._question
        notes = [
            f'"{name.text}" is taken to mean {meaning}.'
            for name, meaning in zip(draft.names, draft.meanings, strict=True)
            if likeness(name.text, meaning) is not Likeness.SAME
        ]
        for edge, word in zip(draft.edges, scored.words, strict=True):
            if word is not None and edge.job is Job.HOP and not self._clues.is_spelt(word, edge.relation):
                notes.append(f'"{question.tokens[word].text}" is taken to mean "{spoken(edge.relation)}".')
        described = [omission.place for omission in scored.omissions if omission.role in (Role.LABEL, Role.MODIFIER)]
        if unchecked := [
            phrase
            for phrase in question.phrases(described)
            if not phrase.islower() or self._audit(scored).restrictions()
        ]:
            notes.append(f"Taken as description, and not checked: {', '.join(unchecked)}.")
        return notes

    def _doubts(self, scored: Scored) -> list[int]:
        return self._audit(scored).doubts()

    def _audit(self, scored: Scored) -> Audit:
        return Audit(self._question, self._clues, scored)

    def _query(self, scored: Scored) -> Query:
        return scored.draft.as_query(self._question.chosen_ids)
