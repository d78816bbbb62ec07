"""One call of a tool, in any of the three modes. Every kind of tool goes through here."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any

from plurai import backend, frameworks
from plurai.errors import ToolError
from plurai.frameworks import approvals
from plurai.mocking import ledger
from plurai.problem import HarnessError
from plurai.values import to_json

#: The tools whose real code is running. One tool can be intercepted at several layers, and counts once.
running: ContextVar[frozenset[str]] = ContextVar("plurai.running", default=frozenset())


def error_text(error: ToolError) -> str:
    return f"Error: {error.message}"


class Dispatch(ABC):
    """A subclass says how its kind of tool takes arguments, and gives results."""

    def __init__(self, name: str) -> None:
        self.backend = backend.require(f"the tool {name}")
        self.spec = ledger.spec_of(name, self.backend)

    @abstractmethod
    def arguments(self) -> dict[str, Any]:
        """By name, without the injected ones."""

    @abstractmethod
    def accepted(self) -> Collection[str]:
        """The names of the arguments that the real tool takes."""

    @abstractmethod
    def present(self, result: Any) -> Any:
        """The mock's result, as the real tool would have returned it."""

    def present_error(self, error: ToolError) -> Any:
        return error_text(error)

    def present_refusal(self, text: str) -> Any:
        """What the model gets for a call that the user did not approve."""
        return text

    def write_state(self, updates: dict[str, Any]) -> bool:
        """Called before `present`. False if the call has no state within reach."""
        return False

    def ask(self, question: dict[str, Any]) -> object:
        """The user's answer. Until there is one, raises what pauses the framework, which then repeats the call."""
        # Any code that a graph's node calls can pause it, so this is no one adapter's.
        if langgraph := sys.modules.get("langgraph.types"):
            with suppress(RuntimeError, KeyError):  # Outside a graph.
                return langgraph.interrupt(question)
        message = f"{self.spec.name} has `asks: true`, but nothing can pause the agent where it was called"
        hint = "That takes a LangGraph graph, or a tool of ADK, Strands or LlamaIndex. Otherwise, remove `asks`."
        self.backend.stop(HarnessError("attempt_failed", message, hint))

    async def aask(self, question: dict[str, Any]) -> object:
        return self.ask(question)

    def observable(self, returned: Any) -> Any:
        """The result in what the real tool returned."""
        return returned

    def own_layers(self) -> set[str]:
        """The names under which the real code is intercepted again, further in."""
        return {self.spec.name}

    def run(self, real: Callable[[], Any]) -> Any:
        name, args = self.spec.name, to_json(self.arguments())
        if self.spec.is_mock:
            if self.spec.asks:
                choice = self.ask(approvals.question([(name, args)]))
                if not approvals.is_approval(choice):
                    return self.present_refusal(approvals.refusal(choice))
            try:
                outcome = self.backend.call(name, args)
            except ToolError as error:
                outcome = error
            return self._deliver(args, outcome)
        try:
            with self._running():
                returned = real()
        except Exception as error:
            if not frameworks.is_control_flow(error):
                self.backend.observe(name, args, self._note(args, _as_tool_error(error)))
            raise
        self.backend.observe(name, args, self._note(args, to_json(self.observable(returned))))
        return returned

    async def arun(self, real: Callable[[], Awaitable[Any]]) -> Any:
        name, args = self.spec.name, to_json(self.arguments())
        if self.spec.is_mock:
            if self.spec.asks:
                choice = await self.aask(approvals.question([(name, args)]))
                if not approvals.is_approval(choice):
                    return self.present_refusal(approvals.refusal(choice))
            try:
                outcome = await self.backend.acall(name, args)
            except ToolError as error:
                outcome = error
            return self._deliver(args, outcome)
        try:
            with self._running():
                returned = await real()
        except Exception as error:
            if not frameworks.is_control_flow(error):
                await self.backend.aobserve(name, args, self._note(args, _as_tool_error(error)))
            raise
        await self.backend.aobserve(name, args, self._note(args, to_json(self.observable(returned))))
        return returned

    def _deliver(self, args: backend.Args, outcome: Any) -> Any:
        self._note(args, outcome)
        if not isinstance(outcome, ToolError):
            self._update_state(args, outcome)
            return self.present(outcome)
        if outcome.code == "invalid_arguments":
            self._stop_if_config_lacks(args, outcome)
        if self.spec.raises:
            raise outcome
        return self.present_error(outcome)

    def _update_state(self, args: backend.Args, result: Any) -> None:
        updates = self.spec.updates_from(args, result)
        written = updates if updates and self.write_state(updates) else {}
        for key in self.spec.state_updates:
            if key not in written:
                self.backend.notice("state_not_written", f"{self.spec.name}.{key}")

    def _stop_if_config_lacks(self, args: backend.Args, refusal: ToolError) -> None:
        """The agent is not to blame for passing an argument that the real tool takes."""
        for name in args:
            if name not in self.spec.arguments and name in self.accepted() and f"`{name}`" in refusal.message:
                message = f"{self.spec.name} takes the argument `{name}`, which its descriptor lacks"
                hint = f"Declare it under `tools.{self.spec.name}.descriptor`, with `type: any` if it is not data."
                self.backend.stop(HarnessError("attempt_failed", message, hint))

    def _note(self, args: backend.Args, outcome: Any) -> Any:
        # A copy, as the agent may change what it is given.
        result = error_text(outcome) if isinstance(outcome, ToolError) else to_json(outcome)
        self.backend.trail.append({"tool": self.spec.name, "args": args, "result": result})
        return outcome

    @contextmanager
    def _running(self) -> Iterator[None]:
        token = running.set(running.get() | self.own_layers())
        try:
            yield
        finally:
            running.reset(token)


def _as_tool_error(error: Exception) -> ToolError:
    kind = type(error).__name__
    return error if isinstance(error, ToolError) else ToolError(kind, str(error) or kind)
