"""The answer worker."""

from contextlib import nullcontext
from typing import Any

import structlog

from ripplewire.core import Core
from ripplewire.models.server import ServerModel
from ripplewire.models.turns import in_turn
from ripplewire.questions.queue import conversation_of, request_of
from ripplewire.work.queue import Item
from ripplewire.work.runner import Kind, Runner, Write
from ripplewire.workers.work import Loop, Work, queued_work
from ripplewire_producers.moments import SECOND, now_micros

log = structlog.get_logger()


def work(core: Core) -> Work:
    settings, queue = core.settings, core.questions

    def attempt(question: Item) -> Write:
        with in_turn() if question.in_batch and core.database.is_sqlite else nullcontext():
            outcome = core.answer(request_of(question), conversation_of(question))
        answer, reads = outcome.answer, [read._asdict() for read in outcome.reads]
        # Other reasons name entities, and erasure does not reach a log.
        reason = answer.reason if answer.status == "failed" else None
        log.info("question finished", status=answer.status, reason=reason, **answer.usage.model_dump())
        return lambda: queue.finish(question, answer, reads)

    def forget_old() -> int:
        return queue.forget_finished_before(now_micros() - int(settings.retention_days * 86_400 * SECOND))

    def model_state() -> dict[str, Any]:
        model = core.model
        model.check()
        return {"name": model.name, "url": model.place if isinstance(model, ServerModel) else None}

    slots, timeout = settings.answer_concurrency, settings.question_timeout
    kind = Kind("question", queue, attempt, queue.fail, slots, timeout, settings.outage_patience)
    runner = Runner(kind, core.quarantine, core.stop)
    return queued_work(
        runner,
        Loop("answer", runner.sweep, rest_seconds=1, details=runner.slots),
        Loop("model", lambda: None, rest_seconds=5, details=model_state),
        Loop("retention", forget_old, rest_seconds=600, is_chore=True),
    )
