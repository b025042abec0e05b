"""Erasure in every table but the ledger's own. A test fails for a table that this file does not name."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Table, bindparam, delete, select, update

from ripplewire.answering.tables import demonstrations, memos
from ripplewire.desk.erasure.mentions import Mentions
from ripplewire.extraction.tables import evidence, proposals, reports
from ripplewire.ledger.desk_tables import embargoes
from ripplewire.ledger.recorded import ERASED_OBJECT
from ripplewire.ledger.tables import refusals
from ripplewire.questions.tables import questions
from ripplewire.watching.tables import changes, dependencies, watches
from ripplewire.webhooks.tables import deliveries, subscriptions
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import fields_of
from ripplewire_producers.text import load_json

# `rewriting.py` sees to these.
LEDGER_TABLES = frozenset({"events", "pairings", "relations"})
# They hold numbers, and the names of namespaces, sources, keys, receivers and workers.
WITHOUT_USERS_TEXT = frozenset(
    {
        "alembic_version",
        "api_keys",
        "browser_sessions",
        "clock_steps",
        "coming_dates",
        "erasures",
        "leases",
        "marks",
        "receivers",
        "tallies",
    }
)
# Columns, and fields of stored JSON, whose values are ours or an operator's. Every other one is searched.
_NOT_USERS_TEXT = frozenset(
    "namespace source sent_by created_by reviewed_by status old_status new_status kind op origin side strategy "  # noqa: SIM905
    "model type trigger claim receiver receiver_key digest item watch_id report_id proposal_id".split()
)


@dataclass(frozen=True)
class Needles:
    """What to look for."""

    names: Mentions  # in what people wrote and would miss
    topics: Mentions  # in what people asked to be told of: also the values that went with the entity
    traces: Mentions  # in what was made from the ledger: also its namesakes


@dataclass(frozen=True)
class Store:
    """A mention deletes the row, unless it is only in columns that have a blank to take their place."""

    table: Table
    label: str | None  # None for rows that are part of another's
    is_written_by_people: bool = False
    is_standing_request: bool = False
    blanks: Mapping[str, object] = field(default_factory=dict)
    parts: Sequence[Any] = ()  # columns of other tables that hold the row's id


_STORES = (
    Store(embargoes, "embargoed items", is_written_by_people=True),
    Store(refusals, "refused events"),
    Store(questions, "questions"),
    Store(
        watches,
        "watches",
        is_standing_request=True,
        blanks={"answer": None, "baseline": None, "trouble": None},
        parts=(dependencies.c.watch_id, changes.c.watch_id, subscriptions.c.watch_id),
    ),
    Store(subscriptions, "subscriptions", is_standing_request=True),
    Store(dependencies, None),
    Store(changes, "watch changes"),
    Store(deliveries, "webhook deliveries"),
    Store(demonstrations, "demonstrations"),
    Store(
        proposals,
        "proposals",
        is_written_by_people=True,
        blanks={"text": ERASED_OBJECT, "caution": None, "new_names": None},
        parts=(evidence.c.proposal_id,),
    ),
    Store(evidence, None, is_written_by_people=True, blanks={"text": ERASED_OBJECT, "caution": None}),
)
SWEPT_TABLES = frozenset(table.name for table in (*(store.table for store in _STORES), reports, memos))
_BLANK_REPORT = {"text": ERASED_OBJECT, "url": None, "reason": None, "skipped": None}


class Sweep:
    """One pass over one namespace, within the caller's transaction."""

    def __init__(self, connection: Connection, namespace: str, needles: Needles, *, dry_run: bool) -> None:
        self._connection = connection
        self._namespace = namespace
        self._needles = needles
        self._dry_run = dry_run

    def run(self) -> Counter[str]:
        """How many rows of each kind it changed."""
        counts = Counter[str]()
        for store in _STORES:
            doomed, blanked = self._search(store)
            if store.table is proposals:
                counts["reports"] = self._blank_reports([row.id for row in doomed])
            if store.label:
                counts[store.label] = len(doomed) + len(blanked)
            self._delete(store, doomed)
            for row, values in blanked:
                self._execute(update(store.table).filter_by(**_key(store.table, row)).values(values))
        # A plan is kept under a digest of its question, so nothing says whom it is about.
        self._execute(delete(memos).where(memos.c.namespace == self._namespace))
        return +counts

    def restart_work(self) -> None:
        """Work in flight has read what is gone. Taking its claim away voids its result, and has it done again."""
        again = {"claim": None, "due_at": 0}
        for table in (questions, reports):
            running = update(table).filter_by(namespace=self._namespace, status="running")
            self._execute(running.values(again | {"status": "queued"}))
        self._execute(update(watches).filter_by(namespace=self._namespace).values(again))

    def _search(self, store: Store) -> tuple[list[Row[Any]], list[tuple[Row[Any], dict[str, object]]]]:
        mentions = self._needles.names if store.is_written_by_people else self._needles.traces
        doomed, blanked = [], []
        for row in self._rows(store.table):
            found = _columns_with(mentions, row)
            if found and store.is_standing_request:  # A namesake's must go on.
                found &= _columns_with(self._needles.topics, row) | store.blanks.keys()
            if found - store.blanks.keys():
                doomed.append(row)
            elif found:
                blanked.append((row, {name: store.blanks[name] for name in found}))
        return doomed, blanked

    def _delete(self, store: Store, rows: Sequence[Row[Any]]) -> None:
        for batch in batched(rows, 1_000):
            for column in store.parts:
                self._execute(delete(column.table).where(column.in_([row.id for row in batch])))
            by_key = delete(store.table).where(
                *(column == bindparam(column.name) for column in store.table.primary_key)
            )
            self._execute(by_key, [_key(store.table, row) for row in batch])

    def _blank_reports(self, proposal_ids: Sequence[str]) -> int:
        """Those that name the entity, or were read as being about it. Their other proposals still need the row."""
        ids = {row.id for row in self._rows(reports) if _columns_with(self._needles.names, row)}
        for batch in batched(proposal_ids, 1_000):
            ids.update(self._connection.scalars(select(evidence.c.report_id).where(evidence.c.proposal_id.in_(batch))))
        for batch in batched(ids, 1_000):
            chosen = update(reports).where(reports.c.id.in_(batch))
            self._execute(chosen.values(_BLANK_REPORT))
            self._execute(chosen.where(reports.c.status != "done").values(status="dismissed", claim=None))
        return len(ids)

    def _rows(self, table: Table) -> Iterator[Row[Any]]:
        query = select(table).where(self._of_namespace(table))
        yield from self._connection.execute(query, execution_options={"yield_per": 1_000})

    def _of_namespace(self, table: Table) -> ColumnElement[bool]:
        if table is deliveries:
            return deliveries.c.body.contains(f'"namespace":{json.dumps(self._namespace)}', autoescape=True)
        if table is evidence:
            return evidence.c.report_id.in_(select(reports.c.id).where(reports.c.namespace == self._namespace))
        return table.c.namespace == self._namespace

    def _execute(self, statement: Any, parameters: Any = None) -> None:
        if not self._dry_run:
            self._connection.execute(statement, parameters)


def _key(table: Table, row: Row[Any]) -> dict[str, Any]:
    return {column.name: getattr(row, column.name) for column in table.primary_key}


def _columns_with(mentions: Mentions, row: Row[Any]) -> set[str]:
    cells = ((name, cell) for name, cell in row._asdict().items() if name not in _NOT_USERS_TEXT)
    return {name for name, cell in cells if any(map(mentions.found_in, _texts_in(cell)))}


def _texts_in(cell: object) -> Iterator[str]:
    """Of stored JSON only the values count, or erasing someone called Null would delete everything."""
    if isinstance(cell, bytes):  # A refused event: anything may be anywhere in it.
        yield cell.decode(errors="replace")
        with suppress(InvalidInput):
            yield from _values_in(dict(fields_of(load_json(cell))))
    elif isinstance(cell, str):
        try:
            yield from _values_in(json.loads(cell) if cell.startswith(("{", "[")) else cell)
        except (ValueError, RecursionError):
            yield cell


def _values_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _values_in(item)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name == "meta":
                yield json.dumps(item) if item else ""
            elif name not in _NOT_USERS_TEXT or not isinstance(item, str):
                yield from _values_in(item)
