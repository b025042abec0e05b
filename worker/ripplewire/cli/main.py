"""The `ripplewire` command."""

import io
import os
import sys
from typing import Annotated

import typer

from ripplewire.cli import (
    alerts,
    archive,
    ask,
    bench,
    demo,
    demos,
    desk,
    edit,
    evaluate,
    follow,
    keys,
    mcp,
    operations,
    publish,
    read,
    review,
    run,
    stale,
    watch,
)
from ripplewire.cli.output import complain
from ripplewire_producers.errors import InvalidInput, RipplewireError

app = typer.Typer(
    help="Stream fact changes, keep every version, and get multi-hop answers that follow each edit.",
    epilog="Example: ripplewire demo",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for module in (
    demo,
    run,
    publish,
    edit,
    read,
    ask,
    watch,
    stale,
    alerts,
    review,
    desk,
    follow,
    mcp,
    demos,
    operations,
    keys,
    archive,
    evaluate,
    bench,
):
    app.add_typer(module.app)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("ripplewire"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # An ASCII terminal must not stop a command.
    try:
        app(prog_name="ripplewire")
    except RipplewireError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, InvalidInput) else 1)
    except BrokenPipeError:
        # The reader left early, as `head` does. Python would report it again while flushing.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
