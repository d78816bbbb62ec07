"""One call of an ADK tool. ADK still asks for confirmation, and runs its callbacks and plugins."""

from collections.abc import Awaitable, Callable
from typing import Any

from google.adk.tools.base_tool import BaseTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext

from plurai.errors import ToolError
from plurai.frameworks import mcp_content
from plurai.frameworks.adk.tools import body_of, delegates
from plurai.frameworks.hooking import NamedCall


class _UnansweredError(Exception):
    pass


class ToolCall(NamedCall):
    def __init__(self, tool: BaseTool, args: dict[str, Any], context: ToolContext) -> None:
        schema = _schema(tool)
        if type(tool) is FunctionTool:  # It drops what its function does not take.
            args = {name: value for name, value in args.items() if name in schema.get("properties", ())}
        super().__init__(tool.name, args, schema, body_of(tool), context.state.__setitem__)
        self._is_mcp = hasattr(tool, "raw_mcp_tool")
        self._delegates = delegates(tool)
        self._context = context

    async def arun(self, real: Callable[[], Awaitable[Any]]) -> Any:
        try:
            return await super().arun(real)
        except _UnansweredError:
            # ADK pauses on a result, which the model must not be asked to follow up.
            self._context.request_confirmation(hint=f"Approve or reject this call of {self.spec.name}.")
            self._context.actions.skip_summarization = True
            return {"error": "This call is waiting for the user's approval."}

    def ask(self, question: dict[str, Any]) -> object:
        if self._context.tool_confirmation is None:
            raise _UnansweredError
        return "approve" if self._context.tool_confirmation.confirmed else "reject"

    def present_refusal(self, text: str) -> Any:
        return {"error": text}

    def present(self, result: Any) -> Any:
        presented = super().present(result)
        return {"content": [mcp_content.text_block(presented)], "isError": False} if self._is_mcp else presented

    def present_error(self, error: ToolError) -> Any:
        if self._is_mcp:
            return {"content": [mcp_content.text_block(super().present_error(error))], "isError": True}
        return {"error": error.message}  # As ADK words its own refusals.

    def observable(self, returned: Any) -> Any:
        return mcp_content.result_in(returned) if self._is_mcp else returned

    def own_layers(self) -> set[str]:
        # A real agent's tools need modes of their own.
        return set() if self._delegates else super().own_layers()


def _schema(tool: BaseTool) -> dict[str, Any]:
    declared = tool._get_declaration()
    if declared and declared.parameters:
        return declared.parameters.model_dump(exclude_none=True)
    return dict((declared and declared.parameters_json_schema) or {})
