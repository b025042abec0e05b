"""What the routes, the stream and the webhooks say about edits, watches and answers that went stale."""

from typing import Literal

from pydantic import Field

from ripplewire_producers.queries import Query
from ripplewire_producers.replies import Answer, Change, EventRecord, Hop, QuestionRequest, QuestionStatus, Reply

Kind = Literal["edit", "change"]
Trigger = Literal["edit", "date", "retry"]


class Edit(Reply):
    """An event in the ledger."""

    event: EventRecord
    changes: list[Change] | None = Field(
        default=None, description="The values that it changed, if they were asked for."
    )
    changes_at_its_date: list[Change] = Field(
        default=[], description="If it changed no present value, what it changed at `as_of`: a correction of the past."
    )
    as_of: str | None = Field(default=None, description="The date that the changes are about, unless it is now.")


class WatchRequest(QuestionRequest):
    question: str = Field(default="", description="With `query`, only a title; by default, the query in words.")
    query: Query | None = Field(default=None, description="Run as it is, with no model.")


class WatchChange(Reply):
    """A watch's answer before and after."""

    number: int
    watch_id: str
    namespace: str
    question: str
    ref: str | None = None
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
    read_as: str | None = Field(default=None, description="Its `query`, in words.")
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


class Revision(Reply):
    """How an answer that was given differs from the ledger's, now or on a date to come."""

    old: str | None
    new: str | None
    old_status: QuestionStatus
    new_status: QuestionStatus | None = Field(
        description="Null if a value that it rested on changed, and only asking again can give the new answer."
    )
    trigger: Trigger
    cause: EventRecord | None
    stale_from: str | None = Field(description="When the cause was recorded, or takes effect.")


class StoredAnswer(Answer):
    asked_at: str | None = None
    read_as: str | None = Field(default=None, description="Its `query`, in words.")
    stands: bool | None = Field(
        default=None, description="Whether the ledger still gives this answer. Null if there is none to judge."
    )
    revision: Revision | None = Field(default=None, description="What changed, if it no longer stands.")


class Citation(Reply):
    """A stored answer or a watch that has a ref."""

    ref: str
    kind: Literal["answer", "watch"]
    id: str = Field(description="Of the stored answer or the watch.")
    question: str


class StaleRef(Revision, Citation):
    pass


class UncheckedRef(Citation):
    status: QuestionStatus


class StaleRefs(Reply):
    position: int
    stale: list[StaleRef] = []
    upcoming: list[StaleRef] = Field(default=[], description="They stand, until a fact's start or end comes.")
    unchecked: list[UncheckedRef] = Field(
        default=[], description="They have no answer to judge: it is still to come, failed, or cites nothing."
    )
    checked: int = Field(default=0, description="How many answers and watches were judged for this page.")
    next: str | None = Field(default=None, description="Pass as `cursor` for the refs that follow.")


class SettledRef(Reply):
    """How many of a ref's stored answers and watches were acted on."""

    ref: str
    answers: int
    watches: int
