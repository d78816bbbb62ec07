"""Finding where the user's sources define a tool, without importing them."""

import ast
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from plurai import frameworks
from plurai.mocking import code

#: `framework`: a tool object is built from it. `reachable`: `apply_mocks` finds it. `nested`: inside a function.
Kind = Literal["framework", "reachable", "nested"]


class Definition(NamedTuple):
    name: str
    kind: Kind
    file: Path
    line: int


def find(names: Collection[str], files: Iterable[Path]) -> Iterator[Definition]:
    for file in files:
        try:
            source = file.read_bytes()
        except OSError:
            continue
        if any(name.encode() in source for name in names):
            yield from (found for found in _walk(code.parse(file), file, nested=False) if found.name in names)


def _walk(parent: ast.AST, file: Path, nested: bool) -> Iterator[Definition]:
    for node in ast.iter_child_nodes(parent):
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        line = getattr(node, "lineno", 0)
        if name := frameworks.name_defined_by(node):
            yield Definition(name, "framework", file, line)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield Definition(node.name, "nested" if nested else "reachable", file, line)
        elif isinstance(node, ast.Assign) and isinstance(parent, ast.Module):
            targets = (target.id for target in node.targets if isinstance(target, ast.Name))
            yield from (Definition(target, "reachable", file, line) for target in targets)
        yield from _walk(node, file, nested or is_function)
