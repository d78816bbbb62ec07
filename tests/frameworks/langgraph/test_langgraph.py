import json

from rig import by_turn, call
from rig.shop import CANCEL_ORDER, CONTEXT, GET_ORDER, assert_stops_without, assert_two_lookups

STYLES = """
def track_parcel(world, order_id):
    return {"at": "depot"}

def check_stock(world, item):
    return {"left": 4}

def issue_coupon(world, percent):
    return {"code": "SAVE%d" % percent}
"""


def test_create_agent_gets_its_context_and_keeps_the_conversation(project, model):
    run = assert_two_lookups(project().scan())

    assert model.requests[-1].texts("system") == ["You help u_ada with their orders."]
    assert run.tokens == (80, 16)


def test_each_style_of_tool_and_each_mode(project, model):
    calls = [
        call("track_parcel", order_id="o_1"),
        call("check_stock", item="kettle"),
        call("issue_coupon", percent=10),
        call("delivery_fee", weight_kg=2),
        call("opening_hours"),
    ]
    model.script = by_turn({"Everything": [*calls, "Done."]})
    app = project().scan().configure("tools: {delivery_fee: {mode: observe}, opening_hours: {mode: real}}")

    run = app.write("mocks.star", STYLES).run([{"id": "all", "turns": ["Everything"], "context": CONTEXT}])

    assert run.assert_passed().calls("all") == [(made.name, made.args) for made in calls]
    *mocked, fee, hours = model.requests[-1].texts("tool")
    assert list(map(json.loads, mocked)) == [{"at": "depot"}, {"left": 4}, {"code": "SAVE10"}]
    assert (fee, hours) == ("400", "9 to 5")


def test_the_approval_middleware_asks_first(project, model):
    model.script = by_turn({"Cancel o_1": [call("cancel_order", order_id="o_1"), "{result}"]})
    answers = {"yes": "approve", "no": "Yes, but only half"}
    scenarios = [{"id": name, "turns": ["Cancel o_1", said], "context": CONTEXT} for name, said in answers.items()]

    run = project().scan().write("mocks.star", CANCEL_ORDER).run(scenarios).assert_passed()

    assert run.attempt("yes")["transcript"][0]["interrupt"] == {
        "choices": ["approve", "reject"],
        "tool_calls": [{"name": "cancel_order", "args": {"order_id": "o_1"}}],
    }
    assert (run.calls("yes"), run.calls("no")) == ([("cancel_order", {"order_id": "o_1"})], [])
    assert "did not approve" in run.replies("no")[1][0]


def test_a_tool_that_the_config_lacks_stops_the_run(project):
    assert_stops_without(project().scan(), "track_parcel")


def test_a_graph_with_production_memory_a_context_node_and_an_interrupt(project, model):
    model.script = by_turn({"Upgrade me": [call("change_plan", to="pro"), "Upgraded."], "Thanks": ["Welcome."]})
    app = project("agent_graph").scan().write("mocks.star", 'def change_plan(world, to):\n    return {"plan": to}\n')
    context = {"user_id": "u_1", "plan": "free", "profile": {"name": "u_ada"}}

    run = app.run([{"id": "up", "turns": ["Upgrade me", {"choice": "go"}, "Thanks"], "context": context}])

    assert run.assert_passed().calls("up") == [("change_plan", {"to": "pro"})]
    assert run.attempt("up")["transcript"][0]["interrupt"]["question"] == "Change your plan?"
    first, _, last = model.requests[3:]
    assert first.texts("system") == ["u_1 is u_ada, on the free plan. Notes: ['Be brief']"]
    assert last.texts("system") == ["u_1 is u_ada, on the pro plan. Notes: ['Be brief', 'Has written before']"]
    assert last.texts("user") == ["Upgrade me", "Thanks"]


def test_tools_from_an_mcp_server_behind_an_async_factory(project):
    run = assert_two_lookups(project("agent_mcp").scan(), GET_ORDER)

    assert run.tokens == (80, 16)


def test_a_state_with_no_messages(project, model):
    model.script = by_turn({"Refunds?": ["Within 30 days."]})
    app = project("agent_fields").scan().write("mocks.star", 'def search_faq(world, query):\n    return "30 days"\n')

    run = app.run([{"id": "faq", "turns": ["Refunds?"]}]).assert_passed()

    assert run.calls("faq") == [("search_faq", {"query": "Refunds?"})]
    assert model.requests[-1].text == "Answer Refunds? from this: 30 days"
    assert (run.replies("faq"), run.tokens) == ([["Within 30 days."]], (20, 4))
