"""The watch worker: follows the ledger, answers the watches that it touches, and sends webhooks."""

from ripplewire.core import Core
from ripplewire.watching.follower import Follower
from ripplewire.watching.refresher import Refresher
from ripplewire.watching.schedule import Schedule
from ripplewire.webhooks.courier import Courier
from ripplewire.webhooks.dispatcher import Dispatcher
from ripplewire.webhooks.outbox import Outbox
from ripplewire.webhooks.receivers import configured_receivers
from ripplewire.work.runner import Kind, Runner
from ripplewire.workers.work import Loop, Work, queued_work
from ripplewire_producers.moments import SECOND, now_micros


def work(core: Core) -> Work:
    settings, receivers = core.settings, configured_receivers()
    outbox = Outbox(core.database, receivers)
    schedule = Schedule(core.database, outbox)
    follower = Follower(core.ledger, schedule)

    refresher = Refresher(core.ledger, schedule, core.answer_from)
    slots, timeout = settings.answer_concurrency, settings.question_timeout
    kind = Kind("watch", schedule, refresher.attempt, refresher.fail, slots, timeout)
    runner = Runner(kind, core.quarantine, core.stop)

    def follow() -> bool:
        runner.sweep()
        return follower.step()

    def forget_old() -> int:
        return outbox.forget_settled_before(now_micros() - int(settings.retention_days * 86_400 * SECOND))

    couriers = [Courier(core.ledger, outbox, receiver, core.node) for receiver in receivers]
    dispatcher = Dispatcher(core.ledger, outbox, core.node)
    return queued_work(
        runner,
        Loop("watch", follow, rest_seconds=0.1, details=runner.slots),
        Loop("outbox", forget_old, rest_seconds=600, is_chore=True),
        Loop("receivers", dispatcher.step, 0.2, dispatcher.details),
        *(Loop(f"webhook-{n}", courier.step, 0.2, courier.details) for n, courier in enumerate(couriers, 1)),
    )
