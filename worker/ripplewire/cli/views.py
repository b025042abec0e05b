"""How replies look on a terminal."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ripplewire.cli.output import Styled, counted, note, print_table, say, short_time

if TYPE_CHECKING:
    from ripplewire_producers.replies import (
        Answer,
        Change,
        Claim,
        EventRecord,
        Fact,
        History,
        Hop,
        Receipt,
        Rule,
        Version,
    )

_MOST_ON_A_LINE = 5
_MOST_HOPS = 30
_STATUS_STYLES = {"current": "bold green", "scheduled": "cyan", "retracted": "red", "outranked": "yellow"}


def describe_event(event: "EventRecord") -> str:
    identity = f"{event.source}/{event.id}"
    if event.op == "retract":
        return f"the retraction {identity}"
    what = f'"{event.object or event.object_id}"' if event.op != "end" else "an end"
    return f"{what} from {short_time(event.valid_from)} ({identity})"


def describe_rule(rule: "Rule | EventRecord") -> str:
    if rule.for_source:
        return f"the source {rule.for_source} has rank {rule.rank}"
    said = [{"one": "has one value", "many": "has many values"}[rule.values]] if rule.values else []
    if rule.inverse:
        said.append("is its own inverse" if rule.inverse == rule.relation else f"is the inverse of {rule.inverse}")
    return f"{rule.relation} {' and '.join(said)}"


def show_rules(rules: Sequence["Rule"]) -> None:
    rows = ((describe_rule(rule), short_time(rule.time), (f"{rule.source}/{rule.event_id}", "dim")) for rule in rules)
    print_table(("rule", "made", "source/event"), rows)


def describe_superseded(receipt: "Receipt") -> str | None:
    if not (cause := receipt.superseded_by):
        return None
    if cause.op == "retract":
        return f"already retracted by {cause.source}/{cause.id}"
    return f"already superseded by {describe_event(cause)}"


def show_facts(facts: Sequence["Fact"], scores: Sequence[float] = ()) -> None:
    columns: dict[str, Sequence[Styled]] = {
        "score": [f"{score:.2f}" for score in scores],
        "subject": [_with_id(fact.subject, fact.subject_id) for fact in facts],
        "relation": [fact.relation for fact in facts],
        "object": [(_with_id(fact.object, fact.object_id), "bold") for fact in facts],
        "from": [short_time(fact.valid_from) for fact in facts],
        "until": [short_time(fact.valid_to) for fact in facts],
        "source/event": [(f"{fact.source}/{fact.event_id}", "dim") for fact in facts],
        "inverse of": [fact.inverse_of or "" for fact in facts],
        "disputed by": [_claims(fact.disputed_by) for fact in facts],
    }
    _show_columns(columns)


def show_history(history: "History", *, with_relation: bool) -> None:
    versions = history.versions
    columns: dict[str, Sequence[Styled]] = {
        "relation": [version.relation for version in versions if with_relation],
        "value": [(_value(version), _STATUS_STYLES.get(version.status, "")) for version in versions],
        "from": [short_time(version.valid_from) for version in versions],
        "until": [short_time(version.valid_to) for version in versions],
        "learned": [short_time(version.recorded_at) for version in versions],
        "source/event": [(f"{version.source}/{version.event_id}", "dim") for version in versions],
        "status": [(_fate(version), _STATUS_STYLES.get(version.status, "")) for version in versions],
    }
    _show_columns(columns)


def show_unresolved(unresolved: Sequence["EventRecord"]) -> None:
    for event in unresolved:
        edit = f"{event.relation} {describe_event(event)}"
        note(f"unresolved: the name {event.subject} fits several ids, so {edit} applies to none")


def show_changes(changes: Sequence["Change"]) -> None:
    rows = (
        (_with_id(c.subject, c.subject_id), c.relation, (_values(c.old), "red"), (_values(c.new), "green"))
        for c in changes
    )
    print_table(("subject", "relation", "was", "becomes"), rows)


def show_answer(answer: "Answer", indent: str = "") -> None:
    if answer.status == "answered":
        _show_values(answer, indent)
    else:
        say(indent, (answer.status, "bold yellow"), f": {answer.reason}" if answer.reason else "")
    for number, hop in enumerate(answer.hops[:_MOST_HOPS], 1):
        value = hop.object if hop.object is not None else "(vacant)"
        say(f"{indent}  {number}. {hop.subject} > {hop.relation} > ", (value, "bold"), "  ", _origin(hop))
    if len(answer.hops) > _MOST_HOPS:
        say((f"{indent}  and {counted(len(answer.hops) - _MOST_HOPS, 'more hop')}; --json has them all", "dim"))
    for candidate in answer.candidates:
        say(f"{indent}  - {_with_id(candidate['subject'], candidate.get('subject_id'))}")


def _show_values(answer: "Answer", indent: str) -> None:
    values, total = answer.answers, answer.total or 0
    # Commas cannot part values that have their own, nor sentences.
    is_list = len(values) > _MOST_ON_A_LINE or any("," in value or value.endswith(".") for value in values)
    for line in values if is_list else [answer.answer or ""]:
        say(indent, (line, "bold green"))
    if total > 1:
        say(indent, (f"{total:,} in all" if len(values) == total else f"{len(values):,} of {total:,}", "dim"))
    if answer.missing:
        lacking = f"Possibly incomplete: the ledger has no {answer.missing.relation!r} for {answer.missing.subject}"
        say(indent, (lacking, "yellow"))


def _origin(hop: "Hop") -> Styled:
    if hop.origin == "model":
        return "[the model's memory]", "yellow"
    disputed = f"; disputed by {_claims(hop.disputed_by)}" if hop.disputed_by else ""
    until = f" until {short_time(hop.valid_to)}" if hop.valid_to else ""
    return f"[ledger: {hop.source}/{hop.event_id}, from {short_time(hop.valid_from)}{until}{disputed}]", "dim"


def _show_columns(columns: dict[str, Sequence[Styled]]) -> None:
    filled = {header: cells for header, cells in columns.items() if any(cells)}
    print_table(list(filled), zip(*filled.values(), strict=True))


def _value(version: "Version") -> str:
    value = _with_id(version.object, version.object_id) if version.object else "every value"
    return {"set": value, "add": f"+ {value}", "end": f"end of {value}"}[version.op]


def _fate(version: "Version") -> str:
    fate: str = version.status
    if cause := version.retracted_by or version.outranked_by:
        fate += f" by {cause.source}/{cause.id}"
    elif (cause := version.superseded_by) and version.status not in ("current", "scheduled"):
        # An event that was written the other way round has the new value as its subject.
        successor = cause.subject if cause.object == version.subject else cause.object
        fate += f" by {successor}" if version.status == "superseded" and successor else f" by {cause.source}/{cause.id}"
    return fate + (f"; disputed by {_claims(version.disputed_by)}" if version.disputed_by else "")


def _claims(claims: Sequence["Claim"]) -> str:
    return ", ".join(f"{claim.source} ({'ended' if claim.ends else claim.object})" for claim in claims)


def _values(facts: Sequence["Fact"]) -> str:
    return ", ".join(fact.object for fact in facts) or "(nothing)"


def _with_id(name: str, entity_id: str | None) -> str:
    return f"{name} ({entity_id})" if entity_id and entity_id != name else name
