"""How the cost of awkward reads grows. Each is measured in CPU seconds, at one size and at ten times that."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import TypeVar

from ripplewire.answering.querying.executor import run_query
from ripplewire.ledger import undo
from ripplewire.ledger.edits import edits_page
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.reads import diff_page
from ripplewire.ledger.recent import Filter
from ripplewire.ledger.topics import Topic
from ripplewire.measuring.bench.rig import Figures, scaled
from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.queries import Query

T = TypeVar("T")
Job = Callable[[Ledger, int], Iterator[tuple[str, float]]]
_STILL_NAMING = 5


def reads(folder: Path, redis_url: str, scale: float) -> Figures:
    jobs = ((_undone_versions, 1_000), (_inverse_hop, 5_000), (_alias_chain, 1_000), (_diff_pages, 10_000))
    return {label: value for job, size in jobs for label, value in _growth(folder, job, scaled(size, scale)).items()}


def undoing(folder: Path, redis_url: str, scale: float) -> Figures:
    return _growth(folder, _undo, scaled(100_000, scale))


def _growth(folder: Path, job: Job, size: int) -> Figures:
    small, large = (_on_an_empty_ledger(folder, job, count) for count in (size, size * 10))
    figures = {}
    for label in small:
        figures[f"{label}, {size:,}, CPU ms"] = small[label] * 1000
        figures[f"{label}, {size * 10:,}, CPU ms"] = large[label] * 1000
        figures[f"{label}, ratio"] = large[label] / small[label]
    return figures


def _on_an_empty_ledger(folder: Path, job: Job, size: int) -> Figures:
    ledger = Ledger.open(f"sqlite:///{folder / f'{job.__name__}-{size}.db'}")
    with closing(ledger.database):
        return dict(job(ledger, size))


def _cpu_seconds(action: Callable[[], T], is_right: Callable[[T], bool]) -> float:
    started = time.process_time()
    result = action()
    seconds = time.process_time() - started
    if not is_right(result):
        raise RipplewireError("a read gave the wrong result")
    return seconds


def _undone_versions(ledger: Ledger, size: int) -> Iterator[tuple[str, float]]:
    price = {"subject": "Acme", "relation": "price"}
    ledger.record([price | {"object": "right"}])
    ledger.record(price | {"object": f"wrong {number}", "source": "bad"} for number in range(size))
    ledger.record(undo.retractions(ledger, undo.Selection("bad", DEFAULT), "undo"))
    now = ledger.snapshot()
    yield (
        "facts after an undo",
        _cpu_seconds(lambda: now.read(now.entity("Acme")), lambda read: read.facts[0].object == "right"),
    )
    yield (
        "feed after an undo",
        _cpu_seconds(
            lambda: edits_page(ledger.snapshot(), Filter(), 50), lambda page: page.edits[0].new[0].name == "right"
        ),
    )


def _inverse_hop(ledger: Ledger, size: int) -> Iterator[tuple[str, float]]:
    for employer, count in (("Acme", size), ("Hooli", size - _STILL_NAMING)):
        ledger.record({"subject": f"Person {n}", "relation": "employer", "object": employer} for n in range(count))
    now = ledger.snapshot()
    yield (
        "inverse hop",
        _cpu_seconds(
            lambda: now.facts_naming(now.entity("Acme"), "employer"), lambda facts: len(facts) == _STILL_NAMING
        ),
    )


def _alias_chain(ledger: Ledger, size: int) -> Iterator[tuple[str, float]]:
    ledger.record({"op": "alias", "subject": f"Name {n}", "object": f"Name {n + 1}"} for n in range(size))
    ledger.record([{"subject": f"Name {size}", "relation": "owner", "object": "Bo"}])
    query = Query.model_validate({"match": [{"subject": "Name 0", "relation": "owner", "object": "?x"}], "give": "?x"})
    yield (
        "query on a chain of aliases",
        _cpu_seconds(lambda: run_query(ledger.snapshot(), query), lambda outcome: outcome.answer.answers == ["Bo"]),
    )


def _diff_pages(ledger: Ledger, size: int) -> Iterator[tuple[str, float]]:
    ledger.record({"subject": f"Company {n}", "relation": "owner", "object": "Bo"} for n in range(size))
    cursors: list[str | None] = [None]

    def page() -> int:
        found = diff_page(ledger, DEFAULT, "2000", None, "valid", Topic(), limit, cursors[-1])
        cursors.append(found.next)
        return len(found.changes)

    limit = min(100, size // 2)
    for label in ("first page of a diff", "next page of a diff"):
        yield label, _cpu_seconds(page, lambda count: count == limit)


def _undo(ledger: Ledger, size: int) -> Iterator[tuple[str, float]]:
    ledger.record(
        {"subject": f"Company {n}", "relation": "owner", "object": "Bo", "source": "bad"} for n in range(size)
    )
    selection = undo.Selection("bad", DEFAULT, position=ledger.head())
    for label, step in (("dry run", undo.preview), ("confirming", undo.confirmed)):
        yield label, _cpu_seconds(partial(step, ledger, selection), lambda found: found.keys_changed == size)
