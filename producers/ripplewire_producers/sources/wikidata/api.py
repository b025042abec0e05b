"""Fetching entities. Whatever is not a whole, successful reply is trouble, and never an empty entity."""

from collections.abc import Iterable

from ripplewire_producers.batching import batched
from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.sources.following.fetching import Source, SourceTrouble, retry_after
from ripplewire_producers.sources.wikidata.entities import Json
from ripplewire_producers.text import load_json

API_URL = "https://www.wikidata.org/w/api.php"
IDS_PER_REQUEST = 50
REPLY_BYTES = 100_000_000
_MAXLAG_SECONDS = 5


def fetch_entities(api: Source, ids: Iterable[str], language: str, *, with_statements: bool) -> dict[str, Json]:
    """By the id asked for, which a redirect makes differ from the entity's own. Deleted entities are left out."""
    found: dict[str, Json] = {}
    parts = "info|labels|aliases|claims" if with_statements else "info|labels|aliases"
    languages = "|".join(dict.fromkeys((language, "mul", "en")))
    for batch in batched(sorted(set(ids)), IDS_PER_REQUEST):
        query = {"action": "wbgetentities", "format": "json", "maxlag": str(_MAXLAG_SECONDS)}
        with api.open(query | {"ids": "|".join(batch), "props": parts, "languages": languages}) as response:
            body = api.body(response, REPLY_BYTES)
        try:
            reply = load_json(body)
            if error := reply.get("error"):
                pause = retry_after(response)
                if not pause and error["code"] == "maxlag":
                    pause = _MAXLAG_SECONDS
                raise SourceTrouble(f"{api.name} answered {error['code']}: {str(error.get('info'))[:200]}", pause)
            found |= _entities_in(reply, batch, with_statements)
        except (InvalidInput, LookupError, TypeError, AttributeError) as error:
            raise SourceTrouble(f"{api.name} sent something other than the entities asked for ({error})") from None
    return found


def _entities_in(reply: Json, ids: Iterable[str], with_statements: bool) -> dict[str, Json]:
    entities = dict(reply["entities"])
    entities |= {entity["redirects"]["from"]: entity for entity in entities.values() if "redirects" in entity}
    found = {entity_id: entities[entity_id] for entity_id in ids if "missing" not in entities[entity_id]}
    for entity_id, entity in found.items():
        if "id" not in entity or (with_statements and entity.get("claims") is None):
            raise LookupError(f"{entity_id} is incomplete")
    return found
