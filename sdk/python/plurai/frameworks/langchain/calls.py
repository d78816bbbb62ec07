"""One call of a LangChain tool. LangChain still validates the input, runs callbacks and builds the message."""

import copy
import functools
import sys
from typing import Any, get_args

from langchain_core.messages import ToolMessage
from langchain_core.tools.base import BaseTool, ToolException, _format_output

from plurai.errors import ToolError
from plurai.frameworks.langchain.tools import bodies
from plurai.mocking import ledger
from plurai.mocking.arguments import Parameters, is_idle, spread, with_defaults
from plurai.mocking.dispatch import Dispatch, error_text
from plurai.mocking.layers import functions_in
from plurai.mocking.results import as_annotated
from plurai.values import to_text


class ToolCall(Dispatch):
    def __init__(self, tool: BaseTool, tool_input: object, call_id: str | None, messages_key: str) -> None:
        super().__init__(tool.name)
        self._tool, self._input, self._call_id, self._messages_key = tool, tool_input, call_id, messages_key
        self._parameters = Parameters(next(iter(bodies(tool)), tool._run))
        self._has_artifact = tool.response_format == "content_and_artifact"
        # Its error handler raises anything but a server's own error again.
        self._is_from_mcp = getattr(tool.handle_tool_error, "__module__", "").startswith("langchain_mcp_adapters")
        self._args: tuple[Any, ...] = ()
        self._kwargs: dict[str, Any] = {}
        self._updates: dict[str, Any] = {}

    def stand_in(self) -> BaseTool:
        """A copy of the tool whose body is this call. The tool itself may be serving other threads."""
        tool = self._tool

        @functools.wraps(tool._run)
        def run(*args: Any, **kwargs: Any) -> Any:
            self._args, self._kwargs = args, kwargs
            return self.run(lambda: tool._run(*args, **kwargs))

        @functools.wraps(tool._arun)
        async def arun(*args: Any, **kwargs: Any) -> Any:
            self._args, self._kwargs = args, kwargs
            return await self.arun(lambda: tool._arun(*args, **kwargs))

        stand_in = copy.copy(tool)
        vars(stand_in).update(_run=run, _arun=arun)
        if self.spec.is_mock and (not tool.handle_tool_error or self._is_from_mcp):
            vars(stand_in).update(handle_tool_error=True)
        return stand_in

    def arguments(self) -> dict[str, Any]:
        shown_to_model = list(self._tool.args)
        given = self._input if isinstance(self._input, dict) else {}
        if self._args:  # A single input, which LangChain passes without its name.
            names = self.spec.arguments if len(self.spec.arguments) == 1 else shown_to_model
            return dict(zip(names, self._args, strict=False))
        if isinstance(self._tool.args_schema, dict):  # Such a schema filters nothing.
            shown_to_model += given
        values = {
            name: value
            for name, value in self._kwargs.items()
            if name in shown_to_model and name not in self._parameters.injected
        }
        schema_defaults = {name: field.get("default", ...) for name, field in self._tool.args.items()}
        chosen = {
            name: value
            for name, value in values.items()
            if name in given or (value is not None and value != schema_defaults.get(name))
            if name in self.spec.arguments or not is_idle(value, schema_defaults.get(name, ...), self.spec)
        }
        bundle = spread(chosen, self.spec)
        return with_defaults(chosen, values, self.spec) if bundle is None else bundle

    def accepted(self) -> set[str]:
        return {*self._tool.args, *self._parameters.accepted(self._kwargs.values())}

    def write_state(self, updates: dict[str, Any]) -> bool:
        self._updates = updates
        return self._can_command

    def present(self, result: Any) -> Any:
        content, artifact = self._content_and_artifact(result)
        if self.spec.state_updates and self._can_command:
            message = _format_output(content, artifact, self._call_id, self._tool.name, "success")
            command = sys.modules["langgraph.types"].Command
            content, artifact = command(update={**self._updates, self._messages_key: [message]}), None
        return (content, artifact) if self._has_artifact else content

    def present_error(self, error: ToolError) -> Any:
        # A tool that handles its own errors words them too.
        is_worded_by_tool = callable(self._tool.handle_tool_error) and not self._is_from_mcp
        raise ToolException(error.message if is_worded_by_tool else error_text(error))

    def present_refusal(self, text: str) -> Any:
        message = _format_output(text, None, self._call_id, self._tool.name, "error")
        return (message, None) if self._has_artifact else message

    def observable(self, returned: Any) -> Any:
        if self._has_artifact and isinstance(returned, tuple) and len(returned) == 2:
            return {"content": returned[0], "artifact": returned[1]}
        update = getattr(returned, "update", None)  # Of a Command.
        messages = update.get(self._messages_key) if isinstance(update, dict) else None
        candidates = messages if isinstance(messages, list) else [returned]
        return next((message.content for message in candidates[::-1] if isinstance(message, ToolMessage)), returned)

    def own_layers(self) -> set[str]:
        # Two tools may share one body, which is then intercepted under the other's name.
        names = (ledger.tool_of(layer) for body in bodies(self._tool) for layer in functions_in(body))
        return {self.spec.name, *filter(None, names)}

    @property
    def _can_command(self) -> bool:
        return self._call_id is not None and "langgraph.types" in sys.modules

    def _content_and_artifact(self, result: Any) -> tuple[Any, Any]:
        hint, name = self._parameters.hints.get("return"), self.spec.name
        if not self._has_artifact:
            return as_annotated(result, hint, name), None
        is_split = isinstance(result, dict) and result.keys() == {"content", "artifact"}
        content, artifact = (result["content"], result["artifact"]) if is_split else (to_text(result), result)
        return content, as_annotated(artifact, next(iter(get_args(hint)[1:]), None), name)
