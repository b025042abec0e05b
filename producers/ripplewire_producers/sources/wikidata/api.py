"""Fetching entities. Whatever is not a whole, successful reply is trouble, and never an empty entity."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence

import httpx

from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.following.fetching import Source, SourceTrouble, retry_after
from ripplewire_producers.sources.following.persistence import Tell
from ripplewire_producers.sources.wikidata.entities import Json
from ripplewire_producers.text import load_json

API_URL = "https://www.wikidata.org/w/api.php"
IDS_PER_REQUEST = 50
REPLY_BYTES = 100_000_000
_PAUSES_WHEN_LIMITED = (5, 10, 20, 40, 80)  # in seconds, where a 429 has no Retry-After


def is_a_contact(text: str) -> bool:
    """Whether Wikimedia can find an email address or a full URL in it."""
    return bool(re.search(r"https?://\S+\.\S|[^\s@]@[^\s@]+\.\w", text))


class WikidataApi:
    """Sends no `maxlag`: that is for writers, and Wikidata's lag can stay high for hours."""

    def __init__(self, source: Source, language: str, tell: Tell) -> None:
        self.name = source.name
        self._source = source
        self._languages = "|".join(dict.fromkeys((language, "mul", "en")))
        self._tell = tell

    def entities(self, ids: Iterable[str], *, with_statements: bool) -> dict[str, Json]:
        """By the id asked for, which a redirect makes differ from the entity's own. Deleted entities are left out."""
        found: dict[str, Json] = {}
        for batch in batched(sorted(set(ids)), IDS_PER_REQUEST):
            found |= self._whole_batch(batch, with_statements)
        return {entity_id: entity for entity_id, entity in found.items() if "missing" not in entity}

    def _whole_batch(self, ids: Sequence[str], with_statements: bool) -> dict[str, Json]:
        """A reply leaves out the entities that would take it past 12 MB, so those are asked for again."""
        found, is_truncated = self._ask(ids, with_statements)
        left_out = [entity_id for entity_id in ids if entity_id not in found]
        if left_out and not found and not is_truncated:
            raise SourceTrouble(f"{self.name} sent none of the entities asked for")
        if left_out and len(ids) == 1:
            self._tell(f"{ids[0]} is too large for {self.name} to send")
        elif left_out:
            for part in batched(left_out, len(found) or 1):
                found |= self._whole_batch(part, with_statements)
        return found

    def _ask(self, ids: Sequence[str], with_statements: bool) -> tuple[dict[str, Json], bool]:
        """The entities in one reply, and whether it says that it was truncated."""
        parts = "info|labels|aliases|claims" if with_statements else "info|labels|aliases"
        query = {"action": "wbgetentities", "format": "json", "languages": self._languages}
        response, body = self._get_patiently(query | {"ids": "|".join(ids), "props": parts})
        try:
            reply = load_json(body)
            if error := reply.get("error"):
                message = f"{self.name} answered {error['code']}: {str(error.get('info'))[:200]}"
                raise SourceTrouble(message, retry_after(response))
            return _entities_in(reply, ids, with_statements), "truncated" in str(reply.get("warnings"))
        except (InvalidInput, LookupError, TypeError, AttributeError, ValueError) as error:
            raise SourceTrouble(f"{self.name} sent something other than the entities asked for ({error})") from None

    def _get_patiently(self, query: Mapping[str, str]) -> tuple[httpx.Response, bytes]:
        """Waits out a rate limit in place. Starting the work again would spend the next allowance on the same ids."""
        for usual_pause in _PAUSES_WHEN_LIMITED:
            try:
                return self._get(query)
            except SourceTrouble as trouble:
                if trouble.status != 429:
                    raise
                pause = trouble.retry_after or usual_pause
                self._tell(f"{trouble}; going on in {pause:.0f} s")
                time.sleep(pause)
        return self._get(query)

    def _get(self, query: Mapping[str, str]) -> tuple[httpx.Response, bytes]:
        with self._source.open(query) as response:
            return response, self._source.body(response, REPLY_BYTES)


def _entities_in(reply: Json, ids: Iterable[str], with_statements: bool) -> dict[str, Json]:
    entities = dict(reply.get("entities") or {})
    entities |= {entity["redirects"]["from"]: entity for entity in entities.values() if "redirects" in entity}
    found = {entity_id: entities[entity_id] for entity_id in ids if entity_id in entities}
    for entity_id, entity in found.items():
        if "missing" not in entity and ("id" not in entity or (with_statements and entity.get("claims") is None)):
            raise LookupError(f"{entity_id} is incomplete")
    return found
