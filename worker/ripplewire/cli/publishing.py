"""Sending the rows of files, or only checking them, and saying what came of it."""

import json
import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any

from ripplewire.cli.output import complain, counted, note, print_json, print_table, progress_bar, say
from ripplewire.cli.views import describe_superseded
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import RipplewireError
from ripplewire_producers.events import RULE_FIELDS, event_fields
from ripplewire_producers.limits import EVENTS_SENT_TOGETHER
from ripplewire_producers.moments import time_zone
from ripplewire_producers.sources.files.content import open_content
from ripplewire_producers.sources.files.reading import EventFile, FileOptions, RepeatedId
from ripplewire_producers.sources.files.rows import Row, UnreadableFile
from ripplewire_producers.submissions import Rejection, reject, submit

if TYPE_CHECKING:
    from ripplewire_producers.client import Client
    from ripplewire_producers.replies import Receipt

_PROBE_SECONDS = 2
_PROBLEMS_SHOWN = 100
_IDLE_SHOWN = 10
# The two ways in which a recorded event may leave the facts as they were.
_MORE_IDLE = {
    "superseded": "are already superseded; `ripplewire history SUBJECT` shows by what.",
    "no_effect": "have no effect; --json lists them.",
}
_EVENTS_SHOWN = 20
_KEPT_FOR_JSON = 1_000
_DATES = ("valid_from", "valid_to", "time", "embargo_until")
_SHOWN_FIELDS = ("op", "subject", "subject_id", "relation", "object", "object_id", *sorted(RULE_FIELDS), *_DATES)


class _FileRun(ABC):
    """Holds counts and the first few of everything, so that memory does not grow with the files."""

    def __init__(self, options: FileOptions, as_json: bool) -> None:
        self._options = options
        self._as_json = as_json
        self._counts: Counter[str] = Counter()
        self._files: list[dict[str, Any]] = []
        self._problems: list[dict[str, Any]] = []
        self._bad_rows = 0

    @property
    def has_failures(self) -> bool:
        return bool(self._bad_rows) or any("error" in file for file in self._files)

    def read(self, path: str) -> None:
        name = "standard input" if path == "-" else path
        summary: dict[str, Any] = {"file": name, "rows": 0}
        self._files.append(summary)
        try:
            with open_content(path) as content, progress_bar() as bar:
                file, task = EventFile(content, self._options), bar.add_task(name, total=100)
                batches = ((rows, content.fraction_read()) for rows in batched(file.rows(), EVENTS_SENT_TOGETHER))
                with ThreadPoolExecutor(1) as reader:  # It reads the next batch while this one is recorded.
                    upcoming = reader.submit(next, batches, None)
                    while batch := upcoming.result():
                        upcoming = reader.submit(next, batches, None)
                        rows, fraction_read = batch
                        self._take(name, rows)
                        summary["rows"] += len(rows)
                        bar.update(task, completed=int(fraction_read * 100))
                bar.update(task, completed=100)
        except UnreadableFile as error:
            summary["error"] = str(error)
            return complain(f"{name}: {error}")
        except RipplewireError:
            if self._counts:
                note(f"Stopped after {self._totals()}. Publishing the same files again is harmless.")
            raise
        summary |= {"format": file.format, "remarks": [*file.remarks, *self._remarks()]}
        for remark in summary["remarks"] if summary["rows"] else ["it holds no events"]:
            note(f"{name}: {remark}")
        return None

    @abstractmethod
    def report(self) -> None: ...

    @abstractmethod
    def _take(self, name: str, rows: Sequence[Row]) -> None: ...

    def _remarks(self) -> list[str]:
        """On the file that was just read."""
        return []

    def _refuse(self, name: str, row: Row, field: str | None, reason: str | None) -> None:
        if row.problem:
            field, reason = row.problem.field, str(row.problem)
        self._bad_rows += 1
        if self._bad_rows <= _KEPT_FOR_JSON:
            self._problems.append(
                {"file": name, "sheet": row.sheet, "line": row.line, "field": field, "reason": reason}
            )
        if self._bad_rows <= _PROBLEMS_SHOWN:
            complain(f"{name}, {row.place}: {reason}")
        elif self._bad_rows == _PROBLEMS_SHOWN + 1:
            complain("further bad rows are only counted")

    def _totals(self) -> str:
        parts = ", ".join(f"{number:,} {status}" for status, number in sorted(self._counts.items(), key=_good_first))
        return counted(self._counts.total(), "event") + (f": {parts}" if parts else "")

    def _summary(self, *statuses: str) -> dict[str, Any]:
        counts = {status: self._counts[status] for status in statuses}
        return {"rows": self._counts.total(), **counts, "files": self._files, "problems": self._problems}


class Publication(_FileRun):
    def __init__(self, options: FileOptions, as_json: bool, client: "Client", wait: bool) -> None:
        super().__init__(options, as_json)
        self._client = client
        self._wait = wait
        self._idle: dict[str, list[dict[str, Any]]] = {kind: [] for kind in _MORE_IDLE}
        self._idle_counts: Counter[str] = Counter()
        self._repeat = _Repeat()

    def read(self, path: str) -> None:
        self._repeat = _Repeat()
        super().read(path)

    @property
    def has_failures(self) -> bool:
        return super().has_failures or (self._wait and self._counts["accepted"] > 0)

    def report(self) -> None:
        if self._as_json:
            summary = self._summary("accepted", "embargoed", "recorded", "duplicate", "conflict", "rejected")
            for kind, entries in self._idle.items():
                summary |= {kind: self._idle_counts[kind], f"{kind}_events": entries}
            print_json(summary)
        elif self._counts or not self.has_failures:
            say(self._totals())
            for kind, entries in self._idle.items():
                for entry in entries[:_IDLE_SHOWN]:
                    say((entry["remark"], "yellow"))
                if (more := self._idle_counts[kind] - _IDLE_SHOWN) > 0:
                    say((f"{more:,} more {_MORE_IDLE[kind]}", "yellow"))
        if self._wait and self._counts["accepted"]:
            complain("the accepted events are safe in the stream, but not recorded yet; `ripplewire status` says why")
        if self._bad_rows:
            note("`ripplewire refused` lists the refused events.")

    def _take(self, name: str, rows: Sequence[Row]) -> None:
        if not self._repeat.has_begun and not self._wait:
            self._repeat.is_likely = self._is_recorded(rows[0].value)
        receipts = self._client.publish([row.value for row in rows], wait=self._wait or self._repeat.is_likely)
        self._repeat.hear(receipts)
        for row, receipt in zip(rows, receipts, strict=True):
            if receipt.status == "accepted" and isinstance(row.problem, RepeatedId):
                receipt.status = "conflict"  # The ledger will keep the first.
            self._counts[receipt.status] += 1
            if receipt.refused:
                self._refuse(name, row, receipt.field, receipt.reason)
            elif receipt.status == "recorded" and (receipt.no_effect or receipt.superseded_by):
                self._note_idle("no_effect" if receipt.no_effect else "superseded", name, row, receipt)

    def _note_idle(self, kind: str, name: str, row: Row, receipt: "Receipt") -> None:
        self._idle_counts[kind] += 1
        if self._idle_counts[kind] <= _KEPT_FOR_JSON:
            event = row.value.get("data") or row.value
            what = " > ".join(str(event[part]) for part in ("subject", "relation", "object") if part in event)
            remark = f"{name}, {row.place}: {what or receipt.id} {describe_idle(receipt)}"
            self._idle[kind].append({"file": name, "line": row.line, "remark": remark, "receipt": receipt})

    def _is_recorded(self, event: dict[str, Any]) -> bool:
        """Only receipts that were waited for tell of duplicates, so a file that was published before is waited for."""
        identity = {part: str(event[part]) for part in ("namespace", "source", "id") if event.get(part)}
        try:
            self._client.request("GET", "/v1/event", params=identity, timeout=_PROBE_SECONDS)
        except RipplewireError:
            return False
        return True

    def _remarks(self) -> list[str]:
        if not (changed := self._repeat.changed_since):
            return []
        return [
            f"all of it was published before, so nothing changes, though other events have since replaced {changed:,} "
            "of its values. If this table is what its source now says, publish it with --snapshot --source NAME"
        ]


class _Repeat:
    """Whether a file is all duplicates, and how many of its values later events have replaced."""

    def __init__(self) -> None:
        self.has_begun = False
        self.is_likely = False
        self._is_all_duplicates = True
        self._last_position = 0
        self._replaced_by: list[int] = []

    def hear(self, receipts: Sequence["Receipt"]) -> None:
        self.has_begun = True
        self._is_all_duplicates &= all(receipt.status in ("duplicate", "rejected") for receipt in receipts)
        self.is_likely &= self._is_all_duplicates
        if self._is_all_duplicates:
            self._last_position = max(self._last_position, *(receipt.position or 0 for receipt in receipts))
            self._replaced_by += [receipt.superseded_by.position for receipt in receipts if receipt.superseded_by]

    @property
    def changed_since(self) -> int:
        later = sum(position > self._last_position for position in self._replaced_by)
        return later if self._is_all_duplicates else 0


class DryRun(_FileRun):
    """With JSON, every event is printed as it is read, one a line, in the form that would be sent."""

    def __init__(self, options: FileOptions, as_json: bool) -> None:
        super().__init__(options, as_json)
        self._zone = time_zone(os.environ.get("RIPPLEWIRE_TIMEZONE") or "UTC")
        self._first: list[dict[str, Any]] = []

    def read(self, path: str) -> None:
        if self._as_json and not self._files:
            print('{"events": [', end="")
        super().read(path)

    def report(self) -> None:
        if self._as_json:
            return print("\n], " + json.dumps(self._summary("valid", "rejected"))[1:])
        for file in self._files:
            if file["rows"] and "format" in file:
                note(f"{file['file']}: {file['format']}")
        if self._first:
            fields = [name for name in _SHOWN_FIELDS if any(name in event for event in self._first)]
            print_table(fields, ([str(event.get(name, "")) for name in fields] for event in self._first))
        if (more := self._counts["valid"] - len(self._first)) > 0:
            say(f"... and {more:,} more; --json prints them all.")
        return say(f"{self._totals()}. Nothing was published.")

    def _take(self, name: str, rows: Sequence[Row]) -> None:
        for row in rows:
            item = submit(row.value, self._zone)
            if row.problem and not isinstance(item, Rejection):
                item = reject(row.value, row.problem)
            if isinstance(item, Rejection):
                self._counts["rejected"] += 1
                self._refuse(name, row, item.field, item.reason)
                continue
            self._counts["valid"] += 1
            if self._as_json or len(self._first) < _EVENTS_SHOWN:
                event = event_fields(item.event)
                for part in _DATES:
                    if moment := getattr(item.event, part):
                        event[part] = moment.text(self._zone)
                if self._as_json:
                    separator = ",\n" if self._counts["valid"] > 1 else "\n"
                    print(separator + json.dumps(event), end="")
                else:
                    self._first.append(event)


def describe_idle(receipt: "Receipt") -> str:
    return f"has no effect: {receipt.reason}" if receipt.no_effect else f"is {describe_superseded(receipt)}"


def _good_first(count: tuple[str, int]) -> int:
    return ("valid", "recorded", "accepted", "embargoed", "duplicate", "conflict", "rejected").index(count[0])
