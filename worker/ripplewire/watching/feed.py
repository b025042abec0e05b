"""One namespace's edits and watch changes, read on from any place. The event stream is made of these pages."""

import re
from itertools import islice
from typing import NamedTuple

from sqlalchemy import bindparam, select

from ripplewire.ledger.diff import changes
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events
from ripplewire.watching.changes import ChangeLog
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.moments import Moment
from ripplewire_producers.replies import Change
from ripplewire_producers.watches import Edit, Kind, WatchChange

_PAGE = 200
_MOST_SEARCHED = 50_000
_MOST_VALUE_CHANGES = 20
_PLACE = re.compile(r"(\d{1,18})(?:-(\d{1,18}))?", re.ASCII)
# Joining an empty string keeps the planner on the primary key.
_EDITS = (
    select(events)
    .where(events.c.position.between(bindparam("first"), bindparam("last")))
    .where(events.c.namespace + "" == bindparam("namespace"))
    .order_by(events.c.position)
    .limit(_PAGE)
)


class Place(NamedTuple):
    """How far a reader has got in the ledger, and in the log of changes."""

    position: int
    change: int

    def __str__(self) -> str:
        return f"{self.position}-{self.change}"


class Item(NamedTuple):
    place: Place
    kind: Kind
    data: Edit | WatchChange


class Feed:
    """For one reader."""

    def __init__(self, ledger: Ledger, namespace: str, after: str | None, only: Kind | None, with_values: bool) -> None:
        """`after` is an item's place, or a ledger position; without it, the feed starts now."""
        self._ledger = ledger
        self._changes = ChangeLog(ledger.database)
        self._namespace = namespace
        self._only = only
        self._with_values = with_values
        self.place = Place(ledger.head(), self._changes.last_number())
        self.is_behind = False
        if after:
            self.place = self._parse(after, self.place)

    def read(self) -> list[Item]:
        """The next page. Changes have a page of their own, so a flood of edits does not hold them back."""
        # Read first, so that the edit which caused a change is in the ledger's page, or an earlier one.
        changed = self._changes.after(self._namespace, self.place.change, _PAGE) if self._only != "edit" else []
        head, start = self._ledger.head(), self.place.position
        position = head
        run: list[Recorded] = []
        if self._only != "change" and start < head:
            bounds = {"first": start + 1, "last": min(head, start + _MOST_SEARCHED)}
            rows = self._ledger.database.rows(_EDITS, {"namespace": self._namespace, **bounds})
            run = list(map(Recorded._make, rows))
            position = run[-1].position if len(run) == _PAGE else bounds["last"]
        items = [Item(Place(event.position, self.place.change), "edit", self._edit(event)) for event in run]
        items += (Item(Place(position, change.number), "change", change) for change in changed)
        self.place = Place(position, changed[-1].number if changed else self.place.change)
        self.is_behind = position < head or len(changed) == _PAGE
        return items

    def _edit(self, event: Recorded) -> Edit:
        values = self._value_changes(event) if self._with_values else None
        return Edit(event=event.as_reply(self._ledger.zone), changes=values)

    def _value_changes(self, event: Recorded) -> list[Change]:
        """As of its recording or, if it is dated ahead, as of that date."""
        instant = Moment(max(event.recorded_at, event.valid_from))
        before, after = (
            self._ledger.snapshot(event.namespace, position=position).moved_to(instant)
            for position in (event.position - 1, event.position)
        )
        return [change for _, change in islice(changes(before, after, [event]), _MOST_VALUE_CHANGES)]

    def _parse(self, text: str, end: Place) -> Place:
        if not (parts := _PLACE.fullmatch(text.strip())):
            raise InvalidInput("after", "must be the id of a message, like 120-7, or a ledger position")
        position = int(parts[1])
        place = Place(position, int(parts[2]) if parts[2] else self._changes.last_number_at(position))
        if place.position > end.position or place.change > end.change:
            raise InvalidInput("after", f"is past the end of the stream, which is {end}")
        return place
