"""Hooking a framework in which each class of tool has its own dispatch method."""

import inspect
from collections.abc import Callable, Iterator
from typing import Any
from weakref import WeakSet, WeakValueDictionary

from plurai.frameworks.hooking import around

Hook = Callable[..., Any]

_hooked: WeakSet[Hook] = WeakSet()


def around_each(base: type, name: str, hook: Hook, async_hook: Hook | None = None) -> None:
    """`around`, in each subclass of `base`, whenever it is defined. An `async def` gets `async_hook`, if given."""

    def install(cls: type) -> None:
        # Not only the class's own: the method may come from a mixin.
        method = getattr(cls, name)
        if method not in _hooked and not getattr(method, "__isabstractmethod__", False):
            is_static = isinstance(inspect.getattr_static(cls, name), staticmethod | classmethod)
            chosen = async_hook if async_hook and inspect.iscoroutinefunction(method) else hook
            if is_static:
                setattr(cls, name, _as_method(method))
            around(cls, name)(chosen)
            _hooked.add(getattr(cls, name))

    previous = vars(base).get("__init_subclass__")
    parent: Any = super

    def init_subclass(cls: type, /, **options: Any) -> None:
        (previous.__get__(None, cls) if previous else parent(base, cls).__init_subclass__)(**options)
        install(cls)

    for cls in _descendants(base):
        install(cls)
    setattr(base, "__init_subclass__", classmethod(init_subclass))  # noqa: B010


class Census:
    """The tools that have been built and are still in use."""

    def __init__(self, on_built: Callable[[Any], None]) -> None:
        self._tools: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._on_built = on_built

    def watch(self, cls: type) -> None:
        @around(cls, "__init__")
        def build(original: Hook, tool: object, /, *args: Any, **kwargs: Any) -> None:
            original(tool, *args, **kwargs)
            self._tools[id(tool)] = tool
            self._on_built(tool)

    def tools(self) -> list[Any]:
        return list(self._tools.values())


def _descendants(base: type) -> Iterator[type]:
    children: list[type] = type.__subclasses__(base)
    for cls in children:
        yield cls
        yield from _descendants(cls)


def _as_method(static: Hook) -> Hook:
    """So that the hook learns which tool was called."""

    def method(_: object, /, *args: Any, **kwargs: Any) -> Any:
        return static(*args, **kwargs)

    signature = inspect.signature(static)
    first = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    vars(method).update(__signature__=signature.replace(parameters=[first, *signature.parameters.values()]))
    return method
