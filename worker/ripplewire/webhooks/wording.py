"""Events and values in a few words, for a terminal and for Slack."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ripplewire_producers.replies import EventRecord, Fact, Rule
    from ripplewire_producers.watches import Revision, WatchChange


def describe_edit(event: "EventRecord") -> str:
    return f"{event.source}/{event.id} ({action_of(event)})"


def action_of(event: "EventRecord") -> str:
    subject, value = event.subject or event.subject_id, event.object or event.object_id
    if event.target:
        return f"retract {event.target['source']}/{event.target['id']}"
    if event.op == "rule":
        return f"rule: {describe_rule(event)}"
    if not (subject or event.relation):
        return event.op  # It was erased.
    if event.op == "alias":
        return f"alias {subject or event.relation} = {value}"
    return f"{event.op} {subject} > {event.relation}{f' > {value}' if value else ''}"


def describe_rule(rule: "Rule | EventRecord") -> str:
    if rule.for_source:
        return f"the source {rule.for_source} has rank {rule.rank}"
    said = [{"one": "has one value", "many": "has many values"}[rule.values]] if rule.values else []
    if rule.inverse:
        said.append("is its own inverse" if rule.inverse == rule.relation else f"is the inverse of {rule.inverse}")
    return f"{rule.relation} {' and '.join(said)}"


def describe_cause(change: "WatchChange | Revision") -> str:
    if change.cause is None:
        return "time passed" if change.trigger == "date" else "answered again"
    edit = describe_edit(change.cause)
    return f"a date of {edit}" if change.trigger == "date" else edit


def old_and_new(change: "WatchChange | Revision") -> tuple[str, str]:
    return change.old or f"({change.old_status})", change.new or f"({change.new_status or 'ask again'})"


def describe_values(facts: "list[Fact]") -> str:
    return ", ".join(fact.object for fact in facts) or "(nothing)"
