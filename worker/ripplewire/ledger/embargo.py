"""Keeping embargoed events out of the ledger. `desk/embargoes.py` lists and releases them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, select

from ripplewire.ledger.desk_tables import embargoes
from ripplewire.ledger.portable import from_portable, to_portable
from ripplewire.storage.database import Database
from ripplewire_producers.batching import batched
from ripplewire_producers.events import Event
from ripplewire_producers.submissions import Submission, new_id


def held_event(body: str) -> Event:
    return from_portable(json.loads(body))


def store_held(database: Database, connection: Connection, rows: Sequence[dict[str, Any]]) -> None:
    """A row replaces the one of its identity, unless that was sent later."""
    if rows:
        insert = database.insert(embargoes)
        upsert = insert.on_conflict_do_update(
            index_elements=["namespace", "kind", "source", "item_id"],
            set_={name: insert.excluded[name] for name in ("until", "sent_at", "sent_by", "body")},
            where=embargoes.c.sent_at < insert.excluded.sent_at,
        )
        connection.execute(upsert, rows)


class Intake:
    """The embargoed events of one batch, within its transaction."""

    def __init__(self, connection: Connection, submissions: Sequence[Submission], now: int) -> None:
        self._now = now
        self._held: dict[tuple[str, str, str | None], Event] = {}
        self.rows: list[dict[str, Any]] = []
        ids_by_source = defaultdict(list)
        for submission in submissions:
            if submission.event.embargo_until:
                ids_by_source[submission.event.namespace, submission.event.source].append(submission.event.id)
        for (namespace, source), ids in ids_by_source.items():
            whose = select(embargoes.c.body).filter_by(namespace=namespace, kind="event", source=source)
            for batch in batched(ids, 5_000):
                for body in connection.scalars(whose.where(embargoes.c.item_id.in_(batch))):
                    event = held_event(body)
                    self._held[namespace, source, event.id] = event

    def must_wait(self, submission: Submission) -> bool:
        """One whose time came while it was in the stream waits too, so that it is dated as the others are."""
        until = submission.event.embargo_until
        return until is not None and until.micros > min(self._now, submission.stamp)

    def hold(self, submission: Submission) -> str | None:
        """Why it is in conflict, if it is. The same event with another `embargo_until` moves the embargo."""
        until, event = submission.event.embargo_until, submission.event._replace(embargo_until=None)
        if self._held.setdefault((event.namespace, event.source, event.id), event) != event:
            return f"id {event.id} of source {event.source} is under embargo with other content; drop that one first"
        identity = {"namespace": event.namespace, "kind": "event", "source": event.source, "item_id": event.id}
        sending = {"id": new_id(submission.stamp), "sent_at": submission.stamp, "sent_by": submission.sent_by}
        self.rows.append(identity | sending | {"until": until and until.micros, "body": json.dumps(to_portable(event))})
        return None
