"""Harnesses as a newcomer writes them, under the real `mockyard run`."""

import pytest
from projects import TRACE, write
from real_runner import run, verdicts

CONFIG = """
tools:
  cancel_order: { mode: mock, descriptor: { args: { order_id: str } } }
world_state:
  entity_types:
    order:
      fields:
        order_id: { type: string, required: true }
        status: { type: string, enum: [placed, cancelled], required: true }
      records: [{ order_id: o_1, status: placed }]
"""
SCENARIOS = """
- { id: cancel, turns: [Cancel it, "yes"], expect: { actions: [{ tool: cancel_order, args: { order_id: o_1 } }] } }
"""
TOOLS = """
    from production import production
    def cancel_order(order_id: str, reason: str = "", **more):
        "Cancel an order."
        production()
"""
PATCH = "plurai.apply_mocks(tools)"
CANCEL = "def invoke_agent(payload, config): return str(tools.cancel_order('o_1'))"
GRAPH = """
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, interrupt

def confirm(state):
    if interrupt("Are you sure?") == "yes":
        return {"messages": [("ai", str(tools.cancel_order("o_1")))]}

graph = StateGraph(MessagesState).add_node(confirm).add_edge(START, "confirm").compile(InMemorySaver())

def invoke_agent(payload, config):
    if "interrupt_choice" in payload:
        return graph.invoke(Command(resume=payload["interrupt_choice"]), config, version=VERSION)
    return graph.invoke({"messages": [("user", payload["message"])]}, config, version=VERSION)
"""


@pytest.fixture
def play(tmp_path):
    def play(*lines):
        write(tmp_path, "\n".join(["import plurai, tools", *lines]), tools=TOOLS)
        (tmp_path / "plurai_sim/plurai.config.yaml").write_text(CONFIG)
        (tmp_path / "plurai_sim/scenarios.yaml").write_text(SCENARIOS)
        return run(tmp_path)[1]

    yield play
    assert not (tmp_path / TRACE).exists(), "a real tool ran"


@pytest.mark.parametrize("arguments", ["'tools'", "[tools.cancel_order]", "tools, {'cancel_order': 'mock'}"])
def test_apply_mocks_takes_a_name_a_list_and_bare_modes(play, arguments):
    assert verdicts(play(f"plurai.apply_mocks({arguments})", CANCEL)) == {"cancel": "pass"}


@pytest.mark.parametrize("version", ["v1", "v2"])
def test_a_graph_resumed_by_hand(play, version):
    assert verdicts(play(PATCH, f"VERSION = {version!r}", GRAPH)) == {"cancel": "pass"}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("plurai.apply_mocks(tools, {'tools': {'cancel_order': {}}})", 'pass `config["tools"]`'),
        ("CONTEXT = plurai.get_simulation_context()", "before there is a scenario"),
        ("def invoke_agent(payload): pass", "does not take two arguments"),
    ],
)
def test_a_mistake_in_the_harness_stops_the_run_and_is_named(play, line, words):
    report = play(PATCH, CANCEL, line)
    [finding] = report["findings"]
    assert words in finding["message"]
    assert verdicts(report) == {}


@pytest.mark.parametrize(("argument", "verdict"), [("reason", "error"), ("invented", "fail")])
def test_an_undeclared_argument_is_the_configs_fault_if_the_tool_names_it(play, argument, verdict):
    report = play(PATCH, CANCEL.replace("'o_1'", f"'o_1', {argument}='late'"))
    assert verdicts(report) == {"cancel": verdict}


def test_a_call_from_a_forked_process_is_not_the_agents_failure(play):
    forking = """
import concurrent.futures, multiprocessing
def invoke_agent(payload, config):
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(tools.cancel_order, "o_1").result()
"""
    assert verdicts(play(PATCH, forking)) == {"cancel": "error"}
