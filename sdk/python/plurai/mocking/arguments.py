"""Which arguments of a call are the tool's, as opposed to the agent's plumbing."""

import inspect
import typing
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cached_property
from inspect import Parameter
from types import SimpleNamespace
from typing import Any

from plurai import frameworks
from plurai.mocking import ledger
from plurai.mocking.layers import functions_in
from plurai.spec import ToolSpec
from plurai.values import contents_of

_PLUMBING = {"self", "cls", "callbacks", "run_manager"}
_SCALARS = (str, int, float, Enum)


class Parameters:
    """A callable's signature and type hints. Hints are read on first use, when forward references resolve."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            self._parameters = list(inspect.signature(function).parameters.values())
        except ValueError:  # Written in C.
            self._parameters = []
        innermost = functions_in(function)[-1:]
        self._annotations = dict(innermost[0].__annotations__) if innermost else {}
        self._globals = innermost[0].__globals__ if innermost else {}

    @cached_property
    def hints(self) -> dict[str, Any]:
        return {name: self._resolve(annotation) for name, annotation in self._annotations.items()}

    @cached_property
    def injected(self) -> set[str]:
        return {name for name, hint in self.hints.items() if frameworks.is_injected(hint)}

    def select(self, args: tuple[Any, ...], kwargs: Mapping[str, Any], spec: ToolSpec) -> dict[str, Any]:
        """What to send for a call with these arguments."""
        renamed = ledger.renamed.get(spec.name, {})
        given = {
            renamed.get(name, name): value
            for name, value in {**self._name_positions(args, kwargs, spec), **kwargs}.items()
            if name not in self.injected and (name in spec.arguments or name not in _PLUMBING)
            if value is not None or name not in renamed
        }
        if (bundle := spread(given, spec)) is not None:
            return bundle
        defaults = {p.name: p.default for p in self._parameters if p.name not in self.injected}
        sent = {
            name: value
            for name, value in given.items()
            if name in spec.arguments or (_is_data(value, spec) and not is_idle(value, defaults.get(name, ...), spec))
        }
        return with_defaults(sent, defaults, spec)

    def accepted(self, values: Iterable[object]) -> set[str]:
        """The names that the real code takes: its parameters, and the fields of the models among `values`."""
        fields = (name for value in values if isinstance(contents := contents_of(value), Mapping) for name in contents)
        return {*fields, *(parameter.name for parameter in self._parameters)}

    def _name_positions(self, args: tuple[Any, ...], kwargs: Mapping[str, Any], spec: ToolSpec) -> dict[str, Any]:
        positional = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
        names = [parameter.name for parameter in self._parameters if parameter.kind in positional]
        rest = next((p.name for p in self._parameters if p.kind is Parameter.VAR_POSITIONAL), "args")
        if rest not in spec.arguments:
            names += [name for name in spec.arguments if name not in names and name not in kwargs]
        named = dict(zip(names, args, strict=False))
        return {**named, rest: list(args[len(names) :])} if len(args) > len(names) else named

    def _resolve(self, annotation: object) -> object:
        """One at a time, as a name imported only for the type checker would spoil them all."""
        holder = SimpleNamespace(__annotations__={"value": annotation})
        try:
            return typing.get_type_hints(holder, self._globals, include_extras=True)["value"]
        except Exception:
            return annotation


def with_defaults(given: Mapping[str, Any], defaults: Mapping[str, Any], spec: ToolSpec) -> dict[str, Any]:
    """Adds the defaults that the real code would have used, for the arguments that the config declares."""
    missing = (name for name in defaults if name not in given and name in spec.arguments)
    return {**given, **{name: defaults[name] for name in missing if isinstance(defaults[name], _SCALARS)}}


def spread(given: Mapping[str, Any], spec: ToolSpec) -> dict[str, Any] | None:
    """As in `def refund(db, request: Refund)`: the one parameter that is data holds all the arguments."""
    if not spec.arguments or not spec.arguments.keys().isdisjoint(given):
        return None
    data = [value for value in given.values() if value is not None and (contents_of(value) or _is_data(value, spec))]
    contents = (contents_of(data[0]) or data[0]) if len(data) == 1 else None
    if not isinstance(contents, Mapping) or (contents and spec.arguments.keys().isdisjoint(contents)):
        return None
    return {name: value for name, value in contents.items() if name in spec.arguments or value is not None}


def is_idle(undeclared: object, default: object, spec: ToolSpec) -> bool:
    """Passing a parameter's own default says nothing."""
    is_plain = undeclared is None or isinstance(undeclared, _SCALARS)
    return bool(spec.arguments) and is_plain and type(undeclared) is type(default) and undeclared == default


def _is_data(undeclared: object, spec: ToolSpec) -> bool:
    """Undeclared data is sent, for the service to refuse. A connection or a client is the agent's own business."""
    if undeclared is None or isinstance(undeclared, (*_SCALARS, list, tuple, dict)):
        return True
    has_text_form = type(undeclared).__str__ is not object.__str__
    return not spec.arguments and (has_text_form or isinstance(undeclared, set) or contents_of(undeclared) is not None)
