"""What approving a proposal would do to the ledger as it stands."""

from collections.abc import Iterable
from itertools import chain, takewhile

from ripplewire.ledger import refs
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Key, Snapshot
from ripplewire_producers.errors import AmbiguousName
from ripplewire_producers.moments import parse_moment
from ripplewire_producers.replies import Fact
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
    op = acting_op(proposal.op, proposal.relation, snapshot)
    if op == "end":
        proposal.supersedes = same
        if not same:
            add_caution(proposal, "the ledger holds no such value at that time")
        if not proposal.scheduled:
            _note_a_return(proposal, key, value, chain(outranking, so_far), snapshot)
    else:
        others = [fact for fact in held if fact not in same and all(fact.position != e.position for e in outranking)]
        proposal.supersedes = others if op == "set" else []
        proposal.supersedes += _displaced_on_the_other_side(proposal, op, snapshot.moved_to(start))
        proposal.already_holds = bool(same) and not proposal.supersedes
        _note_a_successor(proposal, value, chain(outranking, so_far), snapshot)
    return _note_a_higher_rank(proposal, snapshot)


def acting_op(op: str, relation: str, snapshot: Snapshot) -> str:
    """A rule may make a `set` act as an `add`, or the reverse."""
    ruled = snapshot.rules.values_of(refs.relation_key(relation))
    if op == "end" or not ruled:
        return op
    return "set" if ruled == "one" else "add"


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


def _displaced_on_the_other_side(proposal: Proposal, op: str, snapshot: Snapshot) -> list[Fact]:
    """Under an inverse rule, a marriage also ends the new spouse's earlier one."""
    key = refs.relation_key(proposal.relation)
    inverse = snapshot.rules.inverse_of(key)
    if not inverse or acting_op(op if snapshot.rules.is_symmetric(key) else "add", inverse, snapshot) != "set":
        return []
    try:
        (other_side,) = snapshot.keys(snapshot.entity(proposal.object), inverse)
    except AmbiguousName:
        return []
    key_of = snapshot.identities.key_of
    subject = key_of(proposal.subject, proposal.subject_id)
    return [fact for fact in snapshot.state_of(other_side).facts if key_of(fact.object, fact.object_id) != subject]


def _note_a_higher_rank(proposal: Proposal, snapshot: Snapshot) -> None:
    rank_of = snapshot.rules.rank_of
    if higher := [fact.source for fact in proposal.supersedes if rank_of(fact.source) > rank_of(proposal.source)]:
        proposal.supersedes, proposal.not_current = [], f"it is outranked by {higher[0]}"
        add_caution(proposal, proposal.not_current)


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
