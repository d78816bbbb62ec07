"""One call of a LlamaIndex tool."""

import copy
from typing import Any

from llama_index.core.tools import BaseTool, FunctionTool, ToolOutput
from workflows.events import HumanResponseEvent, InputRequiredEvent

from plurai.errors import ToolError
from plurai.frameworks.hooking import NamedCall
from plurai.frameworks.llamaindex.tools import body_of
from plurai.mocking.dispatch import error_text
from plurai.values import to_text


class ToolCall(NamedCall):
    """`run` gives a `ToolOutput`, or a copy of a `FunctionTool` whose function returns the mock's result.

    Calling that copy leaves the result's wording, and the tool's callback, to LlamaIndex.
    """

    def __init__(self, tool: BaseTool, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        schema = tool.metadata.get_parameters_dict()
        shown = schema.get("properties", {})
        given = {**dict(zip(shown, args, strict=False)), **kwargs}
        self._context = given.pop(getattr(tool, "ctx_param_name", None), None)
        for fixed in getattr(tool, "partial_params", {}).keys() - shown.keys():
            given.pop(fixed, None)
        self._tool = tool
        self._updates: dict[str, Any] = {}
        super().__init__(tool.metadata.get_name(), given, schema, body_of(tool))

    def write_state(self, updates: dict[str, Any]) -> bool:
        self._updates = updates
        return self._context is not None

    async def aask(self, question: dict[str, Any]) -> object:
        if self._context is None:
            return self.ask(question)
        # Without the requirement, one answer would settle every call that is waiting.
        answer = await self._context.wait_for_event(
            HumanResponseEvent,
            waiter_event=InputRequiredEvent(**question),
            requirements={"tool_calls": question["tool_calls"]},
        )
        return answer.get("response")

    def present_refusal(self, text: str) -> ToolOutput:
        return self._output(text, text, is_error=True)

    async def store_state(self) -> None:
        if self._updates and self._context is not None:
            async with self._context.store.edit_state() as stored:
                stored["state"] = {**stored.get("state", {}), **self._updates}

    def present(self, result: Any) -> FunctionTool | ToolOutput:
        value = super().present(result)
        if not isinstance(self._tool, FunctionTool):
            return self._output(to_text(value), value)

        async def answer(*_: object, **__: object) -> Any:
            return value

        stand_in = copy.copy(self._tool)
        vars(stand_in).update(_fn=lambda *_, **__: value, _async_fn=answer, _is_stand_in=True)
        return stand_in

    def present_error(self, error: ToolError) -> ToolOutput:
        return self._output(error_text(error), error_text(error), is_error=True)

    def observable(self, returned: Any) -> Any:
        if not isinstance(returned, ToolOutput):
            return returned
        return returned.raw_output if isinstance(self._tool, FunctionTool) else returned.content

    def _output(self, text: str, raw: object, is_error: bool = False) -> ToolOutput:
        return ToolOutput(self.spec.name, text, raw_input=dict(self._given), raw_output=raw, is_error=is_error)
