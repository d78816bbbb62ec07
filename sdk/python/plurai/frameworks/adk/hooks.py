"""Intercepting by name at each tool class's `run_async`, which agents and workflows share. Importing installs it."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from contextvars import ContextVar
from types import ModuleType
from typing import Any

from google.adk.agents.llm_agent import LlmAgent
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext

from plurai import imports
from plurai.driving import metering
from plurai.frameworks.adk.calls import ToolCall
from plurai.frameworks.adk.events import counts_in
from plurai.frameworks.adk.tools import intercept, is_hosted, is_routing
from plurai.frameworks.hooking import around, intercept_body, is_routed
from plurai.frameworks.tool_classes import Census, around_each
from plurai.frameworks.unmockable import refuse_if_mock
from plurai.mocking import ledger

_census = Census(lambda tool: intercept(tool) if ledger.is_controlled(tool.name) else None)
live_tools = _census.tools
#: The call in progress, which passes the hook again with each `super().run_async`.
_entered: ContextVar[tuple[int, int] | None] = ContextVar("plurai.adk", default=None)


async def _run(
    original: Callable[..., Any], tool: BaseTool, *, args: dict[str, Any], tool_context: ToolContext, **rest: Any
) -> Any:
    def real() -> Any:
        return original(tool, args=args, tool_context=tool_context, **rest)

    call = (id(tool), id(tool_context))
    if _entered.get() == call or not is_routed(tool.name, lambda: is_routing(tool)):
        return await real()
    token = _entered.set(call)
    try:
        return await ToolCall(tool, args, tool_context).arun(real)
    finally:
        _entered.reset(token)


@around(LlmAgent, "model_post_init")
def _build_agent(original: Callable[..., None], agent: LlmAgent, context: object) -> None:
    """ADK makes tools of plain functions only in the first turn, which is after the check of what is intercepted."""
    original(agent, context)
    for tool in agent.tools:
        if isinstance(tool, BaseTool) and is_hosted(tool):
            refuse_if_mock(tool.name, tool)
        elif callable(tool) and ledger.is_controlled(name := getattr(tool, "__name__", "")):
            intercept_body(tool, name)


def _meter(module: ModuleType) -> None:
    """Gemini's client is not one that the core counts."""

    @around(module.Gemini, "generate_content_async")
    async def generate(original: Callable[..., Any], model: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        entry: dict[str, Any] = {}
        async with aclosing(original(model, *args, **kwargs)) as responses:
            async for response in responses:
                if counts := counts_in(response):  # A stream repeats them, as they grow.
                    entry = entry or metering.record(counts, response.model_version or model.model)
                    entry.update(counts)
                yield response


_census.watch(BaseTool)
_census.watch(FunctionTool)  # Which has its function only now.
around_each(BaseTool, "run_async", _run)
imports.when_imported("google.adk.models.google_llm", _meter)
