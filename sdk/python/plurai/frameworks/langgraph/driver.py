"""`run_agent` for a graph: what a deployment would give it, taken from the scenario."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import StateGraph
from langgraph.store.memory import InMemoryStore

from plurai import backend
from plurai.driving import attempt
from plurai.driving.blocking import blocking
from plurai.driving.turn import Turn
from plurai.frameworks.langchain.tools import needs_loop
from plurai.frameworks.langgraph.turns import arun_graph, run_graph
from plurai.problem import HarnessError


async def run_turn(
    agent: Any, turn: Turn, *, context_nodes: Mapping[str, Sequence[str]] | None = None, **options: Any
) -> dict[str, Any]:
    graph = _prepared(agent, turn)
    for name, keys in (context_nodes or {}).items():
        _replace_node(graph, name, keys)
    builder = getattr(graph, "builder", None)
    # Only at the start: later, it would undo what the graph has written.
    turns: list[Turn] = turn.keep(run_turn, list)
    if builder and not turns:
        inputs = builder.schemas[builder.input_schema].keys() - {"messages"}
        options["state"] = {key: turn.context[key] for key in inputs & turn.context.keys()} | options.get("state", {})
    turns.append(turn)
    if schema := graph.context_schema:
        options.setdefault("context", _context_for(schema, turn.context))
    if any(map(needs_loop, _runnables(graph))) or _has_async_middleware():
        return await arun_graph(graph, turn.payload, turn.config, **options)
    return await blocking(partial(run_graph, graph, turn.payload, turn.config, **options))


def _prepared(agent: Any, turn: Turn) -> Any:
    """A copy with memory of its own. The agent's may be a database, or left to a LangGraph server."""
    graph = agent.compile() if isinstance(agent, StateGraph) else agent
    serializer = getattr(graph.checkpointer, "serde", None)
    saver = turn.keep(InMemorySaver, lambda: InMemorySaver(serde=serializer))
    return graph.copy({"checkpointer": saver, "store": graph.store or turn.keep(InMemoryStore, InMemoryStore)})


def _graphs(graph: Any) -> list[Any]:
    return [graph, *(inner for _, inner in graph.get_subgraphs(recurse=True) if hasattr(inner, "nodes"))]


def _replace_node(graph: Any, name: str, keys: Sequence[str]) -> None:
    def load(_: object) -> dict[str, Any]:
        context = backend.get_simulation_context()
        return {key: context[key] for key in keys if key in context}

    owners = [owner for owner in _graphs(graph) if name in owner.nodes]
    if not owners:
        raise HarnessError("invalid_harness", f"context_nodes names {name}, which is no node of the graph")
    owners[0].nodes[name] = owners[0].nodes[name].copy({"bound": RunnableLambda(load, name=name)})


def _context_for(schema: Any, context: dict[str, Any]) -> Any:
    if not dataclasses.is_dataclass(schema) and not hasattr(schema, "model_fields"):
        return context
    return attempt.build(schema, context)


def _runnables(graph: Any) -> Iterator[Any]:
    for owner in _graphs(graph):
        for node in owner.nodes.values():
            yield node.bound
            yield from getattr(node.bound, "tools_by_name", {}).values()
        for branches in getattr(getattr(owner, "builder", None), "branches", {}).values():
            yield from (branch.path for branch in branches.values())


def _has_async_middleware() -> bool:
    """A graph does not show the middleware around its calls, each of which may suit only one way of running."""
    module = sys.modules.get("langchain.agents.middleware.types")
    defined = [vars(cls) for cls in module.AgentMiddleware.__subclasses__()] if module else []
    hooks = ("wrap_model_call", "wrap_tool_call")
    return any(f"a{hook}" in members and hook not in members for members in defined for hook in hooks)
