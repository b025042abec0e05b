"""Routes for a namespace's demonstrations."""

from itertools import islice
from typing import Annotated, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from ripplewire.answering.demonstrations.demonstration import Demonstration
from ripplewire.answering.demonstrations.pool import Origin, Pool
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Limit, Namespace
from ripplewire_producers.events import DEFAULT

router = APIRouter(prefix="/v1/demos", tags=["demonstrations"])


class Entry(Demonstration):
    origin: str


class Page(BaseModel):
    demos: list[Entry]
    total: int


class Addition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    demos: list[Demonstration] = Field(max_length=1_000)
    origin: Origin = "imported"


@router.get("")
def list_demos(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    origin: Origin | Literal["all", "builtin"] = "all",
    limit: Limit = 100,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
) -> Page:
    """The namespace's own demonstrations, oldest first, then the built-in ones."""
    caller.require("read", namespace)
    pool = Pool(core.database, namespace)
    page = islice(pool.listing(origin), offset, offset + limit)
    return Page(demos=[Entry(origin=one.origin, **dict(one.demonstration)) for one in page], total=pool.count(origin))


@router.post("")
def add_demos(addition: Addition, core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT) -> dict[str, int]:
    """Add up to 1,000. `added` counts those that were not there already."""
    caller.require("write", namespace)
    return {"added": Pool(core.database, namespace).add(addition.demos, addition.origin)}


@router.delete("")
def clear_demos(
    core: CoreDep, caller: CallerDep, namespace: Namespace = DEFAULT, origin: Origin | Literal["all"] = "all"
) -> dict[str, int]:
    """Remove imported or generated demonstrations. The built-in ones stay."""
    caller.require("write", namespace)
    return {"removed": Pool(core.database, namespace).clear(origin)}
