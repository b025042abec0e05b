"""The tools as an MCP server, for either transport."""

import json
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from inspect import cleandoc
from typing import Any, NamedTuple

import mcp.types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

from ripplewire.assistants import arguments, tools
from ripplewire.assistants.namespaces import home_namespace
from ripplewire.assistants.schemas import parse, schema_of
from ripplewire_producers.client import AsyncClient
from ripplewire_producers.errors import NotFound, RipplewireError, Unavailable


class _Tool(NamedTuple):
    takes: type[arguments.Arguments]
    run: Callable[[AsyncClient, str, Any], Awaitable[tools.Json]]
    writes: bool = False


_TOOLS = {
    "describe": _Tool(arguments.Describe, tools.describe),
    "query": _Tool(arguments.RunQuery, tools.query),
    "ask": _Tool(arguments.Ask, tools.ask),
    "history": _Tool(arguments.ReadHistory, tools.history),
    "recent_changes": _Tool(arguments.RecentChanges, tools.recent_changes),
    "propose_edit": _Tool(arguments.ProposeEdit, tools.propose_edit, writes=True),
}


def mcp_server(client: AsyncClient, namespace: str | None) -> Server[Any]:
    """`namespace` is for calls that name none. With None it is `default`, or the key's own if it lacks that one."""

    async def list_tools(_context: object, _params: object) -> types.ListToolsResult:
        try:
            may_write = (await client.get("/v1/session"))["scope"] != "read"
        except Unavailable:
            may_write = False  # The service may start after its assistant does; until then each call says so.
        except RipplewireError as error:
            raise MCPError(types.INVALID_REQUEST, str(error)) from None
        return types.ListToolsResult(
            tools=[_listed(name) for name, tool in _TOOLS.items() if may_write or not tool.writes]
        )

    async def call_tool(_context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if not (tool := _TOOLS.get(params.name)):
                raise NotFound(f"there is no tool {params.name[:60]!r}")
            given = parse(tool.takes, params.arguments or {})
            reply = await tool.run(client, given.namespace or namespace or await _own_namespace(client), given)
        except RipplewireError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        text = json.dumps({name: part for name, part in reply.items() if part}, ensure_ascii=False)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    return Server(
        "ripplewire",
        version=version("ripplewire"),
        instructions=arguments.INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


async def serve_standard_input(url: str | None, namespace: str | None) -> None:
    async with AsyncClient(url) as client, stdio_server() as (incoming, outgoing):
        server = mcp_server(client, namespace)
        await server.run(incoming, outgoing, server.create_initialization_options())


def _listed(name: str) -> types.Tool:
    tool = _TOOLS[name]
    return types.Tool(
        name=name,
        description=cleandoc(tool.takes.__doc__ or ""),
        input_schema=schema_of(tool.takes),
        annotations=types.ToolAnnotations(
            read_only_hint=not tool.writes, destructive_hint=False, open_world_hint=False
        ),
    )


async def _own_namespace(client: AsyncClient) -> str:
    return home_namespace((await client.get("/v1/session"))["namespaces"])
