"""CSV and its relatives."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import IO

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.columns import ColumnMap
from ripplewire_producers.sources.files.json_rows import LONGEST_ROW, TOO_LONG
from ripplewire_producers.sources.files.rows import Row
from ripplewire_producers.sources.files.tables import HEADER_WITHIN

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_MOST_LINES_IN_A_ROW = 500
_BETWEEN_CELLS = {",": r"(?!(?<=\d),\d{3}\b),(?! )", ";": ";(?! )", "\t": "\t", "|": r"\|(?! )"}
_QUOTED = re.compile(r'"[^"]*"')


def find_separator(head: str, columns: ColumnMap) -> str:
    """The one that makes a header of one of the first lines."""
    lines = [line[:20_000] for line in islice((line for line in io.StringIO(head) if line.strip()), HEADER_WITHIN * 4)]
    for line in lines:
        for separator in SEPARATORS:
            if separator in line and columns.is_header(_leniently([line], separator)):
                return separator
    return max(SEPARATORS, key="".join(lines).count)


def read_cells(text: IO[str], separator: str) -> Iterator[Row]:
    """A stray quote spoils its own line, and does not swallow the rows after it."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_ROW))
    lines = _Lines(text)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    widest = 0
    while True:
        lines.taken.clear()
        try:
            cells = next(reader, None)
            if cells is None:
                return
            if len(lines.taken) > 1 and _swallows_rows(lines.taken, cells, separator, widest):
                raise csv.Error
            widest = max(widest, len(cells))
            is_cut = lines.taken and len(lines.taken[-1]) >= LONGEST_ROW
            yield Row(number, cells, TOO_LONG if is_cut else None)
        except csv.Error:
            lines.put_back_all_but_first()
            yield _misquoted(number, lines.taken[0], separator)
        number += len(lines.taken)


class _Lines:
    """The file's lines, of which those of the row being read can be read again."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._again: deque[str] = deque()
        self.taken: list[str] = []

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if len(self.taken) >= _MOST_LINES_IN_A_ROW:
            raise StopIteration
        line = self._again.popleft() if self._again else self._read()
        if not line:
            raise StopIteration
        self.taken.append(line)
        return line

    def put_back_all_but_first(self) -> None:
        self._again.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]

    def _read(self) -> str:
        rest = line = self._text.readline(LONGEST_ROW)
        while len(rest) == LONGEST_ROW and not rest.endswith("\n"):
            rest = self._text.readline(LONGEST_ROW)
        return line


def _swallows_rows(lines: list[str], cells: list[str], separator: str, widest: int) -> bool:
    """Whether a value of several lines is really rows, from one stray quote to another such as the inch in 12".

    Then its first line and a later one each have a row's separators. Those of prose and figures do not count.
    """
    tight = re.compile(_BETWEEN_CELLS[separator])
    if not tight.search(lines[0]):
        tight = re.compile(re.escape(separator))
    first, *later = (len(tight.findall(_QUOTED.sub("", line))) for line in lines)
    swallowed = sum(len(tight.findall(cell)) for cell in cells if "\n" in cell)
    fewest = max(1, min(2, widest - 1))
    is_a_row = first >= fewest and max(later) >= min(first, max(fewest, widest - 1))
    return is_a_row and swallowed >= fewest


def _misquoted(number: int, line: str, separator: str) -> Row:
    padded = re.sub(f'" +(?=[{separator}\n]|$)', '"', line)
    try:
        return Row(number, next(csv.reader([padded], delimiter=separator, skipinitialspace=True, strict=True)))
    except csv.Error:
        if separator == "\t" and line.count('"') % 2 == 0:  # Many writers of TSV never quote.
            return Row(number, line.split("\t"))
    reason = 'a quote is not closed, or stands inside a quoted value; there, write it twice ("")'
    return Row(number, [line], InvalidInput(None, reason))


def _leniently(lines: list[str], separator: str) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True))
