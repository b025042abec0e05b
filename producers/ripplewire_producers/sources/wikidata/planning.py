"""The events that bring the ledger into line with Wikidata. Pure.

The ledger itself is the record of what was published, so a crash or a lost checkpoint leaves nothing stale behind.
An event's id is PROPERTY:STATEMENT:FACT:NAMES:N, where FACT and NAMES are digests and N counts its returns.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from ripplewire_producers.replies import Version
from ripplewire_producers.sources.following.checkpoints import digest
from ripplewire_producers.sources.wikidata.entities import Json, aliases_of, label_of
from ripplewire_producers.sources.wikidata.translation import Edit

SOURCE = "wikidata"


def plan(
    entity: Json, edits: Iterable[Edit], recorded: Iterable[Version], properties: Collection[str]
) -> list[dict[str, Any]]:
    """Retractions come last, so that a reader never finds the key empty in between."""
    versions: dict[str, list[Version]] = defaultdict(list)
    first_reported: dict[str, str] = {}
    for version in sorted(recorded, key=lambda version: version.position):
        if version.event_id.partition(":")[0] in properties:
            versions[version.event_id.rpartition(":")[0]].append(version)
            first_reported.setdefault(version.event_id.rsplit(":", 2)[0], version.time)
    events = []
    for edit in edits:
        fact, name = _identity(edit)
        earlier = versions.pop(name, [])
        # What someone else retracted stays retracted.
        if all(version.retracted_by and version.retracted_by.source == SOURCE for version in earlier):
            origin = {"url": f"https://www.wikidata.org/wiki/{entity['id']}#{edit.property_id}"}
            time = first_reported.get(fact) or entity.get("modified")
            events.append(edit.fields | origin | {"id": f"{name}:{len(earlier) + 1}", "time": time})
    gone = (version for unwanted in versions.values() for version in unwanted if not version.retracted_by)
    return events + [retraction(version.event_id) for version in gone]


def retraction(event_id: str) -> dict[str, Any]:
    return {"op": "retract", "id": f"retract:{event_id}", "target": {"id": event_id}}


def alias_events(entity: Json, language: str, removals: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    """Each pairs a name with the id. Joining the names instead would merge all who share a nickname.

    `removals` counts how often each was retracted, since a retracted id cannot be used again.
    """
    if label := label_of(entity, language):
        for alias in dict.fromkeys(aliases_of(entity, language)):
            name = f"alias:{entity['id']}:{digest(label, alias)}"
            ids = {"id": f"{name}:{removals.get(name, 0) + 1}", "subject_id": entity["id"], "object_id": entity["id"]}
            yield {"op": "alias", "subject": label, "object": alias, **ids}


def redirect_event(old_id: str, new_id: str) -> dict[str, Any]:
    return {"op": "alias", "id": f"redirect:{old_id}:{new_id}", "subject_id": new_id, "object_id": old_id}


def _identity(edit: Edit) -> tuple[str, str]:
    fields = edit.fields
    value = fields.get("object_id") or fields.get("object")
    timing = [fields.get(name) for name in ("op", "valid_from", "valid_to")]
    fact = f"{edit.property_id}:{edit.statement_id}:{digest(value, timing)[:8]}"
    return fact, f"{fact}:{digest(fields)[:8]}"
