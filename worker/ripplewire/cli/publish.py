"""The command that publishes files."""

import sys
from typing import Annotated, Literal

import typer

from ripplewire.cli.options import AsJson, Namespace, Url, connect

app = typer.Typer()


@app.command(epilog="Example: ripplewire publish changes.xlsx --map subject=Company --wait")
def publish(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="The files; - is standard input.")],
    wait: Annotated[
        bool, typer.Option("--wait", help="Return once they are recorded, and say what came of it.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what was understood. Needs no server.")] = False,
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
    namespace: Namespace = "default",
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Publish the events in files.

    It reads JSON Lines, JSON, CSV, TSV or xlsx, gzipped or not, and the edits of an MQuAKE or CounterFact file.
    A bad row is reported and the good ones go through. Publishing a file twice is harmless.
    """
    from ripplewire.cli.publishing import DryRun, Publication
    from ripplewire_producers.sources.files.columns import ColumnMap
    from ripplewire_producers.sources.files.encoding import check_encoding
    from ripplewire_producers.sources.files.reading import FileOptions

    if encoding:
        check_encoding(encoding)
    if "-" in files and sys.stdin.isatty():
        print("Reading standard input; end it with Ctrl-D.", file=sys.stderr)
    options = FileOptions(namespace, source, ColumnMap(pairs or ()), date_order, years_from, encoding, sheet)
    run = DryRun(options, as_json) if dry_run else Publication(options, as_json, connect(url), wait)
    for name in files:
        run.read(name)
    run.report()
    if run.has_failures:
        raise typer.Exit(1)
