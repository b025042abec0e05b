"""Runs the real `ripplewire` command with traps in it, so that the product needs no hooks for crashing.

A trap is a file in the home folder, which holds the text of the event or question that springs it.
"""

import os
import signal
import zlib
from contextlib import suppress
from functools import partialmethod

import numpy as np

from faults.form import FORM
from ripplewire.cli.main import main
from ripplewire.core import Core
from ripplewire.index import indexer
from ripplewire.ingest import consumer
from ripplewire.ledger import recording
from ripplewire.work import queue
from ripplewire.work.leases import Lease
from ripplewire_producers.home import default_home
from ripplewire_producers.moments import SECOND


class HashingEncoder:
    """A bag of words, which spares each worker the import of torch."""

    name = "hashing"

    def encode(self, texts):
        vectors = np.full((len(texts), 256), 1e-6, np.float32)
        for row, text in enumerate(texts):
            for word in text.lower().split():
                vectors[row, zlib.crc32(word.encode()) % 256] += 1
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def is_sprung(trap, subject, once=False):
    with suppress(FileNotFoundError):
        path = default_home() / trap
        if (bait := path.read_text()) and bait in repr(subject):
            if once:
                path.unlink()
            return True
    return False


def set_traps():
    record, append, answer = consumer.record, recording.append, Core.answer
    version_point = indexer._version_point

    def trapped_record(database, items, *rest, **options):
        outcomes = record(database, items, *rest, **options)
        if is_sprung("die-after-commit", items, once=True):
            os.kill(os.getpid(), signal.SIGKILL)
        return outcomes

    def trapped_append(database, connection, new):
        append(database, connection, new)
        if is_sprung("die-before-commit", new):
            os.kill(os.getpid(), signal.SIGKILL)
        if is_sprung("freeze-before-commit", new, once=True):
            signal.raise_signal(signal.SIGSTOP)  # Sent to the process, it might stop this thread after the commit.

    def trapped_answer(core, request, *rest, **options):
        if is_sprung("die-answering", request):
            os.kill(os.getpid(), signal.SIGKILL)
        return answer(core, request, *rest, **options)

    def trapped_point(snapshot, event, until):
        if is_sprung("die-indexing", event):
            os.kill(os.getpid(), signal.SIGKILL)
        return version_point(snapshot, event, until)

    indexer._version_point = trapped_point
    consumer.record, recording.append, Core.answer = trapped_record, trapped_append, trapped_answer


def replace(owner, name, value):
    assert hasattr(owner, name), f"{owner} no longer has {name}"
    setattr(owner, name, value)


def shorten_waits():
    replace(Core, "encoder", HashingEncoder())
    replace(consumer, "ABANDONED_AFTER_MS", 1_500)
    replace(queue, "LEASE", 2 * SECOND)
    replace(queue, "RENEW_SECONDS", 0.5)
    replace(Lease, "__init__", partialmethod(Lease.__init__, seconds=3))


if __name__ == "__main__":
    set_traps()
    if not FORM.is_long:
        shorten_waits()
    main()
