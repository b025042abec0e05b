"""What routes are given."""

from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import AfterValidator

from ripplewire.core import Core
from ripplewire.ledger.cursors import LARGEST_PAGE
from ripplewire.ledger.snapshot import Snapshot
from ripplewire.ledger.topics import Topic
from ripplewire.web.access import CallerDep
from ripplewire_producers.events import DEFAULT
from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.text import check_storable


async def _core(request: Request) -> Core:
    core: Core = request.app.state.core
    return core


CoreDep = Annotated[Core, Depends(_core)]
NamespaceName = Annotated[str, AfterValidator(lambda name: check_storable("namespace", name))]
Namespace = Annotated[NamespaceName, Query(description="An isolated body of knowledge.")]
Ref = Annotated[str, AfterValidator(lambda ref: check_storable("ref", ref, FIELD_BYTES["id"]))]
OfRef = Annotated[Ref | None, Query(description="Only what has this reference of yours.")]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]
Cursor = Annotated[str | None, Query(description="The `next` of the previous page.")]


def _snapshot(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    at: Annotated[str | None, Query(description="What was true then. Defaults to `known_at`, else to now.")] = None,
    known_at: Annotated[str | None, Query(description="Keep only the events recorded by then.")] = None,
    position: Annotated[int | None, Query(ge=0, description="Keep only the events up to this position.")] = None,
) -> Snapshot:
    caller.require("read", namespace)
    return core.ledger.snapshot(namespace, at or None, known_at or None, position)


SnapshotDep = Annotated[Snapshot, Depends(_snapshot)]


async def _topic(
    entity: Annotated[str | None, Query(description="Only this, as the subject, the old value or the new one.")] = None,
    entity_id: Annotated[str | None, Query(description="Its stable id, which tells namesakes apart.")] = None,
    relation: Annotated[str | None, Query(description="Only this relation, under any alias.")] = None,
    source: Annotated[str | None, Query(description="Only what this source's events touched.")] = None,
) -> Topic:
    return Topic(entity, entity_id, relation, source)


TopicDep = Annotated[Topic, Depends(_topic)]
