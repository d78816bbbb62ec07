"""One adapter module for each agent framework. None is imported unless the agent imports its framework."""

import ast
import sys
from collections.abc import Iterable
from importlib import import_module
from typing import Any, Protocol, cast

from plurai import imports
from plurai.mocking import ledger

#: By the framework's module that defines its tools.
_ADAPTERS = {"langchain_core.tools.base": "plurai.frameworks.langchain"}


class Adapter(Protocol):
    """An adapter module's functions. Importing the module hooks into the framework's dispatch."""

    def tool_name(self, value: object) -> str | None:
        """The name of one of the framework's tools. None for anything else."""

    def intercept(self, tool: Any) -> None:
        """Also routes the calls that go around the framework, straight to the tool's body."""

    def is_routing(self, tool: Any) -> bool:
        """Whether the tool only steers the agent, and so needs no mode."""

    def live_tools(self) -> Iterable[object]:
        """The tools that have been built."""

    def dispatchable_tools(self) -> Iterable[object]:
        """The tools that have been handed to the framework to run."""

    def name_defined_by(self, node: ast.AST) -> str | None:
        """The name of the tool that this piece of source builds."""

    def is_injected(self, hint: object) -> bool:
        """Whether the framework fills in a parameter of this type."""

    def is_envelope(self, kind: type) -> bool:
        """Whether this return type is the framework's wrapping for a result, and not the result's own form."""

    def is_control_flow(self, error: Exception) -> bool:
        """Whether the exception is a signal to the framework, and no failure."""


_loaded: dict[str, Adapter] = {}


def hook_on_import() -> None:
    for framework in _ADAPTERS:
        imports.when_imported(framework, lambda _: _load_adapters())


def adapters() -> Iterable[Adapter]:
    if len(_loaded) < len(_ADAPTERS):
        _load_adapters()
    return _loaded.values()


def adapter_for(value: object) -> Adapter | None:
    return next((adapter for adapter in adapters() if adapter.tool_name(value)), None)


def tool_name(value: object) -> str | None:
    return next(filter(None, (adapter.tool_name(value) for adapter in adapters())), None)


def needs_mode(tool: object) -> bool:
    """Whether this is a framework's tool that does real work, and that nobody has given a mode."""
    adapter, name = adapter_for(tool), tool_name(tool)
    return bool(adapter and name and not ledger.is_controlled(name) and not adapter.is_routing(tool))


def name_defined_by(node: ast.AST) -> str | None:
    return next(filter(None, (adapter.name_defined_by(node) for adapter in adapters())), None)


def is_injected(hint: object) -> bool:
    return any(adapter.is_injected(hint) for adapter in adapters())


def is_envelope(kind: type) -> bool:
    return any(adapter.is_envelope(kind) for adapter in adapters())


def is_control_flow(error: Exception) -> bool:
    return any(adapter.is_control_flow(error) for adapter in adapters())


def _load_adapters() -> None:
    for framework, adapter in _ADAPTERS.items():
        if framework in sys.modules and framework not in _loaded:
            _loaded[framework] = cast(Adapter, import_module(adapter))
