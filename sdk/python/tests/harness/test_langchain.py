"""LangChain's tools, and LangGraph's tool node."""

import json
import subprocess
import sys

import pytest
from projects import evaluating
from stand_in_runner import echo, tool

TOOLS = '''
    import os
    from typing import Annotated
    from langchain_core.messages import ToolMessage
    from langchain_core.runnables import RunnableConfig
    from langchain_core.tools import BaseTool, InjectedToolCallId, StructuredTool, Tool, ToolException, tool
    from langgraph.prebuilt import InjectedState, InjectedStore, ToolRuntime
    from langgraph.types import Command, interrupt
    from pydantic import BaseModel
    from production import production

    def real(result):
        """Only the process that supplies the expected messages may run a real body."""
        return result if os.environ.get("UNMOCKED") else production()

    class User(BaseModel):
        id: str

    @tool
    def get_user(user_id: str, note: str | None = None) -> dict:
        """Fetch a user."""
        if real(user_id) == "u_9":
            raise ToolException("Error: no such user")
        return {"id": user_id, "name": "Zoë"}
    get_user.handle_tool_error = bool(os.environ.get("UNMOCKED"))

    @tool("other name")
    async def typed(user_id: str) -> User:
        """Fetch a model."""
        return real(User(id=user_id))

    @tool(response_format="content_and_artifact")
    def report(user_id: str) -> tuple[str, dict]:
        """Make a report."""
        return real(("one row", {"rows": [1]}))

    @tool
    def switch_plan(to: str, call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Switch the plan."""
        message = ToolMessage('{"tier": "pro"}', tool_call_id=call_id)
        return real(Command(update={"plan": to, "messages": [message]}))

    @tool
    def injected(
        user_id: str, settings: RunnableConfig, state: Annotated[dict, InjectedState],
        store: Annotated[object, InjectedStore()], runtime: ToolRuntime, callbacks=None,
    ):
        """Take everything."""
        production()

    def plain(user_id: str) -> str:
        """Be no tool object."""
        production()

    class Subclass(BaseTool):
        name: str = "subclass"
        description: str = "Be a class."
        def _run(self, user_id: str, run_manager=None): production()

    single = Tool("single", lambda text: production(), "Take one input.")
    from_schema = StructuredTool(
        name="from_schema", description="Have a JSON Schema.", func=lambda **args: production(),
        args_schema={"type": "object", "properties": {"user_id": {"type": "string"}}},
    )

    def factory():
        @tool
        def per_turn(user_id: str):
            """Be built late."""
            production()
        return per_turn

    @tool
    def search(query: str) -> list:
        """Search for real."""
        if query == "ask":
            interrupt("Sure?")
        return [{"hit": 1 / len(query)}]

    @tool
    def to_sales(state: Annotated[dict, InjectedState], call_id: Annotated[str, InjectedToolCallId]) -> Command:
        """Hand off."""
        message = ToolMessage(f"{len(state.get('messages'))} messages", tool_call_id=call_id)
        return Command(goto=[], update={"messages": [message]})

    class Escalate(BaseModel):
        """Be a schema only."""
        user_id: str

    ALL = [get_user, typed, report, switch_plan, injected, plain, Subclass(), single, from_schema, search]
    ALL += [to_sales, Escalate]
'''
AGENT = """
    import asyncio
    from langchain_core.messages import AIMessage
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.store.memory import InMemoryStore

    class State(MessagesState):
        plan: str

    def run(node, calls, asynchronous=False):
        graph = StateGraph(State).add_node("tools", node).add_edge(START, "tools").compile(store=InMemoryStore())
        calls = [{"name": name, "args": args, "id": f"c{index}"} for index, (name, args) in enumerate(calls)]
        state = {"messages": [AIMessage("", tool_calls=calls)]}
        state = asyncio.run(graph.ainvoke(state)) if asynchronous else graph.invoke(state)
        return {**state, "messages": [message.model_dump(exclude={"id"}) for message in state["messages"][1:]]}
"""
# No `apply_mocks`: LangChain's tools are intercepted by name.
SET_UP = "import tools\nfrom agent import run\nfrom langgraph.prebuilt import ToolNode\nnode = ToolNode(tools.ALL)\n"
USER = {"user_id": "u_1"}
MOCKS = ["other_name", "report", "injected", "plain", "subclass", "single", "from_schema", "per_turn"]
CONFIG = {
    **{name: tool("user_id") for name in MOCKS},
    "get_user": tool("user_id", "note"),
    "switch_plan": tool("to", state_updates={"plan": "tier"}),
    "search": tool("query", mode="observe"),
}
MODULES = {"tools": TOOLS, "agent": AGENT}


@pytest.fixture(scope="module")
def process(start_shared):
    return start_shared(evaluating(SET_UP), CONFIG, MODULES)


@pytest.fixture
def harness(process):
    process.answer, process.received = echo, []
    process.begin()
    return process


SAME_AS_TOOL_NODE = {
    "success": [("get_user", USER)],
    "error": [("get_user", {"user_id": "u_9"})],
    "model": [("other name", USER)],
    "artifact": [("report", USER)],
    "unknown tool": [("absent", {})],
    "invalid arguments": [("get_user", {"user_id": 5})],
    "command": [("switch_plan", {"to": "pro"})],
    "parallel": [
        ("get_user", USER),
        ("switch_plan", {"to": "pro"}),
        ("get_user", {"user_id": "u_9"}),
        ("report", USER),
    ],
}
RUNS = [
    (case, asynchronous)
    for case in SAME_AS_TOOL_NODE
    for asynchronous in (True, False)
    if asynchronous or case != "model"
]


def like_the_real_tools(name, args):
    if args.get("user_id") == "u_9":
        return {"error": {"code": "not_found", "message": "no such user"}}
    results = {
        "get_user": {"id": "u_1", "name": "Zoë"},
        "other_name": {"id": "u_1"},
        "report": {"content": "one row", "artifact": {"rows": [1]}},
        "switch_plan": {"tier": "pro"},
    }
    return {"result": results[name]}


@pytest.fixture(scope="module")
def unmocked(process):
    """What `ToolNode` makes of the real tools, in a process without the SDK."""
    runs = [(SAME_AS_TOOL_NODE[case], asynchronous) for case, asynchronous in RUNS]
    script = f"{SET_UP}import json\nprint(json.dumps([run(node, *arguments) for arguments in {runs}]))"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=process.root, env={"UNMOCKED": "1"})
    return dict(zip(RUNS, json.loads(output), strict=True))


@pytest.mark.parametrize(("case", "asynchronous"), RUNS)
def test_messages_equal_tool_nodes_field_for_field(harness, unmocked, case, asynchronous):
    harness.answer = like_the_real_tools
    calls = SAME_AS_TOOL_NODE[case]
    state = harness.evaluate(f"run(plurai.MockToolNode(tools.ALL), {calls}, {asynchronous})")
    assert len(state["messages"]) == len(calls)
    assert state == unmocked[case, asynchronous]


@pytest.mark.parametrize("asynchronous", [False, True])
@pytest.mark.parametrize("name", ["get_user", "injected", "plain", "subclass", "single", "from_schema", "per_turn"])
def test_only_the_models_arguments_are_sent(harness, name, asynchronous):
    args = {"__arg1": "u_1"} if name == "single" else USER
    state = harness.evaluate(f"run(ToolNode([*tools.ALL, tools.factory()]), {[(name, args)]}, {asynchronous})")
    assert json.loads(state["messages"][0]["content"]) == {"mocked": name, **USER}
    assert harness.take_calls() == [(name, USER)]


@pytest.mark.parametrize(
    "call",
    [
        "get_user.invoke('u_1')",
        "get_user.func('u_1')",
        "typed.coroutine('u_1')",
        "Subclass()._run('u_1')",
        "plain('u_1')",
    ],
)
def test_going_around_the_tool_node_is_mocked_too(harness, call):
    harness.answer = lambda *_: {"result": {"id": "u_1"}}
    harness.evaluate(f"tools.{call}")
    assert [args for _, args in harness.take_calls()] == [USER]


def test_wrapping_keeps_the_schema(harness):
    described = harness.evaluate("(t := plurai.mock_wrap(tools.typed)).name, t.description, t.args")
    assert described == ["other name", "Fetch a model.", {"user_id": {"title": "User Id", "type": "string"}}]


@pytest.mark.parametrize("asynchronous", [False, True])
def test_an_observed_tool_is_reported_once_but_not_its_interrupt(harness, asynchronous):
    harness.evaluate(f"run(node, [('search', {{'query': 'ab'}})], {asynchronous})")
    assert harness.turn(f"run(node, [('search', {{'query': ''}})], {asynchronous})")["type"] == "raised"
    assert "__interrupt__" in harness.evaluate(f"run(node, [('search', {{'query': 'ask'}})], {asynchronous})")
    succeeded, failed = harness.take("observed")
    assert (succeeded["result"], failed["error"]["code"]) == ([{"hit": 0.5}], "ZeroDivisionError")


def test_routing_tools_need_no_mode(harness):
    state = harness.evaluate(f"run(node, [('to_sales', {{}}), ('Escalate', {USER})])")
    assert [message["status"] for message in state["messages"]] == ["success"] * 2
    assert harness.received == []


def test_a_mocks_interrupt_never_asks_as_its_body_never_runs(start):
    harness = start(evaluating(SET_UP), {**CONFIG, "search": tool("query")}, MODULES)
    harness.begin()
    assert "__interrupt__" not in harness.evaluate("run(node, [('search', {'query': 'ask'})])")
    assert harness.take_calls() == [("search", {"query": "ask"})]


def test_an_unknown_tool_that_the_agent_holds_stops_the_load(start):
    config = {name: entry for name, entry in CONFIG.items() if name not in ("report", "plain")}
    problem = start(evaluating(SET_UP), config, MODULES).loaded
    assert problem["kind"] == "unknown_tool"
    assert problem["message"].endswith(": plain, report")


def test_an_unknown_tool_made_later_stops_the_run_whatever_catches_it(start):
    config = {name: entry for name, entry in CONFIG.items() if name != "per_turn"}
    harness = start(evaluating(SET_UP), {**config, "get_user": tool("user_id", on_error="raise")}, MODULES)
    harness.begin()
    harness.answer = like_the_real_tools
    assert harness.turn("run(node, [('get_user', {'user_id': 'u_9'})])")["message"].endswith("ToolError: no such user")
    problem = harness.turn(f"run(ToolNode([tools.factory()], handle_tool_errors=True), [('per_turn', {USER})])")
    assert problem["kind"] == "unknown_tool"


def test_a_lone_model_is_spread_and_an_undeclared_default_is_not_sent(start):
    tools = """
        from langchain_core.tools import tool
        from production import production
        from pydantic import BaseModel

        class Refund(BaseModel):
            invoice_id: str

        @tool
        def refund(request: Refund, verbose: bool = False):
            "Refund an invoice."
            production()
    """
    harness = start(evaluating("import tools\n"), {"refund": tool("invoice_id")}, {"tools": tools})
    harness.begin()
    harness.evaluate("tools.refund.invoke({'request': {'invoice_id': 'inv_7'}, 'verbose': False})")
    assert harness.take_calls() == [("refund", {"invoice_id": "inv_7"})]
