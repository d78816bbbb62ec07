"""Adding lines to the harness, and changing nothing else."""

import ast
import re
import sys
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Editor:
    """Each edit returns the whole new text, or None if the lines are there already and so did not help."""

    def __init__(self, path: Path) -> None:
        # Only a fix's text has to be UTF-8; one with U+FFFD in it is never proposed.
        self._text = path.read_bytes().decode(errors="replace")
        self._is_editable = "\ufffd" not in self._text
        try:
            self._body = ast.parse(self._text.removeprefix("\ufeff")).body
        except (SyntaxError, ValueError):
            self._body, self._is_editable = [], False
        self._lines = re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", self._text)

    def before_the_agent(self, lines: list[str]) -> str | None:
        return self._insert(lines, list(takewhile(_is_preamble, self._body)))

    def after_the_imports(self, lines: list[str]) -> str | None:
        head = list(takewhile(lambda node: not isinstance(node, _DEFINITIONS), self._body))
        while head and not (_is_preamble(head[-1]) or _is_set_up(head[-1])):
            head.pop()
        return self._insert(lines, head)

    def at_the_end(self, lines: list[str]) -> str | None:
        return self._insert(lines, self._body)

    def import_of(self, module: str) -> tuple[str, str]:
        """A statement that imports `module` without taking a name in use, and the name that it gives."""
        taken = {name for node in self._body for name in _names_bound_by(node)}
        if module.partition(".")[0] not in taken:
            return f"import {module}", module
        alias = module.replace(".", "_") + "_module"
        return f"import {module} as {alias}", alias

    def _insert(self, lines: list[str], preceding: list[ast.stmt]) -> str | None:
        calls = [line for line in lines if not line.startswith("import ")]
        if not self._is_editable or set(calls) <= {line.strip() for line in self._lines}:
            return None
        present = {ast.unparse(node) for node in preceding}
        new = [line for line in dict.fromkeys(["import plurai", *lines]) if line not in present]
        leading_comments = len(list(takewhile(lambda line: line.lstrip("\ufeff").startswith("#"), self._lines)))
        position = (preceding[-1].end_lineno or 0) if preceding else leading_comments
        newline = match.group() if (match := re.search(r"\r\n|\r|\n", self._text)) else "\n"
        mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        before, after = ("".join(part).removeprefix(mark) for part in (self._lines[:position], self._lines[position:]))
        if before and not before.endswith(("\n", "\r")):
            before += newline
        return mark + before + "".join(line + newline for line in new) + after


def _is_preamble(node: ast.stmt) -> bool:
    """A docstring, an import that cannot load the agent, or a stub."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        modules = [node.module or ""] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
        return all(module.partition(".")[0] in {*sys.stdlib_module_names, "plurai"} for module in modules)
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_docstring or ast.unparse(node).startswith("plurai.stub")


def _is_set_up(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom) or ast.unparse(node).startswith(("plurai.", "sys.", "os."))


def _names_bound_by(node: ast.stmt) -> Iterator[str]:
    """Except by a plain `import`, which a second one does not disturb."""
    if isinstance(node, ast.Import):
        yield from (alias.asname for alias in node.names if alias.asname)
    elif isinstance(node, ast.ImportFrom):
        yield from (alias.asname or alias.name for alias in node.names)
    elif isinstance(node, _DEFINITIONS):
        yield node.name
    else:
        yield from (n.id for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
