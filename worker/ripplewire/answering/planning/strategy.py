"""The default strategy: plan the question into a query, and run it."""

from pydantic import BaseModel, ValidationError

from ripplewire.answering.chains.follower import answer_by_chain, follow_query
from ripplewire.answering.chains.translating import as_chain
from ripplewire.answering.dating import is_from_the_ledger
from ripplewire.answering.inquiry import Inquiry
from ripplewire.answering.memo import digest
from ripplewire.answering.outcome import KeyRead, Outcome
from ripplewire.answering.planning.choosing import Choice, Chooser, outline
from ripplewire.answering.planning.exam import is_capable
from ripplewire.answering.planning.writing import write_query
from ripplewire.answering.querying.executor import run_query
from ripplewire.answering.querying.words import in_words
from ripplewire.answering.withholding import ambiguous, not_understood
from ripplewire.ledger import refs
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer

_PLAN_FORMAT = 4  # raise it when planning changes, so that stored plans are made again
_PROPOSALS_SHOWN = 4
_LONG_CHAIN = 3


class _Kept(BaseModel):
    basis: str  # a digest of what it was made from
    choice: Choice


def answer_by_query(inquiry: Inquiry) -> Outcome:
    question = inquiry.question
    key = digest(
        "query",
        _PLAN_FORMAT,
        inquiry.dialogue.model.name,
        question.text,
        question.chosen_ids,
        inquiry.options.model_dump(),
    )
    basis = _basis(inquiry)
    try:
        kept = _Kept.model_validate_json(inquiry.memo.get(key) or "")
    except ValidationError:
        kept = None
    if kept and kept.basis == basis:
        outcome = _answer(inquiry, kept.choice)
        # Otherwise a fact further along may since have made another reading possible.
        if outcome.answer.status != "unknown" or kept.choice.is_the_models:
            return outcome
    try:
        choice = _plan(inquiry)
    except AmbiguousName as ambiguity:
        return ambiguous(ambiguity)
    if (plan := _Kept(basis=basis, choice=choice)) != kept:
        inquiry.memo.put(key, plan.model_dump_json(exclude_defaults=True))
    return _answer(inquiry, choice)


def _basis(inquiry: Inquiry) -> str:
    question, snapshot = inquiry.question, inquiry.snapshot
    names = [(name.text, name.stored, bool(name.places)) for name in question.names]
    named = [refs.name_ref(stored) for name in question.names for stored in name.stored]
    own_relations = [sorted(snapshot.relation_keys(snapshot.identities.linked_to([ref]))) for ref in named]
    dates = [date.period.model_dump() for date in question.dates]
    return digest(names, own_relations, dates, inquiry.relations, inquiry.pool_version)


def _plan(inquiry: Inquiry) -> Choice:
    """A capable model's valid query is followed. For a small one, the ledger's best reading is put to it to judge."""
    chooser, planner = Chooser(inquiry), inquiry.options.planner
    if planner == "model" or (planner == "auto" and inquiry.may_sit_the_exam and is_capable(inquiry)):
        proposals = chooser.queries(_PROPOSALS_SHOWN)
        written = write_query(inquiry, proposals)
        if written.query:
            return Choice(query=written.query, is_sure=True, is_the_models=True)
        if written.declined:
            choice = chooser.choose()
            return Choice(not_understood=choice.not_understood, nearest=choice.nearest, is_the_models=True)
    return chooser.choose()


def _answer(inquiry: Inquiry, choice: Choice) -> Outcome:
    if choice.query and choice.is_sure:
        rival = _by_chain(inquiry, choice) if _is_a_long_chain(choice) else None
        return rival if rival and _is_better(rival.answer, choice) else _run(inquiry, choice, choice.query)
    outcome = _by_chain(inquiry, choice)
    if outcome is None or outcome.answer.query is None:
        reads = outcome.reads if outcome else []
        # Where the ledger has none of the names, its own readings say little about the words.
        if choice.not_understood and (outcome is None or any(name.stored for name in inquiry.question.names)):
            outcome = not_understood(choice.not_understood)._replace(reads=reads)
        elif (
            not choice.not_understood
            and choice.query
            and (lacking := run_query(inquiry.snapshot, choice.query)).answer.status == "unknown"
        ):
            outcome = lacking  # It says what the ledger lacks.
    return _with_a_suggestion(_reading_the_names(inquiry, outcome or not_understood([inquiry.asked])), choice)


def _is_a_long_chain(choice: Choice) -> bool:
    """The ranking of chains knows which relations tend to follow which, and that tells on long ones."""
    chain = as_chain(choice.query) if choice.query else None
    return chain is not None and len(chain[1]) >= _LONG_CHAIN and not any(step.inverse for step in chain[1])


def _is_better(rival: Answer, choice: Choice) -> bool:
    """It may add a hop that went unsaid, but not drop one that was said."""
    drops_a_hop = bool(rival.query and choice.query and len(rival.query.match) < len(choice.query.match))
    return is_from_the_ledger(rival) and not (choice.is_spelt and drops_a_hop)


def _by_chain(inquiry: Inquiry, choice: Choice) -> Outcome | None:
    if choice.is_the_models:
        return None
    outcome = answer_by_chain(inquiry, choice.rejected, is_needed=not (choice.is_sure or choice.not_understood))
    # Chains are ranked more leniently, which must not bring back a reading that was found wanting.
    if outcome and outcome.answer.query and outcome.answer.status in ("answered", "vacant"):
        doubts = choice.doubted.get(outline(outcome.answer.query))
        if not doubts and _skips_a_noun(outcome.answer, outcome.answer.query, choice):
            doubts = choice.not_understood
        return not_understood(doubts)._replace(reads=outcome.reads) if doubts else outcome
    return outcome


def _skips_a_noun(answer: Answer, query: Query, choice: Choice) -> bool:
    """ "The FATHER of Acme's CEO" is not to be had by way of `parent company`, however well the ledger bears it out."""
    relations = {pattern.relation for pattern in query.match}
    is_all_stored = all(hop.origin == "ledger" for hop in answer.hops)
    return is_all_stored and any(relations.isdisjoint(meanings) for meanings in choice.wanted)


def _run(inquiry: Inquiry, choice: Choice, query: Query) -> Outcome:
    outcome = run_query(inquiry.snapshot, query)
    answer = outcome.answer
    if answer.missing and (followed := follow_query(inquiry, query)):
        return followed
    # A period gives its holders one after another, and each is still a single answer.
    is_single = query.wanted.kind == "values" and (
        answer.total == 1 or any(pattern.time.during for pattern in query.match)
    )
    if choice.restrictions and answer.status == "answered" and not is_single:
        return _with_a_suggestion(not_understood(choice.restrictions)._replace(reads=outcome.reads), choice)
    answer.thought = " ".join([answer.thought or "", *choice.notes]).strip()
    answer.notes = [*answer.notes, *choice.notes]
    # A relation that was only taken to be the one asked for gives way as soon as that one is recorded.
    return _reading_the_names(inquiry, outcome) if choice.notes else outcome


def _reading_the_names(inquiry: Inquiry, outcome: Outcome) -> Outcome:
    """Any new fact about a named thing could make another reading the best."""
    named = [one for name in inquiry.question.names if name.stored for one in (*name.stored, name.text)]
    sides = (False, True) if outcome.answer.status == "unknown" else (False,)
    reads = [KeyRead(name, None, None, side) for name in named for side in sides]
    return outcome._replace(reads=[*outcome.reads, *reads])


def _with_a_suggestion(outcome: Outcome, choice: Choice) -> Outcome:
    answer = outcome.answer
    if answer.status == "unknown" and not answer.missing and choice.nearest:
        answer.reason = f"{answer.reason}; the nearest question that can be answered is: {in_words(choice.nearest)}"
    return outcome
