"""A query, and the user's own ref, as several commands take them."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from ripplewire_producers.errors import InvalidInput
from ripplewire_producers.text import load_json

QueryText = Annotated[str | None, typer.Option(help="JSON as in docs/queries.md, a file that has it, or - for stdin.")]
Ref = Annotated[str | None, typer.Option(help="Your own reference, such as an article's id. See `ripplewire stale`.")]


def read_query(written: str) -> dict[str, Any]:
    document: str | bytes = written
    if not written.lstrip().startswith(("{", "[")):
        try:
            document = sys.stdin.buffer.read() if written == "-" else Path(written).read_bytes()
        except OSError as error:
            raise InvalidInput("QUERY", f"is not JSON, nor a file that can be read ({error.strerror})") from None
    query = load_json(document)
    if not isinstance(query, dict):
        raise InvalidInput("QUERY", "must be a JSON object, with `match` and `give`")
    return query
