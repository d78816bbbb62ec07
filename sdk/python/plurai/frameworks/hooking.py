"""What every adapter does where its framework runs a tool."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any, TypeVar

from plurai import backend, project
from plurai.mocking import functions, ledger
from plurai.mocking.arguments import Parameters, is_idle, spread, with_defaults
from plurai.mocking.dispatch import Dispatch, running
from plurai.mocking.layers import functions_in
from plurai.mocking.results import as_annotated
from plurai.problem import unknown_tool
from plurai.spec import config_name

Hook = TypeVar("Hook", bound=Callable[..., Any])


def around(owner: object, name: str) -> Callable[[Hook], Hook]:
    """Replaces a method or function with the decorated one, which gets the original as its first argument."""
    original = getattr(owner, name)

    def install(hook: Hook) -> Hook:
        def call(*args: Any, **kwargs: Any) -> Any:
            return hook(original, *args, **kwargs)

        async def acall(*args: Any, **kwargs: Any) -> Any:
            return await hook(original, *args, **kwargs)

        setattr(owner, name, functools.wraps(original)(acall if inspect.iscoroutinefunction(hook) else call))
        return hook

    return install


def is_routed(name: str, steers: Callable[[], bool] = lambda: False) -> bool:
    """Whether the call that is about to run must go through a `Dispatch`. Stops the run if the config lacks the tool.

    `steers` says whether it is one of the framework's own, such as a handoff, which needs no mode.
    """
    name = config_name(name)
    if not ledger.is_controlled(name):
        # What a real tool uses inside is its own business.
        if backend.runner and not running.get() and not steers():
            backend.stop(unknown_tool(name))
        return False
    return name not in running.get() or ledger.spec_of(name, backend.require(f"the tool {name}")).is_mock


def intercept_body(body: Callable[..., Any], name: str) -> None:
    """Routes direct calls of a tool's function too. A library's, such as `retriever.invoke`, has other uses."""
    if any(map(project.owns, functions_in(body))):
        functions.intercept(body, config_name(name))


class NamedCall(Dispatch):
    """A call whose arguments come by name, from the model. Override `present` and `present_error` to wrap results.

    `schema` is the JSON Schema that the model saw, and `body` the author's function, if there is one. `state` gets
    the values of the tool's `state_updates`.
    """

    def __init__(
        self,
        name: str,
        given: Mapping[str, Any],
        schema: Mapping[str, Any] | None = None,
        body: Callable[..., Any] | None = None,
        state: Callable[[str, Any], object] | None = None,
    ) -> None:
        super().__init__(name)
        self._given, self._body, self._state = given, body, state
        self._fields: Mapping[str, Any] = (schema or {}).get("properties") or {}
        self._parameters = Parameters(body) if body else None

    def arguments(self) -> dict[str, Any]:
        defaults = {name: field.get("default", ...) for name, field in self._fields.items() if isinstance(field, dict)}
        sent = {
            name: value
            for name, value in self._given.items()
            if name in self.spec.arguments or not is_idle(value, defaults.get(name, ...), self.spec)
        }
        bundle = spread(sent, self.spec)
        return with_defaults(sent, defaults, self.spec) if bundle is None else bundle

    def accepted(self) -> Collection[str]:
        return {*self._fields, *(self._parameters.accepted(()) if self._parameters else ())}

    def write_state(self, updates: dict[str, Any]) -> bool:
        if self._state is None:
            return False
        for key, value in updates.items():
            self._state(key, value)
        return True

    def present(self, result: Any) -> Any:
        return as_annotated(result, self._parameters and self._parameters.hints.get("return"), self.spec.name)

    def own_layers(self) -> set[str]:
        # Two tools may share one body, which is then intercepted under the other's name.
        return {self.spec.name, *filter(None, map(ledger.tool_of, functions_in(self._body)))}
