"""One call of a Strands tool, as the events of its stream."""

from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import suppress
from typing import Any

from strands.interrupt import InterruptException
from strands.tools.decorator import DecoratedFunctionTool
from strands.types._events import ToolInterruptEvent, ToolResultEvent
from strands.types.tools import AgentTool, ToolContext, ToolUse

from plurai.errors import ToolError
from plurai.frameworks.hooking import NamedCall
from plurai.frameworks.strands.tools import body_of
from plurai.mocking.dispatch import error_text
from plurai.values import to_text


class ToolCall(NamedCall):
    def __init__(self, tool: AgentTool, use: ToolUse, agent: Any) -> None:
        given = use.get("input") or {}
        is_decorated = isinstance(tool, DecoratedFunctionTool)
        schema = tool.tool_spec["inputSchema"]
        # Any other function returns a ToolResult, whatever is in it.
        body = body_of(tool) if is_decorated else None
        super().__init__(tool.tool_name, given, schema.get("json", schema), body, agent and agent.state.set)
        self._tool, self._use, self._agent = tool, use, agent

    async def events(self, real: Callable[[], AsyncIterator[Any]]) -> list[Any]:
        events: list[Any] = []

        async def drain() -> Any:
            async for event in real():
                events.append(event)
                if isinstance(event, ToolInterruptEvent):
                    raise InterruptException(event.interrupts[0])
            return _outcome(events[-1]) if events else None

        if self.spec.is_mock:
            try:
                return [self._refusal() or await self.arun(drain)]
            except InterruptException as pause:
                return [ToolInterruptEvent(self._use, [pause.interrupt])]
        # Strands reports these two as events. They are raised only for the journal's sake.
        with suppress(_Failed):
            try:
                await self.arun(drain)
            except InterruptException:
                if not events or not isinstance(events[-1], ToolInterruptEvent):
                    raise
        return events

    def present(self, result: Any) -> ToolResultEvent:
        value = super().present(result)
        if isinstance(value, dict) and "status" in value and isinstance(value.get("content"), list):
            return self._result(value["status"], value["content"])
        return self._result("success", [{"text": to_text(value)}])

    def present_error(self, error: ToolError) -> ToolResultEvent:
        return self._result("error", [{"text": error_text(error)}])

    def ask(self, question: dict[str, Any]) -> object:
        if self._agent is None:
            return super().ask(question)
        return ToolContext(self._use, self._agent, {}).interrupt("mockyard-approval", question)

    def present_refusal(self, text: str) -> ToolResultEvent:
        return self._result("error", [{"text": text}])

    def _refusal(self) -> ToolResultEvent | None:
        """Strands validates and converts a decorated function's input before its body would run."""
        if isinstance(self._tool, DecoratedFunctionTool):
            try:
                valid = self._tool._metadata.validate_input(dict(self._given))
            except ValueError as error:
                return self.present_error(ToolError("invalid_arguments", str(error)))
            self._given = {name: value for name, value in valid.items() if name in self._given}
        return None

    def _result(self, status: Any, content: Any) -> ToolResultEvent:
        use_id = self._use.get("toolUseId", "unknown")
        return ToolResultEvent({"toolUseId": use_id, "status": status, "content": content})


class _Failed(ToolError):
    pass


def _outcome(last: Any) -> Any:
    result = last.tool_result if isinstance(last, ToolResultEvent) else last
    blocks = result.get("content", ()) if isinstance(result, Mapping) else ()
    values = [block.get("json", block.get("text", block)) for block in blocks]
    if isinstance(result, Mapping) and result.get("status") == "error":
        error = getattr(last, "exception", None)
        raise _Failed(type(error).__name__ if error else "tool_error", str(error or "\n".join(map(to_text, values))))
    return values[0] if len(values) == 1 else values
