"""Google ADK agents, scanned and run as they are."""

import gemini
import pytest
from opening import PDF, request_with_file
from order_desk import (
    CANCELLING,
    GET,
    assert_alike_and_metered,
    assert_asks_first,
    assert_real_code_runs,
    assert_stops_without,
    assert_summary_is_structured,
    scenario,
    script,
    stocked,
)
from rig import call

TRANSFER = call("transfer_to_agent", agent_name="cancellations")


@pytest.fixture(autouse=True)
def scripted(model):
    replies = script(
        Balance=[call("gift_balance", card="g_1"), "You have {result}"],
        Card=[call("balance", card="g_1"), "You have {result}"],
        Pry=[call("get_order", order_id="o_0"), "Sorry: {result}"],
        Any=[call("storekeeper", request="Count s_1"), "I hear: {result}"],
        Count=[call("check_stock", sku="s_1"), "There are {result}"],
        Hours=[call("opening_hours", city="Oslo"), "Open in {result}"],
        Stop=[GET, call("cancel_order", order_id="o_1"), GET, "Now {result}"],
        Halt=[call("cancel_order", order_id="o_1"), "Sorry: {result}"],
    )

    def reply(request):
        is_for_another = "shipping_fee" in str(request.body.get("tools")) and "o_1 now" in request.messages[-1][1]
        return TRANSFER if is_for_another else replies(request)

    model.script = reply
    with gemini.serving(model):
        yield


def test_each_style_of_tool_is_mocked_and_writes_the_state(project, model):
    app = stocked(project())
    app.configure("tools: {gift_balance: {behavior: {result: 12 euros}}, check_stock: {behavior: {result: 5 left}}}")
    tour = ["Check o_1", "Rules please", "Balance?", "Any in stock?", "Thanks", "Thanks"]

    run = app.run(
        [
            scenario("tour", *tour, says=["placed", "30 days", "12 euros", "5 left"]),
            scenario("errors", "Check o_9", "Pry", says=["no such order", "another customer's"]),
        ]
    ).assert_passed()

    assert [tool for tool, _ in run.calls("tour")] == ["get_order", "search_policies", "gift_balance", "check_stock"]
    assert run.calls("errors") == [("get_order", {"order_id": "o_9"})]
    assert run.replies("errors")[0] == ['Sorry: {"error": "no such order"}']
    assert run.replies("tour")[-2:] == [["You are welcome."]] * 2
    last = max(model.requests, key=lambda request: len(request.messages))
    assert last.texts("user") == tour
    assert "You help customer c_7. Order [o_1] was [placed]." in last.texts("system")[0]
    assert {entry["model"] for entry in run.report["usage"]} == {"gemini-2.5-flash", "gemini-2.5-flash-lite"}
    assert_alike_and_metered(run, model)


def test_the_methods_that_adk_calls_on_an_unprefixed_toolset_are_no_tools(project):
    app = project()
    source = app.root / "desk/agent.py"
    source.write_text(source.read_text().replace('tool_name_prefix="gift"', ""))

    run = stocked(app).run([scenario("a", "Card?", says=[])], trials=1).assert_passed()

    assert run.calls("a") == [("balance", {"card": "g_1"})]


def test_confirmation_in_a_sub_agent(project, model):
    app = stocked(project())

    run = app.run(
        [
            scenario("yes", "Stop o_1 now", "Yes, please", "Thanks", says=["cancelled"]),
            scenario("no", "Halt o_1 now", {"choice": "reject"}, says=["rejected"]),
        ]
    ).assert_passed()

    assert app.config["tools"]["cancel_order"]["needs_approval"] is True
    pending = [{"name": "cancel_order", "args": {"order_id": "o_1"}}]
    assert run.attempt("yes")["transcript"][0]["interrupt"] == {"choices": ["approve", "reject"], "tool_calls": pending}
    assert (run.calls("yes"), run.calls("no")) == (CANCELLING, [])
    assert {request.body["model"] for request in model.requests if "Thanks" in request.text} == {"gemini-2.5-pro"}
    assert_alike_and_metered(run, model)


def test_a_mock_asks_as_its_body_would(project, model):
    assert_asks_first(stocked(project()), model)


def test_an_apps_mcp_toolset(project, model):
    app = stocked(project("agent_mcp")).configure("tools: {opening_hours: {mode: observe}}")

    run = app.run([scenario("a", "Track o_2", "Hours?", says=["at the depot", "Oslo: 9 to 5"])]).assert_passed()

    journal = [(entry["tool"], entry.get("mode", "mock"), entry["result"]) for entry in run.attempt("a")["journal"]]
    assert journal == [("track_parcel", "mock", "at the depot"), ("opening_hours", "observe", "Oslo: 9 to 5")]
    assert_alike_and_metered(run, model)


def test_a_workflow_that_asks_for_input(project, model):
    run = stocked(project("agent_workflow")).run([scenario("a", "Hello", "o_1", says=["placed"])]).assert_passed()

    assert run.attempt("a")["transcript"][0]["interrupt"] == {"message": "Which order?"}
    assert run.calls("a") == CANCELLING[:1]
    assert_alike_and_metered(run, model)


def test_the_agent_opens_and_gets_a_file(project):
    sent = request_with_file(stocked(project()))

    assert set(sent["contents"][-1]["parts"][-1]["inlineData"].values()) == {
        "application/pdf",
        PDF,
    }


@pytest.mark.parametrize("mode", ["real", "observe"])
def test_real_code_runs_when_asked(project, mode):
    assert_real_code_runs(stocked(project()), mode)


def test_a_tool_that_the_config_lacks_stops_the_run_even_under_a_real_agent(project):
    app = stocked(project()).configure("tools: {storekeeper: {mode: real}}")

    assert_stops_without(app, "check_stock", "Any in stock?")


def test_a_tool_that_the_provider_runs_cannot_be_mocked(project, model):
    app = stocked(project()).configure("tools: {google_search: {mode: mock}}")
    with (app.root / "desk/agent.py").open("a") as source:
        source.write("from google.adk.tools import google_search\nAgent(name='web', tools=[google_search])\n")

    run = app.run([scenario("a", "Thanks", says=[])], trials=1)

    assert (run.code, model.requests) == (3, [])
    assert "google_search is a GoogleSearchTool, which cannot be mocked" in str(run.report["findings"])


def test_a_pipelines_structured_output(project, model):
    model.script = script(Summarise=[call("set_model_response", status="placed")])
    app = stocked(project()).configure("shape: pipeline")
    with (app.root / "desk/agent.py").open("a") as source:
        source.write("import pydantic\nroot_agent.output_schema = pydantic.create_model('Summary', status=str)\n")

    assert_summary_is_structured(app)
