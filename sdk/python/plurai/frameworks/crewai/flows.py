"""A Flow's state: what mock tools write to it, and its return to the start for each attempt."""

from collections.abc import Callable
from contextvars import ContextVar
from copy import deepcopy
from functools import partial
from typing import Any

from crewai.flow.flow import Flow

from plurai import project
from plurai.frameworks.hooking import around
from plurai.frameworks.restoring import after_attempt
from plurai.frameworks.tool_classes import Hook

_running: ContextVar[Flow[Any] | None] = ContextVar("plurai.crewai.flow", default=None)


def install() -> None:
    around(Flow, "kickoff_async")(_kickoff)


def state_writer() -> Callable[[str, object], None] | None:
    flow = _running.get()
    return None if flow is None else partial(_write_state, flow)


def _write_state(flow: Flow[Any], key: str, value: object) -> None:
    if isinstance(flow.state, dict):
        flow.state[key] = value
    else:
        setattr(flow.state, key, value)


def restore_after_attempt(flow: Flow[Any]) -> None:
    after_attempt(flow, lambda: deepcopy(flow.state), lambda start: setattr(flow, "_state", start))


async def _kickoff(kickoff: Hook, flow: Flow[Any], /, *args: Any, **kwargs: Any) -> Any:
    # CrewAI's own agent executor is a Flow too.
    if not project.owns(flow):
        return await kickoff(flow, *args, **kwargs)
    restore_after_attempt(flow)
    token = _running.set(flow)
    try:
        return await kickoff(flow, *args, **kwargs)
    finally:
        _running.reset(token)
