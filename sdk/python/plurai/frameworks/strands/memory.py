"""An agent holds its own conversation, so each one that an attempt uses is put back as it was."""

from typing import Any

from strands import Agent

from plurai.frameworks.hooking import around
from plurai.frameworks.restoring import after_attempt
from plurai.frameworks.tool_classes import Hook


def install() -> None:
    around(Agent, "stream_async")(_stream)


def restore_after_attempt(agent: Agent) -> None:
    after_attempt(agent, lambda: agent.take_snapshot(preset="session", include=["system_prompt"]), agent.load_snapshot)


def _stream(stream: Hook, agent: Agent, /, *args: Any, **kwargs: Any) -> Any:
    restore_after_attempt(agent)
    return stream(agent, *args, **kwargs)
