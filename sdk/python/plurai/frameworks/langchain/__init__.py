"""The adapter for LangChain's tools, which LangGraph uses too. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.langchain import hooks
from plurai.frameworks.langchain.hooks import dispatchable_tools, intercept, live_tools
from plurai.frameworks.langchain.source import is_routing, name_defined_by
from plurai.frameworks.langchain.tools import is_control_flow, is_envelope, is_injected, tool_name

__all__ = [
    "dispatchable_tools",
    "intercept",
    "is_control_flow",
    "is_envelope",
    "is_injected",
    "is_routing",
    "live_tools",
    "name_defined_by",
    "tool_name",
]

hooks.install()
