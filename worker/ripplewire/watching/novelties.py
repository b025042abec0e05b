"""New names and relations that could make a question read differently.

"Who runs Calder?" depends on no stored name until "Calder Foods, Inc." is recorded. It then depends on that one, until
"Calder Mining" makes it ambiguous. So a watch also keeps the stretches of its question that are not stored names as
they stand, and each new name is tried against those.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sqlalchemy import bindparam, select

from ripplewire.language.mentions import Mention, capitals, spans, stored_mentions
from ripplewire.language.names import NameIndex
from ripplewire.language.wording import label_words, stem, tokenize
from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.ledger import Ledger
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.tables import events, relations
from ripplewire.watching.tables import dependencies

# Begins the `ref` of a dependency on a stretch of a question. The refs of stored names and ids begin otherwise.
LOOSE = "t:"
_AFTER_LOOSE = "t;"
_MOST_TOKENS, _MOST_CHARACTERS = 8, 120

_OF_NAMESPACE = dependencies.c.namespace == bindparam("namespace")
_IN_RUN = events.c.position.between(bindparam("first"), bindparam("last"))
_NAMESPACES = select(events.c.namespace).where(_IN_RUN).distinct()
_LOOSE_NAMES = (
    select(dependencies.c.ref)
    .where(_OF_NAMESPACE, dependencies.c.ref > LOOSE, dependencies.c.ref < _AFTER_LOOSE)
    .distinct()
)
# Joining an empty string keeps the planner on the primary key.
_RUN = select(events).where(_IN_RUN, events.c.namespace + "" == bindparam("namespace")).order_by(events.c.position)
_WATCH_IDS = select(dependencies.c.watch_id).where(
    _OF_NAMESPACE, dependencies.c.ref == bindparam("ref"), dependencies.c.side == bindparam("side")
)
_LAST_NEW_RELATION = (
    select(relations.c.position)
    .where(
        relations.c.namespace == bindparam("namespace"),
        relations.c.position.between(bindparam("first"), bindparam("last")),
    )
    .order_by(relations.c.position.desc())
    .limit(1)
)


def loose_names(snapshot: Snapshot, question: str, is_unanswered: bool) -> Iterator[str]:
    """The stretches that may be a short, informal or misspelt name. With no answer to go by, any words may be."""
    tokens = tokenize(question)
    found, capital = spans(question, tokens), capitals(tokens)
    exact = stored_mentions(found, snapshot.known_names(found))
    relation_words = {stem(word) for relation in snapshot.relations() for word in label_words(relation)}
    is_of_a_relation = [stem(token.word) in relation_words for token in tokens]
    is_proper = [capital[index] and not is_of_a_relation[index] for index in range(len(tokens))]
    for first, last in set(found.values()):
        stretch = Mention(question[tokens[first].start : tokens[last - 1].end], first, last, stored=False)
        if last - first > _MOST_TOKENS or len(stretch.text) > _MOST_CHARACTERS:
            continue
        ends = (first, last - 1)
        if any(name.contains(stretch) for name in exact) or not all(
            tokens[end].carries_meaning or capital[end] for end in ends
        ):
            continue
        is_written_as_a_name = all(capital[end] for end in ends) and any(is_proper[first:last])
        is_free = not any(is_proper[1:]) and (is_unanswered or not any(map(stretch.overlaps, exact)))
        if is_written_as_a_name or (is_free and not all(is_of_a_relation[first:last])):
            yield stretch.text


def touched_by_novelties(ledger: Ledger, after: int, until: int) -> Iterator[tuple[str, int]]:
    """The ids of watches, each with the position of an event in (`after`, `until`] that brought or took a name."""
    database, run = ledger.database, {"first": after + 1, "last": until}
    for (namespace,) in database.rows(_NAMESPACES, run):
        bounds = {"namespace": namespace, **run}
        touches = [(ref, "name", at) for ref, at in _fitting_names(ledger, namespace, after, until)]
        touches += (("", "relation", row.position) for row in database.rows(_LAST_NEW_RELATION, bounds))
        for ref, side, position in touches:
            watch_ids = database.rows(_WATCH_IDS, {"namespace": namespace, "ref": ref, "side": side})
            yield from ((row.watch_id, position) for row in watch_ids)


def _fitting_names(ledger: Ledger, namespace: str, after: int, until: int) -> Iterator[tuple[str, int]]:
    """By the `ref` of a loose name, the last position at which a name that it can mean came or went."""
    bounds = {"namespace": namespace, "first": after + 1, "last": until}
    if not (loose := ledger.database.rows(_LOOSE_NAMES, bounds)):
        return
    log = ledger.snapshot(namespace, position=until).log
    index, naming = NameIndex(), defaultdict(list)
    for event in map(Recorded._make, ledger.database.rows(_RUN, bounds)):
        if edit := ultimate_target(log, event):
            for name in filter(None, (edit.subject, edit.object)):
                index.add(name)
                naming[name].append(event)
    meanings = {ref: [*index.fitting(ref[len(LOOSE) :]), *index.having_part(ref[len(LOOSE) :])] for (ref,) in loose}
    known = ledger.snapshot(namespace, position=after).known_names(set().union(*meanings.values()))
    for ref, names in meanings.items():
        if positions := [at for name in names if (at := _last_move(naming[name], name in known))]:
            yield ref, max(positions)


def _last_move(naming: Sequence[Recorded], was_known: bool) -> int | None:
    """After a retraction, any event that has the name may be the one that brings it back."""
    if any(event.op == "retract" for event in naming):
        return naming[-1].position
    return None if was_known else naming[0].position
