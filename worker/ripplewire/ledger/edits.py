"""The feed of edits: each event with the values that it replaced and the values that it left."""

from collections.abc import Sequence
from itertools import islice

from pydantic import BaseModel, Field

from ripplewire.ledger.effects import ultimate_target
from ripplewire.ledger.history import versions_of
from ripplewire.ledger.receipts import idle_events
from ripplewire.ledger.recent import Filter, matching
from ripplewire.ledger.recorded import Recorded
from ripplewire.ledger.snapshot import Snapshot, until_cleared
from ripplewire.ledger.timeline import Timeline
from ripplewire_producers.replies import Claim, EventRecord, NoEffect, Version

# A key with thousands of added values must not be folded whole for each row of a page.
_MOST_FOLDED = 50


class Named(BaseModel):
    name: str
    id: str | None = None


class Edit(BaseModel):
    """`old` and `new` are the values at the edit's `valid_from`, just before and just after it was recorded.

    An edit of one value among several lists only that value. A retraction is shown on the key of what it retracts.
    """

    event: EventRecord
    target: EventRecord | None = Field(
        default=None, description="The edit that a retraction, or a chain of them, ends in."
    )
    subject: Named | None = None
    relation: str | None = None
    old: list[Named] = []
    new: list[Named] = []
    partial: bool = Field(default=False, description="The key had more values than are listed.")
    status: str = Field(
        default="applied", description="What has become of it since: a version's status, or `unresolved`."
    )
    disputed_by: list[Claim] = []
    no_effect: NoEffect | None = Field(default=None, description="It does nothing as the ledger stands.")
    reason: str | None = Field(default=None, description="Why it has no effect.")


class Edits(BaseModel):
    position: int
    edits: list[Edit]
    next: int | None = Field(
        default=None, description="Pass as `before` to look further back. Null once all was searched."
    )


def edits_page(now: Snapshot, wanted: Filter, limit: int, before: int | None = None, after: int = 0) -> Edits:
    page, following = matching(now.log, wanted, limit, before, after)
    return Edits(position=now.position, edits=edits_of(now, page), next=following)


def edits_of(now: Snapshot, page: Sequence[Recorded]) -> list[Edit]:
    of_keys = [event for event in page if event.relation_key]
    versions = {version.position: version for version in versions_of(now, of_keys)}
    edits = [_edit(now, event, versions.get(event.position)) for event in page]
    idle = idle_events(now, page)
    for edit in edits:
        edit.no_effect, edit.reason = idle.get(edit.event.position, (None, None))
    return edits


def _edit(now: Snapshot, event: Recorded, version: Version | None) -> Edit:
    edit = Edit(event=event.as_reply(now.zone))
    if version:
        edit.status, edit.disputed_by = version.status, version.disputed_by
    elif now.log.is_retracted(event):
        edit.status = "retracted"
    about = ultimate_target(now.log, event)
    if about and about is not event:
        edit.target = about.as_reply(now.zone)
    if about and about.relation_key:
        edit.subject = Named(name=now.identities.name_of(about.subject, about.subject_id), id=about.subject_id)
        edit.relation = about.relation
        if not now.key_of(about) and edit.status != "retracted":
            edit.status = "unresolved"
        (edit.old, old_is_partial), (edit.new, new_is_partial) = (
            _values(now, about, position) for position in (event.position - 1, event.position)
        )
        edit.partial = old_is_partial or new_is_partial
    return edit


def _values(now: Snapshot, about: Recorded, position: int) -> tuple[list[Named], bool]:
    """What held at the start of `about` as known at `position`, under today's aliases, and if that is cut short."""
    then = Snapshot(now.log.earlier(position), about.valid_from, now.zone, now.identities)
    key = now.key_of(about)
    if not key or not then.rules.acting(about).clears_key:
        in_force = any(then.log.live(then.log.at_positions([about.position])))
        return [_object(now, about)] if about.object_ref and in_force == about.states_a_value else [], False
    deciding = list(islice(until_cleared(then.events_before(key, about.valid_from)), _MOST_FOLDED))
    timeline = Timeline(now.identities.value_of)
    for event in reversed(deciding):
        timeline.apply(event)
    held = [_object(now, span.event) for span in timeline.held_at(about.valid_from).values()]
    return held, len(deciding) == _MOST_FOLDED and not deciding[-1].clears_key


def _object(snapshot: Snapshot, event: Recorded) -> Named:
    return Named(name=snapshot.identities.name_of(event.object, event.object_id), id=event.object_id)
