"""One namespace's edits and watch changes, read on from any place. The event stream is made of these pages."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, select

from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events
from ripplewire.ledger.topics import Sieve, Topic
from ripplewire.watching.changes import ChangeLog
from ripplewire.webhooks.edits import with_values
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.watches import Edit, Kind, WatchChange

_PAGE = 200
_MOST_SEARCHED = 50_000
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


class Wanted(NamedTuple):
    """A change is about a topic if its cause is."""

    only: Kind | None = None
    with_values: bool = False
    topic: Topic = Topic()
    watch_id: str | None = None
    ref: str | None = None


class Feed:
    """For one reader."""

    def __init__(self, ledger: Ledger, namespace: str, after: str | None, wanted: Wanted) -> None:
        """`after` is an item's place, or a ledger position; without it, the feed starts now."""
        self._ledger = ledger
        self._changes = ChangeLog(ledger.database)
        self._namespace = namespace
        self._wanted = wanted
        self._topic = wanted.topic.checked(ledger.snapshot(namespace))
        if wanted.only == "edit" and (wanted.watch_id or wanted.ref):
            raise InvalidInput("only", "edits have no watch or ref")
        self._only = "change" if wanted.watch_id or wanted.ref else wanted.only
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
        items = [Item(Place(event.position, self.place.change), "edit", edit) for event, edit in self._edits(run)]
        items += (Item(Place(position, change.number), "change", change) for change in self._kept(changed))
        self.place = Place(position, changed[-1].number if changed else self.place.change)
        self.is_behind = position < head or len(changed) == _PAGE
        return items

    def _edits(self, run: Sequence[Recorded]) -> Iterator[tuple[Recorded, Edit]]:
        """Those that name the topic, and those that changed it without naming it."""
        if not run:
            return
        now = self._ledger.snapshot(self._namespace)
        sieve = Sieve(now, [self._topic])
        scope = sieve.scopes[self._topic]
        for event, _ in sieve.sift(run):
            is_named = scope.is_named_by(ultimate_target(now.log, event) or event)
            if self._wanted.with_values or not is_named:
                edit, covering = with_values(self._ledger, event, [scope])
                if not is_named and not covering:
                    continue
            yield event, edit if self._wanted.with_values else Edit(event=event.as_reply(now.zone))

    def _kept(self, changed: Sequence[WatchChange]) -> list[WatchChange]:
        watch_id, ref = self._wanted.watch_id, self._wanted.ref
        kept = [change for change in changed if watch_id in (None, change.watch_id) and ref in (None, change.ref)]
        if not kept or self._topic.is_everything:
            return kept
        log = self._ledger.snapshot(self._namespace).log
        causes = log.at_positions({change.cause.position for change in kept if change.cause})
        about = {event.position for event, _ in self._edits(causes)}
        return [change for change in kept if change.cause and change.cause.position in about]

    def _parse(self, text: str, end: Place) -> Place:
        if not (parts := _PLACE.fullmatch(text.strip())):
            raise InvalidInput("after", "must be the id of a message, like 120-7, or a ledger position")
        position = int(parts[1])
        place = Place(position, int(parts[2]) if parts[2] else self._changes.last_number_at(position))
        if place.position > end.position or place.change > end.change:
            raise InvalidInput("after", f"is past the end of the stream, which is {end}")
        return place
