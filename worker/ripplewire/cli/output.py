"""Writing to the terminal. Users' text stays text: it can carry neither markup nor escape codes."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.text import Text

# Plain text, or (text, a Rich style).
Styled = str | tuple[str, str]

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return _CONTROLS.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def say(*parts: Styled) -> None:
    _console().print(_text(*parts), soft_wrap=True)


def note(message: str) -> None:
    """A remark beside the result, on standard error."""
    print(visible(message), file=sys.stderr)


def complain(message: str) -> None:
    note(f"ripplewire: {message}")


def print_json(reply: Any) -> None:
    print(json.dumps(reply, indent=2, default=lambda model: model.model_dump()))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Styled]]) -> None:
    from rich.table import Column, Table

    table = Table(*(Column(header, overflow="fold") for header in headers), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(_text, row))
    with _console().capture() as rendered:
        _console().print(table)
    print("\n".join(line.rstrip() for line in rendered.get().splitlines()))


def progress_bar() -> "Progress":
    """Drawn on standard error, if that is a terminal."""
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    label = progress.TextColumn("{task.description}", markup=False)
    return progress.Progress(label, *columns, console=Console(stderr=True), disable=not sys.stderr.isatty())


def short_time(text: str | None) -> str:
    """An ISO date or instant, to the second."""
    return re.sub(r"T(\d\d:\d\d:\d\d)(\.\d+)?Z", r" \1Z", text or "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _text(*parts: Styled) -> "Text":
    from rich.text import Text

    return Text.assemble(*(visible(part) if isinstance(part, str) else (visible(part[0]), part[1]) for part in parts))


@cache
def _console() -> "Console":
    from rich.console import Console

    # A pipe has no width, and wrapped lines would defeat grep.
    return Console(highlight=False, width=None if sys.stdout.isatty() else 100_000)
