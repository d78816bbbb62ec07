"""One call of a function tool. The SDK still asks for approval, runs guardrails and hooks, and words exceptions."""

import copy
import functools
from collections.abc import MutableMapping
from typing import Any

from agents import FunctionTool, RunContextWrapper
from agents.tool import _parse_function_tool_json_input

from plurai.frameworks import mcp_content
from plurai.frameworks.hooking import NamedCall
from plurai.frameworks.openai_agents.tools import body_of


class FunctionCall(NamedCall):
    def __init__(self, tool: FunctionTool, run: RunContextWrapper[Any], arguments: str) -> None:
        given = _parse_function_tool_json_input(tool_name=tool.name, input_json=arguments)
        super().__init__(tool.name, given, tool.params_json_schema, body_of(tool), functools.partial(write, run))
        self._is_mcp = tool._mcp_tool_binding is not None
        self._is_agent = tool._is_agent_tool

    def present(self, result: Any) -> Any:
        presented = super().present(result)
        return mcp_content.text_block(presented) if self._is_mcp else presented

    def observable(self, returned: Any) -> Any:
        return mcp_content.result_in(returned) if self._is_mcp else returned

    def own_layers(self) -> set[str]:
        # A real agent's tools need modes of their own.
        return set() if self._is_agent else super().own_layers()


def stand_in(tool: FunctionTool) -> FunctionTool:
    """A copy of the tool whose body is a `FunctionCall`. The tool itself may be serving other runs."""
    tool = copy.copy(tool)
    # Inside the SDK's failure handling, which the copy has its own of, an exception is still one.
    invoker = getattr(tool.on_invoke_tool, "_invoke", tool.on_invoke_tool)
    owner, field = (invoker, "_invoke_tool_impl") if hasattr(invoker, "_invoke_tool_impl") else (tool, "on_invoke_tool")
    real = getattr(owner, field)

    @functools.wraps(real)
    async def invoke(run: RunContextWrapper[Any], arguments: str) -> Any:
        call = FunctionCall(tool, run, arguments)
        if call.spec.is_mock and (prepare := getattr(real, "__agents_prepare_arguments__", None)):
            # Raises for what the real tool's signature refuses, such as a number out of range.
            prepare(arguments, tool.name).owner(arguments, tool.name)
        return await call.arun(lambda: real(run, arguments))

    setattr(owner, field, invoke)
    return tool


def write(run: RunContextWrapper[Any], key: str, value: object) -> None:
    if isinstance(run.context, MutableMapping):
        run.context[key] = value
    else:
        setattr(run.context, key, value)
