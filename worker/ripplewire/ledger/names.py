"""Which strings are names in the ledger."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from sqlalchemy import Select, Text, bindparam, or_, select, union_all

from ripplewire.ledger import refs
from ripplewire.ledger.identity import Identities
from ripplewire.ledger.log import EVENTS, Log
from ripplewire.ledger.tables import events, pairings
from ripplewire_producers.batching import batched
from ripplewire_producers.text import storable

_BATCH = 64
_MENTIONS = {
    side: EVENTS.where(events.c[f"{side}_ref"] == bindparam("ref")).limit(bindparam("limit"))
    for side in ("subject", "object")
}


def known_names(log: Log, identities: Identities, candidates: Iterable[str]) -> dict[str, str]:
    wanted = {text: refs.name_ref(text) for text in candidates if storable(text) == text}
    spellings: dict[str, str | None] = {}
    for batch in batched(set(wanted.values()), _BATCH):
        padded = {f"ref_{index}": batch[index] if index < len(batch) else "" for index in range(_BATCH)}
        spellings |= {ref: _spelling(log, identities, ref) for (ref,) in log.rows(_ever_mentioned(), **padded)}
    return {text: spelling for text, ref in wanted.items() if (spelling := spellings.get(ref))}


@cache
def _ever_mentioned() -> Select[*tuple[Any, ...]]:
    """One index probe for each candidate, however often it occurs. Retracted and later mentions count."""
    asked = union_all(*(select(bindparam(f"ref_{index}", type_=Text).label("ref")) for index in range(_BATCH))).cte()
    columns = (events.c.subject_ref, events.c.object_ref, pairings.c.name_ref)
    probes = (
        select(column)
        .where(column.table.c.namespace == bindparam("namespace"), column == asked.c.ref)
        .limit(1)
        .scalar_subquery()
        .is_not(None)
        for column in columns
    )
    return select(asked.c.ref).where(or_(*probes))


def _spelling(log: Log, identities: Identities, ref: str) -> str | None:
    if name := identities.paired_name(ref):
        return name
    # A few events nearly always settle it; all of them are read only if those are retracted.
    for limit in (5, 2**31 - 1):
        for side, query in _MENTIONS.items():
            for event in log.fetch_live(query, ref=ref, limit=limit):
                return str(getattr(event, side))
    return None
