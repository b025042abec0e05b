"""Which versions a run of events can have changed, and until when each now holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice, takewhile

from sqlalchemy import bindparam

from ripplewire.ledger.effects import effects_of, regrouped_events
from ripplewire.ledger.history import spans_of
from ripplewire.ledger.inverse_effects import across_inverses
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.log import EARLIEST, EVENTS, LATEST, just_after
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.screening import screen
from ripplewire.ledger.snapshot import Key, Snapshot, until_cleared
from ripplewire.ledger.tables import events
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import AmbiguousName

NEVER, FOREVER = EARLIEST, LATEST
_BATCH = 1_000
_LONG_ROSTER = 200
# Adding to the subject keeps the planner on the index of values.
_OF_VALUES = EVENTS.where(
    events.c.object_ref.in_(bindparam("values", expanding=True)),
    events.c.relation_key.in_(bindparam("relations", expanding=True)),
    (events.c.subject_ref + "").in_(bindparam("subjects", expanding=True)),
)


def touched_versions(
    run: Sequence[Recorded], before: Snapshot, after: Snapshot
) -> Iterator[list[tuple[Recorded, int]]]:
    """Batches of (version, until). `until` is `NEVER` for one that is retracted, is outranked or applies to no one."""
    for batch in batched((event for event in _touched(run, before, after) if event.states_a_value), _BATCH):
        versions = {event.position: event for event in batch}.values()
        ends = {p: span.until.micros if span.until else FOREVER for p, span in spans_of(after, versions).items()}
        yield [(event, ends.get(event.position, NEVER)) for event in versions]


def likely_current(ledger: Ledger, run: Sequence[Recorded]) -> Iterator[tuple[Snapshot, list[tuple[Recorded, int]]]]:
    """For each namespace, (version, until) for each key's last version, and for each that only adds a value.

    It is a guess that needs no fold, and so costs the same however long the histories are.
    """
    for namespace, screened in screen(ledger.database, {event.position for event in run}).items():
        snapshot = ledger.snapshot(namespace)
        stating = (event for event in run if event.namespace == namespace and event.states_a_value)
        likely = (e for e in stating if e.position in screened.untouched or snapshot.rules.acting(e).op == "add")
        yield snapshot, [(event, event.expiry.micros if event.expiry else FOREVER) for event in likely]


def _touched(run: Sequence[Recorded], before: Snapshot, after: Snapshot) -> Iterator[Recorded]:
    log = after.log
    effects = effects_of(run, before, after)
    edits_by_key: dict[Key, list[Recorded]] = defaultdict(list)
    for event in log.at_positions({edit.position for edit in effects.edits}):
        yield event
        if key := after.key_of(event):
            edits_by_key[key].append(event)
    if after.rules.has_ranks:
        after.timelines.preload(list(edits_by_key))
    for key, edits in edits_by_key.items():
        if not after.timelines.has_inverse(key):
            yield from _ended_by_any(after, key, edits)
    for key in after.keys_of(across_inverses(effects, before, after)):
        yield from after.timelines.statements.own(key)
    for event in regrouped_events(after, effects):
        if key := after.key_of(event):
            yield from log.timeline(key.entity.refs, key.relation_keys, just_after(EARLIEST))
        else:
            yield from log.timeline([event.subject_ref or ""], [event.relation_key or ""], just_after(EARLIEST))


def _ended_by_any(snapshot: Snapshot, key: Key, edits: list[Recorded]) -> Iterator[Recorded]:
    """An edit may end versions since the key was last cleared, and may outrank later ones."""
    first, last = min(edit.order for edit in edits), max(edit.order for edit in edits)
    timelines = snapshot.timelines
    if snapshot.rules.has_ranks:
        first = just_after(min(edit.valid_from for edit in edits) - 1)
        yield from timelines.listed(key, first)
    elif _touch_only_their_values(snapshot, key, edits):
        yield from _of_the_same_values(snapshot, key, edits)
        return
    elif first != last:
        yield from takewhile(lambda event: event.order < last, timelines.applied(key, first))
    yield from until_cleared(timelines.applied(key, first, backwards=True))


def _touch_only_their_values(snapshot: Snapshot, key: Key, edits: list[Recorded]) -> bool:
    """True only of a long roster: a short one is quicker to read whole than a value that many subjects have."""
    if any(snapshot.rules.acting(edit).clears_key for edit in edits):
        return False
    earlier = until_cleared(snapshot.timelines.applied(key, max(edit.order for edit in edits), backwards=True))
    return any(islice(earlier, _LONG_ROSTER, None))


def _of_the_same_values(snapshot: Snapshot, key: Key, edits: list[Recorded]) -> Iterator[Recorded]:
    identities, values = snapshot.identities, set[str]()
    for edit in edits:
        values.update(identities.same_as(edit.object_ref or ""))
        with suppress(AmbiguousName):
            values.update(identities.entity(edit.object, edit.object_id).refs)
    of_the_key = {"relations": sorted(key.relation_keys), "subjects": sorted(key.entity.refs)}
    for batch in batched(sorted(values), _BATCH):
        yield from snapshot.log.fetch(_OF_VALUES, values=list(batch), **of_the_key)
