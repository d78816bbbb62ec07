"""What a mock does in a LangGraph graph in place of the tool's body: writing state, and asking first."""

import json

import pytest
from stand_in_runner import tool

AGENT = '''
    import json
    from langchain_core.messages import AIMessage, HumanMessage
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, tools_condition
    from production import production

    @tool
    def verify(pin: str, tier: str):
        """Verify the user."""
        production()

    @tool
    def refund(invoice_id: str):
        """Refund an invoice."""
        production()

    @tool(response_format="content_and_artifact")
    def export(invoice_id: str):
        """Export an invoice."""
        production()

    def void(invoice_id): production()

    class State(MessagesState):
        verified: bool
        notes: list
        pin: str
        plan: str
        level: int

    def think(state):
        last = state["messages"][-1]
        if not isinstance(last, HumanMessage):
            written = {key: value for key, value in state.items() if key != "messages"}
            said = json.dumps([last.status, last.content, written])
            state.get("notes", []).append("changed in place")
            return {"messages": [AIMessage(said)]}
        name, args = json.loads(last.content)
        if name == "void":
            return {"messages": [AIMessage(str(void(**args)))]}
        return {"messages": [AIMessage("", tool_calls=[{"name": name, "args": args, "id": last.id}])]}

    builder = StateGraph(State).add_node(think).add_node("tools", ToolNode([verify, refund, export]))
    builder.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
    graph = builder.compile()
'''
SIMULATE = """
    import plurai
    import agent
    plurai.apply_mocks(agent)

    def invoke_agent(payload, config):
        return getattr(plurai, config["configurable"]["helper"])(agent.graph, payload, config)
"""
UPDATES = {"verified": {"value": True}, "notes": {"value": []}, "pin": "pin", "plan": "tier", "level": "level"}
TOOLS = {
    "verify": tool("pin", "tier", state_updates=UPDATES),
    **{name: tool("invoice_id", asks=True) for name in ("refund", "export", "void")},
}
VERIFY = '["verify", {"pin": "1", "tier": "asked for"}]'


@pytest.fixture(scope="module")
def process(start_shared):
    return start_shared(SIMULATE, TOOLS, {"agent": AGENT})


@pytest.fixture(params=["run_graph", "arun_graph"])
def harness(process, request):
    process.received, process.answer = [], lambda *_: {"result": "done"}
    process.begin({"helper": request.param})
    return process


def said(reply):
    return json.loads(reply["replies"][-1])


def test_state_comes_from_a_fixed_value_the_result_or_else_an_argument(harness):
    harness.answer = lambda *_: {"result": {"tier": "granted"}}
    assert said(harness.turn(VERIFY))[2] == {"verified": True, "notes": [], "pin": "1", "plan": "granted"}
    assert harness.take_notices() == [("state_not_written", "verify.level")]


def test_a_result_with_no_fields_still_writes_the_rest(harness):
    written = {"verified": True, "notes": [], "pin": "1", "plan": "asked for"}
    assert said(harness.turn(VERIFY)) == ["success", "done", written]


def test_a_call_that_fails_writes_nothing(harness):
    harness.answer = lambda *_: {"error": {"code": "failed", "message": "wrong pin"}}
    assert said(harness.turn(VERIFY)) == ["error", "Error: wrong pin", {}]
    assert harness.take_notices() == []


@pytest.mark.parametrize("name", ["refund", "export", "void"])
def test_a_tool_that_asks_reaches_the_mock_only_after_an_approval(harness, name):
    request, args = f'["{name}", {{"invoice_id": "i_1"}}]', {"invoice_id": "i_1"}
    question = {"choices": ["approve", "reject"], "tool_calls": [{"name": name, "args": args}]}
    assert harness.turn(request)["interrupt"] == question

    refused = harness.turn("yes, but only half")
    assert "did not approve this call, so it was not run. They answered: yes, but only half" in refused["replies"][0]
    assert name == "void" or said(refused)[0] == "error"
    assert (refused["interrupt"], harness.take_calls()) == (None, [])

    assert (harness.turn(request)["interrupt"], harness.take_calls()) == (question, [])
    assert "done" in harness.turn(interrupt_choice="approve")["replies"][0]
    assert harness.take_calls() == [(name, args)]
