"""The ingest worker."""

import gc

from ripplewire.core import Core
from ripplewire.ingest.consumer import Consumer
from ripplewire.workers.work import Loop, Work


def work(core: Core) -> Work:
    # A batch is many small objects with no cycles, which the collector would otherwise walk again and again.
    gc.set_threshold(100_000)
    # The consumer blocks on the stream, so the loop needs no rest of its own.
    return Work(loops=[Loop("ingest", Consumer(core.redis, core.database, core.node).step, rest_seconds=0)])
