"""Each guide's blocks are run as written, in a folder that has only what the guide assumes."""

import json
import os
import pty
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

import yaml
from rig import Model, Request, call
from rig.model import Reply
from rig.venvs import python_for

from .guide import Guide
from .support import CONFIG, ROOT, TIMEOUT, Terminal

HERE = Path(__file__).parent


def documents(text: str) -> list[Any]:
    """The JSON values that several commands printed one after another."""
    values, rest = [], text.strip()
    while rest:
        value, end = json.JSONDecoder().raw_decode(rest)
        values.append(value)
        rest = rest[end:].strip()
    return values


def answering(terminal: Terminal, command: str, answer: str) -> None:
    """Runs it on a terminal, with the answer typed ahead."""
    keyboard, device = pty.openpty()
    try:
        os.write(keyboard, f"{answer}\n".encode())
        streams: dict[str, Any] = {"stdin": device, "stdout": device, "stderr": device}
        subprocess.run(
            command, shell=True, cwd=terminal.folder, env=terminal.env, timeout=TIMEOUT, check=True, **streams
        )
    finally:
        os.close(keyboard)
        os.close(device)


def shop_model(request: Request) -> Reply:
    """Does what the user asked for, and again if that failed."""
    role, latest = request.messages[-1]
    if role == "tool":
        return latest
    if request.texts("tool") and "Error" not in request.texts("tool")[-1]:
        return "That is done."
    asked = re.search(r"(get|cancel) order (\w+)", request.texts("user")[0])
    assert asked
    return call(f"{asked[1]}_order", order_id=asked[2])


def test_readme(terminal: Terminal) -> None:
    terminal.copy(ROOT / "examples/tool-loop")
    shutil.rmtree(terminal.folder / "plurai_sim")
    with Model() as model:
        model.script = shop_model
        terminal.export(MOCKYARD_PYTHON=str(python_for("plain")), **model.env).run(
            Guide("README.md").block("mockyard scan")
        )
    attempts = json.loads(terminal.run("mockyard report --json"))["attempts"]
    assert {(attempt["trial"], attempt["verdict"]) for attempt in attempts} == {(trial, "pass") for trial in range(4)}
    assert {"get-order", "cancel-order"} <= {attempt["scenario"] for attempt in attempts}
    assert not (terminal.folder / "shop-audit.log").exists(), "a real tool ran"


def test_getting_started(terminal: Terminal) -> None:
    with Guide("docs/getting-started.md") as guide:
        assert guide.block("inferred") in terminal.run(guide.block("mockyard init"))
        assert documents(terminal.run(guide.block("mockyard call"))) == [{"id": "u_1", "plan": "pro"}] * 2
        with terminal.serving(guide.block("mockyard serve")) as client:
            answering(client, guide.block("mockyard deploy"), "n")
            assert "anonymize: false" in client.read(CONFIG)
            assert "env_id" in client.read("plurai_sim/plurai.env.yaml")
            assert documents(client.run(guide.block("curl"))) == [
                {"seq": 1, "result": {"id": "u_1", "plan": "pro"}},
                {"seq": 1, "changes": {"user": {"u_1": {"id": "u_1", "plan": "pro"}}}},
            ]


def test_generate_and_audit(terminal: Terminal) -> None:
    terminal.run("mockyard init")
    terminal.copy(HERE / "desk")
    terminal.run(Guide("docs/generate.md").block("mockyard generate"))
    report = json.loads(terminal.run("mockyard report --json"))
    assert {attempt["verdict"] for attempt in report["attempts"]} == {"pass"}

    with Guide("docs/audit.md"):
        assert json.loads(terminal.run("mockyard audit --json"))["findings"] == []
        terminal.write("plurai_sim/scenarios.yaml", "- { id: idle, turns: [Hello], expect: { actions: [] } }")
        findings = json.loads(terminal.run("mockyard audit --json", exits=1))["findings"]
        assert ("idle", "silent_agent_passes") in [(finding["scenario"], finding["kind"]) for finding in findings]


def test_generate_s_input_files(billing: Terminal) -> None:
    left_out = {"mockyard generate": "the test above runs it", "generator:": "it needs a model"}
    with Guide("docs/generate.md", left_out) as guide:
        for name in ("scenario_variables.yaml", "eval_intent.yaml", "policies_config.yaml"):
            billing.write(f"plurai_sim/{name}", guide.block(f"# {name}"))
    # The examples name a tool and a detector that billing lacks.
    config = billing.read(CONFIG).replace(
        "tools:\n", "tools:\n  delete_user: { descriptor: { args: { user_id: str } } }\n"
    )
    billing.write(CONFIG, config + "closed_class_detectors: { invoice_id: 'inv_\\d+' }\n")
    billing.run("mockyard generate")
    assert "never: delete_user" in billing.read("plurai_sim/evals.yaml")
    assert "paid-only" in billing.read("plurai_sim/artifacts/scenarios.md")


def test_import(terminal: Terminal) -> None:
    pet = {"type": "object", "properties": {"id": {"type": "string"}}}
    operation = {
        "operationId": "get_pet",
        "parameters": [{"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}],
        "responses": {"200": {"description": "A pet", "content": {"application/json": {"schema": pet}}}},
    }
    info = {"title": "Pets", "version": "1"}
    terminal.write(
        "openapi.yaml", json.dumps({"openapi": "3.1.0", "info": info, "paths": {"/pets/{id}": {"get": operation}}})
    )
    terminal.write("tools.json", json.dumps([{"name": "feed_pet", "input_schema": pet}]))
    call = {"id": "1", "type": "function", "function": {"name": "get_owner", "arguments": '{"id": "o_1"}'}}
    messages = [
        {"role": "user", "content": "Who is o_1?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": '{"id": "o_1"}'},
    ]
    terminal.write("conversations.jsonl", json.dumps({"messages": messages}))
    with Guide("docs/import.md") as guide:
        # These two name servers that do not exist. tests/authoring imports real ones.
        terminal.run(re.sub(r".*(example\.com|some-mcp-server).*", "", guide.block("mockyard import")))
        assert "1 tool call" in terminal.read("plurai_sim/traces/brief.md")
        assert {"get_pet", "feed_pet", "get_owner"} <= set(terminal.run("mockyard check").split())
        terminal.write(CONFIG, guide.block("add_pet") + "anonymize: false\n")

    fault = {"tool": "add_pet", "call": 2, "error": {"code": "already_exists", "message": "taken"}}
    with terminal.serving() as client:
        replies = opened(client, {"faults": [fault]}).run("""
            for _ in 1 2; do curl -s -H "$OWNER" -d name=Rex -w ' %{http_code} ' "$S/pets"; done
        """)
    assert documents(replies)[1:] == [201, {"error": {"text": "taken"}}, 409]


def test_environments(billing: Terminal) -> None:
    with Guide("docs/environments.md") as guide, billing.serving() as client:
        client.run(guide.block("env save"))
        teammate = client.cd("../teammate")
        teammate.run(guide.block("git clone").replace("clone … && cd …", "clone ../project && cd project"))
        clone = teammate.cd("project")
        assert not (clone.folder / "mockyard-data").exists()
        assert clone.read("plurai_sim/.mock_service_url") == client.read("plurai_sim/.mock_service_url")
        assert json.loads(clone.run('mockyard call list_invoices \'{"user_id": "u_1"}\''))
        layout = guide.block("envs/billing-happy/")
        assert [path.name for path in clone.folder.glob("plurai_sim/**/.*") if path.name not in layout] == []


def opened(client: Terminal, request: dict[str, Any]) -> Terminal:
    """Deploys, opens a session, and sets the variables that the guides use."""
    mock = json.loads(client.run("mockyard deploy --json"))["url"].rstrip("/")
    client = client.export(M=mock, OWNER=f"Authorization: Bearer {client.env['MOCKYARD_TOKEN']}")
    session = json.loads(client.export(BODY=json.dumps(request)).run('curl -fs -H "$OWNER" -d "$BODY" "$M/sessions"'))
    return client.export(S=session["url"])


def test_sessions(billing: Terminal) -> None:
    with Guide("docs/sessions.md") as guide, billing.serving() as client:
        client = opened(client, {"faults": [json.loads(guide.block("after_effect"))]})
        refund = """curl -s -H "$OWNER" -d '{"invoice_id": "inv_7"}' "$S/tools/refund_invoice" """
        assert json.loads(client.run(refund))["error"]["code"] == "timeout"
        changes = json.loads(client.run('curl -s -H "$OWNER" "$S/changes"'))["changes"]
        assert changes["invoice"]["inv_7"]["status"] == "refunded"

        # Each route of the page's table gives the keys that its row shows.
        bodies = {"S/tools/<name>": '{"user_id": "u_1"}', "S/clock": '{"advance": "3d"}'}
        rows = re.findall(r"^\| `(GET|POST|DELETE) ([MS]\S*?)`.*?\| (.*) \|$", (ROOT / guide.page).read_text(), re.M)
        assert len(rows) > 10
        for method, path, reply in rows:
            if path in ("S/mcp", "S/observe/<name>"):  # They need an MCP client, and a tool that is not mocked.
                continue
            body = f"-d '{bodies.get(path, '{}')}'" * (method == "POST")
            answer = client.run(
                f'curl -fsS -X {method} -H "$OWNER" {body} "${path.replace("<name>", "list_invoices")}"'
            )
            if shown := re.match(r"(?:201 )?`\{([\w, ]+)", reply):
                assert set(shown[1].split(", ")) <= json.loads(answer).keys(), path


def test_python(billing: Terminal) -> None:
    billing = billing.export(PYTHONPATH=str(ROOT / "sdk/python"))
    with Guide("docs/python.md", {"tracer.": "it is a fragment; tests/telemetry covers it"}) as guide:
        billing.write("test_refund.py", guide.block("import pytest"))
        tested = billing.run(f"{sys.executable} -m pytest --disable-plugin-autoload -p plurai.pytest_plugin")
        assert "1 passed" in tested
        billing.write("own.py", guide.block("Environment()"))
        with billing.serving() as client:
            client.run("mockyard deploy")
            assert client.run(f"{sys.executable} own.py") == "invoice is not paid\n"


def test_the_examples_of_the_other_guides_are_valid_together(billing: Terminal) -> None:
    billing.write("plurai_sim/mocks.star", Guide("docs/handlers.md").block("def refund_invoice"))
    billing.write("plurai_sim/scenarios.yaml", Guide("docs/scenarios.md").block("refund-paid"))
    billing.write("plurai_sim/checks.star", Guide("docs/evals.md").block("def refunds_match_balance"))
    billing.write("plurai_sim/evals.yaml", Guide("docs/evals.md").block("asks-first"))
    config = billing.read(CONFIG).replace("tools:\n", Guide("docs/tools.md").block("void_invoice"))
    config = config.replace("refunded]", "refunded, void, overdue]")
    config += Guide("docs/running.md").block("models:") + Guide("docs/egress.md").block("egress:")
    config += Guide("docs/harness.md").block("stubs:") + "closed_class_detectors: { invoice_id: 'inv_\\d+' }\n"
    billing.write(CONFIG, config)
    billing.run("mockyard check")


def test_records(terminal: Terminal) -> None:
    terminal.run("mockyard init")
    config = yaml.safe_load(terminal.read(CONFIG))
    with Guide("docs/records.md") as guide:
        types = yaml.safe_load(guide.block("entity_types"))["world_state"]["entity_types"]
    config["world_state"]["entity_types"] |= types
    config["tools"] = {
        "list_invoices": {"descriptor": {"args": {"user_id": "str"}}},
        "create_invoice": {"descriptor": {"args": {"user_id": "str", "due_on": "date"}}},
    }
    terminal.write(CONFIG, yaml.safe_dump(config))
    terminal.write(
        "plurai_sim/records/invoices.csv", "Invoice ID;User ID;Due on;zip\ninv_007; u_1 ;31 Jan 2027;01234\n"
    )
    listed, created = documents(
        terminal.run("""
            mockyard call list_invoices '{"user_id": "u_1"}'
            mockyard call create_invoice '{"user_id": "u_1", "due_on": "2027-02-28"}'
        """)
    )
    assert created["invoice_id"] == "inv_008"
    assert listed == [{"invoice_id": "inv_007", "user_id": "u_1", "due_on": "2027-01-31", "zip": "01234"}]


def test_corpora(billing: Terminal) -> None:
    billing.write("plurai_sim/rag_corpus/refunds.md", "A refund takes five days.")
    with Guide("docs/corpora.md") as guide:
        assert "five days" in billing.run(guide.block("corpus search"))


def test_backup(billing: Terminal) -> None:
    with Guide("docs/backup.md", {"postgres://": "it needs PostgreSQL and Redis"}) as guide:
        backup, restore = guide.block("mockyard.backup").splitlines()
    with billing.serving() as client:
        client.run("mockyard deploy")
        client.run(backup)
    workspaces = billing.run("mockyard workspace list")
    billing.run(f"rm -r mockyard-data\n{restore}")
    assert billing.run("mockyard workspace list") == workspaces


def test_teams(billing: Terminal) -> None:
    with Guide("docs/teams.md") as guide, billing.serving() as client:
        env_id = json.loads(client.run("mockyard deploy --json"))["env_id"]
        # The other login needs a browser, which tests/browser has.
        invite, _, login = guide.block("member invite").splitlines()
        assert "/join?key=" in client.run(invite)
        token = client.run(guide.block("token create").replace("env_…", env_id)).strip()
        billing.run(f"echo {token} | " + login.replace("https://mockyard.example.com", client.env["MOCKYARD_URL"]))
        assert "runner" in billing.run("mockyard whoami")
        guest = re.search(r"ws_\w+", billing.run("mockyard workspace create guest --json"))
        assert guest
        client.run(guide.block("env share").replace("ws_…", guest[0]))
