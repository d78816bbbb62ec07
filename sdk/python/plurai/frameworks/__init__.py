"""One adapter module for each agent framework. None is imported unless the agent imports its framework."""

import ast
import sys
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from plurai import imports, project
from plurai.mocking import ledger
from plurai.spec import config_name

#: The adapter that hooks into a framework's dispatch, by the framework's module that it waits for.
_ADAPTERS = {
    "langchain_core.tools.base": "langchain",
    "agents": "openai_agents",
    "google.adk": "adk",
    "claude_agent_sdk": "claude",
    "crewai": "crewai",
    "llama_index.core": "llamaindex",
    "strands": "strands",
}
#: The module whose `run_turn(agent, turn, **options)` drives an agent, by the package that defines the agent's class.
_DRIVERS = {
    "langgraph": "langgraph",
    "langchain_core": "langchain.chains",
    "langchain_classic": "langchain.chains",
    "langchain.chains": "langchain.chains",
    **{package: adapter for package, adapter in _ADAPTERS.items() if adapter != "langchain"},
}


class Adapter:
    """An adapter module's functions, each of which is optional. Importing the module hooks into the dispatch."""

    def __init__(self, module: ModuleType) -> None:
        asked = (name for name in vars(Adapter) if not name.startswith("_"))
        vars(self).update({name: vars(module)[name] for name in asked if name in vars(module)})

    def tool_name(self, value: object) -> str | None:
        """The name of one of the framework's tools. None for anything else."""
        return None

    def intercept(self, tool: Any) -> None:
        """Also routes the calls that go around the framework, straight to the tool's body."""

    def is_routing(self, tool: Any) -> bool:
        """Whether the tool only steers the agent, and so needs no mode."""
        return False

    def live_tools(self) -> Iterable[object]:
        """The tools that have been built."""
        return ()

    def dispatchable_tools(self) -> Iterable[object]:
        """The tools that have been handed to the framework to run."""
        return ()

    def name_defined_by(self, node: ast.AST) -> str | None:
        """The name of the tool that this piece of source builds."""
        return None

    def is_injected(self, hint: object) -> bool:
        """Whether the framework fills in a parameter of this type."""
        return False

    def is_envelope(self, kind: type) -> bool:
        """Whether this return type is the framework's wrapping for a result, and not the result's own form."""
        return False

    def is_control_flow(self, error: Exception) -> bool:
        """Whether the exception is a signal to the framework, and no failure."""
        return False

    def reply_from(self, returned: object) -> dict[str, Any] | None:
        """The reply in the framework's result, as the agent's own function returned it. None for anything else."""
        return None


_loaded: dict[str, Adapter] = {}
_seen: set[str] = set()


def hook_on_import() -> None:
    for framework in _ADAPTERS:
        imports.when_imported(framework, partial(_load, framework))


def adapters() -> Iterable[Adapter]:
    for framework in (_ADAPTERS.keys() - _seen) & sys.modules.keys():
        module = sys.modules[framework]
        # An adapter cannot import from a framework that is itself half imported.
        if not getattr(getattr(module, "__spec__", None), "_initializing", False):
            _load(framework, module)
    return tuple(_loaded.values())


def driver_for(agent: object) -> ModuleType | None:
    for base in type(agent).__mro__:
        for package, driver in _DRIVERS.items():
            if f"{base.__module__}.".startswith(f"{package}.") and not project.owns(base):
                return import_module(f"{__name__}.{driver}")
    return None


def adapter_for(value: object) -> Adapter | None:
    return next((adapter for adapter in adapters() if adapter.tool_name(value)), None)


def tool_name(value: object) -> str | None:
    return next(map(config_name, filter(None, (adapter.tool_name(value) for adapter in adapters()))), None)


def needs_mode(tool: object) -> bool:
    """Whether this is a framework's tool that does real work, and that nobody has given a mode."""
    adapter, name = adapter_for(tool), tool_name(tool)
    return bool(adapter and name and not ledger.is_controlled(name) and not adapter.is_routing(tool))


def name_defined_by(node: ast.AST) -> str | None:
    return next(map(config_name, filter(None, (adapter.name_defined_by(node) for adapter in adapters()))), None)


def is_injected(hint: object) -> bool:
    return any(adapter.is_injected(hint) for adapter in adapters())


def is_envelope(kind: type) -> bool:
    return any(adapter.is_envelope(kind) for adapter in adapters())


def is_control_flow(error: Exception) -> bool:
    return any(adapter.is_control_flow(error) for adapter in adapters())


def reply_from(returned: object) -> dict[str, Any] | None:
    return next(filter(None, (adapter.reply_from(returned) for adapter in adapters())), None)


def _load(framework: str, module: ModuleType) -> None:
    if framework not in _seen:
        _seen.add(framework)
        # Many projects have an `agents` package of their own, and a stub has no file.
        if project.file_of(module) and not project.owns(module):
            _loaded[framework] = Adapter(import_module(f"{__name__}.{_ADAPTERS[framework]}"))
