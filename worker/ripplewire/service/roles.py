"""The kinds of worker. Each is a module whose `work(core)` says what it does."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ripplewire.core import Core
    from ripplewire.service.work import Work

# By name, so that a worker imports only its own.
ROLES = {
    "ingest": "ripplewire.ingest.role",
    "index": "ripplewire.index.role",
    "answer": "ripplewire.questions.role",
    "extract": "ripplewire.extraction.role",
    "watch": "ripplewire.watching.role",
}


def work_of(role: str, core: "Core") -> "Work":
    work: Work = import_module(ROLES[role]).work(core)
    return work
