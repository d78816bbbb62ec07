"""The adapter for LlamaIndex. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.llamaindex import hooks
from plurai.frameworks.llamaindex.hooks import live_tools
from plurai.frameworks.llamaindex.tools import intercept, is_control_flow, is_injected, is_routing, tool_name
from plurai.frameworks.llamaindex.turns import reply_from, run_turn

__all__ = [
    "intercept",
    "is_control_flow",
    "is_injected",
    "is_routing",
    "live_tools",
    "reply_from",
    "run_turn",
    "tool_name",
]

hooks.install()
