"""The one way to an answer. Workers, watches, the library and the evaluation all call it."""

import time
from collections.abc import Mapping

from ripplewire.answering.dating import Strategy, on_its_day, when_its_dates_move
from ripplewire.answering.demonstrations.pool import Pool
from ripplewire.answering.dialogue import Dialogue
from ripplewire.answering.directory import Directory
from ripplewire.answering.inquiry import Inquiry, Studies
from ripplewire.answering.memo import Memo
from ripplewire.answering.options import DEFAULT_STRATEGY, check_options
from ripplewire.answering.outcome import Outcome
from ripplewire.answering.paper import strategies as paper
from ripplewire.answering.paper.grounding import reads_near
from ripplewire.answering.planning.strategy import answer_by_query
from ripplewire.answering.reading import read_question, with_the_clock_for_its_date
from ripplewire.index.base import Encoder, Reranker, VectorSearch
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.models.base import LanguageModel, ModelError, ModelUnavailable
from ripplewire.models.server import ServerModel
from ripplewire.storage.database import Database
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import Answer, QuestionRequest

_STRATEGIES: Mapping[str, Strategy] = {
    DEFAULT_STRATEGY: answer_by_query,
    "ripplecot": on_its_day(paper.ripplecot),
    "ike": on_its_day(paper.ike),
    "basecot": on_its_day(paper.basecot),
    "mello": on_its_day(paper.mello),
    "mello-ripplecot": on_its_day(paper.mello_with_ripplecot),
}


class Engine:
    """Safe to share between threads."""

    def __init__(
        self,
        database: Database,
        model: LanguageModel,
        encoder: Encoder,
        reranker: Reranker,
        vectors: VectorSearch,
        demos_from: str | None = None,
        directory: Directory | None = None,
    ) -> None:
        """With `demos_from`, every question uses that namespace's demonstrations in place of its own."""
        self._demos_from = demos_from
        self._database = database
        self._model = model
        self._vectors = vectors
        self._studies = Studies(encoder, reranker, directory)

    def answer(self, snapshot: Snapshot, request: QuestionRequest, deadline: float) -> Outcome:
        """Every hop is read from `snapshot`. `deadline` is on the `time.monotonic` clock.

        Raises `ModelUnavailable` or `IndexUnavailable` if a later try may work, and `InvalidInput` for an unknown
        strategy or option. A model that replies badly gives the status `failed`.
        """
        began = time.monotonic()
        options = check_options(request.strategy, request.options)
        memo = Memo(self._database, snapshot.namespace)
        question = read_question(request.question, snapshot, self._studies.directory)
        if request.at:
            question = with_the_clock_for_its_date(question, snapshot, self._studies.directory)
        inquiry = Inquiry(
            asked=request.question,
            question=question,
            snapshot=snapshot,
            strict=request.strict,
            options=options,
            dialogue=Dialogue(self._model, deadline, memo),
            memo=memo,
            vectors=self._vectors,
            pool=Pool(self._database, self._demos_from or snapshot.namespace),
            studies=self._studies,
            may_sit_the_exam=isinstance(self._model, ServerModel),
            when=snapshot.at.astimezone(snapshot.zone).date().isoformat() if request.at or request.known_at else None,
        )
        strategy = _STRATEGIES[request.strategy or DEFAULT_STRATEGY]
        try:
            answer, reads, stale_at = strategy(inquiry)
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
        stale_at = min(filter(None, (stale_at, when_its_dates_move(inquiry))), default=None)
        return Outcome(answer, list(dict.fromkeys(reads)), stale_at)
