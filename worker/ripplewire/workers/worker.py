"""A Celery worker process for one or more roles."""

import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

import redis
import structlog
from celery import signals
from celery.exceptions import CPendingDeprecationWarning, SecurityWarning

from ripplewire.core import Core
from ripplewire.settings import Settings
from ripplewire.work.broker import task_name
from ripplewire.workers.consuming import DeafnessWatch, PromptConsumer
from ripplewire.workers.loops import LoopRunner
from ripplewire.workers.roles import work_of
from ripplewire.workers.work import Job, Work
from ripplewire_producers.errors import RipplewireError

log = structlog.get_logger()
_GRACE_SECONDS = 3


def run_worker(settings: Settings, roles: Sequence[str]) -> None:
    """Blocks until the process is told to stop."""
    core = Core(settings, "worker" if "index" in roles else "queued")
    works = [work_of(role, core) for role in roles]
    runners = {loop.name: LoopRunner(loop, core.heartbeats, core.stop) for work in works for loop in work.loops}
    jobs = [job for work in works for job in work.jobs]
    own_queue = task_name(f"loops.{core.node}")
    threads = len(runners) + sum(job.concurrency for job in jobs) + 4
    deafness = DeafnessWatch(threads)

    def run_loop(name: str) -> None:
        if name in runners:  # A message may be left from an earlier process with this name and other roles.
            runners[name].run()

    def start_loops(**_: object) -> None:
        for name, runner in runners.items():
            wake = partial(deafness.call, partial(core.broker.send, "loop", name, queue=own_queue))
            threading.Thread(target=runner.keep_awake, args=[wake], name=f"wake-{name}", daemon=True).start()

    def on_ready(**_: object) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, stop)
        log.info("worker ready", roles=",".join(roles), node=core.node)

    def stop(*_: object) -> None:
        core.stop.set()
        threading.Thread(target=_leave, args=[core, works, list(runners.values()), own_queue], name="leave").start()

    app = core.broker.app
    app.task(name=task_name("loop"))(run_loop)
    for job in jobs:
        app.task(name=task_name(job.name))(_limited(job))
    signals.setup_logging.connect(lambda **_: None, weak=False)  # Otherwise Celery takes over the root logger.
    # Before Celery connects, which it cannot do to a full Redis that only the loops can drain.
    signals.celeryd_after_setup.connect(start_loops, weak=False)
    signals.worker_ready.connect(on_ready, weak=False)
    signals.task_received.connect(deafness.heard, weak=False)
    # Celery's worry about root concerns pickled messages, and these are JSON.
    warnings.filterwarnings("ignore", category=SecurityWarning)
    # It warns of a setting that is already made, each time that the broker is lost.
    warnings.filterwarnings("ignore", category=CPendingDeprecationWarning)
    app.Worker(
        hostname=f"{'+'.join(roles)}@{core.node}",
        pool="threads",  # torch hangs after a fork, and questions spend their time waiting for the model
        concurrency=threads,
        consumer_cls=PromptConsumer,
        queues=[own_queue, *(task_name(job.name) for job in jobs)],
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    ).start()


def _limited(job: Job) -> Callable[..., None]:
    slots = threading.Semaphore(job.concurrency)

    def run(*arguments: object) -> None:
        if slots.acquire(blocking=bool(arguments)):
            try:
                job.run(*arguments)
            except (RipplewireError, redis.RedisError) as error:
                log.warning(str(error), job=job.name)
            finally:
                slots.release()

    return run


def _leave(core: Core, works: Sequence[Work], runners: Sequence[LoopRunner], own_queue: str) -> None:
    """Celery would wait for every model call to end. All work survives a kill, so hand back what is held and go."""
    try:
        deadline = time.monotonic() + _GRACE_SECONDS
        for runner in runners:
            runner.wait_until_idle(deadline - time.monotonic())
        with suppress(RipplewireError, redis.RedisError):
            for work in works:
                if work.on_stop:
                    work.on_stop()
            for runner in runners:
                core.heartbeats.withdraw(runner.loop.name)
            core.redis.delete(own_queue, f"_kombu.binding.{own_queue}")
    finally:
        os._exit(0)
