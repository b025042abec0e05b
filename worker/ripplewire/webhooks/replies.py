"""What the routes say about webhooks, and the message about an edit."""

from typing import Literal

from pydantic import Field

from ripplewire_producers.replies import Change, EventRecord, Reply

DeliveryStatus = Literal["pending", "delivered", "failed"]


class Edit(Reply):
    """A new event in the ledger."""

    event: EventRecord
    changes: list[Change] | None = Field(
        default=None, description="The values that it changed, if they were asked for."
    )


class Delivery(Reply):
    number: int
    id: str = Field(description="The `webhook-id` header.")
    receiver: str
    type: str
    status: DeliveryStatus
    attempts: int
    created_at: str
    next_attempt_at: str | None
    problem: str | None
