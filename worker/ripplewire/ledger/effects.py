"""Which keys a run of events can have changed. The indexer, diffs and watches all start here."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sqlalchemy import bindparam, select

from ripplewire.ledger import refs
from ripplewire.ledger.log import EVENTS, KNOWN, Log
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events

_SUBJECTS_OF_RELATIONS = (
    select(*events.c["subject_ref", "relation_key"])
    .where(events.c.namespace == bindparam("namespace"), events.c.relation_key.in_(bindparam("keys", expanding=True)))
    .distinct()
)
_RELATIONS_OF_SOURCE = (
    select(events.c.relation_key + "").where(KNOWN, events.c.source == bindparam("source")).distinct()
)
_ONE_EVENT = EVENTS.where(events.c.subject_ref == bindparam("ref"), events.c.relation_key == bindparam("key")).limit(1)


@dataclass
class Effects:
    """A superset of what differs between two snapshots of one namespace. `across_inverses` gives the rest."""

    # The `set`, `add` and `end` events that were recorded, retracted or restored.
    edits: list[Recorded] = field(default_factory=list)
    # Names and ids that may now stand for another entity, and relations that were joined, parted or ruled otherwise.
    regrouped_refs: set[str] = field(default_factory=set)
    regrouped_relations: set[str] = field(default_factory=set)


def effects_of(run: Iterable[Recorded], before: Snapshot, after: Snapshot) -> Effects:
    """`run` is what is in force in one snapshot and not in the other."""
    known = max(before.log, after.log, key=lambda log: log.position)
    effects = Effects()
    moved: set[str] = set()
    pairs: set[tuple[str, str]] = set()
    for event in filter(None, (ultimate_target(known, event) for event in run)):
        pairs.update(event.pairs())
        if event.op == "alias":
            moved.update((event.subject_ref or "", event.object_ref or ""))
        elif event.op == "rule":
            moved.update(map(refs.relation_ref, _ruled_by(event, before, after, known)))
        elif event.relation_key:
            effects.edits.append(event)
    for name, entity_id in pairs:
        if before.identities.is_paired(name, entity_id) != after.identities.is_paired(name, entity_id):
            moved.update((refs.name_ref(name), refs.id_ref(entity_id)))
    for ref in before.identities.linked_to(moved) | after.identities.linked_to(moved):
        if refs.is_relation(ref):
            effects.regrouped_relations.add(refs.bare(ref))
        else:
            effects.regrouped_refs.add(ref)
    # An inverse that comes or goes may displace or restore another.
    relations = effects.regrouped_relations
    while more := (before.rules.inverse_keys(relations) | after.rules.inverse_keys(relations)) - relations:
        relations |= more
    return effects


def _ruled_by(rule: Recorded, before: Snapshot, after: Snapshot, known: Log) -> list[str]:
    """The keys of the relations that a rule is about, or that its source has written."""
    said = rule.as_reply(after.zone)
    if not said.for_source:
        return [refs.relation_key(relation) for relation in (said.relation, said.inverse) if relation]
    if before.rules.rank_of(said.for_source) == after.rules.rank_of(said.for_source):
        return []
    return [key for (key,) in known.rows(_RELATIONS_OF_SOURCE, source=said.for_source) if key]


def ultimate_target(log: Log, event: Recorded) -> Recorded | None:
    """The event itself or, for a retraction, what its chain of targets ends in. None if that has not arrived."""
    seen = set()
    current: Recorded | None = event
    while current and current.op == "retract":
        if current.position in seen:
            return None
        seen.add(current.position)
        current = log.by_identity(current.target_source or "", current.target_id or "")
    return current


def regrouped_events(snapshot: Snapshot, effects: Effects) -> Iterator[Recorded]:
    """At least one event of every stored subject and relation whose key or values were regrouped."""
    log = snapshot.log
    strands = {(ref, key) for ref in effects.regrouped_refs for key in log.relation_keys([ref])}
    if effects.regrouped_relations:
        strands.update(row[:2] for row in log.rows(_SUBJECTS_OF_RELATIONS, keys=list(effects.regrouped_relations)))
    for ref, key in sorted(strands):
        yield from log.fetch(_ONE_EVENT, ref=ref, key=key)
    for event in snapshot.written_naming(effects.regrouped_refs, None):
        if (strand := (event.subject_ref or "", event.relation_key or "")) not in strands:
            strands.add(strand)
            yield event
