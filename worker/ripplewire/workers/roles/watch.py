"""The watch worker: follows the ledger, answers the watches that it touches, and sends webhooks."""

import threading
import time
from contextlib import suppress

from ripplewire.answering.outcome import Outcome
from ripplewire.core import Core
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.storage.database import DatabaseUnavailable
from ripplewire.watching.follower import Follower
from ripplewire.watching.refresher import Refresher
from ripplewire.watching.schedule import Schedule, count_due
from ripplewire.webhooks.courier import Courier
from ripplewire.webhooks.outbox import Outbox
from ripplewire.webhooks.receivers import configured_receivers
from ripplewire.work.broker import task_name
from ripplewire.workers.work import Job, Loop, Work
from ripplewire_producers.moments import SECOND, now_micros
from ripplewire_producers.replies import QuestionRequest

_RENEW_SECONDS = 4
_WAKE_UPS_A_STEP = 4


def work(core: Core) -> Work:
    settings, receivers = core.settings, configured_receivers()
    outbox = Outbox(core.database, receivers)
    schedule = Schedule(core.database, outbox)
    follower = Follower(core.ledger, schedule)

    def ask(snapshot: Snapshot, request: QuestionRequest) -> Outcome:
        return core.engine.answer(snapshot, request, time.monotonic() + settings.question_timeout)

    refresher = Refresher(core.ledger, schedule, ask, core.stop)

    def follow() -> bool:
        is_behind = follower.step()
        free = min(_WAKE_UPS_A_STEP, settings.answer_concurrency - len(refresher.held()))
        if free > 0 and (due := count_due(core.database, free)) and not core.redis.llen(task_name("watch")):
            core.broker.wake("watch", due)
        return is_behind

    def renew_leases() -> None:
        while not core.stop.wait(_RENEW_SECONDS):
            with suppress(DatabaseUnavailable):  # The follower reports it.
                schedule.renew(refresher.held())

    def forget_old() -> int:
        return outbox.forget_settled_before(now_micros() - int(settings.retention_days * 86_400 * SECOND))

    # Not a Celery task: leases must be renewed even while the broker is away.
    threading.Thread(target=renew_leases, name="watch-leases", daemon=True).start()
    couriers = [Courier(core.ledger, outbox, receiver, core.node) for receiver in receivers]
    return Work(
        loops=[
            Loop("watch", follow, rest_seconds=0.1),
            Loop("outbox", forget_old, rest_seconds=600),
            *(Loop(f"webhook-{n}", courier.step, 0.2, courier.details) for n, courier in enumerate(couriers, 1)),
        ],
        jobs=[Job("watch", refresher.drain, settings.answer_concurrency)],
        on_stop=lambda: schedule.release(refresher.held()),
    )
