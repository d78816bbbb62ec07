"""Reading what a piece of code refers to."""

import ast
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType

from plurai import project
from plurai.mocking import ledger
from plurai.mocking.layers import enclosed, functions_in


def names_in(code: CodeType) -> set[str]:
    """The globals, attributes and enclosed variables that it uses, also in its lambdas and comprehensions."""
    nested = (names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return {*code.co_names, *code.co_freevars}.union(*nested)


def texts_in(constants: Iterable[object]) -> Iterator[str]:
    for constant in constants:
        if isinstance(constant, str):
            yield constant
        elif isinstance(constant, tuple | frozenset):
            yield from texts_in(constant)


def real(function: FunctionType) -> FunctionType:
    """The function with its own code, from before any interception."""
    entry = ledger.functions.get(function)
    return entry.original if entry and isinstance(entry.original, FunctionType) else function


def callees(function: FunctionType) -> list[FunctionType]:
    """The functions that it refers to by name, directly or through a module."""
    names = names_in(real(function).__code__)
    values = [function.__globals__.get(name) for name in names]
    modules = [value for value in values if type(value) is ModuleType]
    values += [vars(module).get(name) for module in modules for name in names]
    return [layer for value in [*values, *enclosed(function)] for layer in functions_in(value)]


def reachable_from(roots: Iterable[FunctionType]) -> set[FunctionType]:
    """The user's functions that these can end up calling, as far as names show."""
    reached: set[FunctionType] = set()
    pending = list(roots)
    while pending:
        function = pending.pop()
        if function not in reached and project.owns(function):
            reached.add(function)
            pending += callees(function)
    return reached


def is_mentioned(name: str) -> bool:
    """Whether the user's loaded code uses this function by name anywhere, or hands it to a decorator."""
    return any(name in _mentions(project.file_of(module)) for module in project.modules())


def parse(file: Path) -> ast.Module:
    """Empty if the file cannot be read."""
    try:
        return ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return ast.Module([], [])


@cache
def _mentions(file: str) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(parse(Path(file))):
        match node:
            case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name, asname=str()):
                names.add(name)
            case ast.FunctionDef() | ast.AsyncFunctionDef() if node.decorator_list:
                names.add(node.name)
    return names
