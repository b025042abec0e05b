"""Commands that work on the stores themselves: export, import, migrate and reindex."""

import gzip
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from ripplewire.cli.options import AsJson, DatabaseUrl, Home, Url, connect
from ripplewire.cli.output import counted, note, print_json, progress_bar, say
from ripplewire_producers.errors import RipplewireError, Unavailable

if TYPE_CHECKING:
    from ripplewire.core import Core
    from ripplewire_producers.client import Client

app = typer.Typer()


@app.command(epilog="Example: ripplewire export ledger.jsonl.gz")
def export(
    file: Annotated[Path, typer.Argument(help="Gzipped if it ends in .gz. Default: standard output.")] = Path("-"),
    format: Annotated[
        Literal["jsonl", "csv"] | None, typer.Option(help="Default: by the file's name. Only jsonl can be imported.")
    ] = None,
    home: Home = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Write the whole ledger to a file. Reads the database directly; the service may be running or not."""
    from ripplewire.ledger.archive import export_lines
    from ripplewire.ledger.spreadsheet import csv_lines

    core = _open(home=home, database_url=database_url, must_exist=True)
    head = core.ledger.head()
    is_csv = format == "csv" or (format is None and ".csv" in file.suffixes)
    lines = (csv_lines if is_csv else export_lines)(core.ledger, head)
    if str(file) == "-":
        sys.stdout.buffer.writelines(_encoded(lines))
        return
    # A failed export must not replace a good one.
    draft = file if file.exists() and not file.is_file() else file.with_name(file.name + ".partial")
    try:
        with gzip.open(draft, "wb", 6) if file.suffix == ".gz" else draft.open("wb") as out, progress_bar() as bar:
            out.writelines(_encoded(bar.track(lines, head + 1, description="Exporting")))
        draft.replace(file)
    except OSError as error:
        raise RipplewireError(f"cannot write {file}: {error.strerror}") from None
    note(f"Exported {counted(head, 'event')} to {file}.")


@app.command("import", epilog="Example: ripplewire import ledger.jsonl.gz --database-url postgresql://localhost/news")
def import_(
    file: Annotated[Path, typer.Argument(help="From `ripplewire export`; - is standard input.")],
    home: Home = None,
    database_url: DatabaseUrl = None,
) -> None:
    """Fill an empty ledger from an export. Positions and times of recording are kept."""
    import zlib

    from sqlalchemy.exc import IntegrityError

    from ripplewire.ledger.archive import import_lines

    try:
        with ExitStack() as stack:
            raw: Any = sys.stdin.buffer if str(file) == "-" else stack.enter_context(file.open("rb"))
            lines: BufferedIOBase = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
            ledger = _open(home=home, database_url=database_url).ledger
            imported = import_lines(ledger, stack.enter_context(progress_bar()).track(lines, description="Importing"))
    except (OSError, EOFError, zlib.error) as error:
        raise RipplewireError(f"cannot read {file}: {getattr(error, 'strerror', None) or error}") from None
    except IntegrityError:
        raise RipplewireError(
            f"{file}: two events have the same namespace, source and id; nothing was imported"
        ) from None
    except Unavailable:
        raise
    except RipplewireError as error:
        raise RipplewireError(f"{file}: {error}; nothing was imported") from None
    say(f"Imported {counted(imported, 'event')} into {ledger.database}.")


@app.command(epilog="Example: ripplewire migrate --database-url postgresql://localhost/news")
def migrate(home: Home = None, database_url: DatabaseUrl = None) -> None:
    """Bring the database's schema up to date. Every other command that opens the database does so too."""
    database = _open(home=home, database_url=database_url).database
    say(f"{database} is at schema version {database.schema_version()}.")


@app.command(epilog="Example: ripplewire reindex")
def reindex(
    offline: Annotated[bool, typer.Option("--offline", help="Rebuild in this process, with no server.")] = False,
    home: Home = None,
    url: Url = None,
    as_json: AsJson = False,
) -> None:
    """Rebuild the search index from the ledger. Facts and history stay available meanwhile."""
    with ExitStack() as stack:
        if offline:
            steps = _rebuild_here(stack.enter_context(closing(_open(home=home, must_exist=True))))
        else:
            steps = _rebuild_on_server(connect(url))
        bar = stack.enter_context(progress_bar())
        task, total = bar.add_task("Indexing"), 0
        for done, total in steps:
            bar.update(task, completed=done, total=total)
    if as_json:
        print_json({"indexed": total})
    else:
        say(f"Indexed {counted(total, 'event')}.")


def _rebuild_here(core: "Core") -> Iterator[tuple[int, int]]:
    from ripplewire.index.indexer import GENERATION
    from ripplewire.work.marks import Marks

    Marks(core.database).increment(GENERATION)
    while core.indexer.step():
        yield core.indexer.position(), core.ledger.head()


def _rebuild_on_server(client: "Client") -> Iterator[tuple[int, int]]:
    try:
        goal = client.request("POST", "/v1/reindex")["position"]
    except Unavailable as error:
        raise Unavailable(f"{error}; or add --offline") from None
    done = 0
    while done < goal:
        time.sleep(0.5)
        status = client.get("/v1/status")
        if problem := status["health"]["index"]["problem"]:
            raise Unavailable(f"{problem}; the rebuild goes on once an index worker can")
        done = min(goal, status["index_position"] or 0)
        yield done, goal


def _open(*, must_exist: bool = False, **flags: Any) -> "Core":
    from ripplewire.core import Core
    from ripplewire.logs import configure_logging
    from ripplewire.settings import load_settings

    settings = load_settings(**flags)
    configure_logging(settings.log_level)
    url = settings.ledger_url
    if must_exist and url.startswith("sqlite:///") and not Path(url.removeprefix("sqlite:///")).exists():
        raise RipplewireError(f"there is no ledger at {url.removeprefix('sqlite:///')}; check --home or --database-url")
    return Core(settings)


def _encoded(lines: Iterable[str]) -> Iterator[bytes]:
    return (line.encode() + b"\n" for line in lines)
