"""Strands agents, scanned and run as they are."""

import pytest
from opening import assert_files_reach_openai, assert_undeliverable
from order_desk import (
    CANCELLING,
    assert_alike_and_metered,
    assert_asks_first,
    assert_each_call_has_its_own_answer,
    assert_own_function_runs,
    assert_real_code_runs,
    assert_stops_without,
    scenario,
    script,
    stocked,
)
from rig import call


@pytest.fixture(autouse=True)
def scripted(model):
    model.script = script(
        Save=[call("write", path="real-code-ran", content="x"), "Saved: {result}"],
        Ask=[call("ask_user", message="Which order?"), "You said {result}"],
        Delegate=[call("subagent", task="Track o_2"), "It says {result}"],
        Quit=[call("stop"), "Carrying on."],
        Guess=[call("get_order"), "Sorry: {result}"],
        Soften=[call("writer", input="Reword this"), "Worded: {result}"],
        Reword=["With pleasure."],
    )


def test_each_style_of_tool_is_mocked(project, model):
    app = stocked(project()).configure("tools: {write: {behavior: {result: written}}}")
    tour = ["Check o_1", "Track o_2", "Rules please", "Fee please", "Save it", "Thanks", "Thanks"]

    run = app.run(
        [
            scenario("tour", *tour, says=["placed", "at the depot", "30 days", "Saved: written"]),
            scenario("errors", "Check o_9", "Guess", says=["Error: no such order", "Validation failed"]),
        ]
    ).assert_passed()

    tools = [tool for tool, _ in run.calls("tour")]
    assert tools == ["get_order", "track_parcel", "search_policies", "shipping_fee", "write"]
    assert run.calls("errors") == [("get_order", {"order_id": "o_9"})]
    assert run.replies("tour")[-2:] == [["You are welcome."]] * 2
    last = max(model.requests, key=lambda request: len(request.messages))
    assert last.texts("user") == tour
    assert last.texts("system") == ["You help customer c_7. The last order that you saw was placed."]
    assert_alike_and_metered(run, model)


def test_a_built_in_tool_has_only_the_models_arguments_and_steering_needs_no_mode(project):
    app = stocked(project())
    tools = app.config["tools"]
    assert list(tools["write"]["descriptor"]["args"]) == ["path", "content"]
    assert "command" in tools["console"]["descriptor"]["args"]
    assert not {"ask_user", "subagent", "stop", "swarm", "handoff_to_agent"} & tools.keys()

    run = app.run(
        [
            scenario("ask", "Ask me", "The first", says=["You said The first"]),
            scenario("delegate", "Delegate it", says=["at the depot"]),
            {"id": "quit", "turns": ["Quit now"], "expect": {"actions": []}},
        ]
    ).assert_passed()

    assert (run.calls("ask"), [tool for tool, _ in run.calls("delegate")]) == ([], ["track_parcel"])
    assert "Carrying on." not in run.replies("quit")[0]


def test_a_hooks_interrupt_gets_the_users_own_choice(project, model):
    run = stocked(project()).run(
        [
            scenario("yes", "Cancel o_1", {"choice": "y"}, says=["cancelled"]),
            scenario("no", "Cancel o_2", {"choice": "n"}, says=["The customer said no."]),
            {"id": "unanswered", "turns": ["Cancel o_2"], "expect": {"actions": []}},
        ]
    )

    assert run.assert_passed().attempt("yes")["transcript"][0]["interrupt"] == {"question": "Cancel the order?"}
    assert (run.calls("yes"), run.calls("no")) == (CANCELLING, [])
    assert_alike_and_metered(run, model)


def test_an_mcp_tool_behind_approval_and_an_agent_as_a_tool(project, model):
    run = stocked(project("agent_mcp")).run(
        [
            scenario("approved", "Check o_1", "Yes, please", "Soften it", says=["placed", "With pleasure"]),
            scenario("rejected", "Check o_1", {"choice": "reject"}, says=["CONFIRMATION_FAILED"]),
        ]
    )

    asked = run.assert_passed().attempt("approved")["transcript"][0]["interrupt"]
    assert asked == {
        "choices": ["approve", "reject"],
        "tool_calls": [{"name": "get_order", "args": {"order_id": "o_1"}}],
    }
    assert (run.calls("approved"), run.calls("rejected")) == (CANCELLING[:1], [])
    assert_alike_and_metered(run, model)


def test_a_mock_asks_as_its_body_would(project, model):
    assert_asks_first(stocked(project()), model)


def test_parallel_calls_ask_one_by_one(project, model):
    assert_each_call_has_its_own_answer(stocked(project()), model)


def test_files_reach_the_model(project):
    assert_files_reach_openai(stocked(project()))


def test_a_file_that_strands_has_no_block_for_is_an_error(project, model):
    app = stocked(project())
    assert_undeliverable(app, "parts.zip")
    assert_undeliverable(app, f"{model.url}/photo.png")


@pytest.mark.parametrize("mode", ["real", "observe"])
def test_real_code_runs_when_asked(project, mode):
    assert_real_code_runs(stocked(project()), mode)


def test_a_tool_that_the_config_lacks_stops_the_run(project):
    assert_stops_without(stocked(project()), "track_parcel", "Track o_2")


def test_an_agent_behind_a_function_forgets_the_last_attempt(project, model):
    assert_own_function_runs(stocked(project()), model, "def chat(text): return agent(text)")
