"""An edit's old and new values, as the stream and the alerts give them."""

from collections.abc import Collection, Iterable, Iterator

from ripplewire.ledger.diff import changes
from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.topics import Scope
from ripplewire_producers.moments import Moment
from ripplewire_producers.replies import Change
from ripplewire_producers.watches import Edit

_MOST_CHANGES = 20
EVERYTHING = Scope(None, None, None)


def with_values(ledger: Ledger, event: Recorded, scopes: Collection[Scope] = (EVERYTHING,)) -> tuple[Edit, set[Scope]]:
    """The edit with those of its changes that a scope covers, and the scopes that cover any.

    They are as of its recording or, if it is dated ahead, as of that date.
    """
    before, after = (ledger.snapshot(event.namespace, position=p) for p in (event.position - 1, event.position))

    def changes_at(instant: Moment) -> tuple[list[Change], set[Scope]]:
        changed = changes(before.moved_to(instant), after.moved_to(instant), [event])
        return covered((change for _, change in changed), scopes)

    edit = Edit(event=event.as_reply(ledger.zone))
    instant = Moment(max(event.recorded_at, event.valid_from))
    edit.changes, covering = changes_at(instant)
    if is_dated(event) and event.valid_from > event.recorded_at:
        edit.as_of = event.start.text(ledger.zone)
    target = ultimate_target(after.log, event)
    if not covering and target and target.relation_key and (target is not event or is_dated(event)):
        edit.changes_at_its_date, covering = changes_at(target.start)
        edit.as_of = target.start.text(ledger.zone) if covering else edit.as_of
    return edit, covering


def at_its_date(then: Snapshot, event: Recorded) -> Iterator[Change]:
    """What changes at the snapshot's instant, which is the event's start or end."""
    return (change for _, change in changes(then.moved_to(Moment(then.at_micros - 1)), then, [event]))


def covered(changed: Iterable[Change], scopes: Collection[Scope]) -> tuple[list[Change], set[Scope]]:
    """An alias or a rule can change any number of keys. Each scope gets its first few."""
    kept: list[Change] = []
    counts = dict.fromkeys(scopes, 0)
    for change in changed:
        if wanting := [scope for scope, count in counts.items() if count < _MOST_CHANGES and scope.covers(change)]:
            kept.append(change)
        for scope in wanting:
            counts[scope] += 1
        if all(count == _MOST_CHANGES for count in counts.values()):
            break
    return kept, {scope for scope, count in counts.items() if count}


def is_dated(event: Recorded) -> bool:
    """An undated edit starts when it was sent, by a clock that may run a little ahead of the ledger's."""
    return bool(event.valid_from_precision or event.time_precision)
