"""The Python side of Mockyard."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from plurai.backend import get_session, get_simulation_context, tool_trail, using
    from plurai.driving.agents import once, run_agent
    from plurai.driving.borrowing import built_in
    from plurai.driving.console import run_console
    from plurai.driving.functions import run_function
    from plurai.errors import ServiceError, ToolError
    from plurai.frameworks.langgraph import MockToolNode as MockToolNode
    from plurai.frameworks.langgraph import arun_graph as arun_graph
    from plurai.frameworks.langgraph import run_graph as run_graph
    from plurai.harness.stubs import stub, stub_attribute, stub_env
    from plurai.mocking.patch import apply_mocks, mock_wrap, tool
    from plurai.mocking.paths import fresh, route
    from plurai.problem import HarnessError
    from plurai.session import Environment, Session

# Without the names that need a framework, so that `from plurai import *` does not.
__all__ = [
    "Environment",
    "HarnessError",
    "ServiceError",
    "Session",
    "ToolError",
    "apply_mocks",
    "built_in",
    "fresh",
    "get_session",
    "get_simulation_context",
    "mock_wrap",
    "once",
    "route",
    "run_agent",
    "run_console",
    "run_function",
    "stub",
    "stub_attribute",
    "stub_env",
    "tool",
    "tool_trail",
    "using",
]

# Imported on first use, so that a harness process starts quickly.
_EXPORTS = {
    "backend": ("get_session", "get_simulation_context", "tool_trail", "using"),
    "driving.agents": ("once", "run_agent"),
    "driving.borrowing": ("built_in",),
    "driving.console": ("run_console",),
    "driving.functions": ("run_function",),
    "errors": ("ServiceError", "ToolError"),
    "frameworks.langgraph": ("MockToolNode", "arun_graph", "run_graph"),
    "harness.stubs": ("stub", "stub_attribute", "stub_env"),
    "mocking.patch": ("apply_mocks", "mock_wrap", "tool"),
    "mocking.paths": ("fresh", "route"),
    "problem": ("HarnessError",),
    "session": ("Environment", "Session"),
}

if not TYPE_CHECKING:  # A type checker should still catch a misspelt name.

    def __getattr__(name: str) -> Any:
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = value = getattr(import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
