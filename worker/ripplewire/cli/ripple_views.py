"""How edits, watches and their changes look on a terminal."""

from typing import TYPE_CHECKING

from ripplewire.cli.output import Styled, counted, say, short_time
from ripplewire.cli.views import show_answer
from ripplewire.webhooks.wording import action_of, describe_cause, describe_values, old_and_new

if TYPE_CHECKING:
    from ripplewire_producers.watches import Citation, Edit, Revision, StaleRefs, Watch, WatchChange


def show_edit(edit: "Edit") -> None:
    event = edit.event
    stamp: Styled = (f"{short_time(event.recorded_at)}  edit    ", "dim")
    sender = f", sent by {event.sent_by}" if event.sent_by else ""
    dates = f", from {short_time(event.valid_from)}" if event.valid_from not in (None, event.time) else ""
    dates += f", until {short_time(event.valid_to)}" if event.valid_to else ""
    origin: Styled = (f"  [{event.source}/{event.id}{dates}{sender}]", "dim")
    is_plain = event.op in ("set", "add", "end") and len(edit.changes or ()) == 1
    if not is_plain:
        say(stamp, action_of(event), "; no present value changes" if edit.changes == [] else "", origin)
    as_of = "" if edit.changes else f", as of {short_time(edit.as_of)}"
    for change in edit.changes or edit.changes_at_its_date:
        values = _old_to_new(describe_values(change.old), describe_values(change.new))
        key = f"{change.subject} > {change.relation}{as_of}: "
        say(stamp if is_plain else " " * (len(stamp[0]) + 2), key, *values, origin if is_plain else "")


def show_change(change: "WatchChange", *, with_question: bool, with_cause: bool = True) -> None:
    values = _old_to_new(*old_and_new(change))
    heading: list[Styled] = [("change  ", "bold cyan"), f"{change.question} "] if with_question else []
    ref: Styled = (f"  [ref {change.ref}]", "dim") if change.ref and with_question else ""
    cause: Styled = (f"  [{describe_cause(change)}]", "dim") if with_cause else ""
    say((f"{short_time(change.changed_at)}  ", "dim"), *heading, *values, cause, ref)


def show_watch(watch: "Watch") -> None:
    say((watch.question or "", "bold"), (f"  [watch {watch.id}{f', ref {watch.ref}' if watch.ref else ''}]", "dim"))
    show_answer(watch)
    if watch.stale or watch.trouble:
        state = "This answer may be stale" if watch.stale else "It has no answer yet"
        say((f"{state}: {watch.trouble or 'it is being answered again'}.", "yellow"))
    for change in watch.changes:
        show_change(change, with_question=False)


def show_revision(revision: "Revision", lead: str) -> None:
    since = f"from {short_time(revision.stale_from)}; " if revision.stale_from else ""
    say(lead, *_old_to_new(*old_and_new(revision)), (f"  [{since}{describe_cause(revision)}]", "dim"))


def show_stale_refs(found: "StaleRefs") -> None:
    if not found.checked and not found.unchecked:
        return say("Nothing has a ref yet. Give one with `ripplewire ask --ref` or `ripplewire watch --ref`.")
    checked = counted(found.checked, "answer")
    say((f"{checked} checked: {len(found.stale):,} now wrong, {len(found.upcoming):,} about to be.", "bold"))
    for heading, items in ((("wrong", "bold red"), found.stale), (("soon ", "bold yellow"), found.upcoming)):
        for item in items:
            say(heading, *_cited(item))
            show_revision(item, " " * 7)
    if found.unchecked:
        say((f"{counted(len(found.unchecked), 'question')} with no answer that can be checked:", "bold"))
    for unchecked in found.unchecked:
        say((unchecked.status, "yellow"), *_cited(unchecked))
    return None


def _cited(item: "Citation") -> tuple[Styled, ...]:
    return "  ", (item.ref, "bold"), f"  {item.question}", (f"  [{item.kind} {item.id}]", "dim")


def _old_to_new(old: str, new: str) -> tuple[Styled, ...]:
    return (old, "red"), " -> ", (new, "bold green")
