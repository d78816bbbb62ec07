"""Recognising CrewAI's tools."""

from typing import Any

from crewai.tools.base_tool import BaseTool, Tool
from crewai.utilities.string_utils import sanitize_tool_name

from plurai.frameworks.hooking import intercept_body
from plurai.mocking import ledger

_STEERING = ("crewai.tools.agent_tools.", "crewai.tools.memory_tools", "crewai.skills.")


def name_of(tool: BaseTool) -> str:
    """As the model is shown it. An MCP tool may go by its server's name for it, as CrewAI's holds the command line."""
    shown = sanitize_tool_name(tool.name)
    served = getattr(tool, "original_tool_name", None)
    return served if isinstance(served, str) and not ledger.is_controlled(shown) else shown


def tool_name(value: Any) -> str | None:
    # `isinstance` would consult `__class__`, which makes a lazy proxy load.
    if issubclass(type(value), BaseTool):
        return name_of(value)
    is_class = issubclass(type(value), type) and issubclass(value, BaseTool)
    default = value.model_fields["name"].default if is_class else None
    return sanitize_tool_name(default) if isinstance(default, str) else None


def intercept(tool: object) -> None:
    if isinstance(tool, Tool) and ledger.is_controlled(name := name_of(tool)):
        intercept_body(tool.func, name)


def is_routing(tool: object) -> bool:
    return type(tool).__module__.startswith(_STEERING)
