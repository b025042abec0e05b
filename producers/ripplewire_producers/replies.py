"""What the library, the HTTP API and its client exchange. Dates are ISO 8601 text at their own precision."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_serializer, field_validator

from ripplewire_producers.limits import FIELD_BYTES
from ripplewire_producers.queries import Query
from ripplewire_producers.text import check_storable


class Reply(BaseModel):
    """Unknown fields are ignored, so an older client can read a newer server."""

    model_config = ConfigDict(defer_build=True)


class EventRecord(Reply):
    """An event as the ledger holds it."""

    position: int
    recorded_at: str
    namespace: str
    source: str
    id: str
    op: str
    time: str
    subject: str | None = None
    subject_id: str | None = None
    relation: str | None = None
    object: str | None = None
    object_id: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    target: dict[str, str] | None = None
    text: str | None = None
    url: str | None = None
    meta: Any = None
    sent_by: str | None = Field(default=None, description="The name of the API key that sent it.")
    values: Literal["one", "many"] | None = None
    inverse: str | None = None
    for_source: str | None = None
    rank: int | None = None


NoEffect = Literal["outranked", "nothing_to_end", "ambiguous", "no_target"]


class Receipt(Reply):
    source: str | None = None
    id: str | None = None
    status: Literal["accepted", "embargoed", "recorded", "duplicate", "conflict", "rejected"]
    reason: str | None = None
    field: str | None = None
    position: int | None = None
    superseded_by: EventRecord | None = Field(
        default=None, description="What has already replaced, ended or retracted it."
    )
    no_effect: NoEffect | None = Field(
        default=None, description="It is recorded, but does nothing as the ledger stands; `reason` says why."
    )

    @property
    def refused(self) -> bool:
        return self.status in ("conflict", "rejected")


class Claim(Reply):
    """Another source's value for the same key and start, or its edit that was outranked."""

    source: str
    event_id: str
    object: str
    object_id: str | None = None
    ends: bool = Field(default=False, description="The source says that `object` has ended.")


class Fact(Reply):
    subject: str
    subject_id: str | None = None
    relation: str
    object: str
    object_id: str | None = None
    valid_from: str
    valid_to: str | None = Field(default=None, description="When it stopped holding, for any reason.")
    source: str
    event_id: str
    position: int
    disputed_by: list[Claim] = []
    text: str | None = None
    url: str | None = None
    inverse_of: str | None = Field(
        default=None, description="The relation that the event wrote, if a rule has turned it round."
    )


class Reading(Reply):
    state: Literal["held", "vacant", "unknown"]
    position: int
    facts: list[Fact] = []
    vacant: list[str] = Field(default=[], description="The relations whose values have all ended.")
    unresolved: list[EventRecord] = Field(default=[], description="Events whose bare name fits this id and others.")
    near_names: list[str] = Field(default=[], description="With `suggest`: subjects like one that is unknown.")
    near_relations: list[str] = Field(default=[], description="With `suggest`: its relations like one that is unknown.")


VersionStatus = Literal["current", "scheduled", "superseded", "restated", "ended", "expired", "retracted", "outranked"]


class Version(Fact):
    """One `set` or `add` and what became of it, or one `end`."""

    op: str
    object: str | None  # type: ignore[assignment]
    status: VersionStatus | Literal["applied"]
    time: str
    recorded_at: str
    sent_by: str | None = None
    superseded_by: EventRecord | None = None
    retracted_by: EventRecord | None = None
    outranked_by: EventRecord | None = None


class History(Reply):
    position: int
    versions: list[Version]
    unresolved: list[EventRecord] = []
    next: str | None = Field(default=None, description="Pass as `cursor` for the following page.")


class Change(Reply):
    """One key's values before and after."""

    subject: str
    subject_id: str | None = None
    relation: str
    old: list[Fact]
    new: list[Fact]


class Diff(Reply):
    position: int
    changes: list[Change]
    next: str | None = Field(default=None, description="Pass as `cursor` for the following page.")


class Undo(Reply):
    position: int = Field(description="Pass back to retract exactly what this dry run showed.")
    events: int = Field(description="How many events are retracted.")
    keys_changed: int
    changes: list[Change] = Field(description="The first of the keys whose present values change.")
    source: str | None = Field(
        default=None, description="The source of the retractions, once made. Undo it to take them back."
    )


class Rule(Reply):
    """One matter that a rule settles: a relation's `values`, its `inverse`, or the `rank` of `for_source`."""

    relation: str | None = None
    values: Literal["one", "many"] | None = None
    inverse: str | None = None
    for_source: str | None = None
    rank: int | None = None
    source: str
    event_id: str
    time: str


class RuleList(Reply):
    position: int
    rules: list[Rule] = Field(description="Those in force.")


class Refusal(Reply):
    """An event that was kept out of the ledger."""

    number: int
    refused_at: str
    kind: Literal["rejected", "conflict", "parked"]
    namespace: str
    source: str | None
    id: str | None
    field: str | None
    reason: str
    payload: str
    sent_by: str | None = None


class Hit(Reply):
    fact: Fact
    score: float


class QuestionRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    question: str
    namespace: str = "default"
    strategy: str | None = None
    strict: bool = Field(default=False, description="Take no hop from memory. If left out, a setting decides.")
    at: str | None = None
    known_at: str | None = None
    position: int | None = Field(default=None, ge=0, lt=2**63)
    options: dict[str, Any] = Field(default={}, description="Settings of the strategy.")
    ref: str | None = Field(default=None, description="Your own reference, such as an article's id.")

    def as_asked(self) -> dict[str, Any]:
        """The fields that an `Answer` repeats."""
        return self.model_dump(exclude={"position", "options"})

    @field_validator("question", "namespace")
    @classmethod
    def _is_storable_text(cls, text: str, info: Any) -> str:
        if not text.strip():
            raise ValueError("is empty")
        return check_storable(info.field_name, text)

    @field_validator("ref")
    @classmethod
    def _is_a_storable_ref(cls, ref: str | None) -> str | None:
        if ref is not None and not check_storable("ref", ref, FIELD_BYTES["id"]).strip():
            raise ValueError("is empty")
        return ref

    @field_validator("at", "known_at", "ref", mode="before")
    @classmethod
    def _as_text(cls, when: object) -> object:
        return when if when is None else str(when)


class Hop(Reply):
    subject: str
    relation: str
    object: str | None = Field(description="Null where the key is vacant.")
    origin: Literal["ledger", "model"]
    subject_id: str | None = None
    object_id: str | None = None
    inverse: bool = Field(default=False, description="The chain went from the object to the subject.")
    event_id: str | None = None
    source: str | None = None
    valid_from: str | None = None
    valid_to: str | None = None
    disputed_by: list[Claim] = []


class MissingHop(Reply):
    subject: str
    relation: str


class Usage(Reply):
    model_calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0.0


QuestionStatus = Literal["queued", "running", "answered", "vacant", "unknown", "ambiguous", "failed"]


class Answer(Reply):
    id: str | None = None
    question: str | None = None
    namespace: str | None = None
    strategy: str | None = None
    strict: bool = False
    at: str | None = None
    known_at: str | None = None
    ref: str | None = None
    status: QuestionStatus
    answer: str | None = None
    answers: list[str] = []
    total: int | None = Field(default=None, description="How many answers there are, on all pages.")
    next: str | None = Field(default=None, description="Pass as `cursor`, with `query`, for the following page.")
    thought: str | None = None
    notes: list[str] = Field(default=[], description="The end of the thought: what was assumed or left out.")
    query: Query | None = Field(default=None, description="The query that was run, as `POST /v1/query` takes it.")
    hops: list[Hop] = []
    position: int | None = None
    model: str | None = None
    usage: Usage = Field(default_factory=Usage)
    reason: str | None = Field(default=None, description="Why there is no answer.")
    missing: MissingHop | None = None
    candidates: list[dict[str, str]] = Field(
        default=[], description="For `ambiguous`: each `subject` and `subject_id`."
    )

    @field_serializer("query")
    def _as_written(self, query: Query | None) -> dict[str, Any] | None:
        return query.written() if query else None

    @property
    def finished(self) -> bool:
        return self.status not in ("queued", "running")
