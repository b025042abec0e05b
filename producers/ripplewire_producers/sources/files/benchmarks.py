"""The edits in the cases of MQuAKE, CounterFact and KnowEdit files."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.files.rows import Row


def is_case(value: object) -> bool:
    return isinstance(value, dict) and ("requested_rewrite" in value or "target_new" in value)


def distinct_edits(cases: Iterable[Row]) -> Iterator[Row]:
    """Cases share edits. Each comes out once, which takes a few dozen bytes of memory an edit."""
    seen: set[bytes] = set()
    for row in cases:
        if not is_case(row.value):
            yield row
            continue
        try:
            edits = edits_of(row.value)
        except (LookupError, TypeError, AttributeError):
            reason = "each edit needs a subject, a prompt and a target_new"
            yield row._replace(value=str(row.value), problem=InvalidInput("requested_rewrite", reason))
            continue
        for edit in edits:
            if (mark := hashlib.sha256(ascii(edit).encode()).digest()[:12]) not in seen:
                seen.add(mark)
                yield row._replace(value=edit)


def edits_of(case: Mapping[str, Any]) -> list[dict[str, Any]]:
    rewrites = case.get("requested_rewrite", case)
    edits = []
    for rewrite in rewrites if isinstance(rewrites, list) else [rewrites]:
        subject, prompt, target = rewrite["subject"], rewrite["prompt"], rewrite["target_new"]
        value = target["str"] if isinstance(target, dict) else target
        relation = _label(case, subject, rewrite.get("relation_id")) or _relation_in(prompt, subject)
        edits.append({"subject": subject, "relation": relation, "object": value})
    return edits


def _label(case: Mapping[str, Any], subject: str, relation_id: str | None) -> str | None:
    chain = case.get("orig") or {}
    for kind in ("new_triples", "triples"):
        for ids, labels in zip(chain.get(kind) or (), chain.get(f"{kind}_labeled") or (), strict=False):
            if ids[1] == relation_id if relation_id else kind == "new_triples" and labels[0] == subject:
                return str(labels[1])
    return None


def _relation_in(prompt: str, subject: str) -> str:
    """The prompt without its subject, so that all edits of one relation share a name."""
    template = " ".join((prompt if "{}" in prompt else prompt.replace(subject, "{}", 1)).split())
    return template.removeprefix("{} ").replace("{}", "…")
