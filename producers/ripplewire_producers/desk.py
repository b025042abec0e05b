"""Replies about embargoes, erasures and duplicates."""

from typing import Any, Literal

from pydantic import Field

from ripplewire_producers.replies import Reply


class Embargoed(Reply):
    """An event or a report that waits for its time."""

    id: str = Field(description="Names it to `release` and `drop`. A report keeps this id.")
    kind: Literal["event", "report"]
    namespace: str
    source: str
    embargo_until: str
    sent_at: str
    sent_by: str | None = None
    content: dict[str, Any] = Field(description="The event's or the report's own fields.")


class Embargoes(Reply):
    embargoes: list[Embargoed] = Field(description="The soonest first.")
    total: int
    next: str | None = Field(None, description="Pass as `cursor` for the following page.")


class ErasureRecord(Reply):
    """Who erased how much, and when."""

    number: int
    namespace: str
    erased_at: str
    erased_by: str | None = Field(None, description="The name of the API key.")
    events: int
    others: int = Field(description="Rows that only mentioned the entity.")


class Erasure(Reply):
    """What an erasure removed or, in a dry run, would remove."""

    dry_run: bool
    names: list[str]
    ids: list[str]
    events: int = Field(description="Those in which the entity is subject or object.")
    others: dict[str, int] = Field(description="What else mentions it, by kind.")
    remarks: list[str] = Field(
        default=[], description="What bears its name and stays, and what is left to the operator."
    )
    unfinished: list[str] = Field(
        default=[], description="Files that may still hold erased bytes. Erase again to retry."
    )
    record: ErasureRecord | None = None


class DuplicateSide(Reply):
    name: str
    id: str | None = None
    events: int = Field(description="How many events name it.")


class Duplicate(Reply):
    """Two entities, or two relations, that are probably one."""

    kind: Literal["entity", "relation"]
    one: DuplicateSide
    other: DuplicateSide
    score: float = Field(description="From 0 to 1. It orders the list, and is no probability.")
    reason: str
    merge: dict[str, str] = Field(description="The `alias` event that makes them one. Publish it as it is.")


class Duplicates(Reply):
    position: int
    duplicates: list[Duplicate] = Field(description="The likeliest first.")
    total: int
