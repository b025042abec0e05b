"""Which watches a stretch of the ledger touches.

The usual edit touches none. SQL discards it with a few index probes, so it never reaches Python, and the number of
watches hardly matters.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from sqlalchemy import ColumnElement, Exists, and_, bindparam, exists, literal, or_, select

from ripplewire.ledger import refs
from ripplewire.ledger.effects import effects_of, ultimate_target
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events, pairings
from ripplewire.ledger.topics import refs_in
from ripplewire.watching.dependencies import ANY, ANY_IDENTITY
from ripplewire.watching.novelties import touched_by_novelties
from ripplewire.watching.tables import dependencies
from ripplewire_producers.batching import batched

# The most events to match in one call.
BATCH = 4_000
_OF_NAMESPACE = dependencies.c.namespace == events.c.namespace


def _depended_on(side: str, ref: ColumnElement[str]) -> Exists:
    relation = dependencies.c.relation_key.in_([events.c.relation_key, literal(ANY)])
    return exists().where(_OF_NAMESPACE, dependencies.c.ref == ref, dependencies.c.side == side, relation)


def _names_a_watched_entity(entity_id: ColumnElement[str], ref: ColumnElement[str]) -> ColumnElement[bool]:
    """Giving a name with an id may join them, or make a namesake."""
    either = dependencies.c.ref.in_([pairings.c.name_ref, pairings.c.id_ref])
    is_watched = exists().where(dependencies.c.namespace == pairings.c.namespace, either)
    paired = exists().where(pairings.c.namespace == events.c.namespace, pairings.c.id_ref == ref, is_watched)
    return and_(entity_id.is_not(None), or_(paired, _depended_on("identity", literal(ANY))))


_CANDIDATES = (
    select(events)
    .where(
        events.c.position > bindparam("after"),
        events.c.position <= bindparam("until"),
        or_(
            and_(
                events.c.op.in_([literal("retract"), literal("alias"), literal("rule")]), exists().where(_OF_NAMESPACE)
            ),
            _depended_on("subject", events.c.subject_ref),
            _depended_on("object", events.c.object_ref),
            _depended_on("subject", literal(ANY)),
            _names_a_watched_entity(events.c.subject_id, events.c.subject_ref),
            _names_a_watched_entity(events.c.object_id, events.c.object_ref),
        ),
    )
    .order_by(events.c.position)
)
_IN_NAMESPACE = dependencies.c.namespace == bindparam("namespace")
_WATCH_IDS = select(dependencies.c.watch_id).where(_IN_NAMESPACE)
_WATCHED = (
    select(*dependencies.c["ref", "side", "relation_key"])
    .where(_IN_NAMESPACE, dependencies.c.ref.in_(bindparam("refs", expanding=True)))
    .distinct()
)
_ON_KEY = _WATCH_IDS.where(
    *(column == bindparam(column.name) for column in dependencies.c["ref", "side", "relation_key"])
)
_ON_RELATIONS = _WATCH_IDS.where(
    dependencies.c.relation_key.in_(bindparam("keys", expanding=True)), dependencies.c.side.not_in(["identity", "name"])
)
_retraction = events.alias("retraction")
_FIRM_PAIRINGS = (
    select(*pairings.c["name_ref", "id_ref", "position"])
    .join(events, events.c.position == pairings.c.position)
    .where(
        pairings.c.namespace == bindparam("namespace"),
        pairings.c.id_ref.in_(bindparam("refs", expanding=True)),
        ~exists().where(
            _retraction.c.namespace == events.c.namespace,
            _retraction.c.target_source == events.c.source,
            _retraction.c.target_id == events.c.event_id,
        ),
    )
)
_Pair = tuple[str, str]  # the refs of a name and of an id
_Watched = tuple[str, str, str]


def touched_watches(ledger: Ledger, after: int, until: int) -> dict[str, int]:
    """By watch id, the position of the last event in (`after`, `until`] that touches it."""
    candidates = map(Recorded._make, ledger.database.rows(_CANDIDATES, {"after": after, "until": until}))
    touched: dict[str, int] = {}
    runs = groupby(sorted(candidates, key=_namespace), key=_namespace)
    by_edits = (touch for namespace, run in runs for touch in _touches(ledger, namespace, list(run), until))
    for watch_id, position in chain(by_edits, touched_by_novelties(ledger, after, until)):
        touched[watch_id] = max(position, touched.get(watch_id, 0))
    return touched


def _touches(ledger: Ledger, namespace: str, run: Sequence[Recorded], until: int) -> Iterator[tuple[str, int]]:
    database, log = ledger.database, ledger.snapshot(namespace, position=until).log
    # A retraction touches whatever its target did.
    acts = [(event, target) for event in run if (target := ultimate_target(log, event))]
    watched = _watched(ledger, namespace, {ANY, *(ref for _, target in acts for ref in refs_in(target))})
    # Saying again what is already paired changes no one's identity, and finding that out event by event is slow.
    watches_all = ANY_IDENTITY in watched.get(ANY, ())
    all_pairs = {pair for _, target in acts for pair in _pairs(target)}
    watched_pairs = {pair for pair in all_pairs if watches_all or not watched.keys().isdisjoint(pair)}
    paired_at = _firm_pairings(ledger, namespace, watched_pairs)
    met: set[_Pair] = set()
    last_touch: dict[_Watched, int] = {}
    for event, target in acts:
        joins_relations = target.op == "alias" and target.relation
        # A rule, or an alias that extends one, also decides which relations there are, and which are read together.
        if target.op == "rule" or (joins_relations and log.features.rules):
            yield from ((row[0], event.position) for row in database.rows(_WATCH_IDS.distinct(), _in(namespace)))
            continue
        if joins_relations:
            keys = [ANY, *map(refs.bare, refs_in(target))]
            yield from ((row[0], event.position) for row in database.rows(_ON_RELATIONS, _in(namespace, keys=keys)))
            continue
        hit = [one for one in _edited(target) if one in watched.get(one[0], ())]
        if event.op == "retract":
            met.clear()
        pairs = (_pairs(target) & watched_pairs) - met
        may_regroup = target.op == "alias" or any(paired_at.get(pair, until) >= event.position for pair in pairs)
        if may_regroup and watches_all:
            hit.append(ANY_IDENTITY)
        if may_regroup and (mentioned := refs_in(target) & watched.keys()):
            before, after = (ledger.snapshot(namespace, position=p) for p in (event.position - 1, event.position))
            regrouped = effects_of([event], before, after).regrouped_refs
            hit += (one for ref in mentioned & regrouped for one in watched[ref])
            met.update(_refs_of(*pair) for pair in target.pairs() if after.identities.is_paired(*pair))
        last_touch.update(dict.fromkeys(hit, event.position))
    for (ref, side, relation_key), position in last_touch.items():
        key = _in(namespace, ref=ref, side=side, relation_key=relation_key)
        yield from ((row[0], position) for row in database.rows(_ON_KEY, key))


def _watched(ledger: Ledger, namespace: str, wanted: Iterable[str]) -> dict[str, set[_Watched]]:
    watched = defaultdict(set)
    for batch in batched(wanted, 2_000):
        for ref, side, relation_key in ledger.database.rows(_WATCHED, _in(namespace, refs=batch)):
            watched[ref].add((ref, side, relation_key))
    return dict(watched)


def _edited(event: Recorded) -> Iterator[_Watched]:
    if event.relation_key:
        for ref, side in ((event.subject_ref, "subject"), (event.object_ref, "object"), (ANY, "subject")):
            if ref is not None:
                yield from ((ref, side, event.relation_key), (ref, side, ANY))


def _firm_pairings(ledger: Ledger, namespace: str, pairs: Iterable[_Pair]) -> dict[_Pair, int]:
    """Where each was first given, for those whose first event nothing has ever retracted."""
    return {
        (name_ref, id_ref): position
        for batch in batched({id_ref for _, id_ref in pairs}, 2_000)
        for name_ref, id_ref, position in ledger.database.rows(_FIRM_PAIRINGS, _in(namespace, refs=batch))
    }


def _pairs(event: Recorded) -> set[_Pair]:
    return {_refs_of(name, entity_id) for name, entity_id in event.pairs()}


def _refs_of(name: str, entity_id: str) -> _Pair:
    return refs.name_ref(name), refs.id_ref(entity_id)


def _namespace(event: Recorded) -> str:
    return event.namespace


def _in(namespace: str, **parameters: object) -> dict[str, object]:
    return {"namespace": namespace, **parameters}
