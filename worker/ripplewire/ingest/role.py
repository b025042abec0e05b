"""The ingest worker."""

from ripplewire.core import Core
from ripplewire.ingest.consumer import Consumer
from ripplewire.service.work import Loop, Work


def work(core: Core) -> Work:
    # The consumer blocks on the stream, so the loop needs no rest of its own.
    return Work(loops=[Loop("ingest", Consumer(core.redis, core.database, core.node).step, rest_seconds=0)])
