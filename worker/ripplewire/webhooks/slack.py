"""A message as Slack's incoming webhooks take it. Users' text can neither format, link nor notify anyone."""

import html
import json
from collections.abc import Iterator

from ripplewire.webhooks.wording import describe_cause, describe_edit, describe_values, old_and_new
from ripplewire_producers.replies import Change, Fact
from ripplewire_producers.watches import Edit, WatchChange

# Slack cuts a message at 40,000 characters, and an escape takes up to five.
_LONGEST_PART, _MOST_LINES = 200, 8


def for_slack(body: str) -> str:
    """`body` is a message in our own format."""
    message = json.loads(body)
    if message["type"] == "receiver.test":
        lines = ["This is a test. Ripplewire's alerts will arrive here."]
    elif message["type"] == "watch.changed":
        lines = list(_of_watch(WatchChange.model_validate(message["data"])))
    else:
        lines = list(_of_edit(Edit.model_validate(message["data"]), has_come=message["type"] == "date.reached"))
    # Slack reads &, < and > in any text, whatever `mrkdwn` says.
    text = html.escape("\n".join(lines), quote=False)
    return json.dumps({"text": text, "mrkdwn": False, "parse": "none", "unfurl_links": False, "unfurl_media": False})


def _of_watch(change: WatchChange) -> Iterator[str]:
    old, new = map(_short, old_and_new(change))
    yield f"The answer changed: {_short(change.question)}"
    yield f"{old} → {new}"
    if change.ref:
        yield f"Ref: {_short(change.ref)}"
    yield f"Cause: {_short(describe_cause(change))}{_in(change.namespace)}"


def _of_edit(edit: Edit, has_come: bool) -> Iterator[str]:
    changes = edit.changes or edit.changes_at_its_date
    if edit.as_of:
        yield f"{_when(edit, has_come)} {edit.as_of}:"
    yield from map(_of_change, changes[:_MOST_LINES])
    if len(changes) > _MOST_LINES:
        yield "Other facts changed too."
    yield f"Cause: {_short(describe_edit(edit.event))}{_in(edit.event.namespace)}"


def _when(edit: Edit, has_come: bool) -> str:
    if has_come:
        return "Now in effect, from"
    return "Scheduled for" if edit.changes else "No present value changes. As of"


def _of_change(change: Change) -> str:
    old, new = change.old, change.new
    key = f"{_short(change.subject)} · {_short(change.relation)}"
    if len(old) > 1 or len(new) > 1:  # In a long list, what came or went would be cut off.
        moves = (("added", _lacking(new, old)), ("removed", _lacking(old, new)))
        return f"{key}: " + "; ".join(f"{verb} {_short(describe_values(facts))}" for verb, facts in moves if facts)
    return f"{key}: {_short(describe_values(old))} → {_short(describe_values(new))}"


def _lacking(facts: list[Fact], others: list[Fact]) -> list[Fact]:
    present = {(fact.object, fact.object_id) for fact in others}
    return [fact for fact in facts if (fact.object, fact.object_id) not in present]


def _in(namespace: str) -> str:
    return "" if namespace == "default" else f", in {_short(namespace)}"


def _short(text: str) -> str:
    """On one line, so that it cannot pass for a line of ours."""
    line = " ".join(text.split())
    return line if len(line) <= _LONGEST_PART else line[: _LONGEST_PART - 1] + "…"
