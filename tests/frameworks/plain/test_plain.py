import json

from rig import by_turn, call
from rig.shop import CANCEL_ORDER, CONTEXT, assert_stops_without, assert_two_lookups


def test_an_openai_loop_with_its_messages_in_a_module(project, model):
    run = assert_two_lookups(project().scan())

    assert model.requests[-1].texts("system") == ["You help customers with their orders."]
    assert run.tokens == (80, 16)


def test_a_renamed_function_a_method_and_an_observed_closure(project, model):
    calls = [call("cancel_order", order_id="o_1"), call("check_stock", item="pot"), call("delivery_fee", weight_kg=2)]
    model.script = by_turn({"Everything": [calls, "Done."]})
    app = project().scan().configure("tools: {delivery_fee: {mode: observe}}")
    app.write("mocks.star", CANCEL_ORDER + 'def check_stock(world, item):\n    return {"left": 4}\n')

    run = app.run([{"id": "all", "turns": ["Everything"]}]).assert_passed()

    assert run.calls("all") == [(made.name, made.args) for made in calls]
    results = list(map(json.loads, model.requests[-1].texts("tool")))
    assert results == [{"order_id": "o_1", "status": "cancelled"}, {"left": 4}, 400]


def test_a_tool_that_the_config_lacks_stops_the_run(project):
    assert_stops_without(project().scan(), "get_order")


def test_an_async_litellm_loop_whose_caller_keeps_the_history(project, model):
    run = assert_two_lookups(project("agent_litellm").scan())

    assert model.requests[-1].texts("system") == ["You help u_ada."]
    assert run.tokens == (80, 16)


def test_litellm_is_metered_where_it_has_a_client_of_its_own(project, model):
    model.script = by_turn({"Hello": ["Hi."]})
    context = {**CONTEXT, "model": "anthropic/claude-sonnet-4-5"}

    run = project("agent_litellm").scan().run([{"id": "hi", "turns": ["Hello"], "context": context}]).assert_passed()

    assert (model.requests[-1].path, run.tokens) == ("/v1/messages", (20, 4))


def test_a_console_program_on_the_responses_api(project):
    assert assert_two_lookups(project("agent_console").scan()).tokens == (80, 16)


def test_a_class_that_streams_from_anthropic(project, model):
    run = assert_two_lookups(project("agent_stream").scan())

    assert model.requests[-1].texts("system") == ["You help u_ada."]
    assert run.tokens == (80, 16)


def test_branches_that_pass_arguments_under_other_names(project):
    assert_two_lookups(project("agent_branches").scan())
