"""Intercepting plain callables."""

import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any

from plurai import project
from plurai.mocking import early_calls, ledger, trampoline
from plurai.mocking.arguments import Parameters
from plurai.mocking.dispatch import Dispatch, running
from plurai.mocking.layers import functions_in
from plurai.mocking.results import as_annotated


class _FunctionDispatch(Dispatch):
    def __init__(self, name: str, parameters: Parameters, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        super().__init__(name)
        self._parameters, self._args, self._kwargs = parameters, args, kwargs

    def arguments(self) -> dict[str, Any]:
        return self._parameters.select(self._args, self._kwargs, self.spec)

    def accepted(self) -> set[str]:
        return self._parameters.accepted([*self._args, *self._kwargs.values()])

    def present(self, result: Any) -> Any:
        return as_annotated(result, self._parameters.hints.get("return"), self.spec.name)


def intercept(target: Callable[..., Any], name: str) -> bool:
    """Turns `target` itself into the tool `name`. False if that cannot be done, or would change other things too."""
    layers = functions_in(target, name)
    if layers and _are_only(name, target, layers):
        _intercept_layers(layers, name)
    elif isinstance(target, functools.partial):
        if ledger.tool_of(target.func) is None:
            original = functools.partial(target.func, *target.args, **target.keywords)
            target.__setstate__((wrapper(original, name), (), {}, vars(target)))  # type: ignore[attr-defined]
        return ledger.tool_of(target.func) == name
    elif not layers and not isinstance(target, type) and project.owns(target):
        stand_in = wrapper(target.__call__, name)  # type: ignore[operator]
        members = {"__call__": staticmethod(stand_in), "__slots__": ()}
        object.__setattr__(target, "__class__", type(type(target).__name__, (type(target),), members))
    else:
        return False
    return True


def wrapper(original: Callable[..., Any], name: str) -> Callable[..., Any]:
    """A new function that is the tool `name`, and leaves `original` as it is."""
    asynchronous = inspect.iscoroutinefunction(original)
    handle = _handler(original, name, Parameters(original), asynchronous)

    def call(*args: Any, **kwargs: Any) -> Any:
        return handle(args, kwargs)

    async def acall(*args: Any, **kwargs: Any) -> Any:
        return await handle(args, kwargs)

    function: Any = functools.update_wrapper(acall if asynchronous else call, original)
    ledger.functions[function] = ledger.Interception(name, original)
    return function  # type: ignore[no-any-return]


def can_stand_in_for(target: object) -> bool:
    """A mock has one result, where a generator has many."""
    return callable(target) and not any(map(trampoline.is_generator, functions_in(target)[-1:]))


def _are_only(name: str, target: object, layers: list[FunctionType]) -> bool:
    """Whether these functions are this tool and no more: not `json.loads`, or a client's all-purpose method."""
    if known := ledger.tool_of(layers[0]):
        return known == name
    innermost = layers[-1]
    if trampoline.is_generator(innermost) or project.is_standard(innermost):
        return False
    if innermost.__name__ == name:
        return True
    return project.owns(innermost) and not isinstance(target, MethodType | functools.partial)


def _intercept_layers(layers: list[FunctionType], name: str) -> None:
    parameters = Parameters(layers[-1])
    for layer in layers:
        # Only a plain decorator around an `async def` knows whether its callers await it, so it has to run.
        must_run = trampoline.is_async(layers[-1]) and not trampoline.is_async(layer)
        if must_run or ledger.tool_of(layer):
            continue
        early_calls.release(layer)
        original = trampoline.clone(layer)
        trampoline.redirect(layer, _handler(original, name, parameters, trampoline.is_async(layer)))
        ledger.functions[layer] = ledger.Interception(name, original)


def _handler(original: Callable[..., Any], name: str, parameters: Parameters, asynchronous: bool) -> trampoline.Handler:
    def handle(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        real = functools.partial(original, *args, **kwargs)
        if name in running.get():
            return real()
        dispatch = _FunctionDispatch(name, parameters, args, kwargs)
        return dispatch.arun(real) if asynchronous else dispatch.run(real)

    return handle
