"""Who is who: aliases, ids and namesakes, as known at one position."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import NamedTuple

from sqlalchemy import Text, and_, bindparam, literal_column, or_, select

from ripplewire.ledger import refs
from ripplewire.ledger.log import EVENTS, KNOWN, Log
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events, pairings
from ripplewire_producers.batching import batched
from ripplewire_producers.errors import AmbiguousName

_SIDES = (events.c.subject_ref, events.c.object_ref)
_ALIASES_OF = [EVENTS.where(side == bindparam("ref"), events.c.relation_key == refs.ALIAS) for side in _SIDES]
_KNOWN_PAIRING = and_(pairings.c.namespace == bindparam("namespace"), pairings.c.position + 0 <= bindparam("position"))
_REFS = bindparam("refs", expanding=True, type_=Text)
_PAIRINGS_OF = {
    column.name: select(*pairings.c["name_ref", "id_ref", "name", "entity_id", "position"])
    .where(_KNOWN_PAIRING, column.in_(_REFS))
    .order_by(pairings.c.position + 0)
    for column in (pairings.c.name_ref, pairings.c.id_ref)
}
_ALIASED = [
    select(side).where(KNOWN, side.in_(_REFS), events.c.relation_key == refs.ALIAS).distinct() for side in _SIDES
]
_MENTIONS = [EVENTS.where(side == bindparam("ref")) for side in _SIDES]
_ALIASES_WITH_ID = EVENTS.where(
    events.c.op == literal_column("'alias'"),
    or_(events.c.subject_id == bindparam("entity_id"), events.c.object_id == bindparam("entity_id")),
)


class _Pairing(NamedTuple):
    name_ref: str
    id_ref: str
    name: str
    entity_id: str
    position: int


@dataclass(frozen=True)
class Entity:
    """A subject or object, under all its names and ids. Two are equal if they are the same entity."""

    key: str
    name: str = field(compare=False)
    id: str | None = field(compare=False)
    refs: frozenset[str] = field(compare=False)
    # Names that fit this id and others. Events under them apply to no one.
    shared_refs: frozenset[str] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class Key:
    """A subject and a relation, after aliases."""

    entity: Entity
    relation_keys: frozenset[str]


class Identities:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._aliases: dict[str, frozenset[str]] = {}
        self._renames: dict[str, list[Recorded]] = {}
        self._pairings: dict[str, list[_Pairing]] = {}

    def entity(self, name: str | None, entity_id: str | None) -> Entity:
        """Raises `AmbiguousName` for a bare name that fits several ids. A name never seen is an entity too."""
        if entity_id is None:
            name = name or ""
            owners = self.owners(refs.name_ref(name))
            if len(owners) > 1:
                candidates = sorted(owners.values(), key=lambda pairing: pairing.entity_id)
                raise AmbiguousName(name, [{"subject": p.name, "subject_id": p.entity_id} for p in candidates])
            if not owners:
                names = self.same_as(refs.name_ref(name))
                return Entity(min(names), name, None, names)
            entity_id = next(iter(owners.values())).entity_id
        ids = self.same_as(refs.id_ref(entity_id))
        paired = [pairing for ref in sorted(ids) for pairing in self._live_pairings(ref)]
        own, shared = set(ids), set[str]()
        for pairing in paired:
            (own if len(self.owners(pairing.name_ref)) == 1 else shared).update(self.same_as(pairing.name_ref))
        name = name or self._newest_name(entity_id) or (paired[0].name if paired else entity_id)
        return Entity(min(ids), name, entity_id, frozenset(own), frozenset(shared))

    def preload(self, wanted: Iterable[str]) -> None:
        """Learn about many refs, and those that they are paired with, in a few statements. It changes no result."""
        unread = set(wanted)
        if self._log.features.pairings:
            for _ in range(2):
                for batch in batched(unread - self._pairings.keys(), 500):
                    self._read_pairings(batch)
                unread |= {ref for known in unread for p in self._pairings[known] for ref in (p.name_ref, p.id_ref)}
        for batch in batched(unread - self._aliases.keys(), 500) if self._has_aliases else ():
            aliased = {ref for query in _ALIASED for (ref,) in self._log.rows(query, refs=batch)}
            self._aliases |= {ref: frozenset((ref,)) for ref in batch if ref not in aliased}

    def subject_of(self, event: Recorded) -> Entity | None:
        """None if the event's bare name fits several ids."""
        try:
            return self.entity(event.subject, event.subject_id)
        except AmbiguousName:
            return None

    def key_edited_by(self, event: Recorded) -> Key | None:
        """None for a retraction, an alias, a rule, and an event whose bare name fits several ids."""
        entity = self.subject_of(event) if event.relation_key else None
        return Key(entity, self.same_relations(event.relation_key or "")) if entity else None

    def value_of(self, event: Recorded) -> str:
        """The key of the event's object."""
        return self._key(event.object_ref or "")

    def key_of(self, name: str | None, entity_id: str | None) -> str:
        """Equal for two mentions of one entity. A name that fits several ids stands for itself."""
        return self._key(refs.entity_ref(name, entity_id) or "")

    def _key(self, ref: str) -> str:
        if not refs.is_id(ref) and len(owners := self.owners(ref)) == 1:
            return next(iter(owners))
        return min(self.same_as(ref))

    def sole_id(self, name_ref: str | None) -> str | None:
        """The id that a bare name belongs to, if it fits exactly one."""
        owners = self.owners(name_ref) if name_ref else {}
        return next(iter(owners.values())).entity_id if len(owners) == 1 else None

    def name_of(self, name: str | None, entity_id: str | None) -> str:
        """As the event wrote it, unless its id was renamed."""
        if name is None:
            return self.entity(None, entity_id).name
        return self._newest_name(entity_id) or name

    def _newest_name(self, entity_id: str | None) -> str | None:
        if entity_id is None or not self._has_aliases:
            return None
        renames = [rename for ref in self.same_as(refs.id_ref(entity_id)) for rename in self._renames.get(ref, ())]
        return max(renames, key=lambda rename: rename.order).object if renames else None

    def same_relations(self, relation_key: str) -> frozenset[str]:
        return frozenset(map(refs.bare, self.same_as(refs.relation_ref(relation_key))))

    def same_as(self, ref: str) -> frozenset[str]:
        """`ref` and all that unretracted aliases join it to."""
        if not self._has_aliases:
            return frozenset((ref,))
        if ref not in self._aliases:
            joined, frontier = {ref}, [ref]
            while frontier:
                current = frontier.pop()
                aliases = [alias for query in _ALIASES_OF for alias in self._log.fetch_live(query, ref=current)]
                self._renames[current] = [alias for alias in aliases if alias.renames]
                new = {side for alias in aliases for side in (alias.subject_ref, alias.object_ref) if side} - joined
                joined |= new
                frontier += new
            self._aliases.update(dict.fromkeys(joined, frozenset(joined)))
        return self._aliases[ref]

    def linked_to(self, start: Iterable[str]) -> set[str]:
        """Every ref whose entity can change when an alias or pairing of one in `start` comes or goes."""
        linked = self._with_aliases(start)
        # From an id to its names, and on to the ids that share them, which gain or lose that name's events.
        for _ in range(2):
            paired = {ref for known in linked for p in self._live_pairings(known) for ref in (p.name_ref, p.id_ref)}
            linked |= self._with_aliases(paired)
        return linked

    def _with_aliases(self, start: Iterable[str]) -> set[str]:
        joined: set[str] = set()
        for ref in start:
            if ref not in joined:
                joined |= self.same_as(ref)
        return joined

    def is_paired(self, name: str, entity_id: str) -> bool:
        wanted = refs.name_ref(name)
        return any(pairing.name_ref == wanted for pairing in self._live_pairings(refs.id_ref(entity_id)))

    def paired_name(self, name_ref: str) -> str | None:
        """The name as written, if it fits an id."""
        return next((pairing.name for pairing in self._live_pairings(name_ref)), None)

    @property
    def is_plain(self) -> bool:
        """Whether every ref in the namespace stands only for itself."""
        return not self._has_aliases and not self._log.features.pairings

    @property
    def _has_aliases(self) -> bool:
        return self._log.features.aliases

    def owners(self, name_ref: str) -> dict[str, _Pairing]:
        """The ids that a name fits, by their entity's key."""
        owners: dict[str, _Pairing] = {}
        if self._log.features.pairings:
            for ref in sorted(self.same_as(name_ref)):
                for pairing in self._live_pairings(ref):
                    owners.setdefault(min(self.same_as(pairing.id_ref)), pairing)
        return owners

    def _live_pairings(self, ref: str) -> list[_Pairing]:
        if not self._log.features.pairings:
            return []
        if ref not in self._pairings:
            self._read_pairings([ref])
        return self._pairings[ref]

    def _read_pairings(self, wanted: Sequence[str]) -> None:
        sides = {"id_ref": list(filter(refs.is_id, wanted)), "name_ref": list(filterfalse(refs.is_id, wanted))}
        for side, some in sides.items():
            known = [_Pairing._make(row) for row in self._log.rows(_PAIRINGS_OF[side], refs=some)] if some else []
            firsts = self._log.at_positions(pairing.position for pairing in known)
            standing = {event.position for event in self._log.live(firsts)}
            live = [pairing for pairing in known if pairing.position in standing or self._is_paired_again(pairing)]
            self._pairings |= {ref: [] for ref in some}
            for pairing in live:
                self._pairings[getattr(pairing, side)].append(pairing)

    def _is_paired_again(self, pairing: _Pairing) -> bool:
        """Whether a later event still pairs them, the first one being retracted."""
        searches = [*((query, {"ref": pairing.id_ref}) for query in _MENTIONS)]
        searches.append((_ALIASES_WITH_ID, {"entity_id": pairing.entity_id}))
        # A few events nearly always settle it, which keeps a key with many versions quick.
        return any(
            entity_id == pairing.entity_id and refs.name_ref(name) == pairing.name_ref
            for limit in (50, None)
            for query, parameters in searches
            for event in self._log.fetch_live(query.limit(limit), **parameters)
            for name, entity_id in event.pairs()
        )
