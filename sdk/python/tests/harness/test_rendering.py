"""Render actions, in each form that a scan declares."""

import pytest
from stand_in_runner import tool

AGENT = """
    import operator
    from dataclasses import dataclass
    from typing import Annotated
    from langchain_core.callbacks import adispatch_custom_event, dispatch_custom_event
    from langchain_core.messages import AIMessage
    from langgraph.config import get_stream_writer
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.graph.ui import push_ui_message, ui_message_reducer

    class State(MessagesState):
        ui: Annotated[list, ui_message_reducer]
        cards: Annotated[list, operator.add]

    def graph_of(node): return StateGraph(State).add_node("node", node).add_edge(START, "node").compile()

    def pushing(state):
        table = push_ui_message("table", {"rows": 1, "title": "Bills"})
        push_ui_message("spinner", {}, state_key=None)
        push_ui_message("table", {"rows": 2}, id=table["id"], merge=True)

    def dispatching(state): dispatch_custom_event("progress", {"done": 1})
    async def adispatching(state): await adispatch_custom_event("progress", 50)

    def writing(state):
        get_stream_writer()({"type": "show_map", "city": "Oslo"})
        get_stream_writer()({"type": "log"})

    def storing(state): return {"cards": [{"kind": "display_card", "args": {"n": 1}}, {"name": "show_user"}]}

    def streaming(text):
        chunks = graph_of(writing).stream({"messages": [text]}, stream_mode="custom")
        assert [chunk["type"] for chunk in chunks] == ["show_map", "log"]

    @dataclass
    class Answer:
        text: str
        extras: list

    AGENTS = {
        "ui messages": graph_of(pushing),
        "a subgraph": graph_of(graph_of(pushing)),
        "an event": graph_of(dispatching),
        "an async event": graph_of(adispatching),
        "the stream": graph_of(writing),
        "the state": graph_of(storing),
        "a function that reads the stream": streaming,
        "a function's result": lambda text: Answer("Here", [{"render_action": "receipt", "id": 7}]),
        "a function's own list": lambda text: {"text": "Here", "render_actions": [{"type": "show_map"}]},
    }
"""
SIMULATE = """
    import plurai
    from agent import AGENTS
    plurai.tool("show_user")

    async def invoke_agent(payload, config):
        agent = AGENTS[config["configurable"]["agent"]]
        return await (plurai.run_function if callable(agent) else plurai.run_agent)(agent, payload, config)
"""
PUSHED = [("table", {"rows": 2, "title": "Bills"}), ("spinner", {})]
SHOWN = {
    "ui messages": PUSHED,
    "a subgraph": PUSHED,
    "an event": [("progress", {"done": 1})],
    "an async event": [("progress", {"data": 50})],
    "the stream": [("show_map", {"city": "Oslo"})],
    "the state": [("display_card", {"n": 1})],
    "a function that reads the stream": [("show_map", {"city": "Oslo"})],
    "a function's result": [("receipt", {"id": 7})],
    "a function's own list": [("show_map", {})],
}


@pytest.fixture(scope="module")
def harness(start_shared):
    return start_shared(SIMULATE, {"show_user": tool()}, {"agent": AGENT})


@pytest.mark.parametrize("agent", SHOWN)
def test_each_turn_reports_its_own_actions_once(harness, agent):
    harness.begin({"agent": agent})
    for _ in range(2):
        reply = harness.turn("Show me")
        assert reply["type"] == "reply", reply
        assert [(action["name"], action["args"]) for action in reply["render_actions"]] == SHOWN[agent]
