"""What each tool does. A reply is a small JSON object; whatever is empty is left out of it."""

import asyncio
from typing import Any

from ripplewire.assistants import arguments
from ripplewire.assistants.citations import cited, edit_line, most_telling, period, stated, version_line
from ripplewire.assistants.hints import about_a_name, hints_for, is_doubtful
from ripplewire_producers.client import AsyncClient
from ripplewire_producers.descriptions import EntityOutline
from ripplewire_producers.errors import Unavailable
from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, Fact

Json = dict[str, Any]

_ANSWERS_TOLD = 25
# Under the minute after which many clients give a call up.
_PATIENCE_SECONDS = 50


async def describe(client: AsyncClient, namespace: str, given: arguments.Describe) -> Json:
    found = await client.describe(given.name, namespace=namespace)
    relations = {relation.name: list(map(_example, relation.examples)) for relation in found.relations}
    usual = {relation.name: relation.usual_values for relation in found.relations if relation.usual_values}
    if given.name:
        nothing = (
            None
            if found.entities or relations
            else "Nothing stored is like it. With no `name`, this lists every relation."
        )
        entities = list(map(_entity, found.entities))
        return {"entities": entities, "relations": relations, "usual_values": usual, "note": nothing}
    return {
        "namespace": namespace,
        "today": found.today,
        "relations": relations,
        "usual_values": usual,
        "note": None if relations else "This namespace is empty.",
        "other_namespaces": [name for name in await client.namespaces() if name != namespace][:50],
    }


async def query(client: AsyncClient, namespace: str, given: arguments.RunQuery) -> Json:
    written = Query(match=tuple(given.match), where=tuple(given.where), give=given.give)
    page = given.model_dump(include={"at", "known_at", "limit", "cursor"})
    answer = await client.query(written, namespace=namespace, **page)
    hints = await hints_for(client, namespace, written) if is_doubtful(written, answer) else []
    return _answer(answer, answer.answers) | {"next": answer.next, "hints": hints}


async def ask(client: AsyncClient, namespace: str, given: arguments.Ask) -> Json:
    # The caller has a better memory than our model.
    answer = await client.ask(given.question, namespace=namespace, at=given.at, strict=True, wait=False)
    try:
        answer = await asyncio.wait_for(client.answer(answer.id or "", wait=True), _PATIENCE_SECONDS)
    except TimeoutError:
        raise Unavailable("the question is still waiting for a worker; `query` needs none") from None
    if answer.status == "failed":
        raise Unavailable(f"{answer.reason}; `query` needs no model")
    hints = []
    if len(answer.answers) > _ANSWERS_TOLD:
        hints.append("For the other answers, give this `query` to that tool.")
    if answer.status == "unknown":
        hints.append("If `describe` shows relations that could answer this, write a `query`.")
    run = answer.query.written() if answer.query else None
    return _answer(answer, answer.answers[:_ANSWERS_TOLD]) | {"query": run, "hints": hints}


async def history(client: AsyncClient, namespace: str, given: arguments.ReadHistory) -> Json:
    page = await client.history(**given.model_dump(exclude={"namespace"}), namespace=namespace)
    if page.versions:
        return {"versions": list(map(version_line, page.versions)), "next": page.next}
    found = await client.describe(given.subject, namespace=namespace)
    hint = about_a_name(given.subject, found)
    return {
        "note": hint or "No such fact is recorded. `subject_of` lists the relations that it has.",
        "entities": [] if hint else [_entity(found.entities[0])],
    }


async def recent_changes(client: AsyncClient, namespace: str, given: arguments.RecentChanges) -> Json:
    filters = given.model_dump(exclude={"namespace", "cursor"})
    page = await client.get("/v1/edits", namespace=namespace, before=given.cursor, **filters)
    nothing = "None in this stretch of the ledger; `next` looks further back." if "next" in page else "No edit fits."
    lines = list(map(edit_line, page["edits"]))
    return {"edits": lines, "note": None if lines else nothing, "next": page.get("next")}


async def propose_edit(client: AsyncClient, namespace: str, given: arguments.ProposeEdit) -> Json:
    edit = given.model_dump(exclude={"namespace", "evidence"})
    proposal = await client.propose(**edit, text=given.evidence, source="assistant", namespace=namespace)
    return {
        "proposal": proposal.id,
        "status": proposal.status,
        "note": "The ledger is unchanged until a person approves it.",
        "would_replace": list(map(cited, proposal.supersedes)),
        "already_holds": proposal.already_holds,
        "cautions": list(filter(None, (proposal.caution, proposal.not_current))),
        "not_stored_yet": [{new.field: new.name, "nearest": new.near} for new in proposal.new_names],
    }


def _answer(answer: Answer, told: list[str]) -> Json:
    hops = most_telling(answer.hops, told)
    missing = answer.missing if answer.status == "answered" else None
    return {
        "status": answer.status,
        "answers": told,
        "total": answer.total if (answer.total or 0) > len(told) else None,
        "reason": answer.reason,
        "candidates": answer.candidates,
        "may_be_incomplete": missing and f"the ledger has no {missing.relation!r} for {missing.subject}",
        "facts": list(map(cited, hops)),
        "facts_left_out": len(answer.hops) - len(hops),
        "notes": answer.notes,
    }


def _entity(entity: EntityOutline) -> Json:
    outline = entity.model_dump(include={"name", "id", "subject_of", "object_of"}, exclude_defaults=True)
    return outline | ({"such_as": list(map(_example, entity.examples))} if entity.examples else {})


def _example(fact: Fact) -> str:
    return f"{stated(fact)} ({period(fact)})" if fact.valid_to else stated(fact)
