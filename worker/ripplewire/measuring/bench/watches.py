"""What watches cost ingest, and how soon an edit shows as a change. The watch worker is a real process throughout."""

import re
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path

from ripplewire.core import Core
from ripplewire.ingest.consumer import Consumer
from ripplewire.measuring.bench.rig import private_settings
from ripplewire.watching.schedule import FOLLOWED
from ripplewire.watching.tables import dependencies, watches
from ripplewire.watching.watches import Watches
from ripplewire.work.marks import Marks
from ripplewire.work.processes import stop_all
from ripplewire.workers.supervisor import start_part
from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.replies import QuestionRequest

_WATCHES = 10_000
# More than the benchmark ever changes. The rest are copies of these, since answering all would take 20 minutes.
_ANSWERED = 250
_EVENTS_A_ROUND = 40_000
_ROUNDS = 5
_TIMED_EDITS = 40
# In the busy rounds, one edit in this many changes a watch's answer.
_ONE_IN = 1_000
_PATIENCE_SECONDS = 1_800

_Event = dict[str, str]


def measure(folder: Path, redis_url: str, scale: float) -> dict[str, float]:
    """Rates are medians of rounds that take turns on one ledger, so its growth and any noise hit all alike."""
    settings = private_settings(folder, redis_url)
    number, events = max(10, int(_WATCHES * scale)), max(_ONE_IN, int(_EVENTS_A_ROUND * scale))
    with closing(Core(settings)) as core, closing(_Trial(core, number)) as trial:
        figures = {"watches": number, "first answers a second": trial.make_watches()}
        without, quiet, busy = [], [], []
        for _ in range(_ROUNDS):
            with trial.watches_set_aside():
                without.append(trial.ingest_rate(events, touching=0))
            quiet.append(trial.ingest_rate(events, touching=0))
            busy.append(trial.ingest_rate(events, touching=events // _ONE_IN))
        delays = [trial.seconds_to_change() for _ in range(max(5, int(_TIMED_EDITS * scale)))]
    baseline = statistics.median(without)
    return figures | {
        "without watches, events a second": baseline,
        "with watches, events a second": statistics.median(quiet),
        "with watches that change, events a second": statistics.median(busy),
        "ratio with watches": statistics.median(quiet) / baseline,
        "ratio with watches that change": statistics.median(busy) / baseline,
        "edit to change, median seconds": statistics.median(delays),
        "edit to change, p95 seconds": statistics.quantiles(delays, n=20, method="inclusive")[-1],
    }


class _Trial:
    """Each watch follows a chain of two hops of its own. All edits share the watches' namespace and relations."""

    def __init__(self, core: Core, number: int) -> None:
        self._core = core
        self._number = number
        self._watches = Watches(core.ledger)
        self._consumer = Consumer(core.redis, core.database, core.node)
        self._serial = count()
        self._edits = count()
        self._worker = start_part("watch", ["worker", "watch"], core.settings.as_environment())

    def close(self) -> None:
        stop_all([self._worker])

    def make_watches(self) -> float:
        """Returns how many got their first answer each second, once the worker had loaded its encoder."""
        self._core.ledger.record(fact for n in range(self._number) for fact in _chain(n))
        requests = [
            QuestionRequest(question=f"Where was the CEO of Firm{n} born?", strict=True, options={"planner": "words"})
            for n in range(min(self._number, _ANSWERED))
        ]
        ids = self._watches.create(requests[:1])
        self._wait_until_settled()
        began = time.perf_counter()
        ids += self._watches.create(requests[1:])
        self._wait_until_settled()
        seconds = time.perf_counter() - began
        for n in (0, len(ids) - 1):
            if (watch := self._watches.get(ids[n])).answer != f"Town{n}":
                raise RipplewireError(f"the watch {watch.question!r} was answered {watch.answer or watch.reason!r}")
        self._copy_watch(ids[0], range(len(ids), self._number))
        return (len(ids) - 1) / seconds

    def _copy_watch(self, first_id: str, numbers: range) -> None:
        """The rows of the watch on chain 0, made over for each of these chains."""

        def renumbered(value: object, n: int) -> object:
            if not isinstance(value, str):
                return value
            return f"copy-{n}" if value == first_id else re.sub(r"(?i)(firm|chief|town)0", rf"\g<1>{n}", value)

        with self._core.database.write() as connection:
            for table, column in ((watches, "id"), (dependencies, "watch_id")):
                rows = connection.execute(table.select().where(table.c[column] == first_id)).mappings().all()
                if copies := [{name: renumbered(row[name], n) for name in row} for n in numbers for row in rows]:
                    connection.execute(table.insert(), copies)

    @contextmanager
    def watches_set_aside(self) -> Iterator[None]:
        """Takes their rows out and puts them back, which is far quicker than answering them all again."""
        with self._core.database.write() as connection:
            kept = {
                table: [row._asdict() for row in connection.execute(table.delete().returning(table))]
                for table in (watches, dependencies)
            }
        yield
        with self._core.database.write() as connection:
            for table, rows in kept.items():
                connection.execute(table.insert(), rows)

    def ingest_rate(self, size: int, touching: int) -> float:
        events = [self._unwatched_edit() for _ in range(size)]
        for index in range(touching):
            events[index * _ONE_IN] = self._watched_edit()
        self._core.publisher.publish(events)
        began = time.perf_counter()
        self._record(events)
        seconds = time.perf_counter() - began
        self._wait_until_settled()
        return size / seconds

    def seconds_to_change(self) -> float:
        """From just before an edit is published to the recording of its change."""
        changes, edit = self._watches.changes, self._watched_edit()
        last, began = changes.last_number(), time.time()
        self._core.publisher.publish([edit])
        self._record([edit])
        self._wait_until(lambda: changes.last_number() > last)
        return datetime.fromisoformat(changes.after("default", last, 1)[0].changed_at).timestamp() - began

    def _record(self, events: Sequence[_Event]) -> None:
        recorded = 0
        while recorded < len(events):
            recorded += self._consumer.step()

    def _unwatched_edit(self) -> _Event:
        n = next(self._serial)
        return {"subject": f"Shop{n % 20_000}", "relation": "CEO", "object": f"Owner{n}"}

    def _watched_edit(self) -> _Event:
        n = next(self._edits)
        return {"subject": f"Chief{n % self._number}", "relation": "place of birth", "object": f"Village{n}"}

    def _wait_until_settled(self) -> None:
        database, head = self._core.database, self._core.ledger.head()
        unsettled = watches.select().where(watches.c.due_at.is_not(None)).limit(1)
        self._wait_until(lambda: Marks(database).get(FOLLOWED) >= head and not database.rows(unsettled))

    def _wait_until(self, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not condition():
            if not self._worker.is_running or time.monotonic() > deadline:
                raise RipplewireError("the watch worker stopped, or did not finish in time")
            time.sleep(0.05)


def _chain(n: int) -> tuple[_Event, _Event]:
    return (
        {"subject": f"Firm{n}", "relation": "CEO", "object": f"Chief{n}"},
        {"subject": f"Chief{n}", "relation": "place of birth", "object": f"Town{n}"},
    )
