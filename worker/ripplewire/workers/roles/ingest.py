"""The ingest worker."""

import gc

from ripplewire.core import Core
from ripplewire.desk.embargoes import EmbargoDesk
from ripplewire.ingest.consumer import Consumer
from ripplewire.operations.retention import forget_dead_consumers, forget_history
from ripplewire.workers.work import Loop, Work


def work(core: Core) -> Work:
    # A batch is many small objects with no cycles, which the collector would otherwise walk again and again.
    gc.set_threshold(100_000)
    consumer = Consumer(core.redis, core.database, core.node, others_write=core.questions.is_in_use)
    # The consumer blocks on the stream, so the loop needs no rest of its own.
    ingest = Loop("ingest", consumer.step, rest_seconds=0)
    embargo = Loop("embargo", EmbargoDesk(core.ledger).release_due, rest_seconds=0.25, is_chore=True)

    def prune() -> int:
        return forget_history(core.database, core.settings.history_days) + forget_dead_consumers(core.redis)

    return Work([ingest, embargo, Loop("pruning", prune, rest_seconds=600, is_chore=True)])
