"""The guides to scanning and harnessing an agent. Those of the platforms are followed in tests/platforms."""

import json
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import yaml
from rig import Model, by_turn, call
from rig.venvs import python_for

from .guide import OWN_TESTS, Guide
from .support import CONFIG, ROOT, Terminal

HERE = Path(__file__).parent


@pytest.fixture
def model() -> Iterator[Model]:
    with Model() as server:
        yield server


def passed(terminal: Terminal, scenario: str) -> Any:
    """Runs it, and gives its `transcript` and `journal`."""
    terminal.run(f"mockyard run {scenario}")
    return json.loads(terminal.run(f"mockyard report --json --attempt {scenario}"))


def calls(attempt: Any) -> list[tuple[str, Any]]:
    return [(entry["tool"], entry["args"]) for entry in attempt["journal"]]


def test_scan(terminal: Terminal, model: Model) -> None:
    terminal.copy(ROOT / "examples/tool-loop")
    shutil.rmtree(terminal.folder / "plurai_sim")
    terminal = terminal.export(MOCKYARD_PYTHON=str(python_for("plain")), **model.env)
    model.script = by_turn({"Hello": [call("get_order", order_id="o_1"), "Found it."]})
    with Guide("docs/scan.md") as guide:
        scan, rest = guide.block("mockyard scan").split("\n", 1)
    (printed,) = re.findall(r"^ *- \{ id: .*", terminal.run(f"exec 2>&1\n{scan}"), re.MULTILINE)
    assert "1 passed, 0 failed" in terminal.typing(printed).run(rest)
    assert calls(json.loads(terminal.run("mockyard report --json --attempt first"))) == [
        ("get_order", {"order_id": "o_1"})
    ]
    assert not (terminal.folder / "shop-audit.log").exists(), "a real tool ran"


@pytest.mark.parametrize(
    ("page", "words", "imports"),
    [
        ("docs/harness.md", "run_graph", ""),
        ("docs/frameworks.md", "run_agent", "import plurai\nfrom billing_agent.graph import graph as agent\n"),
    ],
    ids=["harness", "frameworks"],
)
def test_a_harness_for_a_graph(billing: Terminal, model: Model, page: str, words: str, imports: str) -> None:
    billing.write("plurai_sim/simulate.py", imports + Guide(page).block(words))
    model.script = by_turn({"refund inv_7": [call("refund_invoice", invoice_id="inv_7"), "Refunded."]})
    attempt = passed(billing.export(MOCKYARD_PYTHON=str(python_for("langgraph")), **model.env), "refund-approved")
    assert [tool for tool, _ in calls(attempt)] == ["refund_invoice"]
    assert not (billing.folder / "billing-audit.log").exists(), "a real tool ran"


def test_frameworks_own_entry_point_and_routes(terminal: Terminal) -> None:
    terminal.cd("shop").copy(HERE / "shop")
    arguments = {"get_order": "order_id", "check_stock": "item", "cancel_order": "order_id"}
    tools = {tool: {"descriptor": {"args": {name: "str"}}} for tool, name in arguments.items()}
    terminal.write(CONFIG, json.dumps({"tools": tools}))
    terminal.write("plurai_sim/scenarios.yaml", "- { id: two, turns: [o_1, o_2] }")
    with Guide("docs/frameworks.md", OWN_TESTS | {"run_agent": "the test above runs it"}) as guide:
        harness = f"""
import plurai
{guide.block("apply_mocks")}
from shop.agent import respond

async def invoke_agent(payload, config):
    return {guide.block("run_function")}"""
    terminal.write("plurai_sim/simulate.py", harness)
    attempt = passed(terminal.export(MOCKYARD_PYTHON=sys.executable), "two")
    assert [turn["replies"] for turn in attempt["transcript"]] == [["o_1 after 0 messages"], ["o_2 after 2 messages"]]
    assert calls(attempt)[:3] == [
        ("get_order", {"order_id": "o_1"}),
        ("check_stock", {"item": "pot"}),
        ("cancel_order", {"order_id": "o_1"}),
    ]


def install(terminal: Terminal, *packages: str) -> None:
    """From the checkout's own `npm ci`."""
    modules = terminal.cd("node_modules").folder
    for package in packages:
        (modules / package).symlink_to(ROOT / "node_modules" / package)


def test_node_harness_and_stubs(terminal: Terminal, model: Model) -> None:
    terminal.copy(HERE / "ai_shop")
    terminal.write("package.json", '{"type": "module"}')
    install(terminal, "ai", "@ai-sdk", "zod")
    terminal = terminal.export(**model.env)
    model.script = by_turn({"Hello": [call("get_order", order_id="o_1"), "Found it."]})
    terminal.run("mockyard scan")
    terminal.write("plurai_sim/scenarios.yaml", "- { id: first, turns: [Hello] }")
    with Guide("docs/node.md", OWN_TESTS | {"new Environment": "the test below runs it"}) as guide:
        assert terminal.read("plurai_sim/simulate.mjs").endswith(guide.block("runAgent"))
        config = yaml.safe_load(terminal.read(CONFIG)) | yaml.safe_load(guide.block("stubs:"))
    terminal.write(CONFIG, yaml.safe_dump(config))
    assert calls(passed(terminal, "first")) == [("get_order", {"order_id": "o_1"})]
    findings = json.dumps(json.loads(terminal.run("mockyard report --json"))["findings"])
    assert "src/queue.ts" in findings
    assert "src/pay.ts:client" in findings


def test_node_sessions(billing: Terminal) -> None:
    install(billing, "mockyard")
    billing.write("refund.test.mjs", Guide("docs/node.md").block("new Environment"))
    with billing.serving() as client:
        client.run("mockyard deploy")
        client.run("node refund.test.mjs")
        client.write("plurai_sim/mocks.star", "def refund_invoice(world, invoice_id, note = None):\n    return {}\n")
        client.run("mockyard deploy")
        client.run("node refund.test.mjs", exits=1)
