"""Routes that say how the service is doing."""

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ripplewire.operations.metrics import exposition
from ripplewire.operations.status import Status, status_of, why_not_recording
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, NamespaceName
from ripplewire_producers.errors import Unavailable

router = APIRouter(tags=["operations"])


@router.get("/healthz")
def healthz(core: CoreDep) -> dict[str, str]:
    """200 once events can be accepted and recorded; 503 with the reason otherwise."""
    if problem := why_not_recording(core):
        raise Unavailable(problem)
    return {"status": "ok"}


@router.get("/v1/status")
def read_status(core: CoreDep, caller: CallerDep, namespace: NamespaceName | None = None) -> Status:
    """Counts for one namespace or for all, with the backlog, the index's lag and each part's health."""
    caller.require("read", namespace)
    return status_of(core, namespace)


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(core: CoreDep, caller: CallerDep) -> PlainTextResponse:
    """Prometheus text. Every server reports the whole service, so aggregate replicas with `max`, never `sum`."""
    caller.require("read", None)
    return PlainTextResponse(exposition(core), media_type=CONTENT_TYPE_PLAIN_0_0_4)
