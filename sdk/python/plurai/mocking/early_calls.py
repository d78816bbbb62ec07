"""Keeping a mock tool from running during the import, before the harness has reached `apply_mocks`."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from types import CodeType, FunctionType, ModuleType
from typing import Any

from plurai import backend, imports, project
from plurai.mocking import holdings, ledger, trampoline
from plurai.mocking.dispatch import running
from plurai.mocking.layers import functions_in
from plurai.problem import called_during_import

_own_code: dict[FunctionType, CodeType] = {}


@contextmanager
def refused(mocks: Collection[str]) -> Iterator[None]:
    """Inside, calling a module's function that bears a mock tool's name stops the run."""
    is_active = True

    def hold_tools_of(module: ModuleType) -> None:
        for member in holdings.members(module) if is_active and project.owns(module) else ():
            for function in functions_in(member.value)[-1:]:
                if function.__qualname__ in mocks and function.__globals__ is vars(module):
                    _hold(function)

    imports.after_each_import(hold_tools_of)
    try:
        yield
    finally:
        is_active = False
        for function in list(_own_code):
            release(function)


def release(function: FunctionType) -> None:
    """Gives the function its own code back, if it is held."""
    if code := _own_code.pop(function, None):
        function.__code__ = code


def _hold(function: FunctionType) -> None:
    if function in _own_code or ledger.tool_of(function) or trampoline.is_generator(function):
        return
    original = trampoline.clone(function)

    def refuse(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        # What a real tool calls is its own business.
        return original(*args, **kwargs) if running.get() else backend.stop(called_during_import(function.__name__))

    _own_code[function] = function.__code__
    trampoline.redirect(function, refuse)
