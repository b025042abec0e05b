"""Runs the real `ripplewire` command with traps in it, so that the product needs no hooks for crashing.

A trap is a file in the home folder, which holds the text of the event, question, report or watch that springs it.
"""

import os
import signal
import sys
import zlib
from contextlib import suppress
from functools import partialmethod

import numpy as np
from kombu.transport.redis import Channel

from faults.form import FORM
from ripplewire.cli.main import main
from ripplewire.core import Core
from ripplewire.index import encoder, indexer
from ripplewire.ingest import consumer
from ripplewire.ledger import recording
from ripplewire.models import tagging
from ripplewire.work import queue, runner
from ripplewire.work.leases import Lease
from ripplewire_producers.home import default_home
from ripplewire_producers.moments import SECOND
from support.judges import ListTagger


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
    record, append, version_point = consumer.record, recording.append, indexer._version_point
    kind, listen = runner.Kind, Channel._brpop_start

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

    def trapped_kind(name, its_queue, attempt, *rest):
        def trapped_attempt(item):
            if is_sprung(f"die-on-{name}", item._asdict()):
                os.kill(os.getpid(), signal.SIGKILL)
            return attempt(item)

        return kind(name, its_queue, trapped_attempt, *rest)

    def trapped_listen(channel, *rest, **options):
        """The bait is a role. Its workers stay connected, and no longer ask for messages."""
        if not is_sprung("go-deaf", sys.argv[1:]):
            listen(channel, *rest, **options)

    def trapped_point(snapshot, event, until):
        if is_sprung("die-indexing", event):
            os.kill(os.getpid(), signal.SIGKILL)
        return version_point(snapshot, event, until)

    indexer._version_point = trapped_point
    consumer.record, recording.append = trapped_record, trapped_append
    runner.Kind, Channel._brpop_start = trapped_kind, trapped_listen  # The roles are imported later.


def replace(owner, name, value):
    assert hasattr(owner, name), f"{owner} no longer has {name}"
    setattr(owner, name, value)


def shorten_waits():
    replace(Core, "encoder", HashingEncoder())
    replace(encoder, "BulkEncoder", lambda hashing: hashing)
    replace(tagging, "NameTagger", lambda name: ListTagger(PER=["Bo Lind"], ORG=["Acme"]))
    replace(consumer, "ABANDONED_AFTER_MS", 1_500)
    replace(queue, "LEASE", 2 * SECOND)
    replace(queue, "RENEW_SECONDS", 0.5)
    replace(Lease, "__init__", partialmethod(Lease.__init__, seconds=3))


if __name__ == "__main__":
    set_traps()
    if not FORM.is_long:
        shorten_waits()
    main()
