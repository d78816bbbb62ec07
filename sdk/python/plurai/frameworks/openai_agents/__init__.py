"""The adapter for the OpenAI Agents SDK. See `plurai.frameworks.Adapter`."""

from plurai.frameworks.openai_agents.chain import reply_from
from plurai.frameworks.openai_agents.hooks import live_tools
from plurai.frameworks.openai_agents.tools import intercept, is_injected, is_routing, tool_name
from plurai.frameworks.openai_agents.turns import run_turn

__all__ = ["intercept", "is_injected", "is_routing", "live_tools", "reply_from", "run_turn", "tool_name"]
