"""Recognising LlamaIndex's tools, and their parts."""

from collections.abc import Callable
from typing import Any, get_origin

from llama_index.core.tools import BaseTool, FunctionTool
from workflows import Context
from workflows.runtime.types.results import WaitingForEvent

from plurai.frameworks.hooking import intercept_body
from plurai.mocking import ledger

#: Where the functions behind a handoff and behind structured output are.
_STEERING = ("llama_index.core.agent.workflow.", "llama_index.core.program.")


def tool_name(value: Any) -> str | None:
    return value.metadata.name if issubclass(type(value), BaseTool) else None


def body_of(tool: object) -> Callable[..., Any] | None:
    return tool.real_fn if isinstance(tool, FunctionTool) else None


def intercept(tool: object) -> None:
    if (name := tool_name(tool)) and ledger.is_controlled(name) and (body := body_of(tool)):
        intercept_body(body, name)


def is_routing(tool: object) -> bool:
    return str(getattr(body_of(tool), "__module__", "")).startswith(_STEERING)


def is_injected(hint: object) -> bool:
    return (get_origin(hint) or hint) is Context


def is_control_flow(error: Exception) -> bool:
    return isinstance(error, WaitingForEvent)
