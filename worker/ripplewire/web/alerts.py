"""Routes for subscriptions, and for the receivers that their alerts go to."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel

from ripplewire.watching.subscriptions import Subscriptions
from ripplewire.web.access import CallerDep
from ripplewire.web.dependencies import CoreDep, Limit, Namespace, NamespaceName
from ripplewire.webhooks.outbox import Outbox
from ripplewire.webhooks.registry import Registry
from ripplewire_producers.alerts import NamedReceiver, ReceiverRequest, Subscription, SubscriptionRequest
from ripplewire_producers.events import DEFAULT

router = APIRouter(prefix="/v1", tags=["alerts"])


class Receivers(BaseModel):
    receivers: list[NamedReceiver]


class SubscriptionList(BaseModel):
    subscriptions: list[Subscription]


@router.post("/subscriptions", status_code=201)
def subscribe(request: SubscriptionRequest, core: CoreDep, caller: CallerDep) -> Subscription:
    """Have a receiver told of each change to an entity, a relation, a source, a query or a question."""
    caller.require("write", request.namespace)
    return Subscriptions(core.ledger).create(request, core.settings.strict, caller.name)


@router.get("/subscriptions")
def list_subscriptions(
    core: CoreDep,
    caller: CallerDep,
    namespace: Namespace = DEFAULT,
    limit: Limit = 100,
    before: Annotated[str | None, Query(description="The last `id` of the previous page.")] = None,
) -> SubscriptionList:
    """Subscriptions, newest first."""
    caller.require("read", namespace)
    return SubscriptionList(subscriptions=Subscriptions(core.ledger).newest(namespace, limit, before))


@router.delete("/subscriptions/{id}", status_code=204)
def unsubscribe(id: str, core: CoreDep, caller: CallerDep) -> None:
    """Delete a subscription. A watch that was made only for it goes too."""
    subscriptions = Subscriptions(core.ledger)
    caller.require("write", subscriptions.get(id).namespace)
    subscriptions.delete(id)


@router.get("/receivers")
def list_receivers(
    core: CoreDep,
    caller: CallerDep,
    namespace: Annotated[NamespaceName | None, Query(description="Only those that it may use. Default: all.")] = None,
) -> Receivers:
    """The receivers that an admin has named. Their URLs and secrets are never shown."""
    caller.require("read", namespace)
    registry = Registry(core.database)
    offered = (receiver for receiver in registry.all() if namespace is None or receiver.serves(namespace))
    described = list(map(registry.describe, offered))
    for receiver in described:
        receiver.namespaces = [name for name in receiver.namespaces if caller.may("read", name)]
    return Receivers(receivers=described)


@router.put("/receivers/{name}")
def put_receiver(name: str, request: ReceiverRequest, core: CoreDep, caller: CallerDep) -> NamedReceiver:
    """Name a receiver, or replace one. Its subscriptions stay, and what it has not taken is sent again."""
    caller.require("admin", None)
    return Registry(core.database).put(name, request)


@router.post("/receivers/{name}/test", status_code=202)
def test_receiver(name: str, core: CoreDep, caller: CallerDep) -> dict[str, int]:
    """Queue a test message. `GET /v1/deliveries` shows what became of the one with this `number`."""
    caller.require("admin", None)
    return {"number": Outbox(core.database).add_test(Registry(core.database).get(name).name)}


@router.delete("/receivers/{name}", status_code=204)
def remove_receiver(name: str, core: CoreDep, caller: CallerDep) -> None:
    """Delete a receiver, with its subscriptions and its unsent messages."""
    caller.require("admin", None)
    Registry(core.database).remove(name)
