"""The guides to running and to reports, on the billing example."""

import json
import textwrap
from typing import Any

from .guide import Guide
from .support import CONFIG, Terminal

AGENT = """
curl -fsS "$MOCKYARD_SESSION_URL/tools/refund_invoice" -H "Authorization: Bearer $MOCKYARD_SESSION_TOKEN" \
    -d '{"invoice_id": "inv_7"}'
"""


def write_scenarios(billing: Terminal, *names: str) -> None:
    rest = "turns: [Refund inv_7]\ncontext: { user_id: u_1 }\nstate: { invoice: { inv_8: { status: paid } } }\n"
    rest = textwrap.indent(rest + Guide("docs/evals.md").block("expect:"), "  ")
    billing.write("plurai_sim/scenarios.yaml", "".join(f"- id: {name}\n{rest}" for name in names))


def test_running(billing: Terminal) -> None:
    write_scenarios(billing, "refund-paid", "other")
    billing.write("agent.sh", AGENT)
    billing.write(CONFIG, billing.read(CONFIG) + "agent: { framework: command, command: [sh, agent.sh] }\n")
    (billing.folder / "plurai_sim/simulate.py").unlink()
    left_out = {"models:": "test_guides.py checks it", "jobs:": "test_install.py lints it and runs its install step"}
    with Guide("docs/running.md", left_out) as guide:
        every, some, one = map(billing.run, guide.block("--trials 5").splitlines())
        billing.write("recorded.jsonl", guide.block('"messages"'))
    assert "2 passed, 0 failed" in every
    assert "5 passed, 0 failed" in some
    assert "refund_invoice" in one

    # Nothing in that recording refunds the invoice.
    (attempt,) = json.loads(billing.run("mockyard replay recorded.jsonl --json", exits=1))["attempts"]
    assert (attempt["scenario"], attempt["trial"], attempt["verdict"]) == ("refund-paid", 0, "fail")


def recording(*invoices: str) -> str:
    """A conversation in which the agent lists the invoices, and refunds these."""
    made = [("list_invoices", {"user_id": "u_1"}), *(("refund_invoice", {"invoice_id": id}) for id in invoices)]
    calls: list[Any] = [
        {"id": str(number), "type": "function", "function": {"name": tool, "arguments": json.dumps(args)}}
        for number, (tool, args) in enumerate(made)
    ]
    messages = [
        {"role": "user", "content": "Refund inv_7"},
        {"role": "assistant", "tool_calls": calls},
        {"role": "assistant", "content": "You have 1200 back."},
    ]
    return json.dumps({"scenario": "refund-paid", "messages": messages}) + "\n"


def test_reports(billing: Terminal) -> None:
    write_scenarios(billing, "refund-paid")
    right, wrong = recording("inv_7"), recording("inv_7", "inv_8")
    billing.write("recorded.jsonl", right + right + wrong + right)
    with Guide("docs/reports.md") as guide:
        assert guide.block("flaky") in billing.run("mockyard replay recorded.jsonl", exits=1)
