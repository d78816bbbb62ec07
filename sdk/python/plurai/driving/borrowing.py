"""Taking an agent out of the function that builds it and would then run it on a prompt of its own."""

import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from plurai import backend
from plurai.driving import attempt
from plurai.problem import HarnessError


class _Built(BaseException):
    """No `except Exception` in the function can catch it."""


async def built_in(function: Callable[..., Any], variable: str) -> Any:
    """Once an attempt, runs `function` until it has set its local `variable`, and returns that. The rest never runs."""
    taken: list[Any] = attempt.keep((built_in, function, variable), list)
    code, earlier = inspect.unwrap(function).__code__, sys.gettrace()

    def watch(frame: FrameType, _event: str, _argument: object) -> Any:
        if frame.f_code is not code:
            return None
        if frame.f_locals.get(variable) is None:
            return watch
        taken.append(frame.f_locals[variable])
        raise _Built

    if not taken:
        sys.settrace(watch)
        try:
            started = function(**attempt.fill(function, backend.get_simulation_context()))
            if inspect.isawaitable(started):
                await started
        except BaseException:
            # A context manager on the way out may have wrapped it in a group.
            if not taken:
                raise
        finally:
            sys.settrace(earlier)
    if not taken:
        backend.stop(HarnessError("invalid_harness", f"{function.__name__} ended without setting `{variable}`"))
    return taken[0]
