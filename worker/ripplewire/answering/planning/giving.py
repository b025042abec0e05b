"""The things that a question may want from a path: its values, a count, a verdict, a date, an extreme."""

from collections.abc import Iterator
from dataclasses import replace

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.planning.conditions import Conditions
from ripplewire.answering.planning.drafts import Draft, Edge, Job, Node
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue, Said
from ripplewire.language.wording import FORMS_OF_BE, label_words
from ripplewire_producers.queries import Condition, Give, Kind, is_variable, literal

_DEGREES = (Cue.MORE, Cue.LESS, Cue.OLDER, Cue.NEWER, Cue.EARLIER, Cue.LATER, Cue.LONGER, Cue.SHORTER)
_NO_VERB_OF_CHANGE = 0.9  # "When was X born?" is about a value, and not about when some fact began to hold
_HAS_NO_TERMS = 0.4


class Giving:
    def __init__(self, question: Question, survey: Survey, conditions: Conditions) -> None:
        self._question = question
        self._survey = survey
        self._conditions = conditions

    def all(self, draft: Draft) -> Iterator[Draft]:
        yield from self._comparisons(draft)
        if not self._question.is_yes_or_no:
            yield from self._extremes(draft)
        if not draft.edges:
            yield from self._overviews(draft)
        elif self._question.is_yes_or_no:
            is_checked = not is_variable(draft.end.term) or len(draft.names) > 1 or bool(draft.where)
            asks_if_any = any(token.word in ("have", "has", "there", "any") for token in self._question.tokens)
            if is_checked or asks_if_any:
                yield replace(draft, give=Give(kind="verdict")).adding(cost=0 if is_checked else 0.5)
        else:
            yield from self._about_a_fact(draft)
            if is_variable(draft.end.term):
                yield from self._values(draft)

    def _values(self, draft: Draft) -> Iterator[Draft]:
        last = draft.hops[-1] if draft.hops else None
        profile = self._survey.profile(last.relation) if last and not last.step.inverse else None
        holds_figures = profile is not None and profile.holds_figures
        fitting = self._question.said(Cue.COUNT, Cue.DURATION, Cue.WHEN) if holds_figures else []
        yield draft.adding(claimed=(index for said in fitting for index in said.indexes))
        for said in self._question.said(Cue.COUNT):
            counted = replace(draft, give=Give(kind="count", of=draft.end.term))
            yield counted.adding(claimed=said.indexes, cost=1.0 if holds_figures else 0.0)

    def _about_a_fact(self, draft: Draft) -> Iterator[Draft]:
        question = self._question
        ends, begins = question.said(Cue.ENDED), question.said(Cue.BEGAN)
        for index, edge in enumerate(draft.edges):
            if edge.job is not Job.HOP or edge is not draft.hops[-1]:
                continue
            for said in question.said(Cue.SOURCES):
                if question.word(said.first) in label_words(edge.relation):
                    continue  # "source of energy"
                yield replace(draft, give=Give(kind="sources", pattern=index)).adding(claimed=said.indexes)
            has_terms = bool(edge.reached and edge.reached.has_ends) or self._survey.profile(edge.relation).has_terms
            if edge.reached and not edge.reached.is_dated:
                continue  # All that is known is when it was reported.
            termed = draft.adding(cost=0 if has_terms else _HAS_NO_TERMS)
            if edge.unworded is None and (has_terms and (edge.step.inverse or ends)):
                termed = termed.changing(index, replace(edge, unworded=1.0))
            for said in question.said(Cue.DURATION):
                yield replace(termed, give=Give(kind="duration", pattern=index)).adding(claimed=said.indexes, cost=0.3)
            if not (ends or begins or (edge.reached and edge.reached.has_ends) or not is_variable(edge.far.term)):
                continue
            for said in [said for said in question.said(Cue.WHEN) if self._asks(said)][:1]:
                cues = [*said.indexes, *(place for cue in ends or begins for place in cue.indexes)]
                dated = replace(termed, give=Give(kind="ended" if ends else "began", pattern=index))
                yield dated.adding(claimed=cues, cost=0.1 if ends or begins else _NO_VERB_OF_CHANGE)

    def _asks(self, said: Said) -> bool:
        """ "When" can also join two clauses."""
        return said.last - said.first > 1 or not any(
            self._question.word(n) in ("who", "what", "which") for n in range(said.first)
        )

    def _extremes(self, draft: Draft) -> Iterator[Draft]:
        question = self._question
        if not is_variable(draft.end.term):
            return
        for said in question.said(*_DEGREES):
            is_among_the_named = any(condition.test == "one of" for condition in draft.where)
            if not draft.claimed.isdisjoint(said.indexes) or not (
                said.is_superlative(question.tokens) or is_among_the_named
            ):
                continue
            used = draft.adding(claimed=said.indexes)
            for fetched, value in self._figures(used, said):
                kind: Kind = "highest" if self._wants_greater(said, fetched.edges[-1]) else "lowest"
                yield replace(fetched, give=Give(kind=kind, of=draft.end.term, by=value.term))
            of = draft.start if is_among_the_named else draft.end
            can_count = bool(draft.hops) and self._can_be_counted(draft.hops[-1], is_among_the_named)
            if can_count and said.cue in (Cue.MORE, Cue.LESS) and said.is_of_number(question.tokens):
                kind = "commonest" if said.cue is Cue.MORE else "rarest"
                yield replace(used, end=of, give=Give(kind=kind, of=of.term)).adding(cost=0.3)
            if draft.hops and said.cue in (Cue.LONGER, Cue.SHORTER):
                kind = "longest" if said.cue is Cue.LONGER else "shortest"
                yield replace(used, end=of, give=Give(kind=kind, of=of.term, pattern=len(draft.hops) - 1)).adding(
                    cost=0.3
                )

    def _can_be_counted(self, edge: Edge, is_of_each_subject: bool) -> bool:
        """Two firms have one `profit` each, whether it is "high" or 5 million."""
        profile = self._survey.profile(edge.relation)
        is_always_one = not (edge.step.inverse or profile.holds_several or profile.has_terms)
        return not profile.holds_figures and not (is_of_each_subject and is_always_one)

    def _comparisons(self, draft: Draft) -> Iterator[Draft]:
        """ "Is A older than B?", and "which firms have more staff than B?"."""
        question = self._question
        for name in question.names:
            than = name.first - 1 - (question.word(name.first - 1) == "the")
            degrees = [said for said in question.said(*_DEGREES) if said.last <= than]
            if (
                question.word(than) not in ("than", "before", "after")
                or not draft.can_use(name)
                or len(name.stored) > 1
            ):
                continue
            degrees = (
                degrees if question.word(than) == "than" else [s for s in question.said(*_DEGREES) if s.first == than]
            )
            meaning = name.stored[0] if name.stored else name.text
            rival = Node(literal(meaning), self._survey.named(meaning))
            for said in degrees[-1:]:
                for fetched, value in self._figures(draft.naming(name, meaning).adding(claimed=said.indexes), said):
                    own, theirs = fetched.edges[-1], fetched.new_variable()
                    test = Condition(
                        value=value.term, test=">" if self._wants_greater(said, own) else "<", to=theirs.term
                    )
                    edge = Edge(rival, Step(own.relation), theirs, Job.FIGURE, own.reached, unworded=0)
                    if question.is_yes_or_no:
                        yield replace(fetched.adding(edge, where=[test]), give=Give(kind="verdict"))
                    elif is_variable(draft.end.term):
                        yield from self._values(fetched.adding(edge, where=[test]))

    def _figures(self, draft: Draft, said: Said) -> Iterator[tuple[Draft, Node]]:
        of_dates = True if said.cue in (Cue.EARLIER, Cue.LATER) else None
        return self._conditions.figures_of(draft, said.first, of_dates, said)

    def _wants_greater(self, said: Said, edge: Edge) -> bool:
        if said.cue in (Cue.OLDER, Cue.NEWER):
            return (said.cue is Cue.OLDER) != self._survey.profile(edge.relation).holds_dates
        return said.cue in (Cue.MORE, Cue.LATER, Cue.LONGER)

    def _asks_what_it_is(self, draft: Draft) -> bool:
        """ "Who is X?", or the name alone."""
        words = {token.word for index, token in enumerate(self._question.tokens) if index not in draft.names[0].indexes}
        return words <= {"who", "what", "the", *FORMS_OF_BE}

    def _overviews(self, draft: Draft) -> Iterator[Draft]:
        question = self._question
        if question.is_yes_or_no or draft.where:
            return
        name = draft.start.term if draft.names else None
        abouts = [index for said in question.said(Cue.ABOUT) for index in said.indexes]
        if name and not question.dates and (abouts or self._asks_what_it_is(draft)):
            yield replace(draft, give=Give(kind="about", of=name)).adding(claimed=abouts, cost=0.2)
        for said in question.said(Cue.CHANGES):
            during = question.dates[0].period if question.dates else None
            dated = question.indexes(question.dates[0]) if question.dates else []
            changes = replace(draft, give=Give(kind="changes", of=name, during=during))
            yield changes.adding(claimed=[*said.indexes, *abouts, *dated], cost=0.2)
