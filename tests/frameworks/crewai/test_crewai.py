"""CrewAI crews, flows and agents, scanned and run as they are."""

import pytest
from opening import assert_undeliverable
from order_desk import (
    CANCELLING,
    REPLIES,
    assert_alike_and_metered,
    assert_real_code_runs,
    assert_stops_without,
    scenario,
    stocked,
)
from rig import call

CREW_REPLIES = {
    **REPLIES,
    "Save it": [call("file_writer_tool", filename="real-code-ran", content="x"), "Saved."],
    "Ask around": [
        call("ask_question_to_coworker", question="Track o_2", context="", coworker="Warehouse clerk"),
        "They say: {result}",
    ],
}
PICKING_HARNESS = """
import forms
import plurai

def invoke_agent(payload, config):
    return plurai.run_agent(getattr(forms, payload["context"]["form"]), payload, config, message="question")
"""


def crew_script(request):
    """A task's prompt has the question first and the conversation after it."""
    task = next(text for text in reversed(request.texts("user")) if "Current Task" in text)
    results = request.texts("tool")
    reply = CREW_REPLIES[min((key for key in CREW_REPLIES if key in task), key=task.find)][len(results)]
    return reply.replace("{result}", "".join(results[-1:])) if isinstance(reply, str) else reply


@pytest.fixture(autouse=True)
def scripted(model):
    model.script = crew_script


def test_a_crew_has_each_style_of_tool_mocked_and_none_cached(project, model):
    app = stocked(project("agent_crew")).configure("tools: {file_writer_tool: {behavior: {result: written}}}")

    run = app.run(
        [
            scenario("tour", "Cancel o_1", "Ask around", "Save it", "Thanks", says=["cancelled", "at the depot"]),
            scenario("error", "Cancel o_2", says=["Error: too late to cancel"]),
        ]
    ).assert_passed()

    assert run.calls("tour")[:3] == CANCELLING
    assert [tool for tool, _ in run.calls("tour")[3:]] == ["track_parcel", "file_writer_tool"]
    assert run.replies("tour")[0] == ['Now {"id":"o_1","status":"cancelled"}']
    last = next(request for request in model.requests if "who wrote: Thanks" in request.text)
    assert "customer c_7" in last.text
    assert "User: Save it\nAssistant: Saved." in last.text
    assert_alike_and_metered(run, model)


def test_a_mock_writes_a_flows_state(project, model):
    run = stocked(project("agent_flow")).run([scenario("flow", "Check o_1", "Thanks", says=["status on file: placed"])])

    assert run.assert_passed().calls("flow") == CANCELLING[:1]
    first, _, second = (request.text for request in model.requests[3:])
    assert "Help customer c_7" in first
    assert ("saw was unknown" in first, "saw was placed" in second) == (True, True)
    assert_alike_and_metered(run, model)


def test_a_turn_with_a_file_is_an_error(project):
    assert_undeliverable(stocked(project("agent_flow")), "bill.pdf")


def test_a_lone_agents_mcp_tool_goes_by_the_servers_name_for_it(project, model):
    def use_the_tool(request):
        results = request.texts("tool")
        return f"Found {results[-1]}" if results else call(request.tools[0], order_id="o_1")

    model.script = use_the_tool

    run = stocked(project("agent_solo")).run([scenario("solo", "Check o_1", "And now?", says=["placed"])])

    assert run.assert_passed().calls("solo") == CANCELLING[:1] * 2
    assert "Check o_1" in model.requests[-1].texts("user")
    assert model.requests[0].tools == model.requests[4].tools
    assert_alike_and_metered(run, model)


def test_a_task_and_a_flow_wait_for_the_users_feedback(project, model):
    model.script = lambda request: "Placed." if "Shorter" in request.text else crew_script(request)
    turns = ["Check o_1", "Shorter, please", {"choice": "approve"}, "the shop"]

    run = stocked(project("agent_review")).run(
        [
            {"id": "unanswered", "turns": turns[:1], "expect": {"actions": []}},
            scenario("reviewed", *turns, says=["Draft 1: Placed. From the shop"]),
        ]
    )

    asked = [turn.get("interrupt") for turn in run.assert_passed().attempt("reviewed")["transcript"]]
    assert [question and question.get("choices") for question in asked] == [["approve"], ["approve"], None, None]
    assert asked[2:] == [{"message": "How shall I sign it?"}, None]
    assert run.calls("reviewed") == CANCELLING[:1]
    assert_alike_and_metered(run, model)


def test_streamed_conversational_and_text_only_forms(project, model):
    """With a harness of its own, which picks the form, so that one import of CrewAI serves all three."""

    def write_calls_as_text(request):
        if request.tools:
            return crew_script(request)
        seen = "".join(request.texts("assistant")).partition("Observation:")[2]
        return f"Final Answer: {seen}" if seen else 'Action: get_order\nAction Input: {"order_id": "o_1"}'

    model.script = write_calls_as_text
    app = stocked(project("agent_forms")).write("simulate.py", PICKING_HARNESS)
    forms = {"streamed": "placed", "text_only": "placed", "chat": "Message 2 for c_7: placed"}
    scenarios = [scenario(form, "Check o_1", "Check o_1", says=[said]) for form, said in forms.items()]

    run = app.run([{**one, "context": {**one["context"], "form": one["id"]}} for one in scenarios]).assert_passed()

    assert [run.calls(form) for form in forms] == [CANCELLING[:1] * 2] * 3
    assert_alike_and_metered(run, model)


@pytest.mark.parametrize("mode", ["real", "observe"])
def test_a_real_tool_runs_in_a_crew(project, mode):
    assert_real_code_runs(stocked(project("agent_crew")), mode)


def test_a_tool_class_that_the_config_lacks_stops_the_run(project):
    assert_stops_without(stocked(project("agent_crew")), "cancel_order", "Cancel o_2")


def test_a_pipelines_input_is_the_crews_inputs(project):
    app = stocked(project("agent_crew")).configure("shape: pipeline")

    run = app.run(
        [
            {
                "id": "piped",
                "input": {"question": "Check o_1"},
                "context": {"customer_id": "c_7"},
                "expect": {"actions": []},
            }
        ],
        trials=1,
    )

    [turn] = run.assert_passed().attempt("piped")["transcript"]
    assert turn["output"] == 'Found {"id":"o_1","status":"placed"}'
