"""Routes that show and retry webhook deliveries."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Limit
from ripplewire.webhooks.outbox import Outbox
from ripplewire.webhooks.replies import Delivery, DeliveryStatus

router = APIRouter(prefix="/v1/deliveries", tags=["operations"])


class Deliveries(BaseModel):
    deliveries: list[Delivery]


@router.get("")
def list_deliveries(
    core: CoreDep,
    caller: CallerDep,
    status: DeliveryStatus | None = None,
    limit: Limit = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The last `number` of the previous page.")] = None,
) -> Deliveries:
    """Webhook messages, newest first."""
    caller.require("admin", None)
    return Deliveries(deliveries=Outbox(core.database).newest(status, limit, before))


@router.post("/retry", status_code=202)
def retry_deliveries(core: CoreDep, caller: CallerDep) -> dict[str, int]:
    """Send every undelivered message again now, even to a receiver that answered 410."""
    caller.require("admin", None)
    return {"queued": Outbox(core.database).retry()}
