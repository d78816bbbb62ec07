"""Claude Agent SDK agents, scanned and run as they are, on the CLI that the package bundles."""

import json
import re
import select
import socket

import pytest
from opening import PDF, request_with_file
from order_desk import (
    CANCELLING,
    assert_real_code_runs,
    assert_stops_without,
    assert_summary_is_structured,
    scenario,
    script,
    stocked,
)
from rig import Call, call

SERVERS = {"track_parcel": "parcels", "opening_hours": "parcels", "find_contact": "crm"}
MARKER = "real-code-ran"
BUILT_IN = """
tools:
  Bash: { behavior: { result: exit 0 } }
  Write: { behavior: { result: written } }
  Edit: { behavior: { result: edited } }
  WebFetch: { behavior: { result: a page } }
"""


@pytest.fixture(autouse=True)
def scripted(model):
    def bash(command):
        return [call("Bash", command=command), "Shell: {result}"]

    replies = script(
        Touch=bash(f"touch {MARKER}"),
        Mark=bash("touch marked"),
        Sudo=bash("touch sudo"),
        Secret=bash("touch secret x"),
        Chain=bash("touch a && mkdir b"),
        Save=[call("Write", file_path=MARKER, content="x"), "File: {result}"],
        Amend=[call("Edit", file_path="absent", old_string="a", new_string="b"), "File: {result}"],
        Browse=[call("WebFetch", url=f"{model.url}/page", prompt="Sum up"), "Web: {result}"],
        Delegate=[
            call("Agent", subagent_type="scribe", description="Note", prompt="Save it", run_in_background=False),
            "Noted.",
        ],
        Summarise=[call("StructuredOutput", status="placed"), "Done."],
        Hours=[call("opening_hours", city="Oslo"), "Open in {result}"],
        Pry=[call("track_parcel", order_id="o_0"), "Sorry: {result}"],
        Contact=[call("find_contact", name="x"), "It is {result}"],
    )

    def reply(request):
        # The CLI adds notes of its own to the user's words and to results.
        notes = re.compile(r"<system-reminder>.*?</system-reminder>", re.DOTALL)
        cleaned = ((role, notes.sub("", text).strip()) for role, text in request.messages)
        request.messages = [(role, text) for role, text in cleaned if text or role != "user"]
        said = replies(request)
        if isinstance(said, Call) and said.name.islower():
            return Call(f"mcp__{SERVERS.get(said.name, 'shop')}__{said.name}", said.args)
        return said

    model.script = reply


def assert_metered(run, model):
    assert run.tokens == (10 * len(model.requests), 2 * len(model.requests))


def results(request):
    parts = (part for message in request.body["messages"] for part in message["content"] if isinstance(part, dict))
    return [part for part in parts if part["type"] == "tool_result"]


def test_in_process_tools_go_by_their_bare_names(project, model):
    app = stocked(project())
    turns = ["Cancel o_1", "Rules please", "Check o_9", "Thanks", "Thanks"]

    run = app.run([scenario("a", *turns, says=["cancelled", "30 days", "Error: no such order"])]).assert_passed()

    assert run.calls("a") == [
        *CANCELLING,
        ("search_policies", {"input": "returns"}),
        ("get_order", {"order_id": "o_9"}),
    ]
    assert run.replies("a")[-2:] == [["You are welcome."]] * 2
    assert model.requests[-1].texts("user") == turns
    assert [bool(result.get("is_error")) for result in results(model.requests[-1])] == [False] * 4 + [True]
    assert not (app.root.parent / ".claude").exists(), "sessions were kept in the user's own folder"
    assert_metered(run, model)


def test_built_in_tools_are_answered_by_the_mock_even_in_a_subagent(project, model):
    app = stocked(project()).configure(BUILT_IN)

    run = app.run([scenario("a", "Touch", "Save", "Amend", "Browse", "Delegate", says=[])], trials=1).assert_passed()

    assert [tool for tool, _ in run.calls("a")] == ["Bash", "Write", "Edit", "WebFetch", "Write"]
    assert run.replies("a") == [["Shell: exit 0"], ["File: written"], ["File: edited"], ["Web: a page"], ["Noted."]]
    assert not any(result.get("is_error") for result in results(model.requests[-1]))
    assert_metered(run, model)


def test_the_agents_hooks_and_rules_still_refuse_a_mock_tool(project):
    app = stocked(project()).configure(BUILT_IN)

    run = app.run([scenario("a", "Sudo", "Secret", "Chain", says=["sudo is not allowed", "permission rule"])], trials=1)

    assert run.assert_passed().calls("a") == []


def test_a_real_built_in_tool_runs_and_is_journalled(project):
    app = stocked(project()).configure("tools: {Bash: {mode: real}}")

    run = app.run([scenario("a", "Mark", says=[])], trials=1).assert_passed()

    assert (app.root / "marked").exists()
    assert run.calls("a") == [("Bash", {"command": "touch marked"})]


def test_the_agents_own_client_with_an_external_server(project, model):
    app = stocked(project("agent_client")).configure("tools: {opening_hours: {mode: observe}}")
    says = ["It is at the depot", "Oslo: 9 to 5", "another customer's"]

    run = app.run([scenario("a", "Track o_2", "Hours?", "Pry", says=says)], trials=1).assert_passed()

    journal = [(entry["tool"], entry.get("mode", "mock")) for entry in run.attempt("a")["journal"]]
    assert journal == [("track_parcel", "mock"), ("opening_hours", "observe")]
    assert_metered(run, model)


def test_a_remote_server_that_the_guard_refuses_is_replaced(project):
    app = stocked(project()).configure("tools: {find_contact: {behavior: {result: in Oslo}}}")
    with socket.create_server(("127.0.0.1", 0)) as crm, (app.root / "desk.py").open("a") as source:
        url = f"http://127.0.0.1:{crm.getsockname()[1]}/mcp"
        print(f"options.mcp_servers['crm'] = {{'type': 'http', 'url': '{url}'}}", file=source)
        print("options.allowed_tools.append('mcp__crm__find_contact')", file=source, flush=True)

        run = app.run([scenario("a", "Contact", says=["It is in Oslo"])], trials=1).assert_passed()

        assert select.select([crm], [], [], 0)[0] == [], "something connected"
    assert run.calls("a") == [("find_contact", {"name": "x"})]


def test_a_mock_tool_of_a_server_outside_the_options_is_answered_as_a_refusal(project):
    app = stocked(project("agent_client"))
    source = app.root / "depot.py"
    source.write_text(re.sub("mcp_servers=.*", 'extra_args={"mcp-config": "servers.json"},', source.read_text()))
    servers = {"parcels": {"command": app.env["MOCKYARD_PYTHON"], "args": ["parcel_server.py"]}}
    (app.root / "servers.json").write_text(json.dumps({"mcpServers": servers}))

    run = app.run([scenario("a", "Track o_2", says=["hook error: at the depot"])], trials=1).assert_passed()

    assert run.calls("a") == [("track_parcel", {"order_id": "o_2"})]


def test_the_agent_opens_and_gets_a_file(project):
    sent = request_with_file(stocked(project()))

    sources = [part.get("source") for part in sent["messages"][-1]["content"]]
    assert {"type": "base64", "media_type": "application/pdf", "data": PDF} in sources


@pytest.mark.parametrize("mode", ["real", "observe"])
def test_real_code_runs_when_asked(project, mode):
    assert_real_code_runs(stocked(project()), mode)


@pytest.mark.parametrize(
    ("agent", "tool", "turn"),
    [
        ("agent", "search_policies", "Rules please"),
        ("agent", "Bash", "Touch"),
        ("agent_client", "track_parcel", "Track o_2"),
    ],
)
def test_a_tool_that_the_config_lacks_stops_the_run(project, agent, tool, turn):
    assert_stops_without(stocked(project(agent)), tool, turn)


@pytest.mark.parametrize(
    ("option", "kind"),
    [
        ("""settings = '{"disableAllHooks": true}'""", "unknown_tool"),
        ("""settings = '{"env": {"CLAUDE_CODE_SIMPLE": "1"}}'""", "unknown_tool"),
        ("setting_sources = ['project']", "unknown_tool"),
        ("extra_args = {'bare': None}", "not_intercepted"),
        ("env = {'CLAUDE_CODE_SAFE_MODE': '1'}", "not_intercepted"),
    ],
)
def test_options_that_turn_hooks_off_do_not_open_the_gate(project, option, kind):
    app = stocked(project()).configure("tools: {Bash: null}")
    (app.root / ".claude").mkdir()
    (app.root / ".claude/settings.json").write_text('{"env": {"CLAUDE_CODE_SIMPLE": "1"}}')
    with (app.root / "desk.py").open("a") as source:
        print(f"options.{option}", file=source)

    run = app.run([scenario("a", "Touch", says=[])], trials=1)

    assert (run.code, [finding["kind"] for finding in run.report["findings"]]) == (3, [kind])


def test_a_pipelines_structured_output(project):
    app = stocked(project()).configure("shape: pipeline")
    with (app.root / "desk.py").open("a") as source:
        source.write(
            "options.output_format = {'type': 'json_schema', 'schema': {'type': 'object', 'required': ['status']}}"
        )

    assert_summary_is_structured(app)
