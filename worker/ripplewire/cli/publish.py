"""The command that publishes files."""

import sys
from typing import Annotated, Any, Literal

import typer

from ripplewire.cli.options import AsJson, Namespace, Url, connect
from ripplewire_producers.errors import InvalidInput

app = typer.Typer()


def _wide(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="Wide tables")


@app.command(epilog="Example: ripplewire publish changes.xlsx --map subject=Company --wait")
def publish(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="The files; - is standard input.")],
    wait: Annotated[
        bool, typer.Option("--wait", help="Return once they are recorded, and say what came of it.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what was understood, or what differs.")] = False,
    pairs: Annotated[
        list[str] | None, typer.Option("--map", metavar="FIELD=COLUMN", help="Read a field from this column.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy"] | None, typer.Option(help="How to read 03/04/2025. Default: as other dates show.")
    ] = None,
    years_from: Annotated[
        int | None, typer.Option(metavar="YEAR", min=1, max=9900, help="The first year that two digits can mean.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="Default: UTF-8, UTF-16 or Windows-1252, as found.")] = None,
    sheet: Annotated[str | None, typer.Option(help="Default: every visible sheet that has a header.")] = None,
    source: Annotated[str | None, typer.Option(help="Who reports the rows that name no source.")] = None,
    op: Annotated[
        Literal["set", "add"] | None, typer.Option(help="For the rows that name none. `add` keeps the other values.")
    ] = None,
    valid_from: Annotated[
        str | None, typer.Option("--from", metavar="DATE", help="When the rows that name no start take effect.")
    ] = None,
    embargo_until: Annotated[
        str | None, typer.Option(metavar="DATE", help="Hold back the rows that name no embargo until then.")
    ] = None,
    key: Annotated[str | None, _wide("--key", "COLUMN", "The column of names. Each other one is a relation.")] = None,
    key_id: Annotated[str | None, _wide("--key-id", "COLUMN", "The column of stable ids.")] = None,
    only: Annotated[list[str] | None, _wide("--column", "COLUMN", "Read only this column. Repeatable.")] = None,
    skip: Annotated[list[str] | None, _wide("--skip", "COLUMN", "Leave this column out. Repeatable.")] = None,
    rename: Annotated[list[str] | None, _wide("--rename", "COLUMN=RELATION", "Name a column's relation.")] = None,
    split: Annotated[
        list[str] | None, _wide("--split", "COLUMN[=SEPARATOR]", "Split its cells into values. Default: at semicolons.")
    ] = None,
    snapshot: Annotated[
        bool, typer.Option("--snapshot", help="The table is all that --source now says: publish only what changed.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Publish a snapshot even if it is empty or ends many rows.")
    ] = False,
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Publish the events in files.

    It reads JSON Lines, JSON, CSV, TSV or xlsx, gzipped or not, and the edits of an MQuAKE or CounterFact file.
    A bad row is reported and the good ones go through. Publishing a file twice is harmless.
    For a table that is exported again and again, use --snapshot.
    """
    from ripplewire.cli.publishing import DryRun, Publication
    from ripplewire_producers.sources.dates import iso_date
    from ripplewire_producers.sources.files.encoding import check_encoding
    from ripplewire_producers.sources.files.reading import FileOptions
    from ripplewire_producers.sources.files.wide import column_map

    if encoding:
        check_encoding(encoding)
    layout = {"columns": only or [], "skip": skip or [], "rename": rename or [], "split": split or []}
    columns = column_map(pairs or [], key, key_id, *layout.values())
    valid_from = valid_from and iso_date(valid_from, "--from", date_order, years_from)
    embargo_until = embargo_until and iso_date(embargo_until, "--embargo-until", date_order, years_from)
    how: dict[str, Any] = {"namespace": namespace, "source": source, "op": op, "valid_from": valid_from}
    how |= {"date_order": date_order, "years_from": years_from, "encoding": encoding, "sheet": sheet}
    if "-" in files and sys.stdin.isatty():
        print("Reading standard input; end it with Ctrl-D.", file=sys.stderr)
    if snapshot:
        from ripplewire.cli.snapshots import run_snapshot
        from ripplewire_producers.snapshots import snapshot_request

        _check_snapshot(files, source, embargo_until)
        request = snapshot_request(**how, **layout, key=key, key_id=key_id, map=pairs or [], dry_run=dry_run, force=yes)
        raise typer.Exit(0 if run_snapshot(connect(url), files[0], request, as_json) else 1)
    options = FileOptions(**how, columns=columns, embargo_until=embargo_until)
    run = DryRun(options, as_json) if dry_run else Publication(options, as_json, connect(url), wait)
    for name in files:
        run.read(name)
    run.report()
    if run.has_failures:
        raise typer.Exit(1)


def _check_snapshot(files: list[str], source: str | None, embargo_until: str | None) -> None:
    if not source:
        raise InvalidInput("--snapshot", "needs --source, since the table is compared with what that source last said")
    if len(files) > 1:
        raise InvalidInput("--snapshot", "takes one file, which is all that the source says; join them first")
    if embargo_until:
        raise InvalidInput("--snapshot", "cannot be held back with --embargo-until; publish it when the embargo ends")
