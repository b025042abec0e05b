"""What approving a proposal would do to the ledger as it stands."""

from collections.abc import Iterable
from itertools import chain, takewhile

from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Key, Snapshot
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.reports import NewName, Proposal


def foresee(proposal: Proposal, snapshot: Snapshot) -> None:
    """Fills in `supersedes`, `superseded_by`, `already_holds` and `not_current`, and adds to `caution`."""
    try:
        (key,) = snapshot.keys(snapshot.entity(proposal.subject, proposal.subject_id), proposal.relation)
    except AmbiguousName:
        proposal.not_current = f"the name {proposal.subject} fits several ids, so it would apply to none"
        return add_caution(proposal, proposal.not_current)
    reported = parse_moment(proposal.time, snapshot.zone)
    start = parse_moment(proposal.valid_from, snapshot.zone) if proposal.valid_from else reported
    if start.micros > snapshot.at_micros:
        proposal.scheduled, proposal.not_current = True, f"it is scheduled for {start.text(snapshot.zone)}"
    identities = snapshot.identities
    value = identities.key_of(proposal.object, None)
    held = snapshot.moved_to(start).state_of(key).facts
    same = [fact for fact in held if identities.key_of(fact.object, fact.object_id) == value]

    # With the same start, the later report wins.
    rivals = list(takewhile(lambda event: event.valid_from == start.micros, snapshot.events_before(key, start.micros)))
    outranking = [event for event in reversed(rivals) if event.time > reported.micros]
    so_far = takewhile(lambda event: event.valid_from <= snapshot.at_micros, snapshot.events_after(key, start.micros))
    if proposal.op == "end":
        proposal.supersedes = same
        if not same:
            add_caution(proposal, "the ledger holds no such value at that time")
        if not proposal.scheduled:
            _note_a_return(proposal, key, value, chain(outranking, so_far), snapshot)
    else:
        others = [fact for fact in held if fact not in same and all(fact.position != e.position for e in outranking)]
        proposal.supersedes = others if proposal.op == "set" else []
        proposal.already_holds = bool(same) and not proposal.supersedes
        _note_a_successor(proposal, value, chain(outranking, so_far), snapshot)
    return None


def still_new(proposal: Proposal, when_read: Iterable[object], snapshot: Snapshot) -> list[NewName]:
    """Less those that a reviewer has corrected, or that the ledger has gained since the report was read."""
    names = [name for name in map(NewName.model_validate, when_read) if getattr(proposal, name.field) == name.name]
    entities = snapshot.known_names(name.name for name in names if name.field != "relation")
    return [
        name
        for name in names
        if not (snapshot.sample(name.name, 1) if name.field == "relation" else name.name in entities)
    ]


def add_caution(proposal: Proposal, text: str) -> None:
    proposal.caution = f"{proposal.caution}; {text}" if proposal.caution else text


def _note_a_successor(proposal: Proposal, value: str, later: Iterable[Recorded], snapshot: Snapshot) -> None:
    for event in later:
        names_it = bool(event.object_ref) and snapshot.identities.value_of(event) == value
        if event.op == "set" and not names_it:
            successor = proposal.superseded_by = snapshot.fact(event, None, [])
            proposal.not_current = f"{successor.object} follows it from {successor.valid_from}"
            return
        if event.op == "end" and (names_it or event.clears_key):
            proposal.not_current = f"it has since been ended, by {event.source}/{event.event_id}"
            add_caution(proposal, proposal.not_current)
            return


def _note_a_return(proposal: Proposal, key: Key, value: str, later: Iterable[Recorded], snapshot: Snapshot) -> None:
    positions = {event.position for event in later}
    for fact in snapshot.state_of(key).facts:
        if fact.position in positions and snapshot.identities.key_of(fact.object, fact.object_id) == value:
            proposal.not_current = f"{fact.object} holds again from {fact.valid_from}"
