"""The ledger as JSON Lines: a header, then each event with its position and time of recording."""

import json
from collections.abc import Iterable, Iterator
from datetime import UTC
from itertools import islice
from typing import Any

from ripplewire.ledger.desk_archive import desk_lines, import_desk_lines
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.portable import from_portable, to_portable
from ripplewire.ledger.recorded import Recorded, to_recorded
from ripplewire.ledger.recording import APPEND_LOCK, HEAD, append
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput, RipplewireError
from ripplewire_producers.moments import Moment, parse_moment
from ripplewire_producers.submissions import Submission
from ripplewire_producers.text import check_storable, load_json

FORMAT, VERSION = "ripplewire-ledger", 1
_BATCH = 5_000


def all_events(ledger: Ledger, head: int) -> Iterator[Recorded]:
    for position in range(0, head, _BATCH):
        yield from ledger.after(position, min(_BATCH, head - position))


def export_lines(ledger: Ledger, head: int) -> Iterator[str]:
    """Everything up to `head`, at least. Writers may go on meanwhile."""
    desk = desk_lines(ledger.database)
    head = max(head, ledger.head())  # An embargo that ended just before that read left its event past `head`.
    yield json.dumps({"format": FORMAT, "version": VERSION, "events": head} | ({"desk": len(desk)} if desk else {}))
    yield from desk
    for event in all_events(ledger, head):
        yield json.dumps(_as_line(event), ensure_ascii=False)


def import_lines(ledger: Ledger, lines: Iterable[bytes]) -> int:
    """Fill an empty ledger, all or nothing, and return the number of events."""
    numbered = ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    expected, desk = _read_header(next(numbered, (1, b""))[1])
    with ledger.database.write(APPEND_LOCK, may_idle=True) as connection:
        if connection.execute(HEAD).first():
            raise RipplewireError(f"the ledger {ledger.database} is not empty; import into a new one")
        import_desk_lines(connection, islice(numbered, desk), desk)
        imported = 0
        for batch in batched(_read_events(numbered), _BATCH):
            append(ledger.database, connection, batch)
            imported += len(batch)
        if imported != expected:
            raise RipplewireError(
                f"the export should hold {expected:,} events but holds {imported:,}; it was cut short"
            )
    return imported


def _as_line(event: Recorded) -> dict[str, Any]:
    written = event.as_written()
    line = {
        "position": event.position,
        "recorded_at": Moment(event.recorded_at).text(),
        **to_portable(written),
        "stamp": None if written.time else Moment(event.time).text(),
        "sent_by": event.sent_by,
    }
    return {name: value for name, value in line.items() if value}


def _read_header(line: bytes) -> tuple[int, int]:
    """How many events there are, and how many other lines before them."""
    try:
        header = load_json(line)
        if header["format"] == FORMAT:
            if header["version"] > VERSION:
                raise RipplewireError("the export was written by a newer Ripplewire; upgrade this one")
            return int(header["events"]), int(header.get("desk", 0))
    except (ValueError, KeyError, TypeError):
        pass
    raise RipplewireError(
        "line 1: this is not a file from `ripplewire export`; for plain events, use `ripplewire publish`"
    )


def _read_events(numbered: Iterable[tuple[int, bytes]]) -> Iterator[Recorded]:
    for position, (number, line) in enumerate(numbered, 1):
        try:
            event = _from_line(load_json(line))
            if event.position != position:
                raise InvalidInput(None, f"expected position {position}")
        except InvalidInput as error:
            raise RipplewireError(f"line {number}: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise RipplewireError(f"line {number}: not an exported event ({type(error).__name__}: {error})") from None
        yield event


def _from_line(line: dict[str, Any]) -> Recorded:
    event = from_portable(line)
    stamp = event.time or parse_moment(line["stamp"], UTC, "stamp")
    sent_by = line.get("sent_by") and check_storable("sent_by", line["sent_by"], 1_000)
    recorded_at = parse_moment(line["recorded_at"], UTC, "recorded_at").micros
    return to_recorded(Submission(event, stamp.micros, sent_by), line["position"], recorded_at)
