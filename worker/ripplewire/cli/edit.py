"""Commands that publish one event, undo a source, or show what was refused."""

import sys
from typing import Annotated, Any, Literal

import typer

from ripplewire.cli.options import AsJson, Limit, Namespace, SubjectId, Url, connect, event_identities
from ripplewire.cli.output import complain, counted, note, print_json, print_table, say, short_time
from ripplewire.cli.views import describe_superseded, show_changes
from ripplewire_producers.errors import NotFound
from ripplewire_producers.events import is_a_rule

app = typer.Typer()

ObjectId = Annotated[str | None, typer.Option(help="The object's stable id.")]
ValidFrom = Annotated[
    str | None, typer.Option("--valid-from", "--from", metavar="DATE", help="When it takes effect. Default: now.")
]
ValidTo = Annotated[str | None, typer.Option("--valid-to", "--to", metavar="DATE", help="When it stops holding.")]
Source = Annotated[str | None, typer.Option(help="Who reports it.")]
EventId = Annotated[str | None, typer.Option("--id", help="The event's id within its source. Default: a new one.")]
Text = Annotated[str | None, typer.Option(help="The sentence that it came from.")]
Link = Annotated[str | None, typer.Option(help="The page that it came from.")]
Embargo = Annotated[str | None, typer.Option(metavar="DATE", help="Keep it out of the ledger until then.")]
# So that a value such as -3.5 is not taken for a flag.
_NEGATIVE_NUMBERS = {"ignore_unknown_options": True}


def _value(text: str | None) -> str | None:
    if text and text.startswith("--"):
        raise typer.BadParameter(f"no such option: {text}")
    return text


Value = Annotated[str, typer.Argument(callback=_value)]


@app.command(
    "add",
    help="Give a subject's relation one more value, beside the others.",
    epilog='Example: ripplewire add Acme "board member" "Bo Lind"',
    context_settings=_NEGATIVE_NUMBERS,
)
@app.command(
    "set",
    help="Give a subject's relation a value, replacing any others.",
    epilog='Example: ripplewire set Acme CEO "Bo Lind" --from 2025-03-01',
    context_settings=_NEGATIVE_NUMBERS,
)
def state_value(
    context: typer.Context,
    subject: Value,
    relation: Value,
    object: Value,
    valid_from: ValidFrom = None,
    valid_to: ValidTo = None,
    subject_id: SubjectId = None,
    object_id: ObjectId = None,
    source: Source = None,
    event_id: EventId = None,
    text: Text = None,
    link: Link = None,
    embargo_until: Embargo = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    fact = {
        "subject": subject,
        "relation": relation,
        "object": object,
        "subject_id": subject_id,
        "object_id": object_id,
    }
    origin = {"source": source, "id": event_id, "text": text, "url": link, "namespace": namespace}
    dates = {"valid_from": valid_from, "valid_to": valid_to, "embargo_until": embargo_until}
    _publish(url, as_json, op=context.info_name, **dates, **fact, **origin)


@app.command(epilog="Example: ripplewire end Elm mayor --from 2024-05-01")
def end(
    subject: str,
    relation: str,
    object: Annotated[str | None, typer.Argument(help="Default: every value.")] = None,
    valid_from: ValidFrom = None,
    subject_id: SubjectId = None,
    object_id: ObjectId = None,
    source: Source = None,
    event_id: EventId = None,
    embargo_until: Embargo = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """End a value: it was true, and no longer is."""
    fact = {
        "subject": subject,
        "relation": relation,
        "object": object,
        "subject_id": subject_id,
        "object_id": object_id,
    }
    dates = {"valid_from": valid_from, "embargo_until": embargo_until}
    _publish(url, as_json, op="end", **dates, source=source, id=event_id, namespace=namespace, **fact)


@app.command(epilog="Example: ripplewire retract wire/2291")
def retract(
    event: Annotated[str, typer.Argument(help="SOURCE/ID as `history` shows it, or an id of --source.")],
    source: Annotated[str | None, typer.Option(help="The source of the event to retract.")] = None,
    early: Annotated[bool, typer.Option("--early", help="Retract it though it has not arrived yet.")] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Retract an event that was never true. What it replaced holds again."""
    readings = event_identities(event, source)
    target = next((reading for reading in readings if _is_recorded(url, namespace, *reading)), None)
    if target is None and not early:
        raise NotFound(
            f"no event {event} is recorded in the namespace {namespace}; if it is still to come, add --early"
        )
    target_source, target_id = target or readings[0]
    _publish(url, as_json, op="retract", target={"source": target_source, "id": target_id}, namespace=namespace)


@app.command(epilog='Example: ripplewire alias "ACME Corporation" Acme')
def alias(
    one: str,
    other: str,
    of: Annotated[Literal["names", "ids", "relations"], typer.Option(help="What the two are.")] = "names",
    source: Source = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make two names, two ids or two relations one, for all times."""
    fields = {"names": ("subject", "object"), "ids": ("subject_id", "object_id"), "relations": ("relation", "object")}
    _publish(
        url, as_json, op="alias", source=source, namespace=namespace, **dict(zip(fields[of], (one, other), strict=True))
    )


@app.command(epilog='Example: ripplewire rule "board member" --values many')
def rule(
    relation: Annotated[str | None, typer.Argument(help="The relation that --values and --inverse are about.")] = None,
    values: Annotated[
        Literal["one", "many"] | None, typer.Option(help="With many, a set acts as add; with one, an add acts as set.")
    ] = None,
    inverse: Annotated[
        str | None, typer.Option(metavar="RELATION", help="What it is called the other way round; may be itself.")
    ] = None,
    for_source: Annotated[str | None, typer.Option(metavar="SOURCE", help="The source that --rank is about.")] = None,
    rank: Annotated[int | None, typer.Option(help="Lower ranks cannot replace or end its values. Default: 0.")] = None,
    source: Source = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Make a rule for a relation or a source, for all times. `rules` lists them, and `retract` takes one back."""
    said = {"relation": relation, "values": values, "inverse": inverse, "for_source": for_source, "rank": rank}
    given = {name for name, value in said.items() if value is not None}
    if not is_a_rule(given):
        raise typer.BadParameter("give a relation with --values or --inverse, or --for-source with --rank")
    _publish(url, as_json, op="rule", source=source, namespace=namespace, **said)


@app.command(epilog="Example: ripplewire undo wire --since 2025-06-01T09:00Z --until 2025-06-01T11:00Z")
def undo(
    source: Annotated[str, typer.Argument(help="The source whose events to retract.")],
    since: Annotated[str | None, typer.Option(metavar="DATE", help="From this time. Default: its first event.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Up to, and not including, this time.")] = None,
    clock: Annotated[Literal["reported", "recorded"], typer.Option(help="The events' own time, or ours.")] = "reported",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Retract without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would change.")] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Retract all that a source published in a time range. It first shows what would change."""
    from ripplewire_producers.replies import Undo

    client = connect(url)
    selection = {"source": source, "since": since, "until": until, "clock": clock, "namespace": namespace}
    outcome = Undo.model_validate(client.request("POST", "/v1/undo", json=selection, timeout=None))
    if not as_json:
        if outcome.changes:
            show_changes(outcome.changes)
        events, facts = counted(outcome.events, "event"), counted(outcome.keys_changed, "current fact")
        say(f"Retracting {events} of {source} changes {facts}.")
    may_ask = sys.stdin.isatty() and not as_json
    if outcome.events and not dry_run and (yes or (may_ask and typer.confirm("Retract them?"))):
        for_real = selection | {"position": outcome.position, "dry_run": False}
        outcome = Undo.model_validate(client.request("POST", "/v1/undo", json=for_real, timeout=None))
    if as_json:
        print_json(outcome)
    elif outcome.source:
        where = "" if namespace == "default" else f" --namespace {namespace}"
        say("Done. To take it back: ", (f"ripplewire undo {outcome.source}{where}", "bold"))
    elif outcome.events:
        say("Nothing was changed. Add --yes to retract them.")


@app.command(epilog="Example: ripplewire refused --retry 12")
def refused(
    retry: Annotated[int | None, typer.Option(metavar="NUMBER", help="Publish this one again.")] = None,
    dismiss: Annotated[int | None, typer.Option(metavar="NUMBER", help="Forget this one.")] = None,
    before: Annotated[int | None, typer.Option(metavar="NUMBER", help="List those older than this one.")] = None,
    limit: Limit = 50,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List rejected, conflicting and parked events, with reasons."""
    client, where = connect(url), {"namespace": namespace}
    if retry is not None:
        return _report(client.request("POST", f"/v1/refusals/{retry}/retry", params=where), as_json)
    if dismiss is not None:
        client.request("DELETE", f"/v1/refusals/{dismiss}", params=where)
        return None
    reply = client.get("/v1/refusals", limit=limit, before=before, **where)
    if as_json:
        return print_json(reply)
    rows = [
        (str(r["number"]), short_time(r["refused_at"]), r["kind"], r["reason"], r["payload"][:200])
        for r in reply["refusals"]
    ]
    return print_table(("number", "when", "kind", "reason", "event"), rows) if rows else say("No refused events.")


def _is_recorded(url: str | None, namespace: str, source: str, event_id: str) -> bool:
    try:
        connect(url).get("/v1/event", namespace=namespace, source=source, id=event_id)
    except NotFound:
        return False
    return True


def _publish(url: str | None, as_json: bool, /, **event: Any) -> None:
    given = {name: value for name, value in event.items() if value is not None}
    _report(connect(url).publish(given, wait=True)[0], as_json)


def _report(reply: object, as_json: bool) -> None:
    from ripplewire_producers.replies import Receipt

    receipt = Receipt.model_validate(reply)
    if as_json:
        print_json(receipt)
    elif receipt.refused:
        complain(f"{receipt.status}: {receipt.reason}")
    else:
        say((receipt.status, "green"), f" {receipt.source}/{receipt.id}")
        if receipt.status == "accepted":
            note("It is safe in the stream, but not recorded yet; `ripplewire status` says why.")
        if receipt.no_effect:
            say((f"It has no effect: {receipt.reason}.", "yellow"))
        elif remark := describe_superseded(receipt):
            say((f"It is {remark}. To correct that one, repeat its --from date or retract it.", "yellow"))
    if receipt.refused:
        raise typer.Exit(1)
