"""Routes for browsing the ledger: the feed of edits, how busy it is, and what it holds."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from ripplewire.ledger import refs
from ripplewire.ledger.activity import Activity, activity, busiest_sources
from ripplewire.ledger.browsing import Mentions, mentions, names_beginning
from ripplewire.ledger.edits import Edits, Named, edits_page
from ripplewire.ledger.evidence import Evidence, evidence_of
from ripplewire.ledger.profiles import Described, Profile, described, namesakes, profile
from ripplewire.ledger.recent import Filter
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Namespace, SnapshotDep
from ripplewire_producers.errors import NotFound
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.text import check_storable

router = APIRouter(prefix="/v1", tags=["browsing"])

_MOST_LISTED = 200
# In events. The search needs every name in memory, which past this takes too long for a keystroke to wait on.
_LARGEST_SEARCHED_BY_WORD = 100_000
Position = Annotated[int, Field(ge=0, lt=2**62)]
SearchText = Annotated[str, Field(max_length=200)]


class Names(BaseModel):
    names: list[Described]


class Namespaces(BaseModel):
    namespaces: list[str]


class Catalog(BaseModel):
    sources: list[str] = Field(description=f"The {_MOST_LISTED} busiest.")
    relations: list[str] = Field(description=f"The first {_MOST_LISTED} that were used.")


@router.get("/edits", response_model_exclude_none=True)
def list_edits(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    search: Annotated[SearchText, Query(description="Words that the subject, relation, object or ids hold.")] = "",
    entity: Annotated[str | None, Query(description="Only this, as subject or value, under any name.")] = None,
    entity_id: str | None = None,
    source: str | None = None,
    relation: str | None = None,
    op: Literal["set", "add", "end", "retract", "alias", "rule"] | None = None,
    limit: Annotated[int, Query(ge=1, le=_MOST_LISTED)] = 50,
    before: Annotated[Position | None, Query(description="The `next` of the previous page.")] = None,
    after: Annotated[Position, Query(description="Only edits past this position.")] = 0,
) -> Edits:
    """Edits, newest first, each with its old and new values.

    A request looks back over a bounded stretch of the ledger, so a short or empty page can still have a `next`.
    """
    caller.require("read", namespace)
    now = core.ledger.snapshot(namespace)
    relation_key = refs.relation_key(check_storable("relation", relation or ""))
    wanted = Filter(
        search=check_storable("search", search, 2_000),
        source=check_storable("source", source) if source else None,
        op=op,
        relation_keys=now.identities.same_relations(relation_key) if relation_key else None,
        entity_refs=now.entity(entity, entity_id).refs if entity or entity_id else None,
    )
    return edits_page(now, wanted, limit, before, after)


@router.get("/evidence")
def read_evidence(snapshot: SnapshotDep, id: str, source: str = DEFAULT) -> Evidence:
    """One event, what became of it, and what holds where it applies."""
    if event := snapshot.log.by_identity(check_storable("source", source), check_storable("id", id)):
        return evidence_of(snapshot, event)
    raise NotFound(f"no event {source}/{id} is recorded in the namespace {snapshot.namespace}")


@router.get("/profile")
def read_profile(snapshot: SnapshotDep, subject: str | None = None, subject_id: str | None = None) -> Profile:
    """An entity's other names, and when the ledger learned about it."""
    return profile(snapshot, snapshot.entity(subject, subject_id))


@router.get("/namesakes", response_model_exclude_none=True)
def list_namesakes(snapshot: SnapshotDep, name: str = "") -> Names:
    """The entities that share a name, each with facts that tell it apart. Empty unless there are several."""
    return Names(names=namesakes(snapshot, name) if name.strip() else [])


@router.get("/activity")
def read_activity(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    hours: Annotated[int, Query(ge=1, le=24 * 7 * 48, description="How far back the counts by source go.")] = 24,
) -> Activity:
    """Edits over time by source, and the most-edited and flip-flopping facts among the latest edits."""
    caller.require("read", namespace)
    return activity(core.ledger.snapshot(namespace), hours)


@router.get("/mentions")
def read_mentions(snapshot: SnapshotDep, object: str | None = None, object_id: str | None = None) -> Mentions:
    """Facts that have this entity as their object: those that hold, and every version."""
    return mentions(snapshot, snapshot.entity(object, object_id))


@router.get("/names", response_model_exclude_none=True)
def suggest_names(
    core: CoreDep,
    caller: CallerDep,
    prefix: SearchText = "",
    namespace: Namespace = DEFAULT,
    limit: Annotated[int, Query(ge=1, le=50)] = 8,
) -> Names:
    """Subjects and objects whose names begin with the prefix, in any case, and then those that are like it."""
    caller.require("read", namespace)
    now = core.ledger.snapshot(namespace)
    found = names_beginning(now.log, check_storable("prefix", prefix, 2_000), limit)
    if len(found) < limit and core.ledger.count(namespace) <= _LARGEST_SEARCHED_BY_WORD:
        with core.directory.names(now) as index:
            alike = [*index.near(prefix, limit), *index.having_part(prefix)[:limit]]
        found += (Named(name=name) for name in now.known_names(alike).values())
    return Names(names=described(now, found)[:limit])


@router.get("/catalog")
def read_catalog(core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> Catalog:
    """The sources and relations of a namespace."""
    caller.require("read", namespace)
    now = core.ledger.snapshot(namespace)
    return Catalog(sources=busiest_sources(now, _MOST_LISTED), relations=now.relations()[:_MOST_LISTED])


@router.get("/namespaces")
def list_namespaces(core: CoreDep, caller: CallerDep) -> Namespaces:
    """The namespaces that hold events, among those that the caller may read."""
    return Namespaces(namespaces=[name for name in core.ledger.namespaces() if caller.may("read", name)])
