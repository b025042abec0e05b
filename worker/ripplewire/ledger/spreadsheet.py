"""The ledger as CSV, for people. It cannot be imported back."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator

from ripplewire.ledger.archive import all_events
from ripplewire.ledger.ledger import Ledger
from ripplewire_producers.replies import EventRecord

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)*", re.ASCII)


def as_text_cell(text: str) -> str:
    """A spreadsheet reads a leading apostrophe as "text follows", and so never runs the rest as a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def csv_lines(ledger: Ledger, head: int) -> Iterator[str]:
    # The byte-order mark makes Excel read UTF-8.
    yield "\ufeff" + _line(EventRecord.model_fields)
    for event in all_events(ledger, head):
        yield _line(_cell(value) for _, value in event.as_reply(ledger.zone))


def _cell(value: object) -> str:
    if value is None:
        return ""
    return as_text_cell(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def _line(cells: Iterable[str]) -> str:
    buffer = io.StringIO()
    # Quoting every cell keeps a semicolon or tab in one from starting a new cell, in any locale.
    csv.writer(buffer, quoting=csv.QUOTE_ALL, lineterminator="").writerow(cells)
    return buffer.getvalue()
