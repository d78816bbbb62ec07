"""Recognising Strands' tools, and their parts."""

from collections.abc import Callable
from typing import Any, get_origin

from strands import Agent, ToolContext
from strands.interrupt import InterruptException
from strands.types.tools import AgentTool

from plurai.frameworks.hooking import intercept_body
from plurai.mocking import ledger

#: Agents as tools, handoffs, structured output, and the agent's own notes and context window.
_STEERING = (
    "strands.agent.",
    "strands.multiagent.",
    "strands.tools.structured_output.",
    "strands.vended_plugins.",
    *(f"strands.vended_tools.{tool}." for tool in ("handoff_to_user", "stop", "subagent", "swarm", "graph")),
    "strands._context_manager.",
    "strands.background_tasks.",
)


def tool_name(value: Any) -> str | None:
    return value.tool_name if issubclass(type(value), AgentTool) else None


def body_of(tool: object) -> Callable[..., Any] | None:
    return getattr(tool, "_tool_func", None)


def intercept(tool: AgentTool) -> None:
    if ledger.is_controlled(tool.tool_name) and (body := body_of(tool)):
        intercept_body(body, tool.tool_name)


def is_routing(tool: object) -> bool:
    return str(getattr(body_of(tool) or type(tool), "__module__", "")).startswith(_STEERING)


def is_injected(hint: object) -> bool:
    return any((get_origin(hint) or hint) is kind for kind in (ToolContext, Agent))


def is_control_flow(error: Exception) -> bool:
    return isinstance(error, InterruptException)
