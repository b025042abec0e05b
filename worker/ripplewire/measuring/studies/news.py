"""How often reports turn into the right edits, with the configured models.

    python -m ripplewire.measuring.studies.news tests/news/wire.events.jsonl tests/news/wire.reports.jsonl

Each report is read against the same ledger, and all its proposals are approved. A line of the reports file has `text`,
`time` and `after`: the keys that it changes, each with `subject`, `relation`, its `values` once the change has taken
effect, and `from` if that is later than the report. Given an RSS or Atom feed instead, it lists the proposals.
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from ripplewire.core import Core
from ripplewire.extraction.findings import Finding
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.measuring.studies.news_marking import Mark, State, mark
from ripplewire.settings import keep_only_model_settings, load_settings
from ripplewire_producers.moments import Moment, now_micros, parse_moment
from ripplewire_producers.sources.feeds.items import items_in
from ripplewire_producers.text import match_key

Record = dict[str, Any]
_LONG_AFTER = "2200"
_WARM_UP = "Bo Lind is the new astrologer of Acme."


def in_short(finding: Finding) -> str:
    edit = f"{finding.op} {finding.subject} > {finding.relation} > {finding.object}"
    notes = [f"from {finding.valid_from}" if finding.valid_from else None, f"{finding.confidence:.2f}", finding.caution]
    return f"{edit} ({'; '.join(filter(None, notes))})"


def marked(core: Core, base: Snapshot, report: Record, findings: Sequence[Finding]) -> Mark:
    """Records the findings, compares the ledger before and after, and retracts them."""
    fields = ("op", "subject", "subject_id", "relation", "object", "valid_from")
    events = [{name: getattr(finding, name) for name in fields} | {"time": report["time"]} for finding in findings]
    receipts = core.ledger.record(events)
    keys = [*events, *report["after"]]
    before, after = _state(base.moved_to(_LONG_AFTER), keys), _state(core.ledger.snapshot(at=_LONG_AFTER), keys)
    core.ledger.record({"op": "retract", "target": {"id": receipt.id}} for receipt in receipts)
    return mark(before, after, {_key(key): frozenset(map(match_key, key["values"])) for key in report["after"]})


def _key(record: Record) -> tuple[str, str]:
    return match_key(record["subject"]), match_key(record["relation"])


def _state(snapshot: Snapshot, keys: Iterable[Record]) -> State:
    state = {}
    for key in keys:
        facts = snapshot.read(snapshot.entity(key["subject"], key.get("subject_id")), key["relation"]).facts
        state[_key(key)] = frozenset(match_key(fact.object) for fact in facts)
    return state


def _is_on_time(key: Record, findings: Sequence[Finding]) -> bool:
    starts = {finding.valid_from for finding in findings if _key(finding._asdict()) == _key(key)}
    return starts == {key["from"]}


def _padding(events: Sequence[Record], entities: int) -> Iterator[Record]:
    """Facts of the same relations and values about made-up subjects."""
    chance = random.Random(7)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    for _ in range(entities):
        name = " ".join("".join(chance.choices(syllables, k=3)).title() for _ in range(2))
        yield chance.choice(events) | {"subject": name, "subject_id": None, "id": None}


def _reports(path: Path) -> list[Record]:
    if path.suffix == ".jsonl":
        return _records(path)
    return [item._asdict() for item in items_in(path.read_bytes(), path.name, "application/xml")]


def _records(path: Path) -> list[Record]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines() if line.strip()]


def measure(core: Core, reports: Sequence[Record], show_all: bool) -> None:
    base = core.ledger.snapshot()
    core.extractor.extract(_WARM_UP, Moment(now_micros()), base)
    marks: list[tuple[Record, Mark]] = []
    on_time, seconds, proposed, cpu_began = [], [], 0, time.process_time()
    for report in reports:
        began = time.monotonic()
        reported = parse_moment(report["time"], base.zone) if report["time"] else Moment(now_micros())
        findings = core.extractor.extract(report["text"], reported, base).findings
        seconds.append(time.monotonic() - began)
        proposed += len(findings)
        verdict = "proposes" if findings else None
        if "after" in report:
            marks.append((report, result := marked(core, base, report, findings)))
            on_time += (dates := [_is_on_time(key, findings) for key in report["after"] if "from" in key])
            verdict = _verdict(result, all(dates))
        if verdict or show_all:
            print(f"{verdict or 'right'}: {' '.join(report['text'].split())[:400]}", flush=True)
            print("".join(f"    {in_short(finding)}\n" for finding in findings), end="")
    if marks:
        changes = [result.is_right for report, result in marks if report["after"]]
        print(f"changes right: {sum(changes)} of {len(changes)}")
        print(f"harmful reports: {sum(result.is_harmful for _, result in marks)} of {len(marks)}")
        print(f"later dates right: {sum(on_time)} of {len(on_time)}")
        print(f"unlabelled new keys: {sum(result.new_keys for _, result in marks)}")
    print(f"proposals: {proposed} from {len(reports)} reports")
    cpu = (time.process_time() - cpu_began) / len(reports)
    print(f"seconds a report: mean {statistics.mean(seconds):.2f}, median {statistics.median(seconds):.2f}", end="")
    print(f", longest {max(seconds):.2f}; of CPU, mean {cpu:.2f}")


def _verdict(result: Mark, is_on_time: bool) -> str | None:
    if result.is_harmful:
        return "HARMFUL"
    if not result.is_right:
        return "missed"
    if not is_on_time:
        return "wrong date"
    return "new keys" if result.new_keys else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("events", type=Path)
    parser.add_argument("reports", type=Path)
    parser.add_argument("--entities", type=int, default=0, help="Store this many made-up entities besides.")
    parser.add_argument("--skip", type=int, default=0, help="Leave out this many reports at the start.")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--all", action="store_true", help="Show the right reports too.")
    options = parser.parse_args()
    keep_only_model_settings()
    events = _records(options.events)
    with tempfile.TemporaryDirectory() as home, closing(Core(load_settings(home=home))) as core:
        core.ledger.record([*events, *_padding(events, options.entities)])
        measure(core, _reports(options.reports)[options.skip :][: options.limit], options.all)


if __name__ == "__main__":
    main()
