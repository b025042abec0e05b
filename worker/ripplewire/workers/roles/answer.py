"""The answer worker."""

from typing import Any

from ripplewire.core import Core
from ripplewire.models.server import ServerModel
from ripplewire.questions.answerer import Answerer
from ripplewire.work.broker import task_name
from ripplewire.workers.work import Job, Loop, Work
from ripplewire_producers.moments import SECOND, now_micros


def work(core: Core) -> Work:
    settings = core.settings
    answerer = Answerer(core.questions, core.answer, settings.question_timeout, settings.outage_patience, core.stop)

    def sweep() -> None:
        """Finds the questions whose worker or wake-up was lost, or whose retry is due."""
        answerer.recover()
        if not core.redis.llen(task_name("answer")):
            core.broker.wake("answer", core.questions.due(answerer.free_of(settings.answer_concurrency)))

    def forget_old() -> int:
        return core.questions.forget_finished_before(now_micros() - int(settings.retention_days * 86_400 * SECOND))

    def model_state() -> dict[str, Any]:
        model = core.model
        model.check()
        return {"name": model.name, "url": model.place if isinstance(model, ServerModel) else None}

    return Work(
        loops=[
            Loop("answer", sweep, rest_seconds=1),
            Loop("model", lambda: None, rest_seconds=5, details=model_state),
            Loop("retention", forget_old, rest_seconds=600),
        ],
        jobs=[Job("answer", answerer.drain, settings.answer_concurrency)],
        on_stop=answerer.release,
    )
