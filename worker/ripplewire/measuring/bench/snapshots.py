"""How the time to publish a table grows with its size."""

import time
from contextlib import closing
from pathlib import Path

from ripplewire.library import Ripplewire
from ripplewire.measuring.bench.rig import Figures, scaled
from ripplewire_producers.errors import RipplewireError

_COLUMNS = 20
_ONE_CHANGED_IN = 100


def measure(folder: Path, redis_url: str, scale: float) -> Figures:
    """Each size has an empty ledger of its own. It gets a table, and then one with a hundredth of its cells changed."""
    rows = scaled(100_000 // _COLUMNS, scale)
    small, large = (_seconds(folder / str(size), size) for size in (rows, rows * 10))
    figures = {}
    for measured in small:
        figures[f"{measured}, {rows * _COLUMNS:,} cells"] = small[measured]
        figures[f"{measured}, {rows * _COLUMNS * 10:,} cells"] = large[measured]
        figures[f"{measured}, ratio"] = large[measured] / small[measured]
    return figures


def _seconds(home: Path, rows: int) -> Figures:
    seconds = {}
    cells = rows * _COLUMNS
    with closing(Ripplewire(home)) as wire:
        for day, (label, expected) in enumerate({"first table": cells, "next table": cells // _ONE_CHANGED_IN}.items()):
            table = _table(rows, day)
            started, cpu_started = time.perf_counter(), time.process_time()
            difference = wire.publish_snapshot(table, source="register", key="name", key_id="id")
            seconds[f"{label}, seconds"] = time.perf_counter() - started
            seconds[f"{label}, CPU seconds"] = time.process_time() - cpu_started
            if difference.events != expected:
                raise RipplewireError(f"the {label} took {difference.events:,} events, not {expected:,}")
    return seconds


def _table(rows: int, day: int) -> bytes:
    """Rows and values come in no order. Half the columns have 50 values, and in the rest nearly every value differs."""

    def cell(row: int, column: int) -> str:
        number = row * _COLUMNS + column
        has_changed = day and number % _ONE_CHANGED_IN == _ONE_CHANGED_IN - 1
        return f"{'new' if has_changed else 'value'} {_scattered(number) % 50 if column % 2 else _scattered(number)}"

    header = ["id", "name", *(f"column {column}" for column in range(_COLUMNS))]
    lines = (
        [str(_scattered(row)), f"Company {_scattered(row)}", *(cell(row, column) for column in range(_COLUMNS))]
        for row in range(rows)
    )
    return "\n".join(map(",".join, [header, *lines])).encode()


def _scattered(number: int) -> int:
    return number * 2_654_435_761 % 2**32
