"""Intercepting a function that is defined inside another, each time that it is made."""

import ast
import gc
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType

from plurai.mocking import code, functions

_Definition = ast.FunctionDef | ast.AsyncFunctionDef


def intercept(factory: FunctionType, path: list[str], name: str) -> bool:
    """Compiles `factory` again, with a decorator on the function at `path` within it. False if there is none."""
    old = factory.__code__
    tree = _tree(old.co_filename)
    definitions = [node for node in ast.walk(tree) if isinstance(node, _Definition) and _is_source_of(node, old)]
    inner: list[_Definition | ast.ClassDef] = [*definitions]
    for part in path:
        found = (node for outer in inner for node in ast.walk(outer) if node is not outer)
        inner = [node for node in found if isinstance(node, _Definition | ast.ClassDef) and node.name == part]
    if not inner:
        return False

    decorator = f"__plurai_route_{inner[0].lineno}__"
    factory.__globals__[decorator] = _routing_as(name)
    for node in inner:
        # Innermost, and on the line of the `def`, so that no line number changes.
        node.decorator_list.append(ast.copy_location(ast.Name(decorator, ast.Load()), node))
    compiled = _codes_in(compile(tree, old.co_filename, "exec", dont_inherit=True))
    factory.__code__ = next(new for new in compiled if _is_source_of(definitions[0], new))

    # Those that the import has already made.
    for made in gc.get_referrers(factory.__globals__):
        if isinstance(made, FunctionType) and any(_is_source_of(node, made.__code__) for node in inner):
            functions.intercept(made, name)
    return True


@cache
def _tree(file: str) -> ast.Module:
    """One for each file, so that it gathers the decorators of all its tools."""
    return code.parse(Path(file))


def _routing_as(name: str) -> Callable[[FunctionType], object]:
    return lambda function: function if functions.intercept(function, name) else functions.wrapper(function, name)


def _is_source_of(node: _Definition | ast.ClassDef, compiled: CodeType) -> bool:
    first_line = min(part.lineno for part in (node, *node.decorator_list))
    return (node.name, first_line) == (compiled.co_name, compiled.co_firstlineno)


def _codes_in(outer: CodeType) -> Iterator[CodeType]:
    for constant in outer.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _codes_in(constant)
