"""Whether a watch's answer changed, and which event changed it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ripplewire.ledger import refs
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.watching.dependencies import Basis
from ripplewire_producers.moments import Moment
from ripplewire_producers.replies import Answer, Hop
from ripplewire_producers.text import match_key
from ripplewire_producers.watches import Trigger


class Cause(NamedTuple):
    trigger: Trigger
    event: Recorded | None


def differ(old: Answer, new: Answer, now: Snapshot) -> bool:
    """Another order, spelling or alias of the same values is no change. A namesake is."""
    return (
        old.status != new.status
        or _on_later_pages(old) != _on_later_pages(new)
        or _values(old, now) != _values(new, now)
    )


def _on_later_pages(answer: Answer) -> int:
    return (answer.total or 0) - len(answer.answers) if answer.next else 0


def cause_of(
    old: Answer, new: Answer, basis: Basis, then: Snapshot, now: Snapshot, last_touch: int, expired_at: int | None
) -> Cause:
    if cause := cause_in_hops(old, new, then, now):
        return cause
    # No hop shows an alias, nor an edit that only changed what the model was shown.
    if last_touch > then.position:
        return Cause("edit", next(iter(now.log.at_positions([last_touch])), None))
    dated = basis.next_date(now.moved_to(Moment(then.at_micros)))
    if dated and dated[0] <= now.at_micros:
        return Cause("date", dated[1])
    # A running duration grew, or "yesterday" moved on.
    if expired_at is not None and expired_at <= now.at_micros:
        return Cause("date", None)
    return Cause("retry", None)


def cause_in_hops(old: Answer, new: Answer, then: Snapshot, now: Snapshot) -> Cause | None:
    """Found where the two chains part, so a burst of edits is blamed on the one that mattered."""
    for event in _suspects(old, new, now):
        if event.position > then.position:
            return Cause("edit", event)
        if any(date and then.at_micros < date <= now.at_micros for date in (event.valid_from, event.valid_to)):
            return Cause("date", event)
    return None


def _suspects(old: Answer, new: Answer, now: Snapshot) -> Iterator[Recorded]:
    """The first hop that came, and whatever could have ended the first that went; the earlier hop first."""
    came, went = _first_lacking(new.hops, old.hops, now), _first_lacking(old.hops, new.hops, now)
    arrival = [came[1]] if came else []
    departure = _ends_of(went[1], now) if went else []
    if came and went and (went[0] < came[0] or now.log.is_retracted(went[1])):
        yield from departure
        yield from arrival
    else:
        yield from arrival
        yield from departure


def _first_lacking(hops: Sequence[Hop], others: Sequence[Hop], now: Snapshot) -> tuple[int, Recorded] | None:
    present = {statement_of(hop, now) for hop in others}
    for index, hop in enumerate(hops):
        is_lacking = hop.source and hop.event_id and statement_of(hop, now) not in present
        if is_lacking and (event := now.log.by_identity(hop.source or "", hop.event_id or "")):
            return index, event
    return None


def _ends_of(event: Recorded, now: Snapshot) -> Iterator[Recorded]:
    if retraction := now.log.retraction_of(event):
        yield retraction
    elif outranker := now.timelines.outranker(event):
        yield outranker
    if key := now.key_of(event):
        value_of = now.identities.value_of
        for later in now.timelines.applied(key, event.order):
            if later.valid_from > now.at_micros:
                break
            restates = later.states_a_value and value_of(later) == value_of(event)
            if not restates and (later.clears_key or value_of(later) == value_of(event)):
                yield later
                break
            event = later if restates else event
    yield event  # It may have run out.


def statement_of(hop: Hop, now: Snapshot) -> tuple[str, ...]:
    key_of = now.identities.key_of
    return key_of(hop.subject, hop.subject_id), match_key(hop.relation), key_of(hop.object, hop.object_id)


def _values(answer: Answer, now: Snapshot) -> set[str]:
    ids = {
        name: entity_id
        for hop in answer.hops
        for name, entity_id in ((hop.subject, hop.subject_id), (hop.object, hop.object_id))
    }
    now.identities.preload(refs.entity_ref(value, ids.get(value)) or "" for value in answer.answers)
    return {now.identities.key_of(value, ids.get(value)) for value in answer.answers}
