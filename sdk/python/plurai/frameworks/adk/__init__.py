"""The adapter for Google's Agent Development Kit. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.adk.events import reply_from
from plurai.frameworks.adk.hooks import live_tools
from plurai.frameworks.adk.tools import intercept, is_injected, is_routing, tool_name
from plurai.frameworks.adk.turns import run_turn

__all__ = ["intercept", "is_injected", "is_routing", "live_tools", "reply_from", "run_turn", "tool_name"]
