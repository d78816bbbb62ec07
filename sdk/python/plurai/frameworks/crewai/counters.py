"""Tasks and agents count their tool calls and retries, and gain MCP tools, so each is put back after an attempt."""

from typing import Any

from crewai import Agent, Crew
from pydantic import BaseModel

from plurai.driving.attempt import copied
from plurai.frameworks.hooking import around
from plurai.frameworks.restoring import after_attempt
from plurai.frameworks.tool_classes import Hook


def install() -> None:
    around(Crew, "kickoff")(_kickoff)
    around(Agent, "kickoff")(_kickoff)


def _kickoff(kickoff: Hook, owner: Crew | Agent, /, *args: Any, **kwargs: Any) -> Any:
    for part in [*owner.tasks, *owner.agents] if isinstance(owner, Crew) else [owner]:
        _restore_after_attempt(part)
    return kickoff(owner, *args, **kwargs)


def _restore_after_attempt(part: BaseModel) -> None:
    namespaces = [vars(part), part.__pydantic_private__ or {}]

    def load(saved: list[dict[str, Any]]) -> None:
        for namespace, start in zip(namespaces, saved, strict=True):
            namespace.update(start)

    after_attempt(part, lambda: copied(namespaces), load)
