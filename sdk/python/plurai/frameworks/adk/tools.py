"""Recognising ADK's tools, and their parts."""

import re
from collections.abc import Callable
from typing import Any

from google.adk.agents.readonly_context import ReadonlyContext
from google.adk.tools.base_tool import BaseTool

from plurai.frameworks.hooking import intercept_body

#: The modules of ADK whose tools run other agents, or touch only the session.
_DELEGATING = {"agent_tool", "google_search_agent_tool", "_node_tool"}
_STEERING = _DELEGATING | {
    "_finish_task_tool",
    "_request_input_tool",
    "exit_loop_tool",
    "get_user_choice_tool",
    "load_artifacts_tool",
    "load_memory_tool",
    "set_model_response_tool",
    "transfer_to_agent_tool",
}


def tool_name(value: Any) -> str | None:
    # `isinstance` would consult `__class__`, which makes a lazy proxy load.
    return getattr(value, "name", None) if issubclass(type(value), BaseTool) else None


def body_of(tool: object) -> Callable[..., Any] | None:
    return getattr(tool, "func", None)


def intercept(tool: Any) -> None:
    if body := body_of(tool):
        intercept_body(body, tool.name)


def is_routing(tool: Any) -> bool:
    return is_hosted(tool) or _home(tool) in _STEERING


def is_hosted(tool: BaseTool) -> bool:
    """It has no code to run here, like `google_search`, which the model's provider runs."""
    return _home(tool) == "base_tool"


def delegates(tool: BaseTool) -> bool:
    return _home(tool) in _DELEGATING


def is_injected(hint: object) -> bool:
    if isinstance(hint, str):
        return bool(re.search(r"\b(Tool|Callback)Context\b", hint))
    return isinstance(hint, type) and issubclass(hint, ReadonlyContext)


def _home(tool: BaseTool) -> str | None:
    """The module of ADK that holds the tool's code, if any does."""
    module = str(getattr(body_of(tool) or type(tool).run_async, "__module__", ""))
    return module.rpartition(".")[2] if module.startswith("google.adk.") else None
