"""Routes that read the ledger."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel

from ripplewire.answering.querying.requests import answer_query
from ripplewire.index.indexer import GENERATION
from ripplewire.index.search import search_facts
from ripplewire.ledger.reads import diff_page, facts_of, history_page, rules_in_force
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Cursor, Limit, Namespace, SnapshotDep, TopicDep
from ripplewire.work.marks import Marks
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.queries import QueryRequest
from ripplewire_producers.replies import Answer, Diff, History, Hit, Reading, RuleList

router = APIRouter(prefix="/v1", tags=["facts"])

_AMBIGUOUS: dict[int | str, dict[str, str]] = {
    409: {"description": "The name fits several ids, listed as `candidates`."}
}


class Hits(BaseModel):
    position: int
    hits: list[Hit]


@router.get("/facts", responses=_AMBIGUOUS)
def read_facts(
    snapshot: SnapshotDep,
    subject: str | None = None,
    subject_id: str | None = None,
    relation: str | None = None,
    suggest: Annotated[bool, Query(description="If nothing is known, look for near names and relations.")] = False,
) -> Reading:
    """What holds for a subject, in one relation or in all."""
    return facts_of(snapshot, subject, subject_id, relation or None, suggest)


@router.get("/rules", response_model_exclude_none=True)
def read_rules(snapshot: SnapshotDep) -> RuleList:
    """The rules in force. To make one, publish an event whose op is `rule`."""
    return rules_in_force(snapshot)


@router.get("/history", responses=_AMBIGUOUS)
def read_history(
    core: CoreDep,
    snapshot: SnapshotDep,
    subject: str | None = None,
    subject_id: str | None = None,
    relation: str | None = None,
    source: str | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> History:
    """Every version, latest first, with what superseded or retracted it."""
    return history_page(core.ledger, snapshot, subject, subject_id, relation or None, source, limit, cursor)


@router.get("/diff")
def read_diff(
    core: CoreDep,
    caller: CallerDep,
    topic: TopicDep,
    since: str,
    until: Annotated[str | None, Query(description="Defaults to now.")] = None,
    clock: Annotated[Literal["valid", "known"], Query(description="The world's, or our knowledge's.")] = "valid",
    namespace: Namespace = DEFAULT,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Diff:
    """The keys whose values differ between two times."""
    caller.require("read", namespace)
    return diff_page(core.ledger, namespace, since, until or None, clock, topic, limit, cursor)


@router.post("/query")
def query(request: QueryRequest, core: CoreDep, caller: CallerDep) -> Answer:
    """Run a query at one ledger position, with no model. It is not stored."""
    caller.require("read", request.namespace)
    return answer_query(core.ledger, request)


@router.get("/search")
def search(core: CoreDep, snapshot: SnapshotDep, query: str, limit: Limit = 10) -> Hits:
    """Facts that hold, nearest in meaning first."""
    return Hits(position=snapshot.position, hits=search_facts(snapshot, core.vectors, query, limit))


@router.post("/reindex", status_code=202)
def reindex(core: CoreDep, caller: CallerDep) -> dict[str, int]:
    """Have the index workers rebuild from the ledger. Done when `index_position` in the status reaches `position`."""
    caller.require("admin", None)
    Marks(core.database).increment(GENERATION)
    return {"position": core.ledger.head()}
