"""What could change an answer, spelled as the ledger stores events, so that SQL can match one against the other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

from ripplewire.answering.chains.graph import far_end
from ripplewire.answering.outcome import EVERYONE, KeyRead, Outcome
from ripplewire.language.mentions import spans
from ripplewire.language.wording import tokenize
from ripplewire.ledger import refs
from ripplewire.ledger.identity import Entity
from ripplewire.ledger.log import EARLIEST
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Key, Snapshot, until_cleared
from ripplewire.ledger.topics import entities_named
from ripplewire.watching.novelties import LOOSE, loose_names
from ripplewire_producers.replies import Answer

ANY = ""
# Past this many subjects, an inverse hop depends on its whole relation instead of on each of them.
_MOST_SUBJECTS = 200
# Past this many events, a key depends on every alias instead of on those of its own values.
_MOST_VALUES = 200

Side = Literal["subject", "object", "identity", "name", "relation"]


class Dependency(NamedTuple):
    """Edits that have `ref` on that side, and that relation. Any side also depends on whom `ref` stands for."""

    ref: str
    side: Side
    relation_key: str = ANY


# Any alias, and any name that is newly given with an id.
ANY_IDENTITY = Dependency(ANY, "identity")
# The first use of any relation. This side and "name" are matched in `novelties`.
NEW_RELATION = Dependency(ANY, "relation")


@dataclass
class Basis:
    dependencies: set[Dependency] = field(default_factory=set)
    keys: set[Key] = field(default_factory=set)
    stale_at: int | None = None

    def expires_at(self, snapshot: Snapshot) -> int | None:
        """When time alone may next change the answer."""
        dated = self.next_date(snapshot)
        return min(filter(None, (self.stale_at, dated[0] if dated else None)), default=None)

    def next_date(self, snapshot: Snapshot) -> tuple[int, Recorded] | None:
        """When a dated fact of one of the keys next starts or ends, and which."""
        dates = (dated for key in self.keys for dated in _coming_dates(snapshot, key))
        return min(dates, key=lambda dated: (dated[0], dated[1].position), default=None)


def basis_of(snapshot: Snapshot, question: str | None, outcome: Outcome) -> Basis:
    """`question` is None for a query, whose names are taken as they are written."""
    answer, basis = outcome.answer, Basis(stale_at=outcome.stale_at)
    for read in {*outcome.reads, *_near_the_gaps(answer)}:
        relations = snapshot.identities.same_relations(refs.relation_key(read.relation)) if read.relation else None
        if read.subject == EVERYONE and not read.subject_id:
            basis.dependencies.update(_of_relations(snapshot, relations))
        for entity in entities_named(snapshot, read.subject, read.subject_id):
            if read.identity_only:
                basis.dependencies.update(_of_entity(entity, "identity", [ANY]))
            elif read.inverse:
                _add_subjects(basis, snapshot, entity, relations)
            else:
                _add_keys(basis, snapshot, entity, relations, read.past)
    for key in filter(snapshot.timelines.has_inverse, basis.keys):
        basis.dependencies.update(_across_its_inverse(snapshot, key))
    if ANY_IDENTITY not in basis.dependencies:
        for name, entity_id in set(map(far_end, answer.hops)):
            ends = entities_named(snapshot, name, entity_id)
            basis.dependencies.update(one for entity in ends for one in _of_entity(entity, "identity", [ANY]))
    if question:
        is_unanswered = not any(hop.origin == "ledger" for hop in answer.hops)
        basis.dependencies.update(
            Dependency(LOOSE + name, "name") for name in loose_names(snapshot, question, is_unanswered)
        )
        if is_unanswered:
            basis.dependencies.update([NEW_RELATION, *_unknown_names(snapshot, question)])
    return basis


def _add_keys(basis: Basis, snapshot: Snapshot, entity: Entity, relations: frozenset[str] | None, past: bool) -> None:
    basis.dependencies.update(_of_entity(entity, "subject", relations or [ANY]))
    basis.dependencies.update(_of_entity(entity, "object", snapshot.rules.inverse_keys(relations)))
    for key in [Key(entity, relations)] if relations else snapshot.keys(entity):
        basis.keys.add(key)
        # An alias of two values joins their tenures, or lets an `end` of the one end the other.
        present = until_cleared(snapshot.events_before(key, snapshot.at_micros))
        read = list(islice(snapshot.events_after(key, EARLIEST) if past else present, _MOST_VALUES + 1))
        if len(read) > _MOST_VALUES:
            basis.dependencies.add(ANY_IDENTITY)
        elif len(read) > 1:
            for name, entity_id in {(event.object, event.object_id) for event in read if event.object_ref}:
                values = entities_named(snapshot, name or "", entity_id)
                basis.dependencies.update(one for value in values for one in _of_entity(value, "identity", [ANY]))


def _add_subjects(basis: Basis, snapshot: Snapshot, entity: Entity, relations: frozenset[str] | None) -> None:
    """The edit that replaces the entity as a value does not name it, so the subjects' own keys count too."""
    basis.dependencies.update(_of_entity(entity, "object", relations or [ANY]))
    basis.dependencies.update(_of_entity(entity, "subject", snapshot.rules.inverse_keys(relations)))
    naming = _one_of_each_key(snapshot.events_naming(entity.refs, relations))
    if len(naming) > _MOST_SUBJECTS:
        basis.dependencies.update(_of_relations(snapshot, relations))
    basis.keys.update(snapshot.keys_of(naming))
    for event in naming:
        same = snapshot.identities.same_relations(event.relation_key or "")
        subjects = entities_named(snapshot, event.subject or "", event.subject_id)
        basis.dependencies.update(one for subject in subjects for one in _of_entity(subject, "subject", same))


def _across_its_inverse(snapshot: Snapshot, key: Key) -> Iterator[Dependency]:
    """Setting Cy's spouse to Bo ends Ann's marriage to Bo without naming her. Ranks can carry that any distance."""
    partners = snapshot.timelines.partners(key)
    if snapshot.rules.has_ranks or len(partners) > _MOST_SUBJECTS:
        yield from _of_relations(snapshot, key.relation_keys)
        return
    for one in (key, *partners):
        yield from _of_entity(one.entity, "subject", one.relation_keys)
        yield from _of_entity(one.entity, "object", snapshot.rules.inverse_keys(one.relation_keys))


def _of_relations(snapshot: Snapshot, relation_keys: frozenset[str] | None) -> list[Dependency]:
    both_ways = relation_keys | snapshot.rules.inverse_keys(relation_keys) if relation_keys else [ANY]
    return [ANY_IDENTITY, *(Dependency(ANY, "subject", relation) for relation in both_ways)]


def _one_of_each_key(events: Iterable[Recorded]) -> list[Recorded]:
    """Stops at one more than `_MOST_SUBJECTS`."""
    examples: dict[object, Recorded] = {}
    for event in events:
        examples[event.subject_ref, event.relation_key] = event
        if len(examples) > _MOST_SUBJECTS:
            break
    return list(examples.values())


def _near_the_gaps(answer: Answer) -> Iterator[KeyRead]:
    """A hop that the ledger lacks may arrive under any name for its relation."""
    if answer.missing:
        yield KeyRead(answer.missing.subject, None, None)
    yield from (KeyRead(hop.subject, hop.subject_id, None) for hop in answer.hops if hop.origin == "model")


def _unknown_names(snapshot: Snapshot, question: str) -> Iterator[Dependency]:
    """The engine looked for each stretch of the question among the ledger's names; any that it missed may arrive."""
    stretches = spans(question, tokenize(question))
    for name in stretches.keys() - snapshot.known_names(stretches).keys():
        yield from (Dependency(refs.name_ref(name), "subject"), Dependency(refs.name_ref(name), "object"))


def _of_entity(entity: Entity, side: Side, relation_keys: Iterable[str]) -> Iterator[Dependency]:
    yield from (Dependency(ref, side, relation) for relation in relation_keys for ref in entity.refs)
    yield from (Dependency(ref, "identity") for ref in entity.shared_refs)


def _coming_dates(snapshot: Snapshot, key: Key) -> Iterator[tuple[int, Recorded]]:
    now = snapshot.at_micros
    yield from ((event.valid_from, event) for event in islice(snapshot.events_after(key, now), 1))
    deciding = until_cleared(snapshot.events_before(key, now))
    yield from ((event.valid_to, event) for event in deciding if event.valid_to and event.valid_to > now)
