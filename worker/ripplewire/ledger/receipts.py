"""What to tell a publisher about an event that is recorded: that it does nothing, or no longer holds."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from ripplewire.ledger.history import spans_of
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Key, Snapshot, until_cleared
from ripplewire.ledger.timeline import Timeline, in_order
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.replies import NoEffect, Receipt

_MOST_NAMED = 5


class Idle(NamedTuple):
    kind: NoEffect
    reason: str


def annotate(snapshot: Snapshot, receipts: Sequence[Receipt]) -> None:
    """Fills in `superseded_by`, `no_effect` and its `reason`, on the receipts of the snapshot's namespace."""
    positions = [receipt.position or 0 for receipt in receipts]
    recorded = {event.position: event for event in snapshot.log.at_positions(positions)}
    spans = spans_of(snapshot, recorded.values())
    idle = idle_events(snapshot, list(recorded.values()))
    for receipt in receipts:
        if event := recorded.get(receipt.position or 0):
            cause = snapshot.log.retraction_of(event)
            span = spans.get(event.position)
            if span and span.fate != "restated" and span.is_over_at(max(snapshot.at_micros, event.valid_from)):
                cause = span.closed_by
            receipt.superseded_by = cause.as_reply(snapshot.zone) if cause else None
            if event.position in idle:
                receipt.no_effect, receipt.reason = idle[event.position]


def idle_events(snapshot: Snapshot, fetched: Sequence[Recorded]) -> dict[int, Idle]:
    """By position, the unretracted events that do nothing as the ledger stands. A later event may change that."""
    idle = {}
    ends_by_key: dict[Key, list[Recorded]] = defaultdict(list)
    for event in snapshot.log.live(fetched):
        if why := _lacks_a_target(snapshot, event) or _fits_several(snapshot, event) or _is_outranked(snapshot, event):
            idle[event.position] = why
        elif event.op == "end" and (key := snapshot.key_of(event)):
            ends_by_key[key].append(event)
    snapshot.timelines.preload(list(ends_by_key))
    for key, ends in ends_by_key.items():
        idle.update(_ending_nothing(snapshot, key, in_order(ends)))
    return idle


def _lacks_a_target(snapshot: Snapshot, event: Recorded) -> Idle | None:
    if event.op != "retract" or snapshot.log.by_identity(event.target_source or "", event.target_id or ""):
        return None
    return Idle(
        "no_target", f"no event {event.target_source}/{event.target_id} is recorded; it is retracted if it comes"
    )


def _fits_several(snapshot: Snapshot, event: Recorded) -> Idle | None:
    if event.relation_key and not event.subject_id and snapshot.log.features.pairings:
        try:
            snapshot.identities.entity(event.subject, None)
        except AmbiguousName as ambiguity:
            ids = _listed([candidate["subject_id"] for candidate in ambiguity.candidates])
            reason = f"the name {event.subject} fits several ids ({ids}), so it applies to none; give a subject_id"
            return Idle("ambiguous", reason)
    return None


def _is_outranked(snapshot: Snapshot, event: Recorded) -> Idle | None:
    if not (holder := snapshot.timelines.outranker(event)):
        return None
    fact, rank_of = snapshot.fact(holder, None, []), snapshot.rules.rank_of
    return Idle(
        "outranked",
        f"{event.source} (rank {rank_of(event.source)}) is outranked by {holder.source} "
        f"(rank {rank_of(holder.source)}), which holds {fact.subject} > {fact.relation} > {fact.object} at that time",
    )


def _ending_nothing(snapshot: Snapshot, key: Key, ends: Sequence[Recorded]) -> Iterator[tuple[int, Idle]]:
    """Folds the key once, from what decides the first of `ends` to the last of them."""
    identities, wanted = snapshot.identities, {end.position for end in ends}
    earlier = list(until_cleared(snapshot.timelines.applied(key, ends[0].order, backwards=True)))
    later = snapshot.timelines.applied(key, ends[0].order) if len(ends) > 1 else ()
    timeline = Timeline(identities.value_of)
    for event in chain(reversed(earlier), ends[:1], takewhile(lambda event: event.order <= ends[-1].order, later)):
        if event.position in wanted and not timeline.would_close(event):
            held = [span.event for span in timeline.held_at(event.valid_from).values()]
            values = _listed([identities.name_of(one.object, one.object_id) for one in held[: _MOST_NAMED + 1]])
            where = f"{identities.name_of(event.subject, event.subject_id)} > {event.relation}"
            when = f"just before {event.start.text(snapshot.zone)}" if event.valid_from_precision else "at that time"
            has = f"holds only {values}" if held else "has no value"
            yield event.position, Idle("nothing_to_end", f"there is nothing to end, as {where} {has} {when}")
        timeline.apply(event)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + (" and others" if len(names) > _MOST_NAMED else "")
