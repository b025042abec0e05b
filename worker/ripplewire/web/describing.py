"""The route that tells an assistant, or a person, what there is to query."""

from typing import Annotated

from fastapi import APIRouter, Query

from ripplewire.answering.describing import describe
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Namespace
from ripplewire_producers.descriptions import Description
from ripplewire_producers.events import DEFAULT

router = APIRouter(prefix="/v1", tags=["facts"])


@router.get("/describe", response_model_exclude_none=True)
def describe_namespace(
    core: CoreDep,
    caller: CallerDep,
    name: Annotated[str | None, Query(description="It may be short, informal or misspelt.")] = None,
    namespace: Namespace = DEFAULT,
) -> Description:
    """The namespace's relations, with examples; or the entities and relations that fit a name."""
    caller.require("read", namespace)
    return describe(core.ledger.snapshot(namespace), core.directory, name)
