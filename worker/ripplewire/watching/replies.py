"""What the routes, the stream and the webhooks say about watches."""

from typing import Literal

from pydantic import Field

from ripplewire_producers.replies import Answer, EventRecord, Hop, QuestionStatus, Reply

Kind = Literal["edit", "change"]
Trigger = Literal["edit", "date", "retry"]


class WatchChange(Reply):
    """A watch's answer before and after."""

    number: int
    watch_id: str
    namespace: str
    question: str
    changed_at: str
    position: int = Field(description="The ledger position of the new answer.")
    old: str | None
    new: str | None
    old_status: QuestionStatus
    new_status: QuestionStatus
    old_hops: list[Hop]
    new_hops: list[Hop]
    trigger: Trigger = Field(
        description="The cause was recorded, or its date came; with no cause, time passed or a later try differed."
    )
    cause: EventRecord | None


class Watch(Answer):
    """A standing question, with its present answer."""

    strict: bool = False
    at: str | None = None
    created_at: str
    created_by: str | None = None
    stale: bool = Field(description="The ledger may have moved past this answer, and a new one is still to come.")
    trouble: str | None = Field(default=None, description="What is holding up the next answer.")
    changes: list[WatchChange] = Field(default=[], description="The latest changes, oldest first.")


class Impact(Reply):
    event: EventRecord
    answers: list[Answer] = Field(description="Past answers that it made stale, newest first.")
    changes: list[WatchChange] = Field(description="The first 1,000 changes that it caused in watches.")
    next: str | None = Field(default=None, description="Pass as `cursor` to search older answers.")
