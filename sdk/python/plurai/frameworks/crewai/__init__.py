"""The adapter for CrewAI. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.crewai import counters, flows, hooks
from plurai.frameworks.crewai.hooks import live_tools
from plurai.frameworks.crewai.tools import intercept, is_routing, tool_name
from plurai.frameworks.crewai.turns import reply_from, run_turn

__all__ = ["intercept", "is_routing", "live_tools", "reply_from", "run_turn", "tool_name"]

hooks.install()
flows.install()
counters.install()
