"""The example agents under the real `mockyard run`, on a scripted model."""

import json
import re
import shutil

import pytest
from model_server import call, in_order
from real_runner import run, verdicts
from stand_in_runner import SDK


@pytest.fixture
def example(tmp_path):
    def copy(name):
        source = SDK.parents[1] / "examples" / name
        return shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns(".*", "*.log", "*.env.yaml"))

    return copy


def real_calls(root):
    """Each real tool writes to an audit log before it does anything else."""
    return [line for log in root.glob("*-audit.log") for line in log.read_text().splitlines()]


def support_agent(messages):
    """Calls the tool that the user's words ask for, then repeats its result."""
    text = messages[-1]["content"]
    if messages[-1]["role"] == "tool":
        return f"The result: {text}"
    if invoice := re.search(r"inv_\d+", text):
        return call("refund_invoice", invoice_id=invoice[0])
    if order := re.search(r"o_\d+", text):
        return call("cancel_order" if "cancel" in text else "get_order", order_id=order[0])
    return call("switch_plan", user_id="u_1", to=re.search(r"(\w+) plan", text)[1])


def test_the_langgraph_agent_passes(example, model):
    root, model.script = example("billing"), support_agent

    code, report = run(root, "--tag", "scripted", env=model.env)

    assert verdicts(report) == {"refund-approved": "pass", "refund-rejected": "pass", "switch-plan": "pass"}
    assert (code, report["findings"], real_calls(root)) == (0, [], [])
    approved, rejected, switched = (r["messages"] for r in model.requests if r["messages"][-1]["role"] == "tool")
    assert json.loads(approved[-1]["content"])["status"] == "refunded"
    assert "did not approve" in rejected[-1]["content"]
    assert "moved to the enterprise plan" in switched[0]["content"]


def test_refunding_the_wrong_invoice_fails(example, model):
    root, model.script = example("billing"), in_order(call("refund_invoice", invoice_id="inv_6"), "Refunded.")

    code, report = run(root, "refund-approved", env=model.env)

    assert (code, verdicts(report), real_calls(root)) == (1, {"refund-approved": "fail"}, [])


def test_the_tool_loop_passes(example, model):
    root, model.script = example("tool-loop"), support_agent

    code, report = run(root, env=model.env)

    assert verdicts(report) == {"cancel-placed-order": "pass", "too-late-to-cancel": "pass"}
    assert (code, report["findings"], real_calls(root)) == (0, [], [])


def test_a_harness_that_mocks_nothing_is_stopped(example, model):
    root, model.script = example("tool-loop"), support_agent
    harness = root / "plurai_sim/simulate.py"
    harness.write_text(harness.read_text().replace("plurai.apply_mocks(shop)", ""))

    code, report = run(root, env=model.env)

    assert [finding["kind"] for finding in report["findings"]] == ["not_intercepted"]
    assert (code, model.requests, real_calls(root)) == (3, [], [])


@pytest.mark.parametrize(
    ("name", "scenario", "tool", "trace"),
    [
        ("billing", "switch-plan", "switch_plan", "PATCH /users/u_1"),
        ("tool-loop", "too-late-to-cancel", "cancel_order", "UPDATE orders"),
    ],
)
def test_a_real_tool_would_be_noticed(example, model, name, scenario, tool, trace):
    root, model.script = example(name), support_agent
    config = root / "plurai_sim/plurai.config.yaml"
    config.write_text(config.read_text().replace(f"{tool}:\n    mode: mock", f"{tool}:\n    mode: real"))

    _, report = run(root, scenario, env=model.env)

    assert verdicts(report) == {scenario: "fail"}
    [line] = real_calls(root)
    assert line.startswith(trace)
