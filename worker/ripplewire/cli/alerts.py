"""Commands for subscriptions, and for the receivers that their alerts go to."""

import time
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ripplewire.cli.options import AsJson, Limit, Namespace, Url, connect
from ripplewire.cli.output import note, print_json, print_table, say, short_time
from ripplewire.cli.query_options import QueryText, Ref, read_query
from ripplewire.cli.topic_options import OfEntity, OfEntityId, OfRelation, OfSource
from ripplewire_producers.errors import InvalidInput, Unavailable

if TYPE_CHECKING:
    from ripplewire_producers.alerts import Subscription

app = typer.Typer()
receivers = typer.Typer(
    help="Name the servers and Slack channels that alerts may go to.",
    epilog="Example: ripplewire receivers add desk https://example.com/hook",
    no_args_is_help=True,
)
app.add_typer(receivers, name="receivers")

Name = Annotated[str, typer.Argument(help="What subscriptions call it.")]
_TEST_SECONDS = 30


@app.command(epilog="Example: ripplewire subscribe --entity Acme --to desk")
def subscribe(
    to: Annotated[str, typer.Option(metavar="RECEIVER", help="One of those in `ripplewire receivers list`.")],
    question: Annotated[str | None, typer.Argument(help="A question whose answer to follow.")] = None,
    entity: OfEntity = None,
    entity_id: OfEntityId = None,
    relation: OfRelation = None,
    source: OfSource = None,
    query: QueryText = None,
    watch: Annotated[str | None, typer.Option(metavar="ID", help="A watch that exists.")] = None,
    ref: Ref = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Have alerts sent to a receiver. They can be about an entity, a relation, a source, a query or a question."""
    made = connect(url).subscribe(
        to, namespace=namespace, entity=entity, entity_id=entity_id, relation=relation, source=source,
        question=question, query=read_query(query) if query else None, watch_id=watch, ref=ref,
    )  # fmt: skip
    if as_json:
        return print_json(made)
    for warning in made.warnings:
        note(f"Note: {warning}")
    return say(f"Subscribed {made.receiver} to ", (_about(made), "bold"), (f"  [subscription {made.id}]", "dim"))


@app.command(epilog="Example: ripplewire subscriptions")
def subscriptions(
    id: Annotated[str | None, typer.Argument(help="With --delete, the one to delete.")] = None,
    delete: Annotated[bool, typer.Option("--delete", help="Delete that subscription.")] = False,
    before: Annotated[str | None, typer.Option(metavar="ID", help="List those older than this one.")] = None,
    limit: Limit = 100,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the subscriptions, or delete one."""
    if delete != bool(id):
        raise InvalidInput(None, "to delete a subscription, give both its id and --delete")
    if id:
        connect(url).unsubscribe(id)
        return print_json({"deleted": id}) if as_json else say(f"Deleted the subscription {id}.")
    found = connect(url).subscriptions(namespace=namespace, limit=limit, before=before)
    if as_json:
        return print_json({"subscriptions": found})
    rows = [(one.id, _about(one), one.receiver, f"{one.alerts:,}", short_time(one.last_alert_at)) for one in found]
    return print_table(("id", "about", "to", "alerts", "last alert"), rows) if rows else say("No subscriptions.")


@receivers.command(epilog="Example: ripplewire receivers add desk https://hooks.slack.com/services/... --format slack")
def add(
    name: Name,
    address: Annotated[str, typer.Argument(metavar="URL", help="Where its messages are posted.")],
    format: Annotated[Literal["json", "slack"], typer.Option(help="Signed JSON, or Slack's format.")] = "json",
    secret: Annotated[
        str | None, typer.Option(help="To sign with. Default: the one that it has, or a new one.")
    ] = None,
    namespace: Annotated[
        list[str] | None, typer.Option("--namespace", "-n", help="Limit it to this one; repeat for more. Default: all.")
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Name a receiver, or replace one. Needs an admin key."""
    made = connect(url).add_receiver(name, address, format=format, secret=secret, namespaces=namespace or ())
    if as_json:
        return print_json(made)
    say(f"Alerts can now go to {made.name}, at {made.host}. `ripplewire receivers test {made.name}` tries it.")
    if made.secret and format == "json":
        say("Its messages are signed with this secret, which is not shown again: ", (made.secret, "bold"))
    return None


@receivers.command("list", epilog="Example: ripplewire receivers list")
def list_receivers(
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", envvar="RIPPLEWIRE_NAMESPACE", help="Only those it may use. Default: all."),
    ] = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the receivers."""
    found = connect(url).receivers(namespace=namespace)
    if as_json:
        return print_json({"receivers": found})
    if not found:
        return say("No receivers. An admin adds one with `ripplewire receivers add`.")
    rows = [(r.name, r.host, r.format, ", ".join(r.namespaces) or "all", (r.problem or "", "yellow")) for r in found]
    return print_table(("name", "host", "format", "namespaces", ""), rows)


@receivers.command(epilog="Example: ripplewire receivers test desk")
def test(name: Name, url: Url = None) -> None:
    """Send a receiver a test message, and say whether it took it. Needs an admin key."""
    client = connect(url)
    number = client.test_receiver(name)
    deadline = time.monotonic() + _TEST_SECONDS
    while time.monotonic() < deadline:
        for delivery in client.get("/v1/deliveries", before=number + 1, limit=1)["deliveries"]:
            if delivery["status"] == "delivered":
                return say(f"{name} took the message.")
            if delivery["problem"]:
                raise Unavailable(f"{name} did not take the message: {delivery['problem']}")
        time.sleep(0.2)
    raise Unavailable("the message is still waiting; `ripplewire status` shows whether a watch worker is running")


@receivers.command(epilog="Example: ripplewire receivers remove desk")
def remove(name: Name, url: Url = None, as_json: AsJson = False) -> None:
    """Delete a receiver, with its subscriptions and its unsent messages. Needs an admin key."""
    connect(url).remove_receiver(name)
    return print_json({"deleted": name}) if as_json else say(f"Deleted the receiver {name}, and its subscriptions.")


def _about(subscription: "Subscription") -> str:
    parts = subscription.model_dump(include={"entity", "entity_id", "relation", "source"}, exclude_none=True)
    return subscription.question or ", ".join(f"{name.replace('_', ' ')} {text}" for name, text in parts.items())
