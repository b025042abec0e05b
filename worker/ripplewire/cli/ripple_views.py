"""How edits, watches and their changes look on a terminal."""

from typing import TYPE_CHECKING

from ripplewire.cli.output import Styled, say, short_time
from ripplewire.cli.views import show_answer

if TYPE_CHECKING:
    from ripplewire_producers.replies import EventRecord, Fact
    from ripplewire_producers.watches import Edit, Watch, WatchChange


def describe_edit(event: "EventRecord") -> str:
    return f"{event.source}/{event.id} ({_action(event)})"


def show_edit(edit: "Edit") -> None:
    event = edit.event
    stamp: Styled = (f"{short_time(event.recorded_at)}  edit    ", "dim")
    sender = f", sent by {event.sent_by}" if event.sent_by else ""
    dates = f", from {short_time(event.valid_from)}" if event.valid_from not in (None, event.time) else ""
    dates += f", until {short_time(event.valid_to)}" if event.valid_to else ""
    origin: Styled = (f"  [{event.source}/{event.id}{dates}{sender}]", "dim")
    is_plain = event.op in ("set", "add", "end") and len(edit.changes or ()) == 1
    if not is_plain:
        say(stamp, _action(event), "; no present value changes" if edit.changes == [] else "", origin)
    for change in edit.changes or ():
        values = _old_to_new(_values(change.old), _values(change.new))
        key = f"{change.subject} > {change.relation}: "
        say(stamp if is_plain else " " * (len(stamp[0]) + 2), key, *values, origin if is_plain else "")


def show_change(change: "WatchChange", *, with_question: bool, with_cause: bool = True) -> None:
    values = _old_to_new(change.old or f"({change.old_status})", change.new or f"({change.new_status})")
    heading: list[Styled] = [("change  ", "bold cyan"), f"{change.question} "] if with_question else []
    cause: Styled = (f"  [{_cause(change)}]", "dim") if with_cause else ""
    say((f"{short_time(change.changed_at)}  ", "dim"), *heading, *values, cause)


def show_watch(watch: "Watch") -> None:
    say((watch.question or "", "bold"), (f"  [watch {watch.id}]", "dim"))
    show_answer(watch)
    if watch.stale or watch.trouble:
        state = "This answer may be stale" if watch.stale else "It has no answer yet"
        say((f"{state}: {watch.trouble or 'it is being answered again'}.", "yellow"))
    for change in watch.changes:
        show_change(change, with_question=False)


def _action(event: "EventRecord") -> str:
    subject, value = event.subject or event.subject_id, event.object or event.object_id
    if event.target:
        return f"retract {event.target['source']}/{event.target['id']}"
    if event.op == "alias":
        return f"alias {subject or event.relation} = {value}"
    return f"{event.op} {subject} > {event.relation}{f' > {value}' if value else ''}"


def _cause(change: "WatchChange") -> str:
    if change.cause is None:
        return "answered again"
    edit = describe_edit(change.cause)
    return f"a date of {edit}" if change.trigger == "date" else edit


def _old_to_new(old: str, new: str) -> tuple[Styled, ...]:
    return (old, "red"), " -> ", (new, "bold green")


def _values(facts: "list[Fact]") -> str:
    return ", ".join(fact.object for fact in facts) or "(nothing)"
