"""Finding the callables that a namespace holds, directly or in its lists, dicts and objects."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

from plurai import frameworks, project
from plurai.mocking.layers import functions_in

_DEPTH = 3
# Anything longer is data.
_MAX_ENTRIES = 2000


class Entry(NamedTuple):
    """A callable or a framework's tool, and the key or attribute that it is held under."""

    key: object
    value: Any


def collections_in(values: Iterable[object]) -> Iterator[list[Entry]]:
    """What each list, tuple, set and dict holds, among `values` and within them."""
    seen: set[int] = set()
    level = list(values)
    for _ in range(_DEPTH):
        following: list[object] = []
        for holder in level:
            if id(holder) not in seen:
                seen.add(id(holder))
                children = _children(holder)
                following += [child.value for child in children]
                if _is_collection(holder):
                    yield from _columns(children)
        level = following


def members(holder: object) -> list[Entry]:
    """The entries of a mapping, or the attributes of anything else, without running any property."""
    if isinstance(holder, Mapping):
        return [Entry(*item) for item in holder.items()]
    found = dict(getattr(holder, "__dict__", {}))
    if not isinstance(holder, ModuleType):
        for base in (holder if isinstance(holder, type) else type(holder)).__mro__[:-1]:
            found = {**vars(base), **found}
    return [Entry(name, value) for name, value in found.items() if not str(name).startswith("__")]


def _columns(children: list[Entry]) -> Iterable[list[Entry]]:
    """Entries may be records, such as `(function, schema)` or `{"run": ..., "format": ...}`. Each field is apart."""
    columns: defaultdict[object, list[Entry]] = defaultdict(list)
    for key, child in children:
        if _is_tool_like(child):
            columns[None].append(Entry(key, child))
        elif not issubclass(type(child), list | set):
            for position, part in enumerate(_children(child)):
                if _is_tool_like(part.value):
                    columns[part.key or position].append(Entry(key, part.value))
    return columns.values()


def _children(holder: Any) -> list[Entry]:
    kind = type(holder)
    if issubclass(kind, dict):
        return [Entry(*item) for item in list(islice(holder.items(), _MAX_ENTRIES))]
    if _is_collection(holder):
        return [Entry(None, item) for item in list(islice(holder, _MAX_ENTRIES))]
    if issubclass(kind, ModuleType | FunctionType | str | int | float) or not project.owns(holder):
        return []
    return members(holder)


def _is_collection(value: object) -> bool:
    return issubclass(type(value), dict | list | tuple | set | frozenset)


def _is_tool_like(value: object) -> bool:
    return bool(functions_in(value)) or frameworks.tool_name(value) is not None
