"""The runner, as the backend of tool calls."""

import threading
from collections.abc import Mapping
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, NoReturn

from plurai import _tracing
from plurai.backend import Args, Backend, SessionAddress
from plurai.errors import ServiceError, ToolError
from plurai.harness.channel import Channel, Message
from plurai.problem import HarnessError, called_during_import
from plurai.spec import ToolSpec


class Runner(Backend):
    def __init__(self, channel: Channel, tools: Mapping[str, ToolSpec], harness_path: str) -> None:
        super().__init__(tools)
        self._channel = channel
        self._harness_path = harness_path
        self._noticed: set[tuple[str, str]] = set()
        self._noticing = threading.Lock()

    @property
    def in_attempt(self) -> bool:
        return self.address is not None

    def begin(self, context: Mapping[str, Any], address: SessionAddress) -> None:
        self.context, self.address = context, address
        self._noticed = set()
        self.kept = {}

    def notice(self, kind: str, subject: str) -> None:
        with self._noticing:
            is_new = (kind, subject) not in self._noticed
            self._noticed.add((kind, subject))
        if is_new:
            self._channel.send({"type": "notice", "kind": kind, "subject": subject})

    def call(self, tool: str, args: Args) -> Any:
        return _result(self._ask(self._call(tool, args)))

    async def acall(self, tool: str, args: Args) -> Any:
        return _result(await self._aask(self._call(tool, args)))

    def observe(self, tool: str, args: Args, outcome: Any) -> None:
        if self.in_attempt:
            _raise_failure(self._ask(_observed(tool, args, outcome)))

    async def aobserve(self, tool: str, args: Args, outcome: Any) -> None:
        if self.in_attempt:
            _raise_failure(await self._aask(_observed(tool, args, outcome)))

    def stop(self, problem: HarnessError) -> NoReturn:
        message: Message = {"type": "problem", "kind": problem.kind, "message": problem.message}
        if problem.hint:
            message["hint"] = problem.hint
        if problem.fix:
            message["fix"] = {"path": self._harness_path, "text": problem.fix}
        self._channel.halt(message)

    def _call(self, tool: str, args: Args) -> Message:
        if not self.in_attempt:
            self.stop(called_during_import(tool))
        return {"type": "call", "tool": tool, "args": args, **_current_span()}

    def _ask(self, message: Message) -> Message:
        answers: SimpleQueue[Message] = SimpleQueue()
        self._channel.ask(message, answers.put)
        return answers.get()

    async def _aask(self, message: Message) -> Message:
        import asyncio

        loop = asyncio.get_running_loop()
        answered: asyncio.Future[Message] = loop.create_future()

        # The agent may have given up on the call, and even closed its loop.
        def settle(answer: Message) -> None:
            if not answered.done():
                answered.set_result(answer)

        def deliver(answer: Message) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(settle, answer)

        self._channel.ask(message, deliver)
        return await answered


def _current_span() -> Message:
    traceparent = _tracing.headers().get("traceparent")
    return {"traceparent": traceparent} if traceparent else {}


def _observed(tool: str, args: Args, outcome: Any) -> Message:
    message: Message = {"type": "observed", "tool": tool, "args": args, **_current_span()}
    if isinstance(outcome, ToolError):
        return {**message, "error": {"code": outcome.code, "message": outcome.message}}
    return {**message, "result": outcome}


def _result(answer: Message) -> Any:
    _raise_failure(answer)
    if error := answer.get("error"):
        raise ToolError(error["code"], error["message"])
    return answer.get("result")


def _raise_failure(answer: Message) -> None:
    if answer.get("failure") is not None:
        raise ServiceError("service_failed", answer["failure"])
