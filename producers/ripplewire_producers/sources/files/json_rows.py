"""JSON Lines, arrays and runs of objects, one value at a time, each with its line.

ijson gives no lines, and stops at the first broken item.
"""

import json
import re
from collections.abc import Iterator
from typing import IO

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.limits import REQUEST_BYTES
from ripplewire_producers.sources.files.rows import Row
from ripplewire_producers.text import WrittenNumber, load_json

LONGEST_ROW = REQUEST_BYTES // 4
_CHUNK = 1 << 18
_DECODER = json.JSONDecoder(parse_float=WrittenNumber)
_BETWEEN = re.compile(r"(?:[\s,\ufeff\x1a\x1e]|(?:#|//|```).*\n|```$)*+")
_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"|[][{},]')
_WRAPPER_KEYS = ("events", "data", "items", "records", "rows", "edits", "facts")
_WRAPPER = re.compile(rf'\s*\{{\s*"(?:{"|".join(_WRAPPER_KEYS)})"\s*:\s*(?=\[)')
# Stands for a wrapper's opening, so that what follows its first array can be read as an object.
_EMPTY_WRAPPER = '{"events": []'
_COMMENTS = ("#", "//", "```")
TOO_LONG = InvalidInput(None, f"the row is past the limit of {LONGEST_ROW:,} characters")


def looks_like_json(head: str) -> bool:
    lines = _significant_lines(head)
    # An object among the first lines tells JSON Lines whose first line is broken.
    return bool(lines) and (
        bool(re.match(r'\s*(\{|\[\s*([]["{]|$))', lines[0])) or any(line.startswith('{"') for line in lines)
    )


def has_one_value_a_line(head: str) -> bool:
    lines = _significant_lines(head)
    if _WRAPPER.match(lines[0]):
        return len(lines) > 1 and not _parsed(1, lines[0]).problem and lines[1].startswith("{")
    if _WRAPPER.match(head) or re.match(r"\s*\[\s*([]{]|$)", lines[0]):
        return False
    whole = [line for line in lines if line.startswith("{") and line.rstrip(", \t").endswith("}")]
    return bool(whole) or len(lines) < 2


def unwrapped(row: Row) -> Iterator[Row]:
    """The items of an object like {"events": [...]}, in every array of events that it has. Any other row as it is."""
    wrapper = row.value
    first_key = next(iter(wrapper), None) if isinstance(wrapper, dict) else None
    if first_key not in _WRAPPER_KEYS or not isinstance(wrapper[first_key], list):
        yield row
        return
    for key, items in wrapper.items():
        if isinstance(items, list) and (key in _WRAPPER_KEYS or any(map(_is_event, items))):
            yield from (row._replace(value=item) for item in items)


def _is_event(item: object) -> bool:
    return isinstance(item, dict) and not item.keys().isdisjoint(("subject", "subject_id", "op", "specversion"))


def read_lines(text: IO[str]) -> Iterator[Row]:
    number = 0
    while line := text.readline(LONGEST_ROW):
        number += 1
        if len(line) == LONGEST_ROW and not line.endswith("\n"):
            while (rest := text.readline(LONGEST_ROW)) and not rest.endswith("\n"):
                pass
            yield Row(number, line, TOO_LONG)
        elif (line := line.strip().strip("\ufeff\x1a").removesuffix(",")) and not line.startswith(_COMMENTS):
            yield _parsed(number, line)


def read_document(text: IO[str]) -> Iterator[Row]:
    """The items of arrays, and objects that stand alone. A broken item is skipped by its brackets."""
    buffer = text.read(_CHUNK)
    start = 0
    line = 1
    counted = 0  # How far into the buffer `line` has counted.
    in_array = in_wrapper = is_whole = False
    while True:
        start = _BETWEEN.match(buffer, start).end()  # type: ignore[union-attr]
        line += buffer.count("\n", counted, start)
        counted = start
        if not in_array and not in_wrapper and (wrapper := _WRAPPER.match(buffer, start)):
            start, in_array, in_wrapper = wrapper.end() + 1, True, True
            continue
        if start < len(buffer) and buffer[start] == ("]" if in_array else "["):
            in_array = not in_array
            start += 1
            if in_wrapper:
                buffer, start, counted = _EMPTY_WRAPPER + buffer[start:], 0, 0
            continue
        row, end = _next_item(buffer, start, line)
        if row and (end < len(buffer) or is_whole):
            yield row
            start = end
            in_wrapper = in_wrapper and in_array
        elif len(buffer) - start > LONGEST_ROW:
            yield Row(line, buffer[start:], InvalidInput(None, f"{TOO_LONG}, so the rest of the file was not read"))
            return
        elif not is_whole:
            more = text.read(_CHUNK)
            buffer = buffer[start:] + more
            start = counted = 0
            is_whole = not more
        else:
            if in_array or start < len(buffer):
                reason = "not valid JSON: a bracket is never closed, so nothing from here on was read"
                yield Row(line, buffer[start:], InvalidInput(None, reason))
            return


def _next_item(buffer: str, start: int, line: int) -> tuple[Row | None, int]:
    """No row if the item runs past the end of the buffer."""
    try:
        value, end = _DECODER.raw_decode(buffer, start)
        return Row(line, value), end
    except (ValueError, RecursionError):
        depth = 0
    # A string that the buffer's end cuts in two would hide where its brackets belong.
    for token in _TOKEN.finditer(buffer, start, buffer.rfind("\n") + 1 or len(buffer)):
        if token[0] in ("[", "{"):
            depth += 1
        elif token[0] in ("]", "}"):
            depth -= 1
        if depth <= 0 and token[0] in ("]", "}", ","):
            end = max(token.end() if depth == 0 else token.start(), start + 1)
            if "\n" in buffer[end:] or len(buffer) - end > _CHUNK // 4 or len(buffer) < _CHUNK:
                return _parsed(line, buffer[start:end]), end
            break
    return None, start


def _parsed(line: int, text: str) -> Row:
    try:
        return Row(line, load_json(text))
    except InvalidInput as error:
        return Row(line, text, InvalidInput(None, re.sub(r" at line \d+, column \d+", "", error.reason)))


def _significant_lines(head: str) -> list[str]:
    return [line for line in head.split("\n", 200)[:200] if line.strip() and not line.startswith(_COMMENTS)][:20]
