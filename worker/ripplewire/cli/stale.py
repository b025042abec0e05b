"""The command that says which articles are now wrong."""

from typing import Annotated

import typer

from ripplewire.cli.options import AsJson, Namespace, Url, connect
from ripplewire.cli.output import counted, print_json, say
from ripplewire.cli.ripple_views import show_stale_refs
from ripplewire_producers.errors import InvalidInput

app = typer.Typer()


@app.command(epilog="Example: ripplewire stale --until 2030-06")
def stale(
    ref: Annotated[str | None, typer.Argument(help="Only this one. Default: all.")] = None,
    until: Annotated[str | None, typer.Option(metavar="DATE", help="Look ahead only up to this date.")] = None,
    corrected: Annotated[bool, typer.Option("--corrected", help="That ref is now up to date.")] = False,
    forget: Annotated[bool, typer.Option("--forget", help="Stop checking that ref.")] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the refs whose answers are now wrong, or soon will be. A ref is given with `ask --ref` or `watch --ref`."""
    client = connect(url)
    if corrected or forget:
        if not ref or (corrected and forget):
            raise InvalidInput(None, "give a ref, and either --corrected or --forget")
        settled = (client.forget_ref if forget else client.mark_corrected)(ref, namespace=namespace)
        what = f"{counted(settled.answers, 'stored answer')} and {settled.watches:,} watched"
        done = f"Took {ref} off {what}." if forget else f"Brought {ref} up to date: {what}."
        return print_json(settled) if as_json else say(done)
    found = client.stale(namespace=namespace, ref=ref, until=until, limit=1_000)
    while found.next:
        more = client.stale(namespace=namespace, until=until, limit=1_000, cursor=found.next)
        found.stale += more.stale
        found.upcoming += more.upcoming
        found.unchecked += more.unchecked
        found.checked, found.next = found.checked + more.checked, more.next
    return print_json(found) if as_json else show_stale_refs(found)
