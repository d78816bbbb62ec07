"""Running an agent through its own entry point: a function, in any framework or none."""

import inspect
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from plurai import backend
from plurai.driving import attempt, metering, rendering, returns
from plurai.driving.blocking import blocking
from plurai.driving.turn import Json, Turn
from plurai.problem import HarnessError


async def run_function(
    function: Callable[..., Any],
    payload: Json,
    config: Json,
    *,
    message: str | None = None,
    history: str | None = None,
    thread: str | None = None,
    start: Sequence[Any] = (),
) -> dict[str, Any]:
    """Calls the function with this turn, and returns a reply for the runner.

    `message`, `history` and `thread` name its parameters, and the others are filled from the context by name.
    `start` is what the history begins with, such as a system message.
    """
    turn = Turn(payload, config)
    kept: list[Any] = turn.keep(run_function, lambda: list(start))
    said = [] if turn.content is None else [{"role": "user", "content": turn.content}]
    if history and not message:
        kept += said
        said = []
    else:
        turn.refuse_files(f"the call of {getattr(function, '__name__', function)}")
    arguments = _arguments(function, turn, message, {history: kept, thread: turn.thread_id})
    before = list(kept)
    with metering.metered() as usage:
        returned = await _result_of(function, arguments)

    returned, new_history = returns.split(returned)
    rendering.find_in(returned)
    reply = returns.as_reply(kept if returned is None and kept != before else returned, turn.is_pipeline)
    if history:
        kept[:] = returns.next_history(before, kept if new_history is None else new_history, said, reply)
    return {"tool_trail": backend.tool_trail(), **reply, "usage": reply.get("usage") or usage}


def _arguments(
    function: Callable[..., Any], turn: Turn, message: str | None, named: dict[str | None, Any]
) -> dict[str, Any]:
    given = turn.payload.get("input", turn.text or "")
    fields = attempt.fill(function, given) if isinstance(given, dict) else {}
    arguments = {**attempt.fill(function, turn.context), **fields}
    arguments.update({name: value for name, value in named.items() if name})
    parameters = inspect.signature(function).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    message = message or next((p.name for p in required if p.name not in arguments), None)
    if message and message not in fields:
        arguments[message] = given
    try:
        inspect.signature(function).bind(**arguments)
    except TypeError as error:
        what = f"run_function cannot call {getattr(function, '__name__', function)}: {error}"
        hint = "Name its parameters with `message`, `history` and `thread`, and give the others in the `context`."
        raise HarnessError("attempt_failed", what, hint) from None
    return arguments


async def _result_of(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    def call() -> Any:
        returned = function(**arguments)
        return _joined(list(returned)) if isinstance(returned, Iterator) else returned

    returned = await blocking(call)
    if inspect.isawaitable(returned):
        returned = await returned
    return _joined([piece async for piece in returned]) if isinstance(returned, AsyncIterator) else returned


def _joined(pieces: list[Any]) -> str:
    texts = [text for text in map(returns.text_of_piece, pieces) if text]
    # A chat UI's generator may yield all that it has so far, each time.
    is_growing = all(later != earlier and later.startswith(earlier) for earlier, later in pairwise(texts))
    return "".join(texts[-1:] if is_growing else texts)
