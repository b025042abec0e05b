"""Refs: the stored forms under which names, ids and relations are looked up. Changing them needs a migration."""

from functools import lru_cache
from hashlib import sha256

from ripplewire_producers.text import match_key

# The `relation_key` of alias events. No real relation is empty.
ALIAS = ""
# The `subject_ref` of rule events, so that one index probe finds them. They have no `relation_key`.
RULE = "rule"
_LONGEST = 160


def name_ref(name: str) -> str:
    return "n:" + _bounded(match_key(name))


def id_ref(entity_id: str) -> str:
    return "i:" + _bounded(entity_id)


@lru_cache(maxsize=4096)
def relation_key(relation: str) -> str:
    return _bounded(match_key(relation))


def relation_ref(key: str) -> str:
    return "r:" + key


def entity_ref(name: str | None, entity_id: str | None) -> str | None:
    if entity_id is not None:
        return id_ref(entity_id)
    return None if name is None else name_ref(name)


def is_id(ref: str) -> bool:
    return ref.startswith("i:")


def is_relation(ref: str) -> bool:
    return ref.startswith("r:")


def bare(ref: str) -> str:
    return ref[2:]


def _bounded(key: str) -> str:
    """PostgreSQL cannot index long text, so a long key ends in a digest of the whole."""
    return key if len(key) <= _LONGEST else key[:_LONGEST] + sha256(key.encode()).hexdigest()[:32]
