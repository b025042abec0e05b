"""Plan a plain chain, read each hop from the ledger, and let the model recall only what it lacks."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from pydantic import ValidationError

from ripplewire.answering.chains import linking, memory
from ripplewire.answering.chains.graph import Graph, Step, Walk
from ripplewire.answering.chains.planner import Candidate, Plan, Planner
from ripplewire.answering.chains.support import SUPPORT, Support
from ripplewire.answering.chains.translating import as_chain, as_query
from ripplewire.answering.dating import names_one_time, on_its_day
from ripplewire.answering.dialogue import BadReply
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.memo import digest
from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.words import in_words
from ripplewire.answering.reading import without_dates
from ripplewire.answering.thought import recount
from ripplewire.answering.withholding import ambiguous, not_understood
from ripplewire.language.cues import Cue
from ripplewire.language.spelling import Likeness, likeness
from ripplewire.language.wording import asked_by, spoken
from ripplewire.ledger.identity import Entity
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, MissingHop

_PLAN_FORMAT = 4  # raise it when planning changes, so that stored plans are made again
_GAPS_BEFORE_SETTLING = 4
_MOST_GAPS = 12
_RELATIONS_SHOWN = 8


def answer_by_chain(inquiry: Inquiry, rejected: Collection[str], is_needed: bool) -> Outcome | None:
    """None if the question is no plain chain. `rejected` are relations that are known not to answer it in one hop.

    A model that cannot plan it fails the question only if the caller has nothing else to say: if this `is_needed`.
    """
    question = inquiry.question
    if (
        question.is_yes_or_no
        or question.said(Cue.COUNT, Cue.BEYOND, Cue.NOT, Cue.SAME)
        or (question.dates and not names_one_time(inquiry))
    ):
        return None
    undated = replace(inquiry, question=without_dates(question, inquiry.snapshot, inquiry.studies.directory))
    try:
        plan = _plan(undated, Graph(inquiry.snapshot, question.chosen_ids))
    except BadReply:
        if is_needed:
            raise
        return None
    candidates = [one for one in plan.candidates if len(one.steps) > 1 or one.steps[0].relation not in rejected]
    if not candidates:
        return None

    def follow(then: Inquiry) -> Outcome:
        moved = replace(undated, snapshot=then.snapshot, when=then.when)
        return _Follower(moved, Graph(then.snapshot, question.chosen_ids), candidates, rejected).follow()

    return on_its_day(follow)(inquiry)


def follow_query(inquiry: Inquiry, query: Query) -> Outcome | None:
    """For a query with a hop that the ledger lacks. None unless it is a plain chain about the present."""
    if (chain := as_chain(query)) is None:
        return None
    candidate = Candidate(start=chain[0], steps=chain[1], score=0)
    return _Follower(inquiry, Graph(inquiry.snapshot, inquiry.question.chosen_ids), [candidate]).follow()


def _plan(inquiry: Inquiry, graph: Graph) -> Plan:
    question, options = inquiry.question, inquiry.options
    key = digest("plan", _PLAN_FORMAT, inquiry.dialogue.model.name, question.text, options.model_dump())
    basis = digest([mention.text for mention in question.stored], inquiry.relations, inquiry.pool_version)
    try:
        kept = Plan.model_validate_json(inquiry.memo.get(key) or "")
    except ValidationError:
        kept = Plan(candidates=[])
    if kept.basis == basis:
        return kept
    plan = Planner(inquiry, graph).plan(kept.proposals)
    plan.basis = basis
    inquiry.memo.put(key, plan.model_dump_json(exclude_defaults=True))
    return plan


class _Follower:
    """Follows the best chain, fills its first gap, and chooses again: each gap filled shows more of the ledger."""

    def __init__(
        self, inquiry: Inquiry, graph: Graph, candidates: Sequence[Candidate], rejected: Collection[str] = ()
    ) -> None:
        self._rejected = rejected
        self._inquiry = inquiry
        self._graph = graph
        self._candidates = sorted(candidates, key=lambda candidate: -candidate.score)
        self._tried: set[tuple[Entity, Step]] = set()
        self._notes: list[str] = []
        self._also_read: list[KeyRead] = []

    def follow(self) -> Outcome:
        chosen = self._choose()
        while True:
            walk = self._graph.walk(chosen.start, chosen.steps)
            gap = next((gap for gap in walk.gaps if gap not in self._tried), None)
            if walk.ambiguity or gap is None or len(self._tried) >= _MOST_GAPS:
                break
            self._tried.add(gap)
            try:
                self._fill(*gap, walk, self._wording_of(gap[1], chosen))
            except AmbiguousName as ambiguity:
                walk.ambiguity = ambiguity
                break
            if len(self._tried) <= _GAPS_BEFORE_SETTLING:
                chosen = self._choose()
        reads = self._reads(chosen, walk)
        if chosen.left_out:
            return not_understood(chosen.left_out)._replace(reads=reads)
        if walk.ambiguity:
            return Outcome(ambiguous(walk.ambiguity).answer, reads + ambiguous(walk.ambiguity).reads)
        if walk.overflowed:
            return run_query(self._inquiry.snapshot, self._query(chosen))
        return Outcome(self._conclude(chosen, walk), reads)

    def _choose(self) -> Candidate:
        support = Support(self._graph)
        best, best_score = self._candidates[0], float("-inf")
        for candidate in self._candidates:
            if candidate.score + SUPPORT["stored"] * len(candidate.steps) > best_score:
                score = candidate.score + support.reach(candidate.start, candidate.steps).score
                if score > best_score:
                    best, best_score = candidate, score
        return best

    def _wording_of(self, step: Step, chosen: Candidate) -> str | None:
        """The question's own words for its last hop."""
        question = self._inquiry.question
        if step != chosen.steps[-1]:
            return None
        if len(chosen.steps) == 1:
            return re.sub(rf"(?:\b[Tt]he )?{re.escape(chosen.start)}", "it", question.text, count=1)
        opening, *rest = question.tokens
        return f"Who {rest[0].text} it?" if opening.word == "who" and asked_by(question.tokens) else None

    def _fill(self, entity: Entity, step: Step, walk: Walk, wording: str | None) -> None:
        inquiry, graph = self._inquiry, self._graph
        relation = linking.other_relation(inquiry, graph, entity, step, wording)
        if relation and not (relation in self._rejected and len(walk.legs) == 1):
            graph.synonyms[entity, step.relation] = relation
            self._notes.append(f'"{spoken(step.relation)}" is taken to mean "{spoken(relation)}".')
        elif names := linking.other_names(inquiry, graph, entity, step):
            name = names[0] if len(names) == 1 else self._pick(entity, names, walk)
            graph.links[entity] = graph.entity(name)
            self._notes.append(f'"{entity.name}" is taken to mean {name}.')
            self._also_read.append(KeyRead(entity.name, entity.id, step.relation, step.inverse))
        elif not inquiry.strict and (value := self._recall(entity, step)):
            graph.recalled[entity, step] = value

    def _pick(self, entity: Entity, names: Sequence[str], walk: Walk) -> str:
        """Several stored names fit. If the name came from the model, it can say which it meant."""
        for source, step, crossing in walk.legs:
            if crossing.state == "recalled" and self._graph.recalled[source, step] == entity.name:
                choice = memory.recalled(self._inquiry, source.name, step, among=names)
                return next((name for name in names if choice and likeness(choice, name) is Likeness.SAME), names[0])
        raise AmbiguousName(
            entity.name, [{"subject": name, "subject_id": self._graph.entity(name).id or ""} for name in names]
        )

    def _recall(self, entity: Entity, step: Step) -> str | None:
        if (value := memory.known(self._inquiry, entity.name, step)) is None:
            return None
        if step.inverse:
            # The recalled subject's own key may be in the ledger, with another value.
            subject = self._graph.entity(value)
            self._also_read.append(KeyRead(subject.name, subject.id, step.relation))
            if self._graph.stored(subject, Step(step.relation)).state != "missing":
                return None
        return value

    def _query(self, chosen: Candidate) -> Query:
        """The chain as it was followed, under the names that the ledger turned out to have."""
        graph, start = self._graph, self._graph.entity(chosen.start)
        synonyms = {asked: stored for (_, asked), stored in graph.synonyms.items()}
        steps = [step._replace(relation=synonyms.get(step.relation, step.relation)) for step in chosen.steps]
        return as_query(start.name, self._inquiry.question.chosen_ids.get(chosen.start), steps)

    def _conclude(self, chosen: Candidate, walk: Walk) -> Answer:
        query = self._query(chosen)
        lacking = [f'No "{spoken(step.relation)}" is known for {entity.name}.' for entity, step in walk.gaps[:1]]
        notes = [*self._notes, *lacking]
        thought = recount(in_words(query), walk.hops, notes, is_dated=False)
        answer = Answer(
            status="answered",
            query=query,
            hops=walk.hops,
            thought=thought,
            notes=notes,
            answers=walk.values,
            total=len(walk.values),
        )
        if walk.gaps:
            entity, step = walk.gaps[0]
            answer.missing = MissingHop(subject=entity.name, relation=step.relation)
        if walk.values:
            return answer
        if answer.missing:
            answer.status, answer.answers = "unknown", []
            why = (
                "and strict forbids the model's memory"
                if self._inquiry.strict
                else "and the model does not show that it knows"
            )
            answer.reason = f"the ledger has no {answer.missing.relation!r} for {answer.missing.subject}, {why}"
            if others := self._inquiry.snapshot.relations_of(walk.gaps[0][0])[:_RELATIONS_SHOWN]:
                answer.reason += f"; {answer.missing.subject} has {', '.join(others)}"
        else:
            entity, step, _ = walk.legs[-1]
            answer.status, answer.reason = "vacant", f"every value of {step.relation!r} for {entity.name} has ended"
        return answer

    def _reads(self, chosen: Candidate, walk: Walk) -> list[KeyRead]:
        """The chain's keys, and the missing key of each chain that fits the words better and lost for want of it."""
        graph = self._graph
        legs = [(entity, step) for entity, step, _ in walk.legs]
        for rival in self._candidates:
            if rival.score > chosen.score:
                legs += graph.walk(rival.start, rival.steps).gaps[:1]
        reads = list(self._also_read)
        for entity, step in legs:
            # A hop that the ledger lacks may arrive under any name for its relation.
            lacking = (entity, step.relation) in graph.synonyms or graph.stored(entity, step).state == "missing"
            reads.append(KeyRead(entity.name, entity.id, None if lacking else step.relation, step.inverse))
        return reads
