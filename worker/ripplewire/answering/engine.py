"""The one way to an answer. Workers, watches, the library and the evaluation all call it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import replace

from ripplewire.answering.chains.follower import answer_by_chain
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.dialogue import Dialogue
from ripplewire.answering.inquiry import Inquiry, Studies
from ripplewire.answering.memo import Memo
from ripplewire.answering.options import DEFAULT_STRATEGY, check_options
from ripplewire.answering.outcome import Outcome
from ripplewire.answering.paper import strategies as paper
from ripplewire.answering.paper.grounding import reads_near
from ripplewire.answering.reading import read_question
from ripplewire.index.base import Encoder, VectorSearch
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.base import LanguageModel, ModelError, ModelUnavailable
from ripplewire.storage.database import Database
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import Answer, QuestionRequest

Strategy = Callable[[Inquiry], Outcome]

_STRATEGIES: Mapping[str, Strategy] = {
    DEFAULT_STRATEGY: answer_by_chain,
    "ripplecot": paper.ripplecot,
    "ike": paper.ike,
    "basecot": paper.basecot,
    "mello": paper.mello,
    "mello-ripplecot": paper.mello_with_ripplecot,
}


class Engine:
    """Safe to share between threads."""

    def __init__(
        self,
        database: Database,
        model: LanguageModel,
        encoder: Encoder,
        vectors: VectorSearch,
        demos_from: str | None = None,
    ) -> None:
        """With `demos_from`, every question uses that namespace's demonstrations in place of its own."""
        self._demos_from = demos_from
        self._database = database
        self._model = model
        self._vectors = vectors
        self._studies = Studies(encoder)

    def answer(self, snapshot: Snapshot, request: QuestionRequest, deadline: float) -> Outcome:
        """Every hop is read from `snapshot`. `deadline` is on the `time.monotonic` clock.

        Raises `ModelUnavailable` or `IndexUnavailable` if a later try may work, and `InvalidInput` for an unknown
        strategy or option. A model that replies badly gives the status `failed`.
        """
        began = time.monotonic()
        options = check_options(request.strategy, request.options)
        memo = Memo(self._database, snapshot.namespace)
        inquiry = Inquiry(
            asked=request.question,
            question=read_question(request.question, snapshot),
            snapshot=snapshot,
            strict=request.strict,
            options=options,
            dialogue=Dialogue(self._model, deadline, memo),
            memo=memo,
            vectors=self._vectors,
            pool=Pool(self._database, self._demos_from or snapshot.namespace),
            studies=self._studies,
            when=snapshot.at.astimezone(snapshot.zone).date().isoformat() if request.at or request.known_at else None,
        )
        strategy = _STRATEGIES[request.strategy or DEFAULT_STRATEGY]
        try:
            answer, reads, stale_at = strategy(inquiry) if request.at else _in_its_period(strategy, inquiry)
        except ModelUnavailable:
            raise
        except (ModelError, InvalidInput) as error:
            answer, reads, stale_at = Outcome(Answer(status="failed", reason=str(error)), reads_near(inquiry, ()))
        finally:
            memo.save()
        answer.question, answer.namespace, answer.position = request.question, snapshot.namespace, snapshot.position
        answer.answer = ", ".join(answer.answers) or None
        answer.model = self._model.name
        answer.usage = inquiry.dialogue.usage
        answer.usage.seconds = round(time.monotonic() - began, 3)
        return Outcome(answer, list(dict.fromkeys(reads)), stale_at)


def _in_its_period(strategy: Strategy, inquiry: Inquiry) -> Outcome:
    """A date in the question means its first day; or its last, if the ledger has an answer only for that."""
    period = inquiry.question.period
    if period is None:
        return strategy(inquiry)
    outcomes = []
    for day in dict.fromkeys((period.first_day, period.last_day)):
        outcome = strategy(replace(inquiry, snapshot=inquiry.snapshot.moved_to(day), when=day.isoformat()))
        outcome.answer.thought = f"As of {day}: {outcome.answer.thought or ''}".strip()
        outcomes.append(outcome)
        if _from_the_ledger(outcome.answer):
            break
    answer = outcomes[-1].answer if _from_the_ledger(outcomes[-1].answer) else outcomes[0].answer
    return Outcome(answer, [read for outcome in outcomes for read in outcome.reads])


def _from_the_ledger(answer: Answer) -> bool:
    return answer.status == "answered" and all(hop.origin == "ledger" for hop in answer.hops)
