"""Whom an erasure is about: every name and id of one entity, and the events in which it is subject or object."""

from collections.abc import Iterator

from sqlalchemy import select

from ripplewire.ledger import refs
from ripplewire.ledger.recorded import ERASED_OP, Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, pairings

Side = tuple[str | None, str | None]  # a name and an id


class Target:
    def __init__(self, snapshot: Snapshot, subject: str | None, subject_id: str | None) -> None:
        """Raises `AmbiguousName` for a bare name that fits several ids."""
        entity = snapshot.entity(None if subject_id else subject, subject_id)
        self._refs = entity.refs
        # An event under a name that it shares may be about it, and would otherwise pass to the namesake.
        self._shared_refs = entity.shared_refs
        self.events = {event.position: event for event in self._candidates(snapshot) if any(self._own_sides(event))}
        sides = [side for event in self.events.values() for side in self._own_sides(event)]
        self.names = sorted({name for name, _ in sides if name} or ({subject} if subject else ()))
        ids = {entity_id for _, entity_id in sides if entity_id and refs.id_ref(entity_id) in self._refs}
        self.ids = sorted(ids or ({subject_id} if subject_id else ()))
        self.shared_names = [name for name in self.names if refs.name_ref(name) in self._shared_refs]

    def is_(self, name: str | None, entity_id: str | None) -> bool:
        """A name of its own beside another id comes from a pairing that was retracted."""
        name_ref = name and refs.name_ref(name)
        if name_ref in self._refs:
            return True
        return refs.id_ref(entity_id) in self._refs if entity_id else name_ref in self._shared_refs

    def _own_sides(self, event: Recorded) -> Iterator[Side]:
        return (side for side in sides_of(event) if self.is_(*side))

    def _candidates(self, snapshot: Snapshot) -> Iterator[Recorded]:
        ours = (pairings.c.namespace == snapshot.namespace, pairings.c.name_ref.in_(self._refs))
        ever_paired = {row.id_ref for row in snapshot.log.rows(select(pairings.c.id_ref).where(*ours))}
        wanted = self._refs | self._shared_refs | ever_paired
        of_namespace = select(events).where(events.c.namespace == snapshot.namespace)
        # An event that an earlier erasure left has no refs, but may still pair a name with its id.
        unindexed = events.c.subject_ref.is_(None) & (events.c.op == ERASED_OP) & events.c.subject.is_not(None)
        for condition in (events.c.subject_ref.in_(wanted), events.c.object_ref.in_(wanted), unindexed):
            yield from map(Recorded._make, snapshot.log.rows(of_namespace.where(condition)))


def sides_of(event: Recorded) -> list[Side]:
    """Its subject and its object, as far as they are entities."""
    if event.op not in ("set", "add", "end", ERASED_OP) and event.relation:
        return []
    sides = [(event.subject, event.subject_id)]
    if event.object_ref:
        sides.append((event.object, event.object_id))
    return [side for side in sides if any(side)]
