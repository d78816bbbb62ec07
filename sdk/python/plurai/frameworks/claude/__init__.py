"""The adapter for the Claude Agent SDK. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.claude import hooks
from plurai.frameworks.claude.tools import intercept, live_tools, tool_name
from plurai.frameworks.claude.turns import reply_from, run_turn

__all__ = ["hooks", "intercept", "live_tools", "reply_from", "run_turn", "tool_name"]
