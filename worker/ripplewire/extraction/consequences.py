"""What approving a proposal would do to the ledger as it stands."""

from itertools import chain, takewhile

from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.reports import Proposal


def foresee(proposal: Proposal, snapshot: Snapshot) -> None:
    """Fills in `supersedes`, `superseded_by` and `already_holds`, and adds to `caution`."""
    try:
        (key,) = snapshot.keys(snapshot.entity(proposal.subject), proposal.relation)
    except AmbiguousName:
        return _caution(proposal, f"the name {proposal.subject} fits several ids, so it would apply to none")
    reported = parse_moment(proposal.time, snapshot.zone)
    start = parse_moment(proposal.valid_from, snapshot.zone) if proposal.valid_from else reported
    identities = snapshot.identities
    value = identities.key_of(proposal.object, None)
    held = snapshot.moved_to(start).state_of(key).facts
    same = [fact for fact in held if identities.key_of(fact.object, fact.object_id) == value]
    if proposal.op == "end":
        proposal.supersedes = same
        return None if same else _caution(proposal, "the ledger holds no such value at that time")

    # With the same start, the later report wins.
    rivals = list(takewhile(lambda event: event.valid_from == start.micros, snapshot.events_before(key, start.micros)))
    outranking = [event for event in reversed(rivals) if event.time > reported.micros]
    others = [fact for fact in held if fact not in same and all(fact.position != e.position for e in outranking)]
    proposal.supersedes = others if proposal.op == "set" else []
    proposal.already_holds = bool(same) and not proposal.supersedes
    so_far = takewhile(lambda event: event.valid_from <= snapshot.at_micros, snapshot.events_after(key, start.micros))
    for event in chain(outranking, so_far):
        names_it = bool(event.object_ref) and identities.value_of(event) == value
        if event.op == "set" and not names_it:
            proposal.superseded_by = snapshot.fact(event, None, [])
            break
        if event.op == "end" and (names_it or event.clears_key):
            return _caution(proposal, f"it has since been ended, by {event.source}/{event.event_id}")
    return None


def _caution(proposal: Proposal, text: str) -> None:
    proposal.caution = f"{proposal.caution}; {text}" if proposal.caution else text
