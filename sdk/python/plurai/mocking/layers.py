"""Seeing through methods, partials and decorators to the functions inside."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import FunctionType, MethodType

_CACHED = "_lru_cache_wrapper"


def functions_in(value: object, name: str | None = None) -> list[FunctionType]:
    """Outermost first. `name` finds the function in the closure of a decorator that forgot `functools.wraps`."""
    found: list[FunctionType] = []
    while value is not None and not any(value is function for function in found):
        if type(value) is FunctionType:
            found.append(value)
            namesakes = (inner for inner in enclosed(value) if inner.__name__ == name != value.__name__)
            value = vars(value).get("__wrapped__") or next(namesakes, None)
        elif isinstance(value, MethodType | staticmethod | classmethod):
            value = value.__func__
        elif isinstance(value, partial):
            value = value.func
        else:
            value = vars(value).get("__wrapped__") if type(value).__name__ == _CACHED else None
    return found


def enclosed(function: FunctionType) -> Iterator[FunctionType]:
    """The functions in a function's closure."""
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # The cell is empty.
            if type(cell.cell_contents) is FunctionType:
                yield cell.cell_contents
