"""Intercepting by name at each tool's `stream`, behind the agent's hooks and interventions."""

from collections.abc import AsyncIterator
from typing import Any

from strands.tools.decorator import DecoratedFunctionTool
from strands.tools.tools import PythonAgentTool
from strands.types.tools import AgentTool, ToolUse

from plurai.frameworks.hooking import is_routed
from plurai.frameworks.strands.calls import ToolCall
from plurai.frameworks.strands.tools import intercept, is_routing
from plurai.frameworks.tool_classes import Census, Hook, around_each

_census = Census(intercept)
live_tools = _census.tools


def install() -> None:
    _census.watch(DecoratedFunctionTool)
    _census.watch(PythonAgentTool)
    around_each(AgentTool, "stream", _stream)


def _stream(stream: Hook, tool: AgentTool, /, tool_use: ToolUse, invocation_state: Any, **kwargs: Any) -> Any:
    def real() -> Any:
        return stream(tool, tool_use, invocation_state, **kwargs)

    async def routed() -> AsyncIterator[Any]:
        for event in await ToolCall(tool, tool_use, invocation_state.get("agent")).events(real):
            yield event

    return routed() if is_routed(tool.tool_name, lambda: is_routing(tool)) else real()
