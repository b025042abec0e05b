"""Keeping embargoed reports out of the queue. `desk/embargoes.py` lists and releases them."""

from datetime import tzinfo
from typing import Any

from sqlalchemy import Connection, Row, delete, result_tuple, select

from ripplewire.extraction.tables import reports
from ripplewire.ledger.desk_tables import embargoes
from ripplewire.ledger.embargo import store_held
from ripplewire.storage.database import Database
from ripplewire_producers.moments import now_micros, parse_moment
from ripplewire_producers.reports import ReportRequest
from ripplewire_producers.submissions import new_id, next_stamp


def hold_if_embargoed(
    database: Database, connection: Connection, request: ReportRequest, sent_by: str | None, zone: tzinfo
) -> Row[Any] | None:
    """A stand-in for its row, if it is held. Either way it replaces an earlier version that is still held."""
    until = parse_moment(request.embargo_until, zone, "embargo_until") if request.embargo_until else None
    request = request.model_copy(update={"id": request.id or new_id(), "embargo_until": None})
    identity = {"namespace": request.namespace, "kind": "report", "source": request.source, "item_id": request.id}
    if until is None or until.micros <= now_micros():
        connection.execute(delete(embargoes).filter_by(**identity))
        return None
    sending = {"id": new_id(), "sent_at": next_stamp(), "sent_by": sent_by}
    body = request.model_dump_json(exclude_none=True)
    store_held(database, connection, [identity | sending | {"until": until.micros, "body": body}])
    row = dict.fromkeys(reports.c.keys()) | request.model_dump()
    row |= {"id": connection.scalar(select(embargoes.c.id).filter_by(**identity)), "status": "embargoed"}
    row |= {"time": request.time or until.text(zone), "reason": f"it is under embargo until {until.text(zone)}"}
    return result_tuple(list(row))(row.values())
