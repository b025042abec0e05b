"""Commands for embargoes, erasure and duplicates."""

import shlex
import sys
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ripplewire.cli.options import AsJson, Cursor, Limit, Namespace, SubjectId, Url, connect
from ripplewire.cli.output import complain, counted, note, print_json, print_table, say, short_time
from ripplewire_producers.errors import InvalidInput

if TYPE_CHECKING:
    from ripplewire_producers.desk import Duplicate, DuplicateSide, Embargoed, Erasure

app = typer.Typer()
embargo = typer.Typer(epilog="Example: ripplewire embargoes")
app.add_typer(embargo, name="embargoes")

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="As `ripplewire embargoes` lists them.")]
OfSource = Annotated[str | None, typer.Option(help="All that this source has under embargo.")]


@embargo.callback(invoke_without_command=True)
def list_embargoes(
    context: typer.Context,
    source: OfSource = None,
    limit: Limit = 50,
    cursor: Cursor = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List the events and reports that are under embargo, or release or drop them."""
    from ripplewire_producers.desk import Embargoes

    if context.invoked_subcommand:
        if misplaced := [name for name in context.params if _is_on_command_line(context, name)]:
            raise InvalidInput(None, f"give --{misplaced[0].removeprefix('as_')} after `{context.invoked_subcommand}`")
        return
    reply = connect(url).get("/v1/embargoes", namespace=namespace, source=source, limit=limit, cursor=cursor)
    page = Embargoes.model_validate(reply)
    if as_json:
        print_json(page)
    elif page.embargoes:
        rows = [(item.id, short_time(item.embargo_until), item.source, _gist(item)) for item in page.embargoes]
        print_table(("id", "until", "source", "what"), rows)
        if page.next:
            note(f"{page.total:,} in all; for more, add --cursor {page.next}")
    else:
        say("Nothing is under embargo.")


@embargo.command("drop", help="Forget them, unrecorded.", epilog="Example: ripplewire embargoes drop --source wire")
@embargo.command("release", help="Publish them now.", epilog="Example: ripplewire embargoes release --source wire")
def end_embargoes(
    context: typer.Context,
    ids: Ids = None,
    source: OfSource = None,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    selection = {"namespace": namespace, "ids": ids, "source": source}
    reply = connect(url).request("POST", f"/v1/embargoes/{context.info_name}", json=selection, timeout=None)
    if as_json:
        print_json(reply)
    else:
        say(f"{'Dropped' if context.info_name == 'drop' else 'Released'} {counted(reply['count'], 'item')}.")


@app.command(epilog='Example: ripplewire erase "Bo Lind"')
def erase(
    subject: Annotated[str | None, typer.Argument(help="Any of the entity's names.")] = None,
    subject_id: SubjectId = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Erase without asking.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Remove an entity from every store, for good. It first shows what would go. Needs an admin key."""
    from ripplewire_producers.desk import Erasure

    def send(is_dry: bool) -> Erasure:
        body = {"subject": subject, "subject_id": subject_id, "namespace": namespace, "dry_run": is_dry}
        erasure = Erasure.model_validate(connect(url).request("POST", "/v1/erase", json=body, timeout=None))
        if as_json:
            print_json(erasure)
        else:
            _show_erasure(erasure)
        return erasure

    erasure = send(is_dry=dry_run or not yes)
    if erasure.dry_run and (erasure.events or erasure.others) and not as_json:
        if not dry_run and sys.stdin.isatty() and typer.confirm("This cannot be undone. Erase it?"):
            erasure = send(is_dry=False)
        else:
            say("Nothing was changed. Add --yes to erase it.")
    for problem in erasure.unfinished:
        complain(f"erased text may still be in a file: {problem}. Then repeat this command with --yes")
    if erasure.unfinished:
        raise typer.Exit(1)


@app.command(epilog="Example: ripplewire erasures")
def erasures(limit: Limit = 50, namespace: Namespace = "default", url: Url = None, as_json: AsJson = False) -> None:
    """List who erased how much, and when."""
    reply = connect(url).get("/v1/erasures", namespace=namespace, limit=limit)
    if as_json:
        return print_json(reply)
    rows = [
        (short_time(record["erased_at"]), record["erased_by"] or "", f"{record['events']:,}", f"{record['others']:,}")
        for record in reply["erasures"]
    ]
    return print_table(("when", "key", "events", "other rows"), rows) if rows else say("Nothing has been erased.")


@app.command(epilog="Example: ripplewire duplicates --kind relation")
def duplicates(
    kind: Annotated[Literal["entity", "relation"] | None, typer.Option(help="Default: both.")] = None,
    limit: Limit = 50,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """List entities and relations that are probably one, each with the command that merges them."""
    from ripplewire_producers.desk import Duplicates

    found = Duplicates.model_validate(connect(url).get("/v1/duplicates", namespace=namespace, kind=kind, limit=limit))
    if as_json:
        return print_json(found)
    for pair in found.duplicates:
        say(*_side(pair.one), " and ", *_side(pair.other), f": {pair.reason}")
        say((f"  {_merge_command(pair, namespace)}", "dim"))
    shown = f"; these are the likeliest {len(found.duplicates):,}" if found.total > len(found.duplicates) else ""
    return say(f"{counted(found.total, 'probable duplicate')}{shown}.")


def _is_on_command_line(context: typer.Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "COMMANDLINE"


def _gist(item: "Embargoed") -> str:
    fields: dict[str, Any] = item.content
    if item.kind == "report":
        return f"report: {fields['text'][:100]}"
    parts = [fields.get(name) or fields.get(f"{name}_id") for name in ("subject", "relation", "object", "target")]
    return f"{fields['op']} {' > '.join(str(part) for part in parts if part)}"[:200]


def _show_erasure(erasure: "Erasure") -> None:
    whom = ", ".join([*erasure.names, *(f"id {entity_id}" for entity_id in erasure.ids)])
    if not erasure.events and not erasure.others:
        say(f"Nothing mentions {whom}.")
    else:
        say("This would erase " if erasure.dry_run else "Erased ", (whom, "bold"), ":")
        for kind, count in {"events": erasure.events, **erasure.others}.items():
            say(f"  {kind}: {count:,}")
    for remark in erasure.remarks:
        say((remark, "yellow"))


def _side(side: "DuplicateSide") -> list[tuple[str, str]]:
    return [(side.name, "bold"), (f" ({f'id {side.id}, ' if side.id else ''}{counted(side.events, 'event')})", "dim")]


def _merge_command(pair: "Duplicate", namespace: str) -> str:
    of = ["--of", "relations"] if pair.kind == "relation" else ["--of", "ids"] if "subject_id" in pair.merge else []
    where = [] if namespace == "default" else ["--namespace", namespace]
    names = [value for name, value in pair.merge.items() if name not in ("op", "namespace")]
    return shlex.join(["ripplewire", "alias", *of, *where, *(["--"] * any(n.startswith("-") for n in names)), *names])
