"""What the routes say about webhooks."""

from typing import Literal

from pydantic import Field

from ripplewire_producers.replies import Reply

DeliveryStatus = Literal["pending", "delivered", "failed"]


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
