"""Reports, which are sentences or short articles, and the events that are proposed from them."""

import re
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.replies import Fact, Reply
from ripplewire_producers.text import check_storable

REPORT_CHARACTERS = 20_000
MOST_DECISIONS = 1_000

ReportStatus = Literal["queued", "running", "done", "failed", "dismissed", "embargoed"]
ProposalStatus = Literal["pending", "approved", "rejected", "withdrawn"]
ProposedOp = Literal["set", "add", "end"]


def _storable_text(text: str | None, info: Any) -> str | None:
    if text is None:
        return None
    if not text.strip():
        raise InvalidInput(info.field_name, "is empty")
    if info.field_name == "url" and not is_web_link(text):
        raise InvalidInput("url", "must start with http:// or https://")
    if info.field_name != "text":
        return check_storable(info.field_name, text)
    if len(text) > REPORT_CHARACTERS:
        raise InvalidInput("text", f"is {len(text):,} characters long; the limit is {REPORT_CHARACTERS:,}")
    return check_storable("text", text, REPORT_CHARACTERS * 4)


class ReportRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    text: str
    namespace: str = "default"
    source: str = "default"
    id: str | None = Field(None, description="Its id at the source. Other text under the same id is a new version.")
    time: str | None = Field(None, description="When it was reported. Dates in the text are resolved against it.")
    url: str | None = None
    embargo_until: str | None = Field(None, description="Until then it is not read, and shows nowhere.")

    _is_storable = field_validator("text", "namespace", "source", "id", "url")(_storable_text)


class ProposalRequest(BaseModel):
    """An edit that its sender has worked out already. No model reads it, and it always waits for a reviewer."""

    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    op: ProposedOp = "set"
    subject: str
    subject_id: str | None = None
    relation: str
    object: str
    valid_from: str | None = None
    text: str = Field(description="The evidence or the reason, for the reviewer.")
    source: str = "default"
    id: str | None = Field(None, description="Makes a resend harmless. Another edit under the same id replaces it.")
    url: str | None = None

    _is_storable = field_validator("text", "source", "id", "url")(_storable_text)


class Correction(BaseModel):
    """Fields that are left out stay as proposed. A null `valid_from` means the time of the report."""

    model_config = ConfigDict(extra="forbid", defer_build=True, coerce_numbers_to_str=True)

    op: ProposedOp | None = None
    subject: str | None = None
    subject_id: str | None = Field(None, description="Which entity is meant, where the subject's name fits several.")
    relation: str | None = None
    object: str | None = None
    valid_from: str | None = None


class Selection(BaseModel):
    """Pending proposals to approve at once. Give one of the two."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    ids: list[str] | None = Field(None, max_length=MOST_DECISIONS)
    min_confidence: float | None = Field(
        None, ge=0, le=1, description="All that are at least this sure, have no caution, and would take effect."
    )


class Evidence(Reply):
    """What one report says for a proposal."""

    report_id: str
    source: str
    time: str
    url: str | None = None
    text: str
    valid_from: str | None = None
    confidence: float | None = None


class NewName(Reply):
    """A part of a proposal that the ledger does not have yet."""

    field: Literal["subject", "relation", "object"]
    name: str
    near: list[str] = Field([], description="The ledger's names that are most like it.")


class WatchedAnswer(Reply):
    id: str
    question: str
    answer: str | None = Field(None, description="As it is now.")


class Proposal(Reply):
    id: str
    namespace: str
    report_id: str
    status: ProposalStatus
    op: ProposedOp
    subject: str
    subject_id: str | None = None
    relation: str
    object: str
    valid_from: str | None = Field(None, description="Null means the time of the report.")
    time: str
    source: str
    text: str = Field(description="The sentence that it came from.")
    url: str | None = None
    confidence: float | None = Field(None, description="From 0 to 1. Null if no judge has weighed it.")
    evidence: list[Evidence] = Field([], description="Every report of this change, oldest first.")
    new_names: list[NewName] = Field([], description="While pending: what it would add to the ledger's names.")
    watches: list[WatchedAnswer] = Field([], description="While pending: watched answers that it would change.")
    supersedes: list[Fact] = Field([], description="While pending: what approving it would replace or end.")
    superseded_by: Fact | None = Field(None, description="While pending: a later fact that would outrank it.")
    already_holds: bool = False
    scheduled: bool = Field(False, description="Its date is still to come.")
    not_current: str | None = Field(None, description="Why it does not hold now, or would not once approved.")
    caution: str | None = None
    corrected: bool = False
    reviewed_by: str | None = None
    event_id: str | None = Field(None, description="Once approved: the id of its event, under `source`.")


class Proposals(Reply):
    proposals: list[Proposal]
    pending: int = Field(description="How many wait in the namespace.")
    next: str | None = Field(None, description="Pass as `cursor` for the following page.")


class Undecided(Reply):
    id: str
    reason: str


class Approvals(Reply):
    proposals: list[Proposal] = Field(description="Those that were approved.")
    left: list[Undecided] = Field(description="Those that were selected and not approved.")


class Skipped(Reply):
    """A sentence that gave no proposal."""

    text: str
    reason: str


class Report(Reply):
    id: str
    namespace: str
    source: str
    time: str
    url: str | None = None
    text: str
    status: ReportStatus
    reason: str | None = Field(None, description="Why it failed, or what it is waiting for.")
    proposals: list[Proposal] = []
    skipped: list[Skipped] = []

    @property
    def finished(self) -> bool:
        """Whether there is nothing to wait for."""
        return self.status not in ("queued", "running")


def is_web_link(text: str) -> bool:
    return bool(re.fullmatch(r"https?://[^\x00-\x1f]+", text, re.I))
