"""Which watches a stretch of the ledger touches.

The usual edit touches none. SQL discards it with a few index probes, so it never reaches Python, and the number of
watches hardly matters.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from sqlalchemy import ColumnElement, Exists, and_, bindparam, exists, literal, or_, select

from ripplewire.ledger import refs
from ripplewire.ledger.effects import effects_of, ultimate_target
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.tables import events
from ripplewire.watching.dependencies import ANY
from ripplewire.watching.tables import dependencies
from ripplewire_producers.batching import batched

# The most events to match in one call.
BATCH = 4_000
_OF_NAMESPACE = dependencies.c.namespace == events.c.namespace


def _depended_on(side: str, ref: ColumnElement[str]) -> Exists:
    relation = dependencies.c.relation_key.in_([events.c.relation_key, literal(ANY)])
    return exists().where(_OF_NAMESPACE, dependencies.c.ref == ref, dependencies.c.side == side, relation)


_MAY_REGROUP = or_(
    events.c.op.in_([literal("retract"), literal("alias")]),
    events.c.subject_id.is_not(None),
    events.c.object_id.is_not(None),
)
_CANDIDATES = (
    select(events)
    .where(
        events.c.position > bindparam("after"),
        events.c.position <= bindparam("until"),
        or_(
            and_(_MAY_REGROUP, exists().where(_OF_NAMESPACE)),
            _depended_on("subject", events.c.subject_ref),
            _depended_on("object", events.c.object_ref),
            _depended_on("subject", literal(ANY)),
        ),
    )
    .order_by(events.c.position)
)
_IN_NAMESPACE = dependencies.c.namespace == bindparam("namespace")
_WATCH_IDS = select(dependencies.c.watch_id).where(_IN_NAMESPACE)
_WATCHED = (
    select(dependencies.c["ref", "side", "relation_key"])
    .where(_IN_NAMESPACE, dependencies.c.ref.in_(bindparam("refs", expanding=True)))
    .distinct()
)
_ON_KEY = _WATCH_IDS.where(
    *(column == bindparam(column.name) for column in dependencies.c["ref", "side", "relation_key"])
)
_ON_RELATIONS = _WATCH_IDS.where(
    dependencies.c.relation_key.in_(bindparam("keys", expanding=True)), dependencies.c.side != "identity"
)
_Watched = tuple[str, str, str]


def touched_watches(ledger: Ledger, after: int, until: int) -> dict[str, int]:
    """By watch id, the position of the last event in (`after`, `until`] that touches it."""
    candidates = map(Recorded._make, ledger.database.rows(_CANDIDATES, {"after": after, "until": until}))
    touched: dict[str, int] = {}
    for namespace, run in groupby(sorted(candidates, key=_namespace), key=_namespace):
        for watch_id, position in _touches(ledger, namespace, list(run), until):
            touched[watch_id] = max(position, touched.get(watch_id, 0))
    return touched


def _touches(ledger: Ledger, namespace: str, run: Sequence[Recorded], until: int) -> Iterator[tuple[str, int]]:
    database, log = ledger.database, ledger.snapshot(namespace, position=until).log
    # A retraction touches whatever its target did.
    acts = [(event, target) for event in run if (target := ultimate_target(log, event))]
    watched = _watched(ledger, namespace, {ANY, *(ref for _, target in acts for ref in _refs_in(target))})
    last_touch: dict[_Watched, int] = {}
    for event, target in acts:
        if target.op == "alias" and target.relation:
            keys = [ANY, *map(refs.bare, _refs_in(target))]
            yield from ((row[0], event.position) for row in database.rows(_ON_RELATIONS, _in(namespace, keys=keys)))
            continue
        hit = [one for one in _edited(target) if one in watched.get(one[0], ())]
        mentioned = [ref for ref in _refs_in(target) if ref in watched]
        if mentioned and (target.op == "alias" or any(target.pairs())):
            before, after = (ledger.snapshot(namespace, position=p) for p in (event.position - 1, event.position))
            regrouped = effects_of([event], before, after).regrouped_refs
            hit += (one for ref in mentioned if ref in regrouped for one in watched[ref])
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


def _refs_in(event: Recorded) -> set[str]:
    paired = (ref for name, entity_id in event.pairs() for ref in (refs.name_ref(name), refs.id_ref(entity_id)))
    return {*filter(None, (event.subject_ref, event.object_ref)), *paired}


def _namespace(event: Recorded) -> str:
    return event.namespace


def _in(namespace: str, **parameters: object) -> dict[str, object]:
    return {"namespace": namespace, **parameters}
