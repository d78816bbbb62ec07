"""`run_graph` and `arun_graph`, at each kind of pause."""

import pytest
from stand_in_runner import tool

GRAPHS = '''
    import warnings
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
    from langgraph.types import interrupt
    from production import production

    @tool
    def refund(invoice_id: str):
        """Refund an invoice."""
        production()

    class Model(BaseChatModel):
        """Asks for two refunds when told to, and otherwise repeats the last message."""
        _llm_type = "scripted"
        def bind_tools(self, tools, **_): return self
        def _generate(self, messages, *_, **__):
            calls = [{"name": "refund", "args": {"invoice_id": n}, "id": f"{n}{len(messages)}"} for n in "ab"]
            said = messages[-1].content if messages else "Welcome"
            reply = AIMessage("One moment", tool_calls=calls) if said == "refund" else AIMessage(str(said))
            return ChatResult(generations=[ChatGeneration(message=reply)])

    def assistant(state): return {"messages": [Model().invoke(state["messages"])]}

    def by_hand(state):
        return {"messages": [refund.invoke(call) for call in state["messages"][-1].tool_calls]}

    def loop(node, pause):
        builder = StateGraph(MessagesState).add_node(assistant).add_node("review", lambda state: {})
        builder.add_node("act", node).add_edge(START, "assistant")
        builder.add_edge("review", "act").add_edge("act", "assistant")
        builder.add_conditional_edges("assistant", tools_condition, {"tools": "review", "__end__": "__end__"})
        return builder.compile(interrupt_before=[pause])

    def chain(*nodes, **options):
        return StateGraph(MessagesState).add_sequence(nodes).add_edge(START, nodes[0][0]).compile(**options)

    def ask(state):
        first, second = interrupt({"choices": ["red", "blue"]}), interrupt(None)
        return {"messages": [AIMessage(f"{first} {second}")]}

    warnings.simplefilter("ignore")
    GRAPHS = {
        "tool node": loop(ToolNode([refund]), "act"),
        "review node": loop(ToolNode([refund]), "review"),
        "own node": loop(by_hand, "act"),
        "prebuilt": create_react_agent(Model(), [refund], interrupt_before=["tools"]),
        "subgraph": chain(("inner", loop(ToolNode([refund]), "act"))),
        "asking": chain(("assistant", assistant), ("ask", ask)),
        "waiting": chain(("first", assistant), ("second", assistant), interrupt_before=["second"]),
    }
'''
SIMULATE = """
    import plurai
    from graphs import GRAPHS

    def invoke_agent(payload, config):
        context = plurai.get_simulation_context()
        return getattr(plurai, context["helper"])(GRAPHS[context["graph"]], payload, config)
"""
PAUSED = ["tool node", "review node", "own node", "prebuilt", "subgraph"]


@pytest.fixture(scope="module")
def process(start_shared):
    return start_shared(SIMULATE, {"refund": tool("invoice_id")}, {"graphs": GRAPHS})


@pytest.fixture(params=["run_graph", "arun_graph"])
def begin(process, request):
    def begin(graph):
        process.received = []
        process.begin({"helper": request.param, "graph": graph})
        return process

    return begin


@pytest.mark.parametrize("graph", PAUSED)
def test_a_refusal_answers_the_calls_and_an_approval_runs_them(begin, graph):
    harness = begin(graph)
    pending = [{"name": "refund", "args": {"invoice_id": n}} for n in "ab"]
    paused = harness.turn("refund")
    assert paused["replies"] == ["One moment"]
    assert paused["interrupt"] == {"choices": ["approve", "reject"], "tool_calls": pending}

    refused = harness.turn(interrupt_choice="reject")
    assert refused["replies"] == ["The user did not approve this call, so it was not run. They answered: reject"]
    assert (refused["interrupt"], harness.take_calls()) == (None, [])

    assert harness.turn("refund")["replies"] == ["One moment"]
    assert len(harness.turn(interrupt_choice="approve")["replies"]) == 1
    assert sorted(args["invoice_id"] for _, args in harness.take_calls()) == ["a", "b"]


@pytest.mark.parametrize(
    ("message", "calls"), [("Yes, please go ahead.", 2), ("yes, but only half", 0), ("not ok", 0), ("ok?", 0), ("", 0)]
)
def test_a_message_is_the_choice_and_only_a_clear_one_approves(begin, message, calls):
    harness = begin("tool node")
    harness.turn("refund")
    assert harness.turn(message)["type"] == "reply"
    assert len(harness.take_calls()) == calls


def test_an_interrupt_is_resumed_with_the_choice(begin):
    harness = begin("asking")
    turns = [harness.turn("hello"), harness.turn(interrupt_choice={"colour": "red"}), harness.turn("two")]
    assert [(turn["replies"], turn["interrupt"]) for turn in turns] == [
        (["hello"], {"choices": ["red", "blue"]}),
        ([], {}),
        (["{'colour': 'red'} two"], None),
    ]


def test_a_pause_without_tool_calls_takes_the_next_message(begin):
    harness = begin("waiting")
    assert harness.turn("one")["interrupt"] == {"before": ["second"]}
    assert harness.turn("two")["replies"] == ["two"]


def test_the_agent_may_open_and_be_handed_files(begin):
    harness = begin("tool node")
    assert harness.turn(parts=[])["replies"] == ["Welcome"]
    parts = [{"type": "text", "text": "look"}, {"type": "image_url", "image_url": {"url": "data:,"}}]
    assert harness.turn("look", parts=parts)["replies"] == [str(parts)]


def test_a_pipeline_gets_its_input_and_gives_its_state(begin):
    output = begin("tool node").turn(input={"messages": [{"role": "user", "content": "label"}]})["output"]
    assert [message["type"] for message in output["messages"]] == ["human", "ai"]
