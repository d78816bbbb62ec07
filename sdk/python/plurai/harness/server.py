"""Answering the runner's requests, one after another."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NoReturn

from plurai import _tracing, backend
from plurai.driving import attempt, rendering
from plurai.errors import ServiceError
from plurai.harness import tracebacks
from plurai.harness.channel import Channel, Message
from plurai.harness.loader import load
from plurai.harness.replies import Conversation
from plurai.harness.runner import Runner
from plurai.problem import HarnessError
from plurai.spec import ToolSpec
from plurai.values import to_json

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

PROTOCOL = 1


def serve(channel: Channel) -> NoReturn:
    request = channel.next_request()
    if request.get("protocol") != PROTOCOL:
        message = f"the runner speaks protocol {request.get('protocol')}, and this SDK speaks {PROTOCOL}"
        hint = "Install the SDK that came with this version of mockyard."
        channel.halt({"type": "problem", "kind": "invalid_harness", "message": message, "hint": hint})
    tools = {name: ToolSpec.read(name, entry) for name, entry in request["tools"].items()}
    backend.runner = runner = Runner(channel, tools, request["harness"])
    server = _Server(runner, request)
    handlers = {"begin": server.begin, "turn": server.turn, "end": server.end}
    channel.send({"type": "ready"})
    while True:
        request = channel.next_request()
        channel.send(handlers[request["type"]](request))


class _Server:
    def __init__(self, runner: Runner, request: Message) -> None:
        self._runner = runner
        self._harness = load(runner, request)
        self._is_dialog = request.get("shape") != "pipeline"
        self._attempt: Message = {}
        self._conversation = Conversation(self._is_dialog)

    def begin(self, request: Message) -> Message:
        self._attempt = request
        self._conversation = Conversation(self._is_dialog)
        for step in attempt.pending_steps():
            self._or_fail("ending the last attempt", partial(self._call, step))
        session = request["session"]
        self._runner.begin(request.get("context") or {}, backend.SessionAddress(session["url"], session["token"]))
        if request.get("state") is not None:
            self._or_fail("reset", lambda: self._call(self._harness.reset, request["slot"], request["state"]))
        return {"type": "ready"}

    def turn(self, request: Message) -> Message:
        payload = request["payload"]
        config = {"configurable": {**deepcopy(self._runner.context), "thread_id": self._attempt["thread_id"]}}
        self._runner.trail = []
        rendering.begin_turn()
        try:
            invoke = partial(self._call, self._harness.invoke_agent, self._conversation.payload(payload), config)
            returned = _tracing.under(request.get("traceparent"), invoke)
        except HarnessError as problem:
            self._runner.stop(problem)
        except BaseException as error:  # An agent's `sys.exit()` is its failure, and not ours.
            if isinstance(error, ServiceError) and error.code == "forked":
                self._runner.stop(HarnessError("attempt_failed", error.message, error.hint))
            return {"type": "raised", "message": tracebacks.summary(error), "traceback": tracebacks.text(error)}
        reply = self._or_fail("reading the reply", lambda: self._conversation.reply(payload, returned))
        return {"type": "reply", **reply, "render_actions": reply["render_actions"] or rendering.shown()}

    def end(self, _: Message) -> Message:
        read_state = getattr(self._harness, "read_state", lambda slot: None)
        state = self._or_fail("read_state", lambda: to_json(self._call(read_state, self._attempt["slot"])))
        return {"type": "ended", "state": state}

    def _call(self, function: Callable[..., Any], *args: Any) -> Any:
        returned = function(*args)
        if not inspect.isawaitable(returned):
            return returned
        from plurai.driving.blocking import drive  # It imports asyncio, which a synchronous harness need not wait for.

        return drive(self._loop, returned)

    def _or_fail(self, what: str, step: Callable[[], Any]) -> Any:
        try:
            return step()
        except HarnessError as problem:
            self._runner.stop(problem)
        except BaseException as error:
            self._runner.stop(HarnessError("attempt_failed", f"{what} failed: {tracebacks.located(error)}"))

    @cached_property
    def _loop(self) -> "AbstractEventLoop":
        """One for the life of the process, as an agent's clients are bound to the loop that first used them."""
        import asyncio

        loop = asyncio.new_event_loop()
        asyncio.set_event_loop(loop)
        return loop
