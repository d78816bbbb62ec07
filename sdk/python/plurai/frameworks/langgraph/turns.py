"""One turn of a conversation with a compiled graph."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from langchain_core.messages import HumanMessage
from langgraph.channels import LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, StateSnapshot

from plurai.driving import rendering, returns
from plurai.driving.turn import ANSWER, Json, Turn
from plurai.frameworks.approvals import is_approval, question
from plurai.frameworks.langgraph.pauses import Breakpoint, answer_to, messages_in, reviewed_calls


class _Plan(NamedTuple):
    input: Any
    #: The arguments for `update_state`, if that must come first.
    update: dict[str, Any] | None = None


def run_graph(
    graph: Any,
    payload: Json,
    config: Json,
    *,
    state: Json | None = None,
    message: str | None = None,
    reply: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Gives the graph this turn's message, or the answer that it waits for, and returns a reply for the runner.

    `state` is more input to send with a message. `message` and `reply` name the keys that take the
    user's words and hold the answer, in a state with no `messages`. `options` go to `graph.invoke`.
    """
    _ensure_memory(graph)
    before = graph.get_state(config, subgraphs=True)
    plan = _plan(graph, before, Turn(payload, config), state, message)
    if plan.update:
        graph.update_state(**plan.update)
    output = graph.invoke(plan.input, config, **options)
    return _reply(graph, before, graph.get_state(config, subgraphs=True), payload, output, reply)


async def arun_graph(
    graph: Any,
    payload: Json,
    config: Json,
    *,
    state: Json | None = None,
    message: str | None = None,
    reply: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """`run_graph`, for a graph with async nodes or tools."""
    _ensure_memory(graph)
    before = await graph.aget_state(config, subgraphs=True)
    plan = _plan(graph, before, Turn(payload, config), state, message)
    if plan.update:
        await graph.aupdate_state(**plan.update)
    output = await graph.ainvoke(plan.input, config, **options)
    return _reply(graph, before, await graph.aget_state(config, subgraphs=True), payload, output, reply)


def _ensure_memory(graph: Any) -> None:
    # A graph that is deployed on a LangGraph server is compiled without a checkpointer, and given one there.
    if graph.checkpointer is None:
        graph.checkpointer = InMemorySaver()


def _plan(graph: Any, before: StateSnapshot, turn: Turn, state: Json | None, message: str | None) -> _Plan:
    if before.interrupts:
        turn.refuse_files(ANSWER)
        # By id, as others may be pending too.
        return _Plan(Command(resume={before.interrupts[0].id: answer_to(before.interrupts[0].value, turn.choice)}))
    if before.next:
        return _resume(Breakpoint.innermost(graph, before), turn)
    given = turn.payload.get("input")
    if isinstance(given, Mapping):
        turn.refuse_files("a pipeline's input")
        return _Plan({**(state or {}), **given})
    if message:
        turn.refuse_files(f"the state's `{message}`")
        return _Plan({**(state or {}), message: turn.text or ""})
    channel = graph.channels.get("messages")
    if turn.is_pipeline and channel is None:
        turn.refuse_files("a pipeline's input")
        return _Plan(given)
    # Without a reducer, a new list replaces the old.
    earlier = messages_in(before.values) if isinstance(channel, LastValue) else []
    return _Plan({**(state or {}), "messages": [*earlier, *_said(turn)]})


def _resume(stop: Breakpoint, turn: Turn) -> _Plan:
    update: dict[str, Any] = {"config": stop.state.config}
    if not stop.pending_calls:
        said = _said(turn)
        return _Plan(None, {**update, "values": {"messages": said}} if said else None)
    turn.refuse_files(ANSWER)
    if is_approval(turn.choice):
        return _Plan(None)
    return _Plan(None, {**update, "values": {"messages": stop.refusals(turn.choice)}, "as_node": stop.tool_node()})


def _said(turn: Turn) -> list[HumanMessage]:
    return [] if turn.content is None else [HumanMessage(turn.content)]


def _reply(
    graph: Any, before: StateSnapshot, after: StateSnapshot, payload: Json, output: Any, key: str | None
) -> dict[str, Any]:
    rendering.find_in_change(before.values, after.values)
    stop = Breakpoint.innermost(graph, after)
    # A paused subgraph has not yet handed its messages to its parent.
    reply: dict[str, Any] = {"messages": messages_in(stop.state.values) or messages_in(after.values)}
    if "input" in payload:
        if type(output).__name__ == "GraphOutput":  # With `version="v2"`.
            output = output.value
        is_state = isinstance(output, dict)
        reply["output"] = {name: output[name] for name in output if name != "__interrupt__"} if is_state else output
    if key and not after.next:
        answer = after.values.get(key)
        reply = {"output": answer} if "input" in payload else returns.as_reply(answer, is_pipeline=False)
    if after.interrupts and (calls := reviewed_calls(after.interrupts[0].value)):
        reply["interrupt"] = question(calls)
    elif after.interrupts:
        reply["__interrupt__"] = after.interrupts
    elif after.next:
        reply["interrupt"] = stop.question()
    return reply
