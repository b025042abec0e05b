"""The index worker: follows the ledger, and serves searches to processes that have no index of their own."""

import os
import threading
from typing import Any, cast

from ripplewire.core import Core
from ripplewire.desk.erasure.eraser import Eraser
from ripplewire.index.access import OwnIndex, serve_search
from ripplewire.index.indexer import GENERATION
from ripplewire.index.pacing import FEW_CORES, Pacing
from ripplewire.work.leases import Lease
from ripplewire.work.marks import Marks
from ripplewire.workers.work import Job, Loop, Work

_SEARCHES_IN_FLIGHT = 8


def work(core: Core) -> Work:
    lease = Lease(core.database, "index", core.node)
    searches = threading.Semaphore(_SEARCHES_IN_FLIGHT)
    pacing = Pacing(core.ledger.head) if (os.cpu_count() or 1) <= FEW_CORES else None

    def follow() -> int:
        if core.indexer.store.is_shared:
            core.indexer.load_encoder()  # It can take longer than the lease lasts.
            if not lease.hold():
                return 0
        if pacing and pacing.must_wait():
            return 0
        return core.indexer.look_ahead() or core.indexer.step()

    def details() -> dict[str, Any]:
        generation = Marks(core.database).get(GENERATION)
        return {"generation": generation, "position": core.indexer.position(), "encoder": core.encoder.name}

    def search(token: str, arguments: list[Any]) -> None:
        with searches:
            serve_search(cast(OwnIndex, core.vectors), core.redis, token, arguments)

    erasure = Loop("erasure", lambda: Eraser(core).finish_interrupted(), rest_seconds=60, is_chore=True)
    return Work([Loop("index", follow, 0.25, details), erasure], [Job("search", search, _SEARCHES_IN_FLIGHT)])
