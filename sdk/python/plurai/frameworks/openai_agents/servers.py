"""Connecting the MCP servers that the agent's own `main` would have, for one attempt."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack
from typing import Any

from agents import Agent
from agents.mcp import MCPServer

from plurai.driving import attempt


async def connect(agent: Agent[Any]) -> None:
    held = {id(server): server for member in _team(agent, set()) for server in member.mcp_servers}
    closed = [server for server in held.values() if getattr(server, "session", True) is None]
    if not closed:
        return
    ready, ended = asyncio.Event(), asyncio.Event()
    holder = asyncio.ensure_future(_hold(closed, ready, ended))
    holder.add_done_callback(lambda _: ready.set())
    await ready.wait()
    if holder.done():
        return holder.result()

    async def close() -> None:
        ended.set()
        await holder

    attempt.at_end(close)


async def _hold(servers: list[MCPServer], ready: asyncio.Event, ended: asyncio.Event) -> None:
    """A connection must be closed by the task that opened it, and each turn is another task."""
    async with AsyncExitStack() as stack:
        for server in servers:
            await server.connect()  # type: ignore[no-untyped-call]
            stack.push_async_callback(server.cleanup)
        ready.set()
        await ended.wait()


def _team(agent: object, seen: set[int]) -> Iterator[Agent[Any]]:
    if not isinstance(agent, Agent) or id(agent) in seen:
        return
    seen.add(id(agent))
    yield agent
    targets = [target() if (target := getattr(handoff, "_agent_ref", None)) else handoff for handoff in agent.handoffs]
    for member in [*targets, *(getattr(tool, "_agent_instance", None) for tool in agent.tools)]:
        yield from _team(member, seen)
