"""Tying a question's other names, figures and dates to a path."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ripplewire.answering.chains.graph import Step
from ripplewire.answering.naming import Name
from ripplewire.answering.planning.clues import Clues
from ripplewire.answering.planning.drafts import Draft, Edge, Job, Node
from ripplewire.answering.planning.survey import Survey, Things
from ripplewire.answering.reading import Question
from ripplewire.language.cues import Cue, Said
from ripplewire.language.dates import DateWords
from ripplewire.language.numerals import FigureWords
from ripplewire.language.roles import Role
from ripplewire_producers.queries import Condition, Test, Time, is_variable, literal

_TESTS: dict[Cue, Test] = {
    Cue.MORE: ">",
    Cue.LESS: "<",
    Cue.AT_LEAST: ">=",
    Cue.AT_MOST: "<=",
    Cue.OLDER: ">",
    Cue.NEWER: "<",
}
_DATE_TESTS: dict[str, Test] = {"since": ">=", "until": "<=", "after": ">", "before": "<"}
_REACH = 4  # how many tokens before a name or figure its cue may stand
_NAMES_A_KIND = 0.7
_ALL_OF_THE_KIND = 0.5
_FALSE_CLAIM = 0.3
_UNSEEN_CLAIM = 0.8


class Conditions:
    def __init__(self, question: Question, survey: Survey, clues: Clues) -> None:
        self._question = question
        self._survey = survey
        self._clues = clues

    def with_name(self, draft: Draft, name: Name) -> Iterator[Draft]:
        if not draft.can_use(name):
            return
        for meaning in name.stored or ([name.text] if name.sure else []):
            named = draft.naming(name, meaning)
            node = Node(literal(meaning), self._survey.named(meaning))
            yield from self._as_the_end(named, name, node)
            yield from self._as_excepted(named, name, node)
            if name.stored:
                yield from self._as_a_condition(named, name, node)
        if name.places:
            named = draft.naming(name, name.text)
            places = frozenset().union(*map(self._survey.named, name.places))
            nodes = [draft.new_variable(places)]
            if self._question.is_yes_or_no and draft.hops and self._is_of_its_kind(draft.hops[-1], places):
                nodes.append(draft.end)
            for node in nodes:
                within = named.adding(where=[Condition(value=node.term, test="in", to=literal(name.text))], cost=0.1)
                yield from [within] if node is draft.end else self._as_a_condition(within, name, node)

    def with_figure(self, draft: Draft, figure: FigureWords) -> Iterator[Draft]:
        indexes = self._question.indexes(figure)
        cues = [
            *self._before(indexes[0], *_TESTS),
            *(
                s
                for s in self._question.said(*_TESTS)
                if s.first - indexes[-1] in (1, 2) and s.cue in (Cue.AT_LEAST, Cue.AT_MOST)
            ),
        ]
        said = cues[0] if cues else None
        claimed = [*indexes, *(said.indexes if said else ())]
        for fetched, value in self.figures_of(draft, beside=indexes[0], dates=False, said=said):
            test = Condition(value=value.term, test=_TESTS[said.cue] if said else "=", to=figure.text)
            yield fetched.adding(where=[test], claimed=claimed)

    def with_date_as_a_value(self, draft: Draft, date: DateWords) -> Iterator[Draft]:
        """ "Founded in 1987"."""
        indexes = self._question.indexes(date)
        ends = date.period.model_dump(exclude_none=True)
        for fetched, value in self.figures_of(draft, beside=indexes[0], dates=True):
            tests = [Condition(value=value.term, test=_DATE_TESTS[end], to=bound) for end, bound in ends.items()]
            if date.period.since and date.period.since == date.period.until:
                tests = [Condition(value=value.term, test="=", to=date.period.since)]
            yield fetched.adding(where=tests, claimed=indexes)

    def figures_of(
        self, draft: Draft, beside: int, dates: bool | None, said: Said | None = None
    ) -> Iterator[tuple[Draft, Node]]:
        """Each figure that something on the path has. A word such as "oldest" needs no word for the relation."""
        is_of_age = said is not None and said.cue in (Cue.OLDER, Cue.NEWER)
        for node in draft.path():
            if (node.things is None and draft.edges) or (
                draft.hops and node == draft.start and not is_variable(node.term)
            ):
                continue
            for relation in self._relations_of(node):
                profile = self._survey.profile(relation)
                reached = profile.holds_figures and self._survey.cross(node.things, Step(relation))
                if reached and (dates is None or dates == profile.holds_dates or not dates):
                    value = draft.new_variable()
                    unworded = 0.4 if is_of_age and profile.holds_dates else None
                    edge = Edge(node, Step(relation), value, Job.FIGURE, reached, unworded=unworded, beside=beside)
                    yield draft.adding(edge), value

    def with_a_kind(self, draft: Draft) -> Iterator[Draft]:
        """ "Which SENATORS are Independent?" asks only for those who are the senator of something."""
        used = {edge.relation for edge in draft.edges}
        for relation in self._clues.relations:
            if relation not in used and self._clues.strength(relation) >= _NAMES_A_KIND:
                step = Step(relation, inverse=True)
                for node in draft.variables():
                    if node.things and (reached := self._survey.cross(node.things, step)):
                        yield self._of_the_kind(draft, Edge(node, step, draft.new_variable(), Job.KIND, reached))

    def _of_the_kind(self, draft: Draft, edge: Edge) -> Draft:
        """A senator must be one now. But a club is one for good, even if no stored player has it as their `club`."""
        if self._clues.holds_people(edge.relation):
            return draft.adding(edge)
        things, holders = edge.near.things or frozenset(), edge.reached.things if edge.reached else frozenset()
        shown = self._survey.cross(holders, Step(edge.relation))
        sure = things & shown.things if shown else frozenset()
        if not set(self._survey.steps_from(things - sure)) <= set(self._survey.steps_from(sure)):
            return draft.adding(replace(edge, time=Time(ever=True)))
        roles = self._question.roles(draft.names)
        nouns = [word for word in self._clues.words_for(edge.relation) if roles[word] in (Role.HEAD, Role.KIND)]
        return draft.adding(claimed=nouns[:1], cost=_ALL_OF_THE_KIND)

    def _as_the_end(self, draft: Draft, name: Name, node: Node) -> Iterator[Draft]:
        """The path leads to this name, or is claimed to."""
        if (
            not draft.hops
            or not is_variable(draft.end.term)
            or draft.start.things is None
            or draft.edges[-1].far != draft.end
        ):
            return
        edge = draft.edges[-1]
        things = node.things or frozenset()
        if self._survey.cross(things, Step(edge.relation, not edge.step.inverse)):
            cost = 0.0 if edge.reached and edge.reached.things & things else _FALSE_CLAIM
            edge = replace(edge, unworded=0.5 if edge.unworded is None else edge.unworded)
        elif self._question.is_yes_or_no and self._question.word(name.first - 1) not in (
            "in",
            "from",
            "within",
            "at",
            "a",
            "an",
        ):
            cost = _UNSEEN_CLAIM  # But a town's name does not show that the town is not IN some country.
        else:
            return
        if not any(condition.value == draft.end.term for condition in draft.where):
            yield replace(draft.changing(len(draft.edges) - 1, replace(edge, far=node)).adding(cost=cost), end=node)

    def _as_a_condition(self, draft: Draft, name: Name, node: Node) -> Iterator[Draft]:
        if draft.start.things is None:
            return  # The path that starts from this name says the same.
        negations = [said for said in self._before(name.first, Cue.NOT) if draft.claimed.isdisjoint(said.indexes)]
        if negations and is_variable(node.term):
            return  # "Not in Texas" would need a condition inside the absent pattern.
        for towards in self._survey.steps_from(node.things or frozenset()):
            step = Step(towards.relation, not towards.inverse)
            for near in draft.variables():
                if near.things and (reached := self._survey.cross(near.things, step)):
                    edge = Edge(near, step, node, Job.CONDITION, reached, absent=bool(negations), beside=name.first)
                    yield draft.adding(edge, claimed=negations[0].indexes if negations else ())

    def _as_excepted(self, draft: Draft, name: Name, node: Node) -> Iterator[Draft]:
        for said in self._before(name.first, Cue.EXCEPT):
            if (
                draft.hops
                and is_variable(draft.end.term)
                and self._is_of_its_kind(draft.hops[-1], node.things or frozenset())
            ):
                yield draft.adding(
                    where=[Condition(value=draft.end.term, test="!=", to=node.term)], claimed=said.indexes
                )

    def _is_of_its_kind(self, edge: Edge, things: Things) -> bool:
        return self._survey.cross(things, Step(edge.relation, not edge.step.inverse)) is not None

    def _relations_of(self, node: Node) -> Sequence[str]:
        own = (
            [step.relation for step in self._survey.steps_from(node.things) if not step.inverse] if node.things else []
        )
        if node.things is None and self._question.said(Cue.OLDER, Cue.NEWER):
            own = self._clues.relations[:50]
        return list(dict.fromkeys([*self._clues.worded(10), *own]))

    def _before(self, index: int, *cues: Cue) -> list[Said]:
        """Nearest first."""
        return [said for said in self._question.said(*cues)[::-1] if 0 <= index - said.last < _REACH]
