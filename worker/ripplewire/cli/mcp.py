"""The command that an assistant starts."""

from typing import Annotated

import typer

from ripplewire.cli.options import Url

app = typer.Typer()


@app.command(epilog="Example: claude mcp add ripplewire -- ripplewire mcp")
def mcp(
    namespace: Annotated[
        str | None,
        typer.Option("--namespace", "-n", envvar="RIPPLEWIRE_NAMESPACE", help="Default: default, or the key's own."),
    ] = None,
    url: Url = None,
) -> None:
    """Serve the ledger's tools to an assistant, by MCP on standard input."""
    import asyncio

    from ripplewire.assistants.server import serve_standard_input

    asyncio.run(serve_standard_input(url, namespace))
