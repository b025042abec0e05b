"""Commands that follow edits, and the answers that they change."""

import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal
from urllib.parse import quote

import typer

from ripplewire.cli.ask import Options, Strategy, Strict, parse_options, strictness
from ripplewire.cli.options import AsJson, At, Limit, Namespace, Url, connect, event_identities
from ripplewire.cli.output import counted, note, print_json, print_table, say, short_time
from ripplewire.cli.query_options import QueryText, Ref, read_query
from ripplewire.cli.ripple_views import show_change, show_edit, show_watch
from ripplewire.cli.topic_options import OfEntity, OfEntityId, OfRelation, OfSource
from ripplewire.webhooks.wording import describe_edit
from ripplewire_producers.errors import InvalidInput, NotFound

if TYPE_CHECKING:
    from ripplewire_producers.client import Client

app = typer.Typer()

OfRef = Annotated[str | None, typer.Option(help="Only the watches with this ref.")]


@app.command(epilog='Example: ripplewire watch "Where was the CEO of Acme born?"')
def watch(
    question: Annotated[str | None, typer.Argument(help="The question; with --query, only a title.")] = None,
    query: QueryText = None,
    ref: Ref = None,
    strategy: Strategy = None,
    strict: Strict = None,
    option: Options = None,
    at: At = None,
    wait: Annotated[bool, typer.Option(help="Wait for the first answer.")] = True,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Keep a question or a query answered. Each edit that changes its answer is recorded."""
    from ripplewire_producers.watches import Watch

    asked = {"question": question, "query": read_query(query) if query else None, "ref": ref}
    how = {
        **{name: value for name, value in asked.items() if value is not None},
        "namespace": namespace,
        "strategy": strategy,
        **strictness(strict),
        "options": parse_options(option),
        "at": at,
    }
    reply = connect(url).request("POST", "/v1/watches", params={"wait": wait}, json=how)
    if as_json:
        return print_json(reply)
    show_watch(made := Watch.model_validate(reply))
    if wait and not made.finished:
        note("Its first answer is slow to come; `ripplewire status` shows whether a watch worker is running.")
    return note(
        f"Watching. `ripplewire tail` shows changes as they come, and `ripplewire watches {reply['id']}` later."
    )


@app.command(epilog="Example: ripplewire watches")
def watches(
    id: Annotated[str | None, typer.Argument(help="Show this one, with its changes.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete that watch.")] = False,
    ref: OfRef = None,
    before: Annotated[str | None, typer.Option(metavar="ID", help="List those older than this one.")] = None,
    limit: Limit = 50,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the watches, show one, or delete one."""
    from ripplewire_producers.watches import Watch

    client, path = connect(url), f"/v1/watches/{quote(id or '', safe='', errors='replace')}"
    if delete:
        if not id:
            raise InvalidInput(None, "--delete needs the id of a watch")
        client.request("DELETE", path)
        return print_json({"deleted": id}) if as_json else say(f"Deleted the watch {id}.")
    listed = {"namespace": namespace, "ref": ref, "limit": limit, "before": before}
    reply = client.get(path) if id else client.get("/v1/watches", **listed)
    if as_json:
        return print_json(reply)
    if id:
        return show_watch(Watch.model_validate(reply))
    rows = []
    for found in map(Watch.model_validate, reply["watches"]):
        answer = found.answer or f"({found.status})"
        shown = (f"{answer} (stale)", "yellow") if found.stale else (answer, "bold")
        last_changed = short_time(found.changes[-1].changed_at) if found.changes else ""
        rows.append((found.id or "", found.question or "", shown, last_changed, found.ref or ""))
    return print_table(("id", "question", "answer", "last changed", "ref"), rows) if rows else say("No watches.")


@app.command(epilog="Example: ripplewire tail --only change")
def tail(
    after: Annotated[
        str | None, typer.Option(metavar="ID", help="Resume after this id or ledger position; 0 is the beginning.")
    ] = None,
    only: Annotated[Literal["edit", "change"] | None, typer.Option(help="Only edits, or only changed answers.")] = None,
    entity: OfEntity = None,
    entity_id: OfEntityId = None,
    relation: OfRelation = None,
    source: OfSource = None,
    watch: Annotated[str | None, typer.Option(metavar="ID", help="Only this watch's changes.")] = None,
    ref: OfRef = None,
    values: Annotated[bool, typer.Option(help="Show the values that each edit replaced. Slower.")] = True,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many.")] = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a line of JSON for each.")] = False,
) -> None:
    """Print edits and changed answers as they happen. Reconnects by itself, and misses nothing. Ctrl-C stops it."""
    from ripplewire_producers.watches import Edit, WatchChange

    messages = connect(url).stream(
        namespace=namespace, after=after, only=only, values=values,
        entity=entity, entity_id=entity_id, relation=relation, source=source, watch_id=watch, ref=ref,
        on_drop=lambda: note("The connection dropped; reconnecting..."),
    )  # fmt: skip
    place, shown = None, 0
    with suppress(KeyboardInterrupt):
        for message in messages:
            if message.type == "ready":
                note(f"Following the namespace {namespace} from position {message.data['position']}.")
            elif as_json:
                print(json.dumps(message._asdict()))
            elif message.type == "edit":
                show_edit(Edit.model_validate(message.data))
            elif message.type == "change":
                show_change(WatchChange.model_validate(message.data), with_question=True)
            sys.stdout.flush()
            place = message.id
            if message.type != "ready":
                shown += 1
            if shown == count:
                break
    if place:
        note(f"To go on from here, add --after {place}")


@app.command(epilog="Example: ripplewire impact wire/2291")
def impact(
    event: Annotated[str, typer.Argument(help="SOURCE/ID as `history` shows it, an id of --source, or a position.")],
    source: Annotated[str | None, typer.Option(help="The event's source.")] = None,
    limit: Limit = 100,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the past answers that an event made stale. Also the watches that it changed."""
    from ripplewire_producers.watches import Impact

    client = connect(url)
    found = Impact.model_validate(_first_page(client, event, source, namespace=namespace, limit=limit))
    while found.next and len(found.answers) < limit:
        page = {"position": found.event.position, "cursor": found.next, "limit": limit - len(found.answers)}
        more = Impact.model_validate(client.get("/v1/impact", namespace=namespace, **page))
        found.answers, found.next = found.answers + more.answers, more.next
    if as_json:
        return print_json(found)
    stale = counted(len(found.answers), "past answer")
    if found.next:
        stale = f"at least {stale}"
    say((describe_edit(found.event), "bold"), f" made {stale} stale{':' if found.answers else '.'}")
    if found.answers:
        rows = ((old.id or "", old.question or "", (old.answer or f"({old.status})", "red")) for old in found.answers)
        print_table(("id", "question", "was answered"), rows)
    if found.changes:
        say("It changed these watches:")
    for change in found.changes:
        show_change(change, with_question=True, with_cause=False)
    return None


def _first_page(client: "Client", event: str, source: str | None, **query: Any) -> Any:
    readings: list[dict[str, Any]] = [
        {"source": its_source, "id": event_id} for its_source, event_id in event_identities(event, source)
    ]
    if event.isascii() and event.isdecimal() and len(event) < 19 and not source:
        readings.append({"position": int(event)})
    for reading in readings:
        with suppress(NotFound):
            return client.get("/v1/impact", **query, **reading)
    raise NotFound(f"no event {event} is recorded in the namespace {query['namespace']}")
