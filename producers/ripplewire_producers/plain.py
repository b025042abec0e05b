"""From what a Python program holds, such as a DataFrame, to events of plain values."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

from ripplewire_producers.errors import InvalidInput

# One event, any iterable of them, or a pandas or Polars DataFrame with a row for each.
Events = Mapping[str, Any] | Iterable[object]

# By name, so that pandas need not be installed.
_NO_VALUE = ("NAType", "NaTType")
_USUAL = frozenset({str, int, type(None)})
_KEPT = (str, int, float, Decimal, date, Mapping, list, bytes)


def plain_events(events: Events) -> Iterator[object]:
    """`NA`, `NaT` and `NaN` become None. Whatever is no event is passed on, to be rejected with a receipt."""
    if hasattr(events, "columns"):
        events = _rows(events)
    elif isinstance(events, Mapping | str | bytes) or not isinstance(events, Iterable):
        events = [events]
    for event in events:
        if isinstance(event, Mapping) and not _USUAL.issuperset(map(type, event.values())):
            yield {name: _plain(value) for name, value in event.items()}
        else:
            yield event


def _plain(value: Any) -> object:
    if type(value).__module__ == "numpy":
        if value.ndim == 0 and value.dtype.kind == "M":  # As text, a date keeps its precision.
            return None if str(value) == "NaT" else str(value)
        value = value.tolist()
    if type(value).__name__ in _NO_VALUE or (isinstance(value, float | Decimal) and value != value):
        return None
    has_own_text = any("__str__" in vars(kind) for kind in type(value).__mro__[:-1])  # a UUID, a Period of pandas
    return str(value) if has_own_text and not isinstance(value, _KEPT) else value


def _rows(frame: Any) -> Iterator[dict[str, object]]:
    if hasattr(frame, "iter_rows"):
        names, rows = frame.columns, frame.iter_rows()
    elif hasattr(frame, "itertuples"):
        if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
            frame = frame.reset_index(named)
        names, rows = list(frame.columns), frame.itertuples(index=False, name=None)
    else:
        raise InvalidInput("events", f"a {type(frame).__name__} cannot be read; give its rows as dicts")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise InvalidInput("events", f"the DataFrame has several columns named {repeated[0]}")
    for row in rows:
        cells = zip(names, map(_plain, row), strict=True)
        yield {name: _as_entered(cell) for name, cell in cells if cell is not None}


def _as_entered(cell: object) -> object:
    """A DataFrame keeps a day as its midnight, and makes floats of whole numbers if one of them is missing."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    if isinstance(cell, datetime) and cell.tzinfo is None and cell.time() == time.min:
        return cell.date()
    return cell
