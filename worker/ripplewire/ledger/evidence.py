"""One event as it stands: what became of it, and what holds now where it applies."""

from pydantic import BaseModel, Field

from ripplewire.ledger.edits import Edit, edits_of
from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.history import versions_of
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot
from ripplewire_producers.replies import EventRecord, Fact, Version

_MOST_HELD = 5


class Holding(BaseModel):
    """A key's present values."""

    facts: list[Fact] = Field(description=f"The first {_MOST_HELD}.")
    total: int
    is_vacant: bool
    same_value: Fact | None = Field(description="The fact that has the event's own value, whoever gave it.")


class Evidence(BaseModel):
    edit: Edit
    version: Version | None = Field(description="Of the event or, for a retraction, of `edit.target`.")
    retractions: list[EventRecord] = Field(description="All that are in force.")
    target_is_retracted: bool = Field(description="For a retraction: whether `edit.target` is so now.")
    holding: Holding | None = Field(description="Null unless it is about a key.")


def evidence_of(now: Snapshot, event: Recorded) -> Evidence:
    about = ultimate_target(now.log, event)
    retractions = now.log.live(now.log.retractions_of([event.position])) if now.log.is_retracted(event) else []
    return Evidence(
        edit=edits_of(now, [event])[0],
        version=versions_of(now, [about])[0] if about and about.relation_key else None,
        retractions=[retraction.as_reply(now.zone) for retraction in retractions],
        target_is_retracted=about is not None and about is not event and now.log.is_retracted(about),
        holding=_holding(now, about) if about else None,
    )


def _holding(now: Snapshot, event: Recorded) -> Holding | None:
    if not (key := now.key_of(event)):
        return None
    state, value = now.state_of(key), now.identities.value_of(event)
    same = (fact for fact in state.facts if now.identities.key_of(fact.object, fact.object_id) == value)
    return Holding(
        facts=state.facts[:_MOST_HELD],
        total=len(state.facts),
        is_vacant=state.state == "vacant",
        same_value=next(same, None),
    )
