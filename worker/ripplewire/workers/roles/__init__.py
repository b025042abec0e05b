"""The kinds of worker. Each is a module whose `work(core)` says what it does."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ripplewire.core import Core
    from ripplewire.workers.work import Work

ROLES = ("ingest", "index", "answer", "extract", "watch")


def work_of(role: str, core: "Core") -> "Work":
    # By name, so that a worker imports only its own.
    work: Work = import_module(f"{__name__}.{role}").work(core)
    return work
