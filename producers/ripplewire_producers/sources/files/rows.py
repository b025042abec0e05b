"""What the reader of each format hands on."""

from typing import Any, NamedTuple

from ripplewire_producers.errors import InvalidInput, RipplewireError


class UnreadableFile(RipplewireError):
    """The trouble is with the whole file, not with one row."""


class Row(NamedTuple):
    """A row with a `problem` holds as much as could be read, or its text."""

    line: int
    value: Any
    problem: InvalidInput | None = None
    sheet: str | None = None

    @property
    def place(self) -> str:
        return f"line {self.line}" if self.sheet is None else f"sheet {self.sheet}, row {self.line}"
