"""A fact as one short line that cites its event: `Acme > CEO > Bo Lind (since 2024-03) [wire/17]`."""

from collections.abc import Mapping, Sequence
from typing import Any

from ripplewire_producers.replies import EventRecord, Fact, Hop, Version

_ALWAYS_CITED = 12


def most_telling(hops: Sequence[Hop], answers: Sequence[str]) -> list[Hop]:
    """Of many: the first few, any that is disputed, and for each answer the first of each relation that names it."""
    kept: list[Hop] = []
    unmet = {(answer, relation) for answer in answers for relation in {hop.relation for hop in hops}}
    for index, hop in enumerate(hops):
        met = unmet & {(hop.subject, hop.relation), (hop.object, hop.relation)}
        if met or index < _ALWAYS_CITED or (hop.disputed_by and len(kept) < 2 * _ALWAYS_CITED):
            kept.append(hop)
        unmet -= met
    return kept


def stated(fact: Fact | Hop) -> str:
    return f"{fact.subject} > {fact.relation} > {fact.object or '(no value)'}"


def cited(fact: Fact | Hop) -> str:
    disputes = "".join(f"; disputed: {claim.object} [{claim.source}/{claim.event_id}]" for claim in fact.disputed_by)
    return f"{stated(fact)} ({period(fact)}) [{fact.source}/{fact.event_id}]{disputes}"


def period(fact: Fact | Hop) -> str:
    if fact.valid_to:
        return f"{_short(fact.valid_from)} to {_short(fact.valid_to)}"
    return f"since {_short(fact.valid_from)}"


def version_line(version: Version) -> str:
    if version.op == "end":
        ending = f"{version.subject} > {version.relation} > {version.object or '(every value)'}"
        line = f"{ending} ended on {_short(version.valid_from)} [{version.source}/{version.event_id}]"
    else:
        line = cited(version)
    cause = version.retracted_by or version.superseded_by
    return f"{line}: {version.status}" + (f" by [{cause.source}/{cause.id}]" if cause else "")


def edit_line(edit: Mapping[str, Any]) -> str:
    """Takes an item of `GET /v1/edits`."""
    event = EventRecord.model_validate(edit["event"])
    if "subject" in edit:
        what = f"{edit['subject']['name']} > {edit['relation']}: {_names(edit['old'])} -> {_names(edit['new'])}"
        start = event.valid_from or edit.get("target", {}).get("valid_from") or event.time
        what += f" (from {_short(start)})"
    else:
        what = " > ".join(
            filter(None, (event.subject or event.subject_id, event.relation, event.object or event.object_id))
        )
    fate = "" if edit["status"] in ("current", "applied") else f": {edit['status']}"
    return f"recorded {_short(event.recorded_at)}, {event.op}: {what} [{event.source}/{event.id}]{fate}"


def _names(values: Sequence[Mapping[str, str]]) -> str:
    return " & ".join(value["name"] for value in values) or "(none)"


def _short(when: str | None) -> str:
    """An instant, to the minute."""
    return f"{when[:16]}Z" if when and "T" in when else when or ""
