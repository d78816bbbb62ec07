"""Intercepting by name where the SDK runs a tool, however and whenever it was built. Importing this installs it."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import agents
from agents import CustomTool, FunctionTool, ShellTool
from agents.run_internal import tool_actions, tool_execution

from plurai.frameworks.hooking import NamedCall, around, is_routed
from plurai.frameworks.openai_agents.calls import stand_in, write
from plurai.frameworks.openai_agents.tools import intercept, is_routing
from plurai.frameworks.tool_classes import Census
from plurai.frameworks.unmockable import refuse_if_mock
from plurai.mocking import ledger
from plurai.values import to_text

#: They act on the world, in calls that have no place for a mock's result.
_NEED_CONSENT = (agents.ApplyPatchTool, agents.ComputerTool, agents.HostedMCPTool, agents.LocalShellTool)

_census = Census(lambda tool: intercept(tool) if ledger.is_controlled(tool.name) else None)
_census.watch(FunctionTool)
live_tools = _census.tools


@around(agents.tool, "_invoke_function_tool_with_metadata")
@around(tool_execution, "_invoke_function_tool_with_metadata")
async def _invoke(original: Callable[..., Any], *, function_tool: FunctionTool, **rest: Any) -> Any:
    is_ours = is_routed(function_tool.name, lambda: is_routing(function_tool))
    return await original(function_tool=stand_in(function_tool) if is_ours else function_tool, **rest)


@around(tool_actions.CustomToolAction, "execute")
async def _run_custom(original: Callable[..., Any], *, call: Any, **rest: Any) -> Any:
    tool: CustomTool = call.custom_tool
    _route(tool, "on_invoke_tool", lambda run, text: (run, {"input": text}))
    return await original(call=call, **rest)


@around(tool_actions.ShellAction, "execute")
async def _run_shell(original: Callable[..., Any], *, call: Any, **rest: Any) -> Any:
    tool: ShellTool = call.shell_tool
    _route(tool, "executor", lambda request: (request.ctx_wrapper, {"commands": request.data.action.commands}))
    return await original(call=call, **rest)


@around(agents.AgentBase, "get_all_tools")
async def _offer(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Checks the tools that cannot be intercepted before the model sees them, as its provider runs some."""
    tools = await original(*args, **kwargs)
    for tool in tools:
        is_local_shell = isinstance(tool, ShellTool) and tool.executor is not None
        is_hooked = is_local_shell or isinstance(tool, FunctionTool | CustomTool)
        if not is_hooked and is_routed(tool.name, functools.partial(_is_harmless, tool)):
            refuse_if_mock(tool.name, tool)
    return tools


def _is_harmless(tool: object) -> bool:
    return not isinstance(tool, _NEED_CONSENT)


def _route(tool: CustomTool | ShellTool, field: str, read: Callable[..., tuple[Any, dict[str, Any]]]) -> None:
    """Wraps the function in `field`, once. `read` finds the run's context and the arguments in its parameters."""
    real = getattr(tool, field)
    if real is None or hasattr(real, "is_routed"):
        return

    async def invoke(*parameters: Any) -> Any:
        async def run_real() -> Any:
            returned = real(*parameters)
            return await returned if inspect.isawaitable(returned) else returned

        if not is_routed(tool.name):
            return await run_real()
        run, given = read(*parameters)
        call = NamedCall(tool.name, given, state=functools.partial(write, run))
        returned = await call.arun(run_real)
        return to_text(returned) if call.spec.is_mock else returned

    vars(invoke)["is_routed"] = True
    setattr(tool, field, invoke)
