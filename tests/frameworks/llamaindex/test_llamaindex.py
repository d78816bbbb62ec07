"""LlamaIndex agents, scanned and run as they are."""

import pytest
from opening import assert_files_reach_openai, run_with_files
from order_desk import (
    CANCELLING,
    assert_alike_and_metered,
    assert_asks_first,
    assert_each_call_has_its_own_answer,
    assert_own_function_runs,
    assert_real_code_runs,
    assert_stops_without,
    assert_trials_alike,
    scenario,
    script,
    stocked,
)
from rig import call


def team(request):
    """The desk calls functions. The clerk is a ReAct agent, which writes its calls as text."""
    if request.tools:
        handoff = call("handoff", to_agent="clerk", reason="an order")
        return script(Close=[call("close_case"), "The case is {result}."], Order=[handoff])(request)
    last = request.messages[-1][1]
    if last.startswith("Observation:"):
        return f"Thought: I can answer.\nAnswer: {last}"
    return 'Thought: I need the order.\nAction: get_order\nAction Input: {"order_id": "o_1"}'


def test_each_style_of_tool_is_mocked(project, model):
    model.script = script()
    tour = ["Cancel o_1", "Track o_2", "Rules please", "Fee please", "Thanks"]

    run = stocked(project()).run(
        [
            scenario("tour", *tour, says=["cancelled", "at the depot", "30 days"]),
            scenario("error", "Cancel o_2", says=["Error: too late to cancel"]),
        ]
    )

    assert run.assert_passed().calls("tour")[:3] == CANCELLING
    assert [tool for tool, _ in run.calls("tour")[3:]] == ["track_parcel", "search_policies", "shipping_fee"]
    said = max(model.requests, key=lambda request: len(request.messages)).texts("user")
    assert [turn for turn, text in zip(tour, said, strict=True) if turn in text] == tour
    assert "{'customer_id': 'c_7', 'status': 'cancelled'}" in said[-1]
    assert_trials_alike(model)


def test_a_workflow_hands_off_calls_an_mcp_tool_and_waits_for_the_user(project, model):
    model.script = team
    app = stocked(project("agent_team")).configure("tools: {close_case: {mode: real}}")

    run = app.run(
        [
            {"id": "unanswered", "turns": ["Close it"], "expect": {"actions": []}},
            scenario("closed", "Close it", {"choice": "yes"}, "Order news?", says=["is closed", "placed"]),
        ]
    ).assert_passed()

    assert run.attempt("closed")["transcript"][0]["interrupt"] == {"prefix": "May I close the case?", "desk": "front"}
    assert run.calls("closed") == [("close_case", {}), CANCELLING[0]]
    assert_alike_and_metered(run, model)


def test_a_mock_asks_as_its_body_would(project, model):
    model.script = script()
    assert_asks_first(stocked(project()), model)


def test_parallel_calls_ask_one_by_one(project, model):
    assert_each_call_has_its_own_answer(stocked(project()), model)


def test_files_reach_the_model(project, model):
    model.script = script()
    app, address = stocked(project()), f"{model.url}/photo.png"
    assert_files_reach_openai(app)

    run_with_files(app, address).assert_passed()

    assert model.requests[-1].body["messages"][-1]["content"][-1]["image_url"] == {"url": address}


@pytest.mark.parametrize("mode", ["real", "observe"])
def test_a_real_function_tool_is_journalled_once(project, model, mode):
    model.script = script()
    assert_real_code_runs(stocked(project()), mode)


def test_a_query_engine_that_the_config_lacks_stops_the_run(project, model):
    model.script = script()
    assert_stops_without(stocked(project()), "search_policies", "Rules please")


def test_a_function_may_return_the_agents_output(project, model):
    model.script = script()
    assert_own_function_runs(stocked(project()), model, "async def chat(text): return await agent.run(text)")
