"""The times that a question may mean for each part of a draft."""

from collections.abc import Iterator
from dataclasses import replace

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.naming import Name
from ripplewire.answering.planning.drafts import Draft, Edge, Job, Node
from ripplewire.answering.planning.survey import Survey
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue, Said
from ripplewire.language.dates import DateWords
from ripplewire.language.roles import looks_like_a_verb
from ripplewire.language.wording import ARTICLES
from ripplewire_producers.queries import Condition, Time, is_variable, literal

_ORDERS = {Cue.FIRST: "first", Cue.LAST: "last", Cue.PREVIOUS: "previous", Cue.NEXT: "next"}
_HAS_NO_TERMS = 0.5
_UNSAID_MEANWHILE = 0.1  # "Carter's vice president"
_SHARED_WITHIN = 2  # tokens: "share A LEAD ACTOR"
_SWAPS = ("mov", "chang", "switch")
_PAST = frozenset({"was", "were", "did", "had"})
_PRESENT = frozenset({"is", "are", "does", "do"})


class Timing:
    def __init__(self, question: Question, survey: Survey) -> None:
        self._question = question
        self._survey = survey
        self._words = {token.word for token in question.tokens}

    def with_holder(self, draft: Draft, name: Name) -> Iterator[Draft]:
        """A name that only says when: "before Obama", "while Carter was president"."""
        for meaning in name.stored if draft.can_use(name) else ():
            holder = Node(literal(meaning), self._survey.named(meaning))
            for index, edge in enumerate(draft.edges):
                if edge.job is Job.HOP and is_variable(edge.far.term):
                    named = draft.naming(name, meaning)
                    if edge.near.things and self._survey.cross(
                        holder.things, Step(edge.relation, not edge.step.inverse)
                    ):
                        yield from self._next_to(self._implied(named, index), index, name, holder)
                    yield from self._meanwhile(named, index, name, holder)

    def with_return(self, draft: Draft) -> Iterator[Draft]:
        """Going back along a relation finds a holder's neighbours in time, or the others that share a value."""
        hops = draft.hops
        index = next((index for index, edge in enumerate(hops) if edge.job is Job.RETURN), None)
        if index is None:
            yield draft
            return
        origin, back = hops[index - 1].near, hops[index]
        if draft.names and origin == draft.start and not is_variable(origin.term):
            for timed in self._next_to(draft.timing(index - 1, ever=True), index, draft.names[0], origin):
                termed = self._has_terms(hops[index - 1])
                yield timed.changing(index - 1, replace(timed.edges[index - 1], unworded=0.6 if termed else None))
        sharing = self._question.said(Cue.SAME)
        if back.unworded is not None and not sharing:
            return
        for said in sharing:
            if self._question.word(said.first).startswith(("same", "shar")):  # What is shared is named next.
                draft = draft.changing(index - 1, replace(hops[index - 1], before=said.last + _SHARED_WITHIN))
        cues = [place for said in self._question.said(Cue.SAME, Cue.ALSO) for place in said.indexes]
        others = [Condition(value=back.far.term, test="!=", to=origin.term)]
        excludes = is_variable(back.far.term) and (bool(cues) or back is not hops[-1])
        yield draft.adding(where=others if excludes else (), claimed=cues)

    def all(self, draft: Draft) -> Iterator[Draft]:
        drafts = [draft]
        for date in self._question.dates:
            if draft.claimed.isdisjoint(self._question.indexes(date)):
                drafts += [dated for one in drafts for dated in self._dated(one, date)]
        drafts += [ordered for one in drafts for ordered in self._ordered(one)]
        return map(self._with_its_tense, drafts)

    def _next_to(self, draft: Draft, index: int, name: Name, holder: Node) -> Iterator[Draft]:
        for said in self._question.said(Cue.BEFORE, Cue.AFTER):
            is_before = (said.cue is Cue.BEFORE) != self._is_the_doer(name, said)
            timed = draft.timing(index, **{"before" if is_before else "after": holder.term})
            distance = min(abs(name.first - said.last), abs(said.first - name.last))
            arrival = [
                place
                for began in self._question.said(Cue.BEGAN)
                if is_before and began.first == name.last
                for place in began.indexes
            ]
            yield timed.adding(claimed=[*said.indexes, *arrival], cost=0.2 * distance)

    def _is_the_doer(self, name: Name, said: Said) -> bool:
        """In "whom did Ann replace?" and "who was replaced by Ann?", Ann is the one who came after."""
        word = self._question.word(said.first)
        if word in ("before", "after", "prior", "ahead") or word.endswith(("or", "ors", "ment")):
            return name.last <= said.first and word in ("before", "after") and said.last == len(self._question.tokens)
        return (name.last <= said.first) != (self._question.word(said.last) == "by" or self._question.word(0) == "by")

    def _meanwhile(self, draft: Draft, index: int, name: Name, holder: Node) -> Iterator[Draft]:
        question, edge = self._question, draft.edges[index]
        asks_when = question.word(0) == "when" and not {"who", "what", "which"} & self._words
        said = None if asks_when else next(iter(question.said(Cue.MEANWHILE)), None)
        is_too_loose = draft.start.things is None and len(draft.hops) > 1
        if (
            is_too_loose
            or (said and name.first < said.first)
            or not self._has_terms(edge)
            or not (said or question.word(name.last) == "'s")
        ):
            return
        for towards in self._survey.steps_from(holder.things or frozenset()):
            reached = self._survey.cross(holder.things, towards)
            if not reached or not reached.is_dated or not (said or towards.inverse):
                continue
            far = Node(edge.near.term, edge.near.things) if towards.inverse else draft.new_variable()
            is_shared = far.things is None or bool(far.things & reached.things)
            if towards.inverse and is_shared and (towards.relation, False) == (edge.relation, edge.step.inverse):
                continue
            others = [(other, m) for other in question.names if draft.can_use(other) for m in other.stored[:1]]
            ends = [(draft, far if is_shared else draft.new_variable())]
            ends += [
                (draft.naming(other, m), Node(literal(m), None))
                for other, m in others
                if self._survey.named(m) & reached.things
            ]
            for named, end in ends:
                unworded = 0.3 if reached.has_ends else 3.0
                held = Edge(
                    holder, towards, end, Job.CONDITION, reached, Time(ever=True), unworded=unworded, beside=name.last
                )
                named = named.changing(index, replace(edge, before=said.first if said and said.first else None))
                both = named.adding(held, claimed=said.indexes if said else (), cost=0.2 if said else _UNSAID_MEANWHILE)
                yield both.timing(index, meanwhile=len(draft.edges))
                for cue, field in ((Cue.BEGAN, "when_began"), (Cue.ENDED, "when_ended")):
                    for change in question.said(cue):
                        if said and change.first > said.first:
                            yield both.timing(index, **{field: len(draft.edges)}).adding(claimed=change.indexes)

    def _dated(self, draft: Draft, date: DateWords) -> Iterator[Draft]:
        indexes = self._question.indexes(date)
        draft = draft.adding(claimed=indexes)
        timeable = [index for index, edge in enumerate(draft.edges) if edge.job is not Job.FIGURE or not draft.hops]
        # A fact whose producer gave no date would otherwise never have held in the past.
        dated = [index for index in timeable if (reached := draft.edges[index].reached) is None or reached.is_dated]
        if len(dated) > 1 and self._words & _PRESENT:
            yield from (self._near(draft.timing(index, during=date.period), index, indexes[0]) for index in dated)
        elif timeable:
            everything = draft
            for index in dated or timeable:
                everything = everything.timing(index, during=date.period)
            is_a_constant = all(self._survey.profile(draft.edges[index].relation).holds_dates for index in timeable)
            yield everything.adding(cost=1.0 if is_a_constant else 0.0)
        for cue, field in ((Cue.BEGAN, "began"), (Cue.ENDED, "ended")):
            for said in self._question.said(cue):
                for index in timeable:
                    # A firm that moved is one whose old address ended.
                    is_a_swap = (
                        self._question.word(said.first).startswith(_SWAPS)
                        and draft.edges[index].object != draft.end
                        and is_variable(draft.edges[index].object.term)
                    )
                    changed = draft.timing(index, **{"ended" if is_a_swap else field: date.period}).adding(
                        claimed=said.indexes
                    )
                    yield self._near(self._implied(changed, index), index, said.first)

    def _ordered(self, draft: Draft) -> Iterator[Draft]:
        for said in self._question.said(*_ORDERS, Cue.FORMER, Cue.ENDED, Cue.EVER):
            if not draft.claimed.isdisjoint(said.indexes):
                continue
            for index, edge in enumerate(draft.edges):
                if edge.job is Job.FIGURE or edge.time.before or edge.time.after:
                    continue
                if said.cue in _ORDERS:
                    timed = draft.timing(index, order=_ORDERS[said.cue])
                elif said.cue is not Cue.EVER:
                    timed = self._implied(draft.timing(index, former=True), index)
                elif edge.time == Time() and self._means_ever(said, edge):
                    timed = draft.timing(index, ever=True)
                else:
                    continue
                yield self._near(timed.adding(claimed=said.indexes), index, said.last)

    def _means_ever(self, said: Said, edge: Edge) -> bool:
        """ "All CEOs of Intel" are one after another; "all members of the board" are those of today."""
        if self._question.word(said.first) not in ("all", "every") or said.last - said.first > 1:
            return True
        return bool(edge.reached and edge.reached.replaces and not edge.step.inverse) and not self._question.said(
            Cue.NOW
        )

    def _with_its_tense(self, draft: Draft) -> Draft:
        """With no word of time, a date or a duration is of any tenure, and so is a past deed."""
        if self._question.said(Cue.NOW) and not (draft.give and draft.give.kind == "ended"):
            return draft
        give, words = draft.give, self._words
        for index, edge in enumerate(draft.edges):
            if edge.time != Time() or edge.job is Job.FIGURE:
                continue
            is_history = self._is_history(edge)
            if give and give.pattern == index and give.kind != "sources":
                is_running = bool(
                    words & ({"does", "will"} if give.kind == "ended" else {"has", "have", "is", "since"})
                )
                is_running &= give.kind in ("began", "ended", "duration")
                is_any_time = not is_running
            elif self._is_perfect():
                is_any_time = is_history
            else:
                is_about_a_holder = (give is not None and give.by is not None) or (
                    edge.step.inverse or not is_variable(edge.far.term) or "were" in words or "did" in words
                )
                is_any_time = (
                    is_history
                    and is_about_a_holder
                    and bool(words & _PAST)
                    and not words & _PRESENT
                    and not self._question.dates
                )
            if is_any_time:
                draft = draft.timing(index, ever=True)
        return draft

    def _is_history(self, edge: Edge) -> bool:
        """The facts that name a holder do not show that another has since taken the place."""
        if edge.reached is None or not edge.reached.is_dated:
            return False
        return self._has_terms(edge) if edge.step.inverse else edge.reached.has_ends

    def _is_perfect(self) -> bool:
        """ "Which firms has Ann run?", and not "which firms have a listed owner?"."""
        words = [token.word for token in self._question.tokens]
        opening = next((index for index, word in enumerate(words) if word in ("has", "have")), None)
        if opening is None or self._words & _PRESENT:
            return False
        verbs = [
            index
            for index, word in enumerate(words)
            if index > opening and (looks_like_a_verb(word) or word in ("had", "been", "run"))
        ]
        return any(words[index - 1] not in ARTICLES and not words[index].endswith("ing") for index in verbs)

    def _implied(self, draft: Draft, index: int) -> Draft:
        """ "Joined" and "left" need no word for the relation."""
        edge = draft.edges[index]
        return (
            draft.changing(index, replace(edge, unworded=0.8))
            if edge.unworded is None and self._has_terms(edge)
            else draft
        )

    def _near(self, draft: Draft, index: int, token: int) -> Draft:
        edge = draft.edges[index]
        placed = draft.changing(index, replace(edge, beside=token))
        return placed.adding(cost=0.1 if self._has_terms(edge) else _HAS_NO_TERMS)

    def _has_terms(self, edge: Edge) -> bool:
        return bool(edge.reached and edge.reached.has_ends) or self._survey.profile(edge.relation).has_terms
