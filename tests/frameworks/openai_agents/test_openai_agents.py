"""OpenAI Agents SDK agents, scanned and run as they are."""

import json

import pytest
from opening import PDF, request_with_file
from order_desk import (
    CANCELLING,
    GET,
    assert_alike_and_metered,
    assert_real_code_runs,
    assert_stops_without,
    assert_summary_is_structured,
    scenario,
    script,
    stocked,
)
from rig import call, wire
from rig.shop import assert_two_lookups

HAND_OFF = call("transfer_to_cancellations")


@pytest.fixture(autouse=True)
def scripted(model):
    model.script = script(
        Balance=[call("gift_balance", card="g_1"), "You have {result}"],
        Heavy=[call("shipping_fee", kilos=99), "Sorry: {result}"],
        Where=[call("ask_courier", input="Track o_2"), "I hear: {result}"],
        Stop=[HAND_OFF, GET, call("cancel_order", order_id="o_1"), GET, "Now {result}"],
        Halt=[HAND_OFF, call("cancel_order", order_id="o_1"), "Sorry: {result}"],
        Hours=[call("opening_hours", city="Oslo"), "Open in {result}"],
    )


def test_each_style_of_tool_is_mocked_and_writes_the_run_context(project, model):
    app = stocked(project()).configure("tools: {gift_balance: {behavior: {result: 12 euros}}}")
    tour = ["Check o_1", "Rules please", "Balance?", "Where is it?", "Thanks", "Thanks"]

    run = app.run(
        [
            scenario("tour", *tour, says=["placed", "30 days", "12 euros", "at the depot"]),
            scenario("errors", "Check o_9", "Heavy one", says=["Error: no such order", "No quote: Invalid JSON input"]),
        ]
    ).assert_passed()

    assert [tool for tool, _ in run.calls("tour")] == ["get_order", "search_policies", "gift_balance", "track_parcel"]
    assert run.calls("errors") == [("get_order", {"order_id": "o_9"})]
    assert run.replies("tour")[-3:] == [["I hear: It is at the depot"], *[["You are welcome."]] * 2]
    last = max(model.requests, key=lambda request: len(request.messages))
    assert last.texts("user") == tour
    assert last.texts("tool")[0] == "id='o_1' status='placed'"
    assert last.texts("system") == ["You help customer c_7. The last order was placed."]
    assert {entry["model"] for entry in run.report["usage"]} == {"gpt-4.1-mini", "gpt-4.1-nano"}
    assert_alike_and_metered(run, model)


def test_a_context_that_lacks_a_field_is_not_the_agents_failure(project):
    app = stocked(project()).configure("agent_context: null")

    run = app.run([{**scenario("anonymous", "Check o_1", says=["placed"]), "context": {}}], trials=1)

    assert run.verdicts == {"anonymous": ["error"]}
    assert "context does not make a DeskContext" in json.dumps(run.report)


def test_approval_after_a_handoff(project, model):
    app = stocked(project())

    run = app.run(
        [
            scenario("yes", "Stop o_1", "Yes, please", "Thanks", says=["cancelled"]),
            scenario("no", "Halt o_1", "yes, but only half", says=["did not approve", "only half"]),
        ]
    ).assert_passed()

    assert app.config["tools"]["cancel_order"]["needs_approval"] is True
    pending = [{"name": "cancel_order", "args": {"order_id": "o_1"}}]
    assert run.attempt("yes")["transcript"][0]["interrupt"] == {"choices": ["approve", "reject"], "tool_calls": pending}
    assert (run.calls("yes"), run.calls("no")) == (CANCELLING, [])
    assert run.replies("yes") == [[], ["Now id='o_1' status='cancelled'"], ["You are welcome."]]
    last = max(model.requests, key=lambda request: len(request.messages))
    assert (last.body["model"], last.texts("user")) == ("gpt-4.1", ["Stop o_1", "Thanks"])
    assert last.texts("system") == ["You help customer c_7. The last order was cancelled."]
    assert_alike_and_metered(run, model)


def test_the_reply_is_the_turns_chain(project):
    app = stocked(project())
    spy = """
drive = invoke_agent
async def invoke_agent(payload, config):
    reply = await drive(payload, config)
    open("chain.json", "w").write(__import__("json").dumps(reply["messages"]))
    return reply
"""
    app.write("simulate.py", (app.sim / "simulate.py").read_text() + spy)

    app.run([scenario("a", "Stop o_1", says=[])], trials=1).assert_passed()

    chain = json.loads((app.root / "chain.json").read_text())
    assert [message["role"] for message in chain] == ["user", "assistant", "tool", "assistant", "tool", "assistant"]
    said = [(message["model"], message["tool_calls"][0]["name"], message["usage"]) for message in chain[1::2]]
    usage = {"input_tokens": 10, "output_tokens": 2}
    assert said == [
        ("gpt-4.1-mini", HAND_OFF.name, usage),
        ("gpt-4.1", "get_order", usage),
        ("gpt-4.1", "cancel_order", usage),
    ]
    assert chain[4]["tool_call_id"] == chain[3]["tool_calls"][0]["id"]
    assert json.loads(chain[4]["content"]) == {"id": "o_1", "status": "placed"}


def test_an_mcp_servers_tools(project, model):
    app = stocked(project("agent_depot")).configure("tools: {opening_hours: {mode: observe}}")

    run = app.run([scenario("a", "Track o_2", "Hours?", says=["at the depot", "Oslo: 9 to 5"])]).assert_passed()

    journal = [(entry["tool"], entry.get("mode", "mock"), entry["result"]) for entry in run.attempt("a")["journal"]]
    assert journal == [("track_parcel", "mock", "at the depot"), ("opening_hours", "observe", "Oslo: 9 to 5")]
    assert_alike_and_metered(run, model)


def test_shell_and_custom_tools(project, model, monkeypatch):
    items = [
        {"type": "shell_call", "call_id": "c1", "id": "i1", "status": "completed", "action": {"commands": ["ls"]}},
        {"type": "custom_tool_call", "call_id": "c2", "id": "i2", "name": "run_sql", "input": "select 1"},
    ]
    respond = wire.APIS["responses"]

    def call_both_first(body, text, calls):
        whole, events = respond(body, text, calls)
        return {**whole, "output": items} if len(body["input"]) == 1 else whole, events

    monkeypatch.setitem(wire.APIS, "responses", call_both_first)
    app = stocked(project("agent_depot"))
    app.configure("tools: {shell: {behavior: {result: a.txt}}, run_sql: {behavior: {result: one row}}}")

    run = app.run([scenario("a", "Thanks", says=["welcome"])], trials=1).assert_passed()

    assert sorted(run.calls("a")) == [("run_sql", {"input": "select 1"}), ("shell", {"commands": ["ls"]})]
    outputs = {item["call_id"]: item["output"] for item in model.requests[-1].body["input"] if "output" in item}
    assert (outputs["c1"][0]["stdout"], outputs["c2"]) == ("a.txt", "one row")


@pytest.mark.parametrize(
    ("tool", "config", "kind"),
    [
        ('HostedMCPTool({"type": "mcp", "server_label": "crm"})', "{}", "unknown_tool"),
        ("WebSearchTool()", "{web_search: {mode: mock}}", "not_intercepted"),
    ],
)
def test_a_tool_that_cannot_be_mocked_never_reaches_the_model(project, model, tool, config, kind):
    app = stocked(project()).configure(f"tools: {config}")
    with (app.root / "desk.py").open("a") as source:
        source.write(f"import agents\ntriage_agent.tools.append(agents.{tool})\n")

    run = app.run([scenario("a", "Thanks", says=[])], trials=1)

    assert kind in [finding["kind"] for finding in run.report["findings"]]
    assert (run.code, model.requests) == (3, [])


def test_the_agents_own_streaming_function_with_a_session_and_a_guardrail(project, model):
    run = stocked(project("agent_session")).run(
        [scenario("a", "Check o_1", "Thanks", "My password is 1", says=["placed", "Never share"])]
    )

    assert run.assert_passed().calls("a") == CANCELLING[:1]
    assert model.requests[-1].texts("user") == ["Check o_1", "Thanks"]
    assert_alike_and_metered(run, model)


def test_the_agent_opens_and_gets_a_file(project):
    sent = request_with_file(stocked(project()))

    file = {"type": "input_file", "filename": "bill.pdf", "file_data": f"data:application/pdf;base64,{PDF}"}
    assert file in sent["input"][-1]["content"]


@pytest.mark.parametrize("mode", ["real", "observe"])
def test_real_code_runs_when_asked(project, mode):
    assert_real_code_runs(stocked(project()), mode)


def test_a_tool_that_the_config_lacks_stops_the_run_even_under_a_real_agent(project):
    app = stocked(project()).configure("tools: {ask_courier: {mode: real}}")

    assert_stops_without(app, "track_parcel", "Where is it?")


def test_a_pipelines_structured_output(project, model):
    model.script = script(Summarise=['{"status": "placed"}'])
    app = stocked(project()).configure("shape: pipeline")
    with (app.root / "desk.py").open("a") as source:
        source.write("import pydantic\ntriage_agent.output_type = pydantic.create_model('Summary', status=str)\n")

    assert_summary_is_structured(app)


def test_an_agent_that_is_built_in_main_is_run_without_mains_own_prompt(project):
    assert_two_lookups(project("agent_script").scan())
