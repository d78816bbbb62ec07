"""Telling the user's own code from libraries."""

import os
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import FunctionType, ModuleType

_LIBRARY_FOLDERS = {"site-packages", "dist-packages", "node_modules"}
_NOT_THE_USERS = (Path(__file__).resolve().parent, Path(sysconfig.get_path("stdlib")).resolve())


@cache
def owns_file(file: str) -> bool:
    """Whatever is neither installed nor Python's own. An editable install counts as the user's."""
    if not file.endswith(".py"):
        return False
    path = Path(file).resolve()
    return _LIBRARY_FOLDERS.isdisjoint(path.parts) and not any(map(path.is_relative_to, _NOT_THE_USERS))


def owns(value: object) -> bool:
    """Whether the user wrote this module, function or class, or the class of this object."""
    if isinstance(value, FunctionType):
        return owns_file(value.__code__.co_filename)
    if not isinstance(value, ModuleType):
        value = sys.modules.get((value if isinstance(value, type) else type(value)).__module__)
    return owns_file(file_of(value))


def is_standard(function: FunctionType) -> bool:
    return not owns(function) and str(function.__module__).partition(".")[0] in sys.stdlib_module_names


def file_of(module: object) -> str:
    # Not by attribute: that would make a lazy module load.
    file = object.__getattribute__(module, "__dict__").get("__file__") if issubclass(type(module), ModuleType) else ""
    return file if isinstance(file, str) else ""


def modules() -> list[ModuleType]:
    """The user's modules that are loaded."""
    return [module for module in list(sys.modules.values()) if owns_file(file_of(module))]


def source_files(root: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(root):
        folders[:] = sorted(name for name in folders if _may_hold_sources(Path(folder, name)))
        yield from (Path(folder, name) for name in sorted(files) if name.endswith(".py"))


def module_name(file: Path, import_paths: Iterable[str]) -> str | None:
    """The name under which `file` is loaded, or else the shortest by which it can be imported."""
    for name, module in list(sys.modules.items()):
        if owns_file(file_of(module)) and Path(file_of(module)).resolve() == file.resolve():
            return name
    target = file.parent if file.stem == "__init__" else file.with_suffix("")
    routes = [target.relative_to(root).parts for root in import_paths if target.is_relative_to(root)]
    names = [".".join(parts) for parts in routes if parts and all(part.isidentifier() for part in parts)]
    return min(names, key=len, default=None)


def _may_hold_sources(folder: Path) -> bool:
    is_environment = (folder / "pyvenv.cfg").exists()
    return not (folder.name.startswith((".", "__")) or folder.name in _LIBRARY_FOLDERS or is_environment)
