"""Recognising LangChain's tools, and their parts."""

import re
import sys
from collections.abc import Callable
from typing import Any, get_args

from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.tools.base import BaseTool

_INJECTED = re.compile(r"\b(RunnableConfig|ToolRuntime|Injected[A-Z]\w+|\w*CallbackManager\w*)\b")


def tool_name(value: Any) -> str | None:
    # `isinstance` would consult `__class__`, which makes a lazy proxy load.
    if issubclass(type(value), BaseTool):
        return str(value.name)
    if issubclass(type(value), type) and issubclass(value, BaseTool):
        name = value.model_fields["name"].default
        return name if isinstance(name, str) else None
    return None


def bodies(tool: BaseTool) -> list[Callable[..., Any]]:
    """The code that the tool's author wrote: its functions, or its class's methods."""
    functions = [getattr(tool, field, None) for field in ("func", "coroutine")]
    methods = [
        getattr(tool, name) for name in ("_run", "_arun") if getattr(type(tool), name) is not vars(BaseTool)[name]
    ]
    return [function for function in functions if callable(function)] or methods


def needs_loop(runnable: Any) -> bool:
    """Whether a tool, a node or a step can only be awaited."""
    if any(map(needs_loop, getattr(runnable, "steps", ()))):
        return True
    return getattr(runnable, "func", None) is None and any(getattr(runnable, f, None) for f in ("afunc", "coroutine"))


def is_injected(hint: object) -> bool:
    """By name, as a hint may be a text that does not resolve, and LangGraph may not be installed."""
    if isinstance(hint, str):
        return bool(_INJECTED.search(hint))
    kind = getattr(hint, "__origin__", hint)
    bases = (kind if isinstance(kind, type) else type(kind)).__mro__
    inner = (argument for argument in get_args(hint) if not isinstance(argument, str))
    return any(_INJECTED.fullmatch(base.__name__) for base in bases) or any(map(is_injected, inner))


def is_envelope(kind: type) -> bool:
    return issubclass(kind, ToolOutputMixin)


def is_control_flow(error: Exception) -> bool:
    errors = sys.modules.get("langgraph.errors")
    return errors is not None and isinstance(error, errors.GraphBubbleUp)
