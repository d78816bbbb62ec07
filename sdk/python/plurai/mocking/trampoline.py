"""Changing what a function does in place, so that every reference to it sees the change."""

import inspect
from collections.abc import Callable
from functools import cache
from types import CodeType, FunctionType
from typing import Any

#: Gets a call's positional and keyword arguments. For an `async def`, it returns an awaitable.
Handler = Callable[[tuple[Any, ...], dict[str, Any]], Any]

_PLACEHOLDER = "the handler"
_SOURCE = """
def enclosing({cells}):
    {define} trampoline(*args, **kwargs):
        {claim_cells}
        handler = {placeholder!r}
        return {wait} handler(args, kwargs)
    return trampoline
"""


def is_async(function: FunctionType) -> bool:
    return bool(function.__code__.co_flags & inspect.CO_COROUTINE)


def is_generator(function: FunctionType) -> bool:
    return bool(function.__code__.co_flags & (inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR))


def clone(function: FunctionType) -> FunctionType:
    """Another function with the same code, which redirecting the first leaves alone."""
    copy = FunctionType(function.__code__, function.__globals__, None, function.__defaults__, function.__closure__)
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def redirect(function: FunctionType, handler: Handler) -> None:
    """Sends every call to `handler`. The name, docstring, annotations and signature stay."""
    code = function.__code__
    if not hasattr(function, "__wrapped__"):
        vars(function).setdefault("__signature__", inspect.signature(function))
    template = _template(len(code.co_freevars), is_async(function))
    function.__code__ = template.replace(
        # The function's globals and closure cannot be replaced, so the handler travels as a constant.
        co_consts=tuple(handler if constant == _PLACEHOLDER else constant for constant in template.co_consts),
        co_name=code.co_name,
        co_filename=code.co_filename,
        co_firstlineno=code.co_firstlineno,
    )


@cache
def _template(cell_count: int, asynchronous: bool) -> CodeType:
    """Python accepts new code for a function only if it has as many free variables as the old."""
    cells = ", ".join(f"_{index}" for index in range(cell_count))
    source = _SOURCE.format(
        cells=cells,
        claim_cells=f"nonlocal {cells}" if cells else "",
        define="async def" if asynchronous else "def",
        wait="await" if asynchronous else "",
        placeholder=_PLACEHOLDER,
    )
    namespace: dict[str, Any] = {}
    exec(source, namespace)
    code: CodeType = namespace["enclosing"](*range(cell_count)).__code__
    return code
