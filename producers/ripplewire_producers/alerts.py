"""Subscriptions, and the receivers that their alerts go to."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Reply

Format = Literal["json", "slack"]


class ReceiverRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    url: str
    format: Format = "json"
    secret: str | None = Field(
        default=None,
        description="`whsec_` and base64, or two with a comma between. Default: the one that it has, or a new one.",
    )
    namespaces: list[str] = Field(default=[], max_length=100, description="Those that may use it. Default: all.")


class NamedReceiver(Reply):
    name: str
    host: str = Field(description="The rest of the URL is often a secret, and is never shown.")
    format: Format
    namespaces: list[str] = Field(description="Empty for all.")
    problem: str | None = Field(default=None, description="Why it is not taking its messages.")
    secret: str | None = Field(default=None, description="Only in the reply to the request that made it up.")


class SubscriptionRequest(BaseModel):
    """Give any of `entity`, `relation` and `source`, which must then all fit; or a question, a query or a watch."""

    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    receiver: str = Field(description="The name that an admin gave it.")
    namespace: str = "default"
    entity: str | None = Field(default=None, description="As the subject, the old value or the new one.")
    entity_id: str | None = None
    relation: str | None = None
    source: str | None = None
    question: str | None = Field(default=None, description="A watch is made for it.")
    query: Query | None = Field(default=None, description="A watch is made for it.")
    watch_id: str | None = Field(default=None, description="A watch that exists.")
    ref: str | None = Field(default=None, description="Your own reference, for the watch that is made.")


class Subscription(Reply):
    id: str
    namespace: str
    receiver: str
    entity: str | None = None
    entity_id: str | None = None
    relation: str | None = None
    source: str | None = None
    watch_id: str | None = None
    question: str | None = Field(default=None, description="The watch's question, or its query in words.")
    created_at: str
    created_by: str | None = None
    alerts: int = Field(default=0, description="How many it has raised.")
    last_alert_at: str | None = None
    warnings: list[str] = Field(default=[], description="When it is made: names that the ledger does not have yet.")
