"""One turn of a conversation with a compiled graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, StateSnapshot

from plurai.frameworks.approvals import is_approval
from plurai.frameworks.langgraph.pauses import Breakpoint, messages_in
from plurai.values import to_text

Json = Mapping[str, Any]


class _Plan(NamedTuple):
    input: Any
    #: The arguments for `update_state`, if that must come first.
    update: dict[str, Any] | None = None


def run_graph(graph: Any, payload: Json, config: Json, *, state: Json | None = None, **options: Any) -> dict[str, Any]:
    """Gives the graph this turn's message, or the answer that it waits for, and returns a reply for the runner.

    `state` is more input to send with a message. `options` go to `graph.invoke`.
    """
    _ensure_memory(graph)
    plan = _plan(graph, graph.get_state(config, subgraphs=True), payload, state)
    if plan.update:
        graph.update_state(**plan.update)
    output = graph.invoke(plan.input, config, **options)
    return _reply(graph, graph.get_state(config, subgraphs=True), payload, output)


async def arun_graph(
    graph: Any, payload: Json, config: Json, *, state: Json | None = None, **options: Any
) -> dict[str, Any]:
    """`run_graph`, for a graph with async nodes or tools."""
    _ensure_memory(graph)
    plan = _plan(graph, await graph.aget_state(config, subgraphs=True), payload, state)
    if plan.update:
        await graph.aupdate_state(**plan.update)
    output = await graph.ainvoke(plan.input, config, **options)
    return _reply(graph, await graph.aget_state(config, subgraphs=True), payload, output)


def _ensure_memory(graph: Any) -> None:
    # A graph that is deployed on a LangGraph server is compiled without a checkpointer, and given one there.
    if graph.checkpointer is None:
        graph.checkpointer = InMemorySaver()


def _plan(graph: Any, before: StateSnapshot, payload: Json, state: Json | None) -> _Plan:
    choice = payload.get("interrupt_choice", payload.get("message"))
    if before.interrupts:
        # By id, as others may be pending too.
        return _Plan(Command(resume={before.interrupts[0].id: choice}))
    if before.next:
        return _resume(Breakpoint.innermost(graph, before), payload, choice)
    if "input" in payload:
        return _Plan({**state, **payload["input"]} if state else payload["input"])
    return _Plan({**(state or {}), "messages": _said(payload)})


def _resume(stop: Breakpoint, payload: Json, choice: object) -> _Plan:
    update: dict[str, Any] = {"config": stop.state.config}
    if not stop.pending_calls:
        said = _said(payload)
        return _Plan(None, {**update, "values": {"messages": said}} if said else None)
    if is_approval(choice):
        return _Plan(None)
    return _Plan(None, {**update, "values": {"messages": stop.refusals(choice)}, "as_node": stop.tool_node()})


def _said(payload: Json) -> list[HumanMessage]:
    parts = payload.get("parts") or []
    if any(part.get("type") != "text" for part in parts):
        return [HumanMessage(parts)]
    text = payload.get("message", payload.get("interrupt_choice"))
    return [] if text is None else [HumanMessage(to_text(text))]


def _reply(graph: Any, after: StateSnapshot, payload: Json, output: Any) -> dict[str, Any]:
    stop = Breakpoint.innermost(graph, after)
    # A paused subgraph has not yet handed its messages to its parent.
    reply: dict[str, Any] = {"messages": messages_in(stop.state.values) or messages_in(after.values)}
    if "input" in payload:
        if type(output).__name__ == "GraphOutput":  # With `version="v2"`.
            output = output.value
        is_state = isinstance(output, dict)
        reply["output"] = {key: output[key] for key in output if key != "__interrupt__"} if is_state else output
    if after.interrupts:
        reply["__interrupt__"] = after.interrupts
    elif after.next:
        reply["interrupt"] = stop.question()
    return reply
