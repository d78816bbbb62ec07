"""Intercepting by name where each class of tool is called."""

from typing import Any

from llama_index.core.tools import AsyncBaseTool, BaseTool, FunctionTool

from plurai.frameworks.hooking import is_routed
from plurai.frameworks.llamaindex.calls import ToolCall
from plurai.frameworks.llamaindex.tools import intercept, is_routing
from plurai.frameworks.tool_classes import Census, Hook, around_each

_census = Census(intercept)
live_tools = _census.tools


def install() -> None:
    _census.watch(FunctionTool)
    around_each(BaseTool, "__call__", _call_plain_tool)
    around_each(AsyncBaseTool, "call", _call)
    around_each(AsyncBaseTool, "acall", _acall)


def _call_plain_tool(method: Hook, tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    # An AsyncBaseTool's `__call__` goes on to `call`.
    return method(tool, *args, **kwargs) if isinstance(tool, AsyncBaseTool) else _call(method, tool, *args, **kwargs)


def _call(method: Hook, tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    if not _is_routed(tool):
        return method(tool, *args, **kwargs)
    answer = ToolCall(tool, args, kwargs).run(lambda: method(tool, *args, **kwargs))
    return method(answer, *args, **kwargs) if isinstance(answer, FunctionTool) else answer


async def _acall(method: Hook, tool: BaseTool, /, *args: Any, **kwargs: Any) -> Any:
    if not _is_routed(tool):
        return await method(tool, *args, **kwargs)
    call = ToolCall(tool, args, kwargs)
    answer = await call.arun(lambda: method(tool, *args, **kwargs))
    await call.store_state()
    return await method(answer, *args, **kwargs) if isinstance(answer, FunctionTool) else answer


def _is_routed(tool: BaseTool) -> bool:
    return not vars(tool).get("_is_stand_in") and is_routed(tool.metadata.get_name(), lambda: is_routing(tool))
