"""Verbs that change the ledger, and that deal with refused events."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, date
from decimal import Decimal
from typing import Any, Literal

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.events import dump_event, is_all_text
from ripplewire_producers.limits import EVENT_BYTES, EVENTS_SENT_TOGETHER, REQUEST_BYTES, REQUEST_VALUES
from ripplewire_producers.moments import When
from ripplewire_producers.plain import Events, plain_events
from ripplewire_producers.replies import Receipt, Refusal, Undo
from ripplewire_producers.snapshots import TableDifference, TableFile, packed, snapshot_request
from ripplewire_producers.submissions import Rejection, first_receipt, new_id, reject, submit
from ripplewire_producers.verbs.calling import Calling, segment
from ripplewire_producers.verbs.steps import Steps, verb

_JSON_VALUES = (str, int, float, type(None), Decimal, date, Mapping, list, tuple)


class EditingVerbs(Calling):
    @verb
    def publish(self, events: Events, *, wait: bool = False) -> Steps[list[Receipt]]:
        """One receipt for each event, in order. Waits out a full backlog, and resends after a dropped connection."""
        receipts: list[Receipt] = []
        for batch in _batches(plain_events(events)):
            body = f"[{','.join(item for item in batch if isinstance(item, str))}]"
            reply = yield from self._call("POST", "/v1/events", params={"wait": wait}, content=body, resend=True)
            sent = map(Receipt.model_validate, reply["receipts"])
            receipts += (next(sent) if isinstance(item, str) else first_receipt(item) for item in batch)
        return receipts

    @verb
    def publish_snapshot(
        self,
        /,
        table: TableFile,
        *,
        source: str,
        key: str | None = None,
        key_id: str | None = None,
        valid_from: When | None = None,
        namespace: str = "default",
        dry_run: bool = False,
        force: bool = False,
        **reading: Any,
    ) -> Steps[TableDifference]:
        """Record what differs between a table and what its source last said. See docs/tables.md."""
        how = {"source": source, "key": key, "key_id": key_id, "valid_from": valid_from, "namespace": namespace}
        request = snapshot_request(**how, dry_run=dry_run, force=force, **reading)
        params = request.model_dump(exclude_defaults=True)
        reply = yield from self._call("POST", "/v1/snapshots", params=params, content=packed(table), timeout=None)
        return TableDifference.model_validate(reply)

    @verb
    def undo(
        self,
        source: str,
        *,
        namespace: str = "default",
        since: When | None = None,
        until: When | None = None,
        clock: Literal["reported", "recorded"] = "reported",
        position: int | None = None,
        dry_run: bool = True,
    ) -> Steps[Undo]:
        """Retract what a source published in a time range. Only shows what would change, unless `dry_run` is False."""
        period = {"since": since and str(since), "until": until and str(until), "clock": clock}
        body = {"source": source, "namespace": namespace, **period, "position": position, "dry_run": dry_run}
        return Undo.model_validate((yield from self._post("/v1/undo", body, timeout=None)))

    @verb
    def refusals(
        self, *, namespace: str = "default", limit: int = 100, before: int | None = None
    ) -> Steps[list[Refusal]]:
        """Events that were kept out of the ledger, newest first. `before` is the last `number` of a page."""
        reply = yield from self._get("/v1/refusals", namespace=namespace, limit=limit, before=before)
        return [Refusal.model_validate(refusal) for refusal in reply["refusals"]]

    @verb
    def retry_refusal(self, number: int, *, namespace: str = "default") -> Steps[Receipt]:
        """Publish a refused event again, as it was."""
        path = f"/v1/refusals/{segment(number)}/retry"
        return Receipt.model_validate((yield from self._call("POST", path, params={"namespace": namespace})))

    @verb
    def dismiss_refusal(self, number: int, *, namespace: str = "default") -> Steps[None]:
        """Forget a refused event."""
        return self._call("DELETE", f"/v1/refusals/{segment(number)}", params={"namespace": namespace})


def _batches(events: Iterable[object]) -> Iterator[list[str | Rejection]]:
    """As many as one request may carry."""
    batch: list[str | Rejection] = []
    size = values = 0
    for item in map(_document, events):
        document = item if isinstance(item, str) else ""
        length, own_values = len(document), _most_values(document)
        is_full = size + length > REQUEST_BYTES // 2 or values + own_values > REQUEST_VALUES
        if batch and (len(batch) == EVENTS_SENT_TOGETHER or is_full):
            yield batch
            batch, size, values = [], 0, 0
        batch.append(item)
        size += length
        values += own_values
    if batch:
        yield batch


def _document(event: object) -> str | Rejection:
    """The event as JSON. What JSON cannot carry is rejected here, or it would arrive as some text and be recorded."""
    values = event.values() if isinstance(event, Mapping) else [event]
    if not is_all_text(event) and not all(isinstance(value, _JSON_VALUES) for value in values):
        checked = submit(event, UTC)
        if isinstance(checked, Rejection):
            return checked
    try:
        document = dump_event(_with_id(event))
    except (ValueError, RecursionError) as error:
        return reject(event, InvalidInput(None, f"the event cannot be written as JSON: {error}"))
    if len(document) > REQUEST_BYTES // 2 or _most_values(document) > REQUEST_VALUES:
        # No request could carry it. Its start still gets a receipt, and is kept with the refused events.
        return dump_event({"text": document[:EVENT_BYTES]})
    return document


def _most_values(document: str) -> int:
    return 1 + sum(map(document.count, ",[{"))


def _with_id(event: object) -> object:
    """An id chosen here makes a resent request a duplicate instead of a second edit."""
    if isinstance(event, Mapping) and event.get("id") in (None, "") and "specversion" not in event:
        return {**event, "id": new_id()}
    return event
