"""Recognising the SDK's tools, and their parts."""

import re
from collections.abc import Callable
from typing import Any

from agents import CustomTool, FunctionTool, RunContextWrapper, ShellTool

from plurai.frameworks.hooking import intercept_body


def tool_name(value: Any) -> str | None:
    # `isinstance` would consult `__class__`, which makes a lazy proxy load.
    return str(value.name) if issubclass(type(value), FunctionTool | CustomTool | ShellTool) else None


def body_of(tool: object) -> Callable[..., Any] | None:
    """The function that was given to `function_tool`."""
    return getattr(tool, "__wrapped__", None)


def intercept(tool: Any) -> None:
    invoke = getattr(tool, "on_invoke_tool", None)
    # Under another name, a hand-written `on_invoke_tool` may serve several tools.
    if body := body_of(tool) or (invoke if getattr(invoke, "__name__", None) == tool.name else None):
        intercept_body(body, tool.name)


def is_routing(tool: Any) -> bool:
    """An agent as a tool, whose own tools have modes, or the SDK's stand-in for structured output."""
    return isinstance(tool, FunctionTool) and (tool._is_agent_tool or not tool._emit_tool_origin)


def is_injected(hint: object) -> bool:
    if isinstance(hint, str):
        return bool(re.search(r"\b(RunContextWrapper|ToolContext)\b", hint))
    kind = getattr(hint, "__origin__", hint)
    return isinstance(kind, type) and issubclass(kind, RunContextWrapper)
