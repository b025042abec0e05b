"""Flags that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ripplewire_producers.client import Client

Url = Annotated[str | None, typer.Option(help="The server. Default: RIPPLEWIRE_URL, else the local `ripplewire up`.")]
Home = Annotated[
    Path | None, typer.Option(help="The data folder. Default: RIPPLEWIRE_HOME, else ~/.local/share/ripplewire.")
]
DatabaseUrl = Annotated[
    str | None, typer.Option(help="The ledger. Default: RIPPLEWIRE_DATABASE_URL, else SQLite in the data folder.")
]
Namespace = Annotated[
    str, typer.Option("--namespace", "-n", envvar="RIPPLEWIRE_NAMESPACE", help="The body of knowledge.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
At = Annotated[str | None, typer.Option(metavar="DATE", help="What was true then: 2024, 2024-05-01 or an instant.")]
KnownAt = Annotated[str | None, typer.Option(metavar="DATE", help="Use only what was recorded by then.")]
Position = Annotated[int | None, typer.Option(min=0, help="Use only the events up to this ledger position.")]
SubjectId = Annotated[str | None, typer.Option(help="The subject's stable id, which tells namesakes apart.")]
Limit = Annotated[int, typer.Option(min=1, max=1000, help="How many to show.")]
Cursor = Annotated[str | None, typer.Option(help="Continue from an earlier page.")]


def connect(url: str | None) -> "Client":
    from ripplewire_producers.client import Client

    return Client(url)


def event_identities(written: str, source: str | None) -> list[tuple[str, str]]:
    """Each source and id that SOURCE/ID, or a bare id, could mean. Both may hold slashes of their own."""
    if source:
        return [(source, written)]
    slashes = [index for index, character in enumerate(written) if character == "/"]
    return [(written[:index], written[index + 1 :]) for index in slashes] + [("default", written)]
