"""Intercepting by name at `BaseTool.run`, which every LangChain tool passes, however and whenever it was built."""

import functools
from types import MethodType, ModuleType
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from langchain_core.tools.base import BaseTool

from plurai import imports
from plurai.frameworks.hooking import intercept_body, is_routed
from plurai.frameworks.langchain.calls import ToolCall
from plurai.frameworks.langchain.source import is_routing
from plurai.frameworks.langchain.tools import bodies
from plurai.mocking import ledger

_tools: WeakValueDictionary[int, BaseTool] = WeakValueDictionary()
_tool_nodes: WeakSet[Any] = WeakSet()


def install() -> None:
    build, run, arun = BaseTool.__init__, BaseTool.run, BaseTool.arun

    @functools.wraps(build)
    def build_and_track(self: BaseTool, *args: Any, **kwargs: Any) -> None:
        build(self, *args, **kwargs)
        _tools[id(self)] = self
        if ledger.is_controlled(self.name):
            intercept(self)

    @functools.wraps(run)
    def routed_run(self: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return run(_routed(self, tool_input, kwargs.get("tool_call_id")), tool_input, *args, **kwargs)

    @functools.wraps(arun)
    async def routed_arun(self: BaseTool, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
        return await arun(_routed(self, tool_input, kwargs.get("tool_call_id")), tool_input, *args, **kwargs)

    for name, method in (("__init__", build_and_track), ("run", routed_run), ("arun", routed_arun)):
        setattr(BaseTool, name, method)
    imports.when_imported("langgraph.prebuilt.tool_node", _track_tool_nodes)


def intercept(tool: Any) -> None:
    for body in bodies(tool) if isinstance(tool, BaseTool) else ():
        is_own_method = isinstance(body, MethodType) and body.__self__ is tool
        target = body.__func__ if isinstance(body, MethodType) and is_own_method else body
        intercept_body(target, tool.name)


def live_tools() -> list[BaseTool]:
    return list(_tools.values())


def dispatchable_tools() -> list[BaseTool]:
    return [tool for node in list(_tool_nodes) for tool in node.tools_by_name.values()]


def _routed(tool: BaseTool, tool_input: object, call_id: str | None) -> BaseTool:
    if not is_routed(tool.name, lambda: is_routing(tool)):
        return tool
    return ToolCall(tool, tool_input, call_id, _messages_key(tool.name)).stand_in()


def _messages_key(name: str) -> str:
    nodes = (node for node in list(_tool_nodes) if name in node.tools_by_name)
    return str(getattr(next(nodes, None), "_messages_key", "messages"))


def _track_tool_nodes(module: ModuleType) -> None:
    build = module.ToolNode.__init__

    @functools.wraps(build)
    def build_and_track(self: Any, *args: Any, **kwargs: Any) -> None:
        build(self, *args, **kwargs)
        _tool_nodes.add(self)

    module.ToolNode.__init__ = build_and_track
