"""The adapter for Strands Agents. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.strands import hooks, memory
from plurai.frameworks.strands.hooks import live_tools
from plurai.frameworks.strands.tools import intercept, is_control_flow, is_injected, is_routing, tool_name
from plurai.frameworks.strands.turns import reply_from, run_turn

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
memory.install()
