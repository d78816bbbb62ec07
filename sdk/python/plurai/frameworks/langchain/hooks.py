"""Intercepting by name at `BaseTool.run`, which every LangChain tool passes, however and whenever it was built."""

from types import MethodType, ModuleType
from typing import Any
from weakref import WeakSet

from langchain_core.tools.base import BaseTool

from plurai import imports
from plurai.frameworks.hooking import around, intercept_body, is_routed
from plurai.frameworks.langchain.calls import ToolCall
from plurai.frameworks.langchain.source import is_routing
from plurai.frameworks.langchain.tools import bodies
from plurai.frameworks.tool_classes import Census, Hook
from plurai.mocking import ledger

_census = Census(lambda tool: intercept(tool) if ledger.is_controlled(tool.name) else None)
live_tools = _census.tools
_tool_nodes: WeakSet[Any] = WeakSet()


def install() -> None:
    _census.watch(BaseTool)
    around(BaseTool, "run")(_run)
    around(BaseTool, "arun")(_arun)
    imports.when_imported("langgraph.prebuilt.tool_node", _track_tool_nodes)


def intercept(tool: Any) -> None:
    for body in bodies(tool) if isinstance(tool, BaseTool) else ():
        is_own_method = isinstance(body, MethodType) and body.__self__ is tool
        target = body.__func__ if isinstance(body, MethodType) and is_own_method else body
        intercept_body(target, tool.name)


def dispatchable_tools() -> list[BaseTool]:
    return [tool for node in list(_tool_nodes) for tool in node.tools_by_name.values()]


def _run(run: Hook, tool: BaseTool, /, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    return run(_routed(tool, tool_input, kwargs.get("tool_call_id")), tool_input, *args, **kwargs)


async def _arun(arun: Hook, tool: BaseTool, /, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
    return await arun(_routed(tool, tool_input, kwargs.get("tool_call_id")), tool_input, *args, **kwargs)


def _routed(tool: BaseTool, tool_input: object, call_id: str | None) -> BaseTool:
    if not is_routed(tool.name, lambda: is_routing(tool)):
        return tool
    return ToolCall(tool, tool_input, call_id, _messages_key(tool.name)).stand_in()


def _messages_key(name: str) -> str:
    nodes = (node for node in list(_tool_nodes) if name in node.tools_by_name)
    return str(getattr(next(nodes, None), "_messages_key", "messages"))


def _track_tool_nodes(module: ModuleType) -> None:
    @around(module.ToolNode, "__init__")
    def build(original: Hook, node: object, /, *args: Any, **kwargs: Any) -> None:
        original(node, *args, **kwargs)
        _tool_nodes.add(node)
