"""A worker process for one or more roles: a thread for each loop, and Celery for the jobs."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import redis
import structlog
from celery import signals
from celery.exceptions import CPendingDeprecationWarning

from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.work.broker import task_name
from ripplewire.workers.consuming import Hearing, PromptConsumer
from ripplewire.workers.loops import LoopThread
from ripplewire.workers.roles import work_of
from ripplewire.workers.work import Job, Work
from ripplewire_producers.errors import RipplewireError

log = structlog.get_logger()
_GRACE_SECONDS = 3
_CHECK_SECONDS = 2


def run_worker(settings: Settings, roles: Sequence[str]) -> NoReturn:
    """Ends the process when it is told to stop, or with status 1 if it can no longer receive its jobs."""
    core = Core(settings, "worker" if "index" in roles else "queued")
    works = [work_of(role, core) for role in roles]
    loops = [LoopThread(loop, core.heartbeats, core.stop) for work in works for loop in work.loops]
    jobs = [job for work in works for job in work.jobs]
    for number in (signal.SIGINT, signal.SIGTERM):
        # In a thread, since the signal may interrupt this one while it holds the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=core.stop.set).start())
    for loop in loops:
        loop.start()
    log.info("worker ready", roles=",".join(roles), node=core.node)
    status = 1
    try:
        if jobs:
            _consume(core, "+".join(roles), jobs)
        else:
            core.stop.wait()
        status = 0 if core.stop.is_set() else 1
        _hand_back(core, works, loops)
    except Exception:
        log.exception("worker failed")
    finally:
        os._exit(status)  # Python would wait for every model call to end.


def _consume(core: Core, name: str, jobs: Sequence[Job]) -> None:
    """Until the worker is told to stop, or goes deaf."""
    app = core.broker.app
    app.set_default()  # The pool's threads look the tasks up there.
    for job in jobs:
        app.task(name=task_name(job.name), throws=(RipplewireError, redis.RedisError))(job.run)
    queues = [task_name(job.name) for job in jobs]
    threads = sum(job.threads for job in jobs) + 4
    hearing = Hearing(core.redis, queues, threads)
    signals.task_received.connect(hearing.heard, weak=False)
    # It warns of a setting that is already made, each time that the broker is lost.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    controller = app.WorkController(
        hostname=f"{name}@{core.node}",
        pool="threads",  # torch hangs after a fork, and questions spend their time waiting for the model
        concurrency=threads,
        consumer_cls=PromptConsumer,
        queues=queues,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    consumer = threading.Thread(target=controller.start, name="celery", daemon=True)
    consumer.start()
    while not core.stop.wait(_CHECK_SECONDS):
        if not consumer.is_alive() or hearing.is_deaf():
            log.error("this worker no longer receives messages; exiting so that it is restarted")
            return


def _hand_back(core: Core, works: Sequence[Work], loops: Sequence[LoopThread]) -> None:
    """All work survives a kill, but what is handed back is taken up at once, and is not suspected of a crash."""
    core.stop.set()
    deadline = time.monotonic() + _GRACE_SECONDS
    for loop in loops:
        loop.join(deadline - time.monotonic())
    with suppress(RipplewireError, redis.RedisError):
        for work in works:
            if work.on_stop:
                work.on_stop()
        for loop in loops:
            core.heartbeats.withdraw(loop.name)
