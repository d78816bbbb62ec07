"""Running an agent's synchronous code from async code, as it would run in its own program.

That is on the main thread, which its SQLite connections and signal handlers need, and outside any event loop, which
its `asyncio.run` needs. So the harness's loop is paused meanwhile.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextvars import copy_context
from typing import Any, TypeVar

Result = TypeVar("Result")

#: By the loop that `drive` is running.
_waiting: dict[asyncio.AbstractEventLoop, list[Callable[[], None]]] = {}


async def blocking(work: Callable[[], Result]) -> Result:
    loop = asyncio.get_running_loop()
    if loop not in _waiting:
        return await asyncio.to_thread(work)
    context = copy_context()
    outcome: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def run() -> None:
        try:
            outcome.set_result((context.run(work), None))
        except BaseException as error:
            outcome.set_result((None, error))

    _waiting[loop].append(run)
    loop.stop()
    result, error = await outcome
    if error:
        raise error
    return result  # type: ignore[no-any-return]


def drive(loop: asyncio.AbstractEventLoop, awaitable: Awaitable[Result]) -> Result:
    """`loop.run_until_complete`, with pauses for `blocking`."""

    def stop(_: object) -> None:
        loop.stop()

    task = asyncio.ensure_future(awaitable, loop=loop)
    task.add_done_callback(stop)
    try:
        while not task.done():
            _waiting[loop] = []
            asyncio.set_event_loop(loop)  # The agent's `asyncio.run` unsets it.
            loop.run_forever()
            for run in _waiting.pop(loop):
                run()
        return task.result()
    finally:
        task.remove_done_callback(stop)
        _waiting.pop(loop, None)
