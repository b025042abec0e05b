"""The default strategy: plan the question into a query, and run it."""

from pydantic import BaseModel, ValidationError

from ripplewire.answering.chains.follower import answer_by_chain, follow_query
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.memo import digest
from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire.answering.planning.choosing import Choice, Chooser
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.words import in_words
from ripplewire.answering.withholding import ambiguous, not_understood
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.queries import Query

_PLAN_FORMAT = 3  # raise it when planning changes, so that stored plans are made again
_PROPOSALS_SHOWN = 5


class _Kept(BaseModel):
    basis: str  # a digest of what it was made from
    choice: Choice


def answer_by_query(inquiry: Inquiry) -> Outcome:
    question = inquiry.question
    key = digest("query", _PLAN_FORMAT, question.text, question.chosen_ids, inquiry.options.model_dump())
    basis = _basis(inquiry)
    try:
        kept = _Kept.model_validate_json(inquiry.memo.get(key) or "")
    except ValidationError:
        kept = None
    if kept and kept.basis == basis:
        outcome = _answer(inquiry, kept.choice)
        # A fact further along may since have made a reading possible, or the planned one impossible.
        if outcome.answer.status != "unknown":
            return outcome
    try:
        choice = _plan(inquiry)
    except AmbiguousName as ambiguity:
        return ambiguous(ambiguity)
    if not kept or (kept.basis, kept.choice) != (basis, choice):
        inquiry.memo.put(key, _Kept(basis=basis, choice=choice).model_dump_json(exclude_defaults=True))
    return _answer(inquiry, choice)


def _basis(inquiry: Inquiry) -> str:
    question, snapshot = inquiry.question, inquiry.snapshot
    names = [(name.text, name.stored, bool(name.places)) for name in question.names]
    own_relations = [
        sorted(snapshot.log.relation_keys(_refs(inquiry, stored))) for name in question.names for stored in name.stored
    ]
    dates = [date.period.model_dump() for date in question.dates]
    return digest(inquiry.dialogue.model.name, names, own_relations, dates, inquiry.relations, inquiry.pool_version)


def _refs(inquiry: Inquiry, name: str) -> frozenset[str]:
    try:
        return inquiry.snapshot.entity(name).refs
    except AmbiguousName:
        return frozenset()


def _plan(inquiry: Inquiry) -> Choice:
    return Chooser(inquiry).choose()


def _answer(inquiry: Inquiry, choice: Choice) -> Outcome:
    if choice.query and choice.is_sure:
        return _run(inquiry, choice, choice.query)
    if outcome := answer_by_chain(inquiry, choice.rejected):
        return _with_a_suggestion(_reading_the_names(inquiry, outcome), choice)
    if choice.query and not choice.not_understood:
        outcome = _run(inquiry, choice, choice.query)  # It says what the ledger lacks.
        if outcome.answer.status == "unknown":
            return _reading_the_names(inquiry, outcome)
    return _with_a_suggestion(
        _reading_the_names(inquiry, not_understood(choice.not_understood or [inquiry.asked])), choice
    )


def _run(inquiry: Inquiry, choice: Choice, query: Query) -> Outcome:
    outcome = run_query(inquiry.snapshot, query)
    answer = outcome.answer
    if answer.missing and (followed := follow_query(inquiry, query)):
        return followed
    if (
        choice.restrictions
        and answer.status == "answered"
        and (query.wanted.kind != "values" or (answer.total or 0) > _ONE_OR_TWO)
    ):
        return _with_a_suggestion(not_understood(choice.restrictions)._replace(reads=outcome.reads), choice)
    answer.thought = " ".join([answer.thought or "", *choice.notes]).strip()
    # A relation that was only taken to be the one asked for gives way as soon as that one is recorded.
    return _reading_the_names(inquiry, outcome) if choice.notes else outcome


_ONE_OR_TWO = 2


def _reading_the_names(inquiry: Inquiry, outcome: Outcome) -> Outcome:
    """Any new fact about a named thing could make another reading the best."""
    named = [stored for name in inquiry.question.names for stored in name.stored]
    sides = (False, True) if outcome.answer.status == "unknown" else (False,)
    return outcome._replace(
        reads=[*outcome.reads, *(KeyRead(name, None, None, side) for name in named for side in sides)]
    )


def _with_a_suggestion(outcome: Outcome, choice: Choice) -> Outcome:
    answer = outcome.answer
    if answer.status == "unknown" and not answer.missing and choice.nearest:
        answer.reason = (
            f"{answer.reason}; the nearest question that the ledger can answer is: {in_words(choice.nearest)}"
        )
    return outcome
