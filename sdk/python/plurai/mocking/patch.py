"""The public ways to intercept tools."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, MutableMapping
from importlib import import_module
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

from plurai import backend, frameworks, project
from plurai.mocking import functions, holdings, ledger, twins
from plurai.mocking.holdings import Entry
from plurai.mocking.layers import functions_in
from plurai.problem import HarnessError
from plurai.spec import ToolSpec

Tool = TypeVar("Tool")
MockConfig = Mapping[str, Mapping[str, Any] | str | None]

#: The modules that were given to `apply_mocks`.
tool_modules: list[ModuleType] = []


def apply_mocks(module: object, mock_config: MockConfig | None = None) -> list[str]:
    """Intercepts the configured tools that `module` defines or holds, and returns their names.

    `module` may also be a class, an object, a list or dict of tools, or a module's name. `mock_config` is the
    config's `tools` mapping, by default the active one.
    """
    if isinstance(module, str):
        module = import_module(module)
    if mock_config is not None and _is_whole_config(mock_config):
        raise ValueError('mock_config is the `tools` mapping of the config: pass `config["tools"]`, or leave it out')
    names = list(backend.require("apply_mocks() without mock_config").tools if mock_config is None else mock_config)
    found = _patch(module, names)
    for name in found:
        ledger.wish(name, None if mock_config is None else ToolSpec.read(name, mock_config[name]))
    if isinstance(module, ModuleType):
        twins.repeat(project.file_of(module), tuple(names), lambda twin: _patch_twin(module, twin, names))
    return found


def mock_wrap(func: Tool, mode: str = "mock", name: str | None = None) -> Tool:
    """Routes one function, method or framework tool by `mode`, and returns it.

    It is changed in place where that is possible. Use the returned one, which is always routed.
    """
    own_name = frameworks.tool_name(func)
    if own_name and name not in (None, own_name):
        raise ValueError(f"a framework's tool goes by its own name, which is {own_name!r} and not {name!r}")
    name = own_name or name or next((layer.__name__ for layer in reversed(functions_in(func))), None)
    if name is None or name == "<lambda>":
        raise ValueError(f"{func!r} has no name, so mock_wrap needs `name`")
    ledger.wish(name, ToolSpec(name, mode))
    routed = _route(func, name)
    if routed is None:
        backend.stop(HarnessError("not_intercepted", f"{name} cannot be wrapped, as it is not a plain callable"))
    return cast(Tool, routed)


def tool(name: str) -> Callable[..., Any]:
    """Declares a `mock` tool that has no function to intercept, and returns one that calls it."""

    def stand_in(*args: Any, **kwargs: Any) -> Any:
        raise AssertionError("a mock tool's body never runs")

    stand_in.__name__ = stand_in.__qualname__ = name
    ledger.wish(name, ToolSpec(name))
    ledger.declared.add(name)
    return functions.wrapper(stand_in, name)


def intercept_overrides(modules: Iterable[ModuleType]) -> None:
    """A subclass's method is the same tool as the method that it overrides."""
    values = (member.value for module in modules for member in holdings.members(module))
    for cls in [value for value in values if issubclass(type(value), type) and project.owns(value)]:
        for name in ledger.intercepted & vars(cls).keys():
            inherited = (layer for base in cls.__mro__[1:] for layer in functions_in(vars(base).get(name)))
            if name in map(ledger.tool_of, inherited) and functions_in(vars(cls)[name]):
                functions.intercept(vars(cls)[name], name)


def route_member(holder: object, key: object, value: object, name: str) -> bool:
    routed = _route(value, name)
    return routed is not None and (routed is value or _rebind(holder, key, value, routed))


def _is_whole_config(mock_config: MockConfig) -> bool:
    tools = mock_config.get("tools")
    return isinstance(tools, Mapping) and bool(tools) and tools.keys().isdisjoint({"mode", "descriptor", "behavior"})


def _patch_twin(first: ModuleType, twin: ModuleType, names: list[str]) -> None:
    # A reloaded module is the same object, with new functions.
    if twin is not first or twin in tool_modules:
        _patch(twin, names)
    if twin not in tool_modules:
        tool_modules.append(twin)


def _patch(holder: object, names: Collection[str]) -> list[str]:
    found: set[str] = set()
    for candidates in _places(holder):
        # A method called `search` is not the tool if the module has a function of that name.
        wanted = set(names) - found
        for key, value in candidates:
            name = _name_among(wanted, key, value)
            if name is not None and route_member(holder, key, value, name):
                found.add(name)
    return [name for name in names if name in found]


def _places(holder: object) -> Iterator[list[Entry]]:
    """Where tools may be, the likeliest first."""
    is_listing = isinstance(holder, list | tuple | set | frozenset)
    members = [Entry(None, item) for item in cast(Any, holder)] if is_listing else holdings.members(holder)
    values = [member.value for member in members]
    yield members
    yield [Entry(None, entry.value) for entries in holdings.collections_in(values) for entry in entries]
    classes = [value for value in values if isinstance(value, type) and project.owns(value)]
    yield [method for cls in classes for method in holdings.members(cls) if functions_in(method.value)]


def _name_among(names: Collection[str], key: object, value: object) -> str | None:
    if own_name := frameworks.tool_name(value):
        return own_name if own_name in names else None
    layers = functions_in(value)
    is_foreign = bool(layers) and project.is_standard(layers[-1])
    if is_foreign or not (layers or (callable(value) and not isinstance(value, type) and project.owns(value))):
        return None
    spellings = (key, *(layer.__name__ for layer in layers))
    return next((name for name in spellings if isinstance(name, str) and name in names), None)


def _route(target: Any, name: str) -> object | None:
    """`target` itself if it could be intercepted in place, else a wrapper, else None."""
    if adapter := frameworks.adapter_for(target):
        adapter.intercept(target)
    elif functions.intercept(target, name):
        _follow_twins(functions_in(target, name)[-1:], name)
    elif functions.can_stand_in_for(target):
        target = functions.wrapper(target, name)
    else:
        return None
    ledger.intercepted.add(name)
    return cast(object, target)


def _follow_twins(innermost: list[FunctionType], name: str) -> None:
    for function in innermost:
        if ledger.tool_of(function) == name and "<" not in function.__qualname__:
            path = function.__qualname__

            def intercept_twin(module: ModuleType, path: str = path) -> None:
                twin: Any = module
                for part in path.split("."):
                    twin = getattr(twin, "__dict__", {}).get(part)
                if functions_in(twin):
                    functions.intercept(twin, name)

            twins.repeat(function.__code__.co_filename, path, intercept_twin)


def _rebind(holder: object, key: object, old: object, new: object) -> bool:
    """The last resort, for a callable that cannot be changed: replaces it wherever the user's modules hold it."""
    if not isinstance(key, str):
        return False
    if isinstance(holder, MutableMapping):
        holder[key] = new
    else:
        setattr(holder, key, new)
    namespaces = [vars(module) for module in project.modules()]
    collections: list[Any] = [*namespaces, *(value for namespace in namespaces for value in namespace.values())]
    for collection in collections:
        if type(collection) in (dict, list):
            for place, value in list(collection.items() if isinstance(collection, dict) else enumerate(collection)):
                # Under another tool's name, it is that tool.
                if value is old and (place == key or not ledger.is_controlled(str(place))):
                    collection[place] = new
    return True
