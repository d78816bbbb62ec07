"""The example agents, unedited, on a scripted model."""

import json
import shutil

import pytest
import yaml
from model_server import call, in_order
from stand_in_runner import SDK, tool


@pytest.fixture
def example(start, tmp_path, model):
    def example(name, results):
        shutil.copytree(
            SDK.parents[1] / "examples" / name, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*")
        )
        configured = yaml.safe_load((tmp_path / "plurai_sim/plurai.config.yaml").read_text())["tools"]
        tools = {
            name: tool(*entry["descriptor"]["args"], state_updates=entry.get("state_updates"))
            for name, entry in configured.items()
        }
        allowed = [{"host": "127.0.0.1", "port": model.port}]
        harness = start(None, tools, answer=lambda name, _: results[name], env=model.env, allow_hosts=allowed)
        harness.begin({"user_id": "u_1"})
        return harness

    yield example
    assert not list(tmp_path.glob("*-audit.log")), "a real tool ran"


def test_the_langgraph_agent(example, model):
    model.script = in_order(
        call("list_invoices", user_id="u_1"),
        ["I can refund inv_7.", call("refund_invoice", invoice_id="inv_7")],
        "Refunded.",
        call("switch_plan", user_id="u_1", to="free"),
        "Switched.",
    )
    results = {
        "list_invoices": [{"invoice_id": "inv_7"}],
        "refund_invoice": {"ok": True},
        "switch_plan": {"plan": "free"},
    }
    harness = example("billing", {name: {"result": result} for name, result in results.items()})

    paused = harness.turn("I was billed twice")
    assert paused["replies"] == ["I can refund inv_7."]
    assert paused["usage"] == [{"model": "gpt-4o-mini", "input_tokens": 10, "output_tokens": 2}] * 2
    assert harness.take_calls() == [("list_invoices", {"user_id": "u_1"})]

    assert harness.turn("Yes")["replies"] == ["Refunded."]
    assert harness.take_calls() == [("refund_invoice", {"invoice_id": "inv_7"})]

    assert harness.turn("Move me to the free plan")["replies"] == ["Switched."]
    prompt, first, *_ = model.requests[-1]["messages"]
    assert "moved to the free plan" in prompt["content"]
    assert first["content"] == "I was billed twice"
    assert harness.take_notices() == []


def test_the_tool_loop(example, model):
    model.script = in_order(call("cancel_order", order_id="o_2"), "It has shipped.")
    harness = example("tool-loop", {"cancel_order": {"error": {"code": "precondition_failed", "message": "too late"}}})

    reply = harness.turn("Cancel o_2")

    assert reply["replies"] == ["It has shipped."]
    assert reply["tool_trail"] == [{"tool": "cancel_order", "args": {"order_id": "o_2"}, "result": "Error: too late"}]
    assert json.loads(model.requests[-1]["messages"][-1]["content"]) == "Error: too late"
