"""Bringing the ledger into line with the entities as they are now."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ripplewire_producers.batching import batched
from ripplewire_producers.client import Client
from ripplewire_producers.errors import InvalidInput, Unavailable
from ripplewire_producers.replies import Version
from ripplewire_producers.sources.following.checkpoints import Checkpoint
from ripplewire_producers.sources.following.fetching import Source, SourceTrouble
from ripplewire_producers.sources.following.persistence import Tell
from ripplewire_producers.sources.wikidata import planning
from ripplewire_producers.sources.wikidata.api import IDS_PER_REQUEST, WikidataApi
from ripplewire_producers.sources.wikidata.entities import (
    Json,
    entities_named_by,
    has_one_value_at_a_time,
    label_of,
    statements_of,
)
from ripplewire_producers.sources.wikidata.translation import Property, edits_of


@dataclass(frozen=True)
class Selection:
    entities: frozenset[str]
    # Each property's id, with the relation to call it if not its label.
    properties: Mapping[str, str | None]
    language: str = "en"
    namespace: str = "default"

    @classmethod
    def parse(cls, entities: Iterable[str], properties: Iterable[str], language: str, namespace: str) -> "Selection":
        """Ids may be given in lists with commas, and a property as P169=CEO."""
        if not re.fullmatch(r"[a-z]{2,3}(-[a-z0-9]+)*", language):
            raise InvalidInput("--language", f"{language!r} is not a language code like en or de")
        named = (part.partition("=") for text in properties for part in re.split(r",(?=\s*[Pp]\d)", text))
        return cls(
            frozenset(_checked_id(part, "Q") for text in entities for part in text.replace(",", " ").split()),
            {_checked_id(property_id, "P"): relation.strip() or None for property_id, _, relation in named},
            language,
            namespace,
        )


class Mirror:
    def __init__(self, selection: Selection, api: Source, client: Client, checkpoint: Checkpoint, tell: Tell) -> None:
        self.selection = selection
        # Each id whose changes matter, with the followed id that it stands for: they differ after a merge.
        self.watched = {entity_id: entity_id for entity_id in selection.entities}
        self._api = WikidataApi(api, selection.language, tell)
        self._client = client
        self._checkpoint = checkpoint
        self._tell = tell
        self._revisions: dict[str, int] = {}

    def refresh(self, at_least: Mapping[str, int]) -> int:
        """Takes each entity with the revision that a notice announced, or 0. Returns how many events were new."""
        count = 0
        for batch in batched(sorted(at_least), IDS_PER_REQUEST):
            entities = self._api.entities(batch, with_statements=True)
            try:
                named = self._api.entities(self._referred_to(entities.values()), with_statements=False)
                for entity_id in batch:
                    if entity_id in entities:
                        count += self._apply(entity_id, entities[entity_id], named, at_least[entity_id])
                    else:
                        self._tell(f"Wikidata gives no {entity_id}; whatever the ledger holds for it is kept")
            except InvalidInput:
                raise
            except (LookupError, TypeError, AttributeError, ValueError) as error:
                raise SourceTrouble(f"{self._api.name} sent a malformed entity ({error!r})") from None
        return count

    def has_applied(self, entity_id: str, revision: int) -> bool:
        return 0 < revision <= self._revisions.get(entity_id, 0)

    @cached_property
    def _properties(self) -> list[Property]:
        wanted, language = self.selection.properties, self.selection.language
        found = self._api.entities(wanted, with_statements=True)
        if absent := sorted(wanted.keys() - found.keys()):
            raise InvalidInput("--property", f"Wikidata has no {', '.join(absent)}")
        return [
            Property(key, wanted[key] or label_of(entity, language) or key, has_one_value_at_a_time(entity))
            for key, entity in found.items()
        ]

    def _referred_to(self, entities: Iterable[Json]) -> Iterator[str]:
        for entity in entities:
            for followed in self._properties:
                for statement in statements_of(entity, followed.id):
                    yield from entities_named_by(statement["mainsnak"])

    def _apply(self, followed_id: str, entity: Json, named: Mapping[str, Json], announced: int) -> int:
        revision, count = entity.get("lastrevid", announced), 0
        if entity["id"] != followed_id:
            self.watched[entity["id"]] = followed_id
            count += self._publish([planning.redirect_event(followed_id, entity["id"])])
        elif revision < max(announced, self._revisions.get(followed_id, 0)):
            raise SourceTrouble(f"{self._api.name} sent an outdated revision of {followed_id}")
        edits = [edit for one in self._properties for edit in edits_of(entity, one, named, self.selection.language)]
        # Waiting for the aliases to be recorded also lets through whatever an interrupted run left in the stream.
        count += self._publish_aliases(followed_id, entity, named)
        events = planning.plan(entity, edits, self._recorded(entity["id"]), self.selection.properties)
        count += self._publish(events)
        self._revisions[followed_id] = revision
        if count:
            self._tell(f"{label_of(entity, self.selection.language) or ''} ({entity['id']}): {_summary(events, count)}")
        return count

    def _publish_aliases(self, followed_id: str, entity: Json, named: Mapping[str, Json]) -> int:
        """Only a followed entity's are taken back when Wikidata drops them, since its edits alone are watched."""
        state, language = self._checkpoint.state, self.selection.language
        removals, aliases = dict(state.get("removals", {})), state.get("aliases", {})
        own = list(planning.alias_events(entity, language, removals))
        values = (named[key] for key in dict.fromkeys(self._referred_to([entity])) if key in named)
        theirs = [event for value in values for event in planning.alias_events(value, language, removals)]
        ids = [event["id"] for event in own]
        gone = [event_id for event_id in aliases.get(followed_id, ()) if event_id not in ids]
        count = self._publish(own + theirs + [planning.retraction(event_id) for event_id in gone])
        if ids != aliases.get(followed_id, []):
            removals |= {name: int(n) for name, _, n in (event_id.rpartition(":") for event_id in gone)}
            self._checkpoint.save(removals=removals, aliases=aliases | {followed_id: ids})
        return count

    def _recorded(self, entity_id: str) -> Iterator[Version]:
        where: dict[str, Any] = {"subject_id": entity_id, "namespace": self.selection.namespace, "limit": 1_000}
        cursor = None
        while True:
            page = self._client.history(**where, source=planning.SOURCE, cursor=cursor)
            yield from page.versions
            if not (cursor := page.next):
                return

    def _publish(self, events: Sequence[dict[str, Any]]) -> int:
        origin = {"namespace": self.selection.namespace, "source": planning.SOURCE}
        receipts = self._client.publish([event | origin for event in events], wait=True)
        if any(receipt.status == "accepted" for receipt in receipts):
            raise Unavailable("the events were accepted, but are not recorded yet")
        for receipt in receipts:
            if receipt.refused:
                self._tell(f"the event {receipt.id} was refused: {receipt.reason}")
        return sum(receipt.status == "recorded" for receipt in receipts)


def _summary(events: Sequence[dict[str, Any]], count: int) -> str:
    retracted = sum(event["op"] == "retract" for event in events)
    return f"{len(events) - retracted} published, {retracted} retracted, {max(count - len(events), 0)} aliases"


def _checked_id(written: str, letter: str) -> str:
    entity_id = written.strip().rpartition("/")[2].removeprefix("Property:").upper()
    if not re.fullmatch(rf"{letter}[1-9][0-9]{{0,11}}", entity_id):
        raise InvalidInput(None, f"{written!r} is not a Wikidata id like {letter}35")
    return entity_id
