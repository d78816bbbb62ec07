"""The tools that run in this process, intercepted by name at their handlers. Importing this installs it."""

from collections.abc import Callable
from typing import Any
from weakref import WeakSet

import claude_agent_sdk
from claude_agent_sdk import SdkMcpTool

from plurai.errors import ToolError
from plurai.frameworks import mcp_content
from plurai.frameworks.hooking import NamedCall, around, intercept_body, is_routed
from plurai.frameworks.tool_classes import Census
from plurai.mocking import ledger
from plurai.values import to_text

_servers: WeakSet[Any] = WeakSet()


class HandlerCall(NamedCall):
    def present(self, result: Any) -> Any:
        return {"content": [mcp_content.text_block(result)]}

    def present_error(self, error: ToolError) -> Any:
        return {**self.present(super().present_error(error)), "is_error": True}

    def observable(self, returned: Any) -> Any:
        result = mcp_content.result_in(returned)
        return f"Error: {to_text(result)}" if isinstance(returned, dict) and returned.get("is_error") else result


async def never(*_: object) -> Any:
    raise AssertionError("a mock tool's body never runs")


def tool_name(value: Any) -> str | None:
    # `isinstance` would consult `__class__`, which makes a lazy proxy load.
    return str(value.name) if issubclass(type(value), SdkMcpTool) else None


def intercept(tool: Any) -> None:
    body = getattr(tool.handler, "body", tool.handler)
    # Under another name, a handler may serve several tools.
    if getattr(body, "__name__", None) == tool.name:
        intercept_body(body, tool.name)


def is_intercepted(server: Any) -> bool:
    """Whether an entry of `mcp_servers` came from `create_sdk_mcp_server`."""
    return isinstance(server, dict) and server.get("instance") in _servers


def _route(tool: SdkMcpTool[Any]) -> None:
    name, body = tool.name, tool.handler

    async def handle(given: dict[str, Any]) -> Any:
        if not is_routed(name):
            return await body(given)
        schema = claude_agent_sdk._build_input_schema(tool)
        return await HandlerCall(name, given, schema, body).arun(lambda: body(given))

    vars(handle)["body"] = body
    tool.handler = handle
    if ledger.is_controlled(name):
        intercept(tool)


_census = Census(_route)
_census.watch(SdkMcpTool)
live_tools = _census.tools


@around(claude_agent_sdk, "build_tool_server")
def _build_server(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    _servers.add(server := original(*args, **kwargs))
    return server
