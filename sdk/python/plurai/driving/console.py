"""Running a program that loops on `input()` and `print()`, by typing the user's messages into it."""

import asyncio
import builtins
import inspect
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from plurai import backend
from plurai.driving import attempt, metering
from plurai.driving.turn import Json, Turn

_COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_SECONDS_TO_END = 5


async def run_console(main: Callable[..., Any], payload: Json, config: Json) -> dict[str, Any]:
    """Starts `main` once an attempt. The reply is what it prints between reading this message and asking for more."""
    turn = Turn(payload, config)
    turn.refuse_files("a console program's input")
    program = turn.keep(run_console, lambda: _Program(lambda: main(**attempt.fill(main, turn.context))))
    with metering.metered() as usage:
        printed = await asyncio.to_thread(program.exchange, turn.text)
    return {"output": _COLOURS.sub("", printed).strip(), "tool_trail": backend.tool_trail(), "usage": usage}


class _Hangup(BaseException):
    """Not an `EOFError`, which a loop that catches every `Exception` would spin on."""


class _Tee:
    def __init__(self, stream: Any, printed: list[str]) -> None:
        self._stream, self._printed = stream, printed

    def write(self, text: str) -> Any:
        self._printed.append(text)
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _Program:
    def __init__(self, main: Callable[[], Any]) -> None:
        self._main = main
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        #: Gets an entry whenever the program waits or ends: what it raised, if anything.
        self._stops: SimpleQueue[BaseException | None] = SimpleQueue()
        self._printed: list[str] = []
        self._thread: threading.Thread | None = None
        self._has_ended = False
        self._own = builtins.input, sys.stdout
        builtins.input, sys.stdout = self._input, _Tee(sys.stdout, self._printed)
        attempt.at_end(self._close)

    def exchange(self, line: str | None) -> str:
        if self._thread is None:
            self._thread = threading.Thread(target=copy_context().run, args=(self._run,), daemon=True)
            self._thread.start()
            self._wait()
        if line is not None:
            if self._has_ended:
                raise EOFError("the program ended before it read this message")
            self._printed.clear()  # A greeting is a reply only if the agent opens.
            self._lines.put(line)
            self._wait()
        return "".join(self._printed)

    def _wait(self) -> None:
        if error := self._stops.get():
            raise error

    def _run(self) -> None:
        failure = None
        try:
            with suppress(_Hangup):
                if inspect.iscoroutine(returned := self._main()):
                    asyncio.run(returned)
        except BaseException as error:
            failure = None if isinstance(error, SystemExit) and not error.code else error
        self._has_ended = True
        self._stops.put(failure)

    def _input(self, prompt: object = "") -> str:
        # A question is the user's to see. "You: " is not.
        if "?" in str(prompt):
            print(prompt)
        self._stops.put(None)
        if (line := self._lines.get()) is None:
            raise _Hangup
        return line

    def _close(self) -> None:
        self._lines.put(None)
        if self._thread:
            self._thread.join(_SECONDS_TO_END)
        builtins.input, sys.stdout = self._own
